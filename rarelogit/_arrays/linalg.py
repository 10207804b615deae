"""Positive definite matrices. Cholesky's accuracy does not depend on the units of a column."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg.lapack import dposv, dpotrf, dpstrf, dtrtri

from rarelogit._arrays.threads import over_blocks
from rarelogit.errors import ConvergenceError

SINGULAR = "The information matrix is singular to working precision."


def solve(matrix: np.ndarray, right: np.ndarray) -> np.ndarray:
    """matrix^-1 right. LAPACK is called directly, as SciPy's checks outlast a small solve."""
    _, solution, failed = dposv(matrix, right)
    if failed or not np.isfinite(solution).all():
        raise ConvergenceError(SINGULAR)
    return solution


def inverse_root(matrix: np.ndarray) -> np.ndarray:
    """The upper triangular R with R R' = matrix^-1."""
    factor, failed = dpotrf(matrix)
    if failed or not np.isfinite(factor.diagonal()).all():
        raise ConvergenceError(SINGULAR)
    return dtrtri(factor, overwrite_c=True)[0]


def root_of(matrix: np.ndarray) -> np.ndarray:
    """An R with R R' = matrix, which may be singular."""
    factor, pivots, rank, _ = dpstrf(matrix, lower=True)
    factor[:, rank:] = 0
    return np.tril(factor)[np.argsort(pivots)]


def row_lengths(root: np.ndarray) -> np.ndarray:
    """The square roots of the diagonal of R R'."""
    return np.sqrt(np.einsum("ij,ij->i", root, root))


def inflation(matrix: np.ndarray, root: np.ndarray) -> float:
    """The largest variance inflation factor, given the matrix's `inverse_root`."""
    return float((np.einsum("ij,ij->i", root, root) * matrix.diagonal()).max())


def congruence(outer: np.ndarray, inner: Any) -> np.ndarray:
    """outer @ inner @ outer.T, symmetric to the last bit."""
    product = outer @ inner @ outer.T
    return (product + product.T) / 2


def triangular_factor(read: Callable[[slice], np.ndarray], shape: tuple[int, ...]) -> np.ndarray:
    """R of the QR decomposition of a tall matrix, whose rows are read block by block."""
    return over_blocks(
        lambda rows: np.linalg.qr(read(rows), mode="r"),
        shape,
        lambda *factors: np.linalg.qr(np.vstack(factors), mode="r"),
    )


def require_symmetric(values: ArrayLike) -> np.ndarray:
    """The values as a symmetric matrix, or an error."""
    matrix = np.atleast_2d(np.asarray(values, dtype=float))
    scale = np.sqrt(np.abs(matrix.diagonal()))
    is_square = matrix.shape == (len(matrix),) * 2
    if not (is_square and (np.abs(matrix - matrix.T) <= 1e-8 * np.outer(scale, scale)).all()):
        raise ValueError(f"Expected a finite symmetric matrix, not {matrix.tolist()}.")
    return matrix
