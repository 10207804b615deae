"""Arithmetic with the rows z = (1, x) of one block. Neither the ones nor the dummies are stored.

Sums over the rows use np.dot, as @ keeps the interpreter lock when its result is small.
"""

from typing import NamedTuple

import numpy as np

from rarelogit._arrays.factors import Factor

# Up to this many contiguous columns, dot products beat BLAS's matrix product.
FEW_COLUMNS = 16
# Up to this many, they do so even if the columns have to be made contiguous first.
VERY_FEW_COLUMNS = 8
# Beyond this many, a second copy of a d-by-d matrix is worth avoiding.
MANY_COLUMNS = 100


class Block(NamedTuple):
    """Numeric ``columns`` of shape (k, rows), and the factors. z has the numbers at ``place``."""

    columns: np.ndarray
    factors: tuple[Factor, ...] = ()
    place: np.ndarray | slice = slice(1, None)

    @property
    def width(self) -> int:
        return 1 + len(self.columns) + sum(factor.dummies for factor in self.factors)

    def absolute(self) -> "Block":
        return self._replace(columns=np.abs(self.columns))

    def predictor(self, theta: np.ndarray) -> np.ndarray:
        """theta'z for each row, as a new array."""
        theta = theta.astype(self.columns.dtype, copy=False)
        slopes = theta[self.place]
        # matmul has no fast path for a single covariate.
        eta = slopes[0] * self.columns[0] if len(slopes) == 1 else slopes @ self.columns
        eta += theta[0]
        for factor in self.factors:
            eta += factor.effects(theta)
        return eta

    def total(self, weights: np.ndarray) -> np.ndarray:
        """The sum of weight * z over the rows."""
        total = np.empty(self.width)
        total[0] = _sum(weights)
        total[self.place] = np.dot(self.columns, weights)
        for factor in self.factors:
            for place, sums in factor.table(weights).margins():
                total[place] = sums[1:]
        return total

    def gram(self, weights: np.ndarray) -> np.ndarray:
        """The sum of weight * z z' over the rows, for weights that are not negative."""
        if not self.factors:
            return _gram(self.columns, weights)
        gram = np.zeros((self.width, self.width))
        numeric = np.r_[0, self.place]
        gram[np.ix_(numeric, numeric)] = _gram(self.columns, weights)
        for i, factor in enumerate(self.factors):
            table = factor.table(weights)
            for place, sums in table.margins():
                gram[0, place] = gram[place, 0] = sums[1:]
                np.fill_diagonal(gram[place, place], sums[1:])
            for j, column in zip(numeric[1:], self.columns, strict=True):
                for place, sums in factor.table(column * weights).margins():
                    gram[j, place] = gram[place, j] = sums[1:]
            for pairs in [table, *(factor.crossed(f).table(weights) for f in self.factors[:i])]:
                pairs.fill_pairs(gram)
        return gram

    def dense(self) -> np.ndarray:
        """z itself, of shape (d + 1, rows)."""
        z = np.zeros((self.width, self.columns.shape[1]), self.columns.dtype)
        z[0], z[self.place] = 1, self.columns
        for entries in self._entries():
            z[entries, np.arange(len(entries))] = 1
        return z

    def image(self, matrix: np.ndarray) -> np.ndarray:
        """matrix @ z for each row, of shape (len(matrix), rows)."""
        matrix = matrix.astype(self.columns.dtype, copy=False)
        image = matrix[:, self.place] @ self.columns
        image += matrix[:, :1]
        for factor in self.factors:
            image += factor.effects(matrix)
        return image

    def variances(self, root: np.ndarray) -> np.ndarray:
        """z' R R' z for each row. The cost of a row does not grow with the number of levels."""
        if not self.factors:
            return squared_lengths(self.image(root.T))
        # Dummies alone reach the directions that the numbers do not, and those can be tabulated.
        numeric = np.r_[0, self.place]
        basis = np.linalg.qr(root[numeric].T).Q
        shared = root @ basis
        own = root - shared @ basis.T
        own[numeric] = 0
        total, cov = squared_lengths(self.image(shared.T)), own @ own.T
        entries = self._entries()
        for i, first in enumerate(entries):
            total += cov.diagonal().take(first)
            for second in entries[:i]:
                total += 2 * cov.take(first * len(cov) + second)
        return np.maximum(total, 0, out=total)

    def logistic(self, theta: np.ndarray, offset: np.ndarray | float = 0.0) -> np.ndarray:
        """expit(theta'z + offset) for each row, several times as fast as SciPy's."""
        with np.errstate(over="ignore"):  # An infinite exp gives the right answer, 0.
            work = self.predictor(-theta)
            if isinstance(offset, np.ndarray) or offset:
                work -= np.asarray(offset, work.dtype)
            np.exp(work, out=work)
        work += 1
        return np.divide(1, work, out=work)

    def _entries(self) -> list[np.ndarray]:
        return [entries for factor in self.factors for entries in factor.entries()]


def _sum(values: np.ndarray) -> float:
    """Several times as fast as ``sum`` in single precision, and as exact as a dot product."""
    return np.einsum("i->", values)


def _gram(columns: np.ndarray, weights: np.ndarray) -> np.ndarray:
    if len(columns) <= VERY_FEW_COLUMNS:
        columns = np.ascontiguousarray(columns)
    gram = np.empty((len(columns) + 1,) * 2)
    gram[0, 0] = _sum(weights)
    gram[0, 1:] = gram[1:, 0] = np.dot(columns, weights)
    is_long = columns.shape[1] > 500 * len(columns)
    if len(columns) <= FEW_COLUMNS and is_long and columns.strides[1] == columns.itemsize:
        for j, column in enumerate(columns, start=1):
            gram[j, j:] = gram[j:, j] = np.dot(columns[j - 1 :], column * weights)
    else:
        # BLAS needs half the work for a product of a matrix with its own transpose.
        scaled = columns * np.sqrt(weights)
        if len(columns) > MANY_COLUMNS:
            np.matmul(scaled, scaled.T, out=gram[1:, 1:])
        else:
            gram[1:, 1:] = np.dot(scaled, scaled.T)
    return gram


def squared_lengths(vectors: np.ndarray) -> np.ndarray:
    """The squared length of each column."""
    return np.einsum("ij,ij->j", vectors, vectors)
