"""Distributions of x: draws and expectations."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Literal, NamedTuple

import numpy as np

from rarelogit._arrays.inputs import Rng, as_size, frozen_array, require_memory
from rarelogit._arrays.linalg import require_symmetric, triangular_factor
from rarelogit._arrays.rows import take_rows
from rarelogit._arrays.tables import Coding, read_table
from rarelogit._arrays.threads import over_blocks
from rarelogit.generators import _marginals
from rarelogit.generators._quadrature import (
    TOLERANCE,
    Integrand,
    Rule,
    converge,
    grids,
    marginal_axis,
    normal_axis,
)

# The normal law has no mass to speak of beyond this many standard deviations.
NORMAL_REACH = 9
# A user's pi0(x) may have features that two coarse grids would both miss, and so agree on.
NODES_FOR_ANY = 2**16
# Columns that others explain up to this share count as collinear. It is below what `fit` accepts.
COLLINEAR = 1e-11


class Shape(NamedTuple):
    """What quadrature must know of an integrand.

    It grows like exp(order * beta'x) |x|^power at most; a power of 0 asks for E[g] and not for
    E[g zz']. It depends on beta'x alone ("index"), on that and the Mahalanobis distance from the
    mean ("radial"), or on all of x. For Gaussian covariates the first two need one and two
    dimensions of quadrature.
    """

    order: int = 0
    power: int = 2
    dependence: Literal["index", "radial", "any"] = "index"
    tolerance: float = TOLERANCE

    @property
    def fewest_nodes(self) -> int:
        return NODES_FOR_ANY if self.dependence == "any" else 0


class Units(NamedTuple):
    """Standard units: x = centre + root @ t, and t = inverse @ (x - centre).

    Moments are taken in them, so that neither a large mean nor collinearity costs digits.
    """

    centre: np.ndarray
    root: np.ndarray
    inverse: np.ndarray

    @property
    def to_standard(self) -> np.ndarray:
        """The matrix that maps z = (1, x) to (1, t)."""
        return _affine(-self.inverse @ self.centre, self.inverse)

    @property
    def from_standard(self) -> np.ndarray:
        return _affine(self.centre, self.root)

    def standardise(self, x: np.ndarray) -> np.ndarray:
        """t for each row of x, of shape (d, n)."""
        return self.inverse @ (x - self.centre).T


class Covariates(ABC):
    """A distribution of the covariate vector x."""

    @property
    def dimension(self) -> int:
        """The number of covariates, d."""
        return len(self.centre)

    def sample(self, n: int, *, rng: Rng = None) -> np.ndarray:
        """Draw ``n`` rows, as an array of shape (n, d)."""
        n = as_size(n, "n")
        require_memory(8 * n * (self.dimension + 2), f"A sample of {n:,} rows")
        return self.draw(n, np.random.default_rng(rng))

    @cached_property
    def coding(self) -> Coding:
        """The columns' names and levels.

        :meta private:
        """
        return Coding.plain(self.dimension)

    @property
    @abstractmethod
    def centre(self) -> np.ndarray:
        """A typical x.

        :meta private:
        """

    @abstractmethod
    def units(self, beta: np.ndarray) -> Units:
        """:meta private:"""

    @abstractmethod
    def draw(self, n: int, rng: np.random.Generator) -> np.ndarray:
        """:meta private:"""

    @abstractmethod
    def expect(self, integrand: Integrand, beta: np.ndarray, shape: Shape) -> np.ndarray:
        """E[g(x) zz'] for each g, with z = (1, t) in standard units.

        :meta private:
        """


@dataclass(frozen=True, eq=False, init=False)
class Gaussian(Covariates):
    """Normal covariates.

    Parameters
    ----------
    mean : array_like of shape (d,)
    cov : array_like of shape (d, d)
        Symmetric and positive definite.

    Examples
    --------
    >>> import rarelogit as rl
    >>> rl.Gaussian([0, 0], [[1, 0.5], [0.5, 1]]).sample(3, rng=0).shape
    (3, 2)
    """

    mean: np.ndarray
    cov: np.ndarray

    def __init__(self, mean: Any, cov: Any) -> None:
        object.__setattr__(self, "mean", frozen_array(mean, "mean", 1))
        object.__setattr__(self, "cov", frozen_array(cov, "cov", 2))
        shape = (self.dimension,) * 2
        if self.cov.shape != shape:
            raise ValueError(f"cov must have shape {shape} like the mean, not {self.cov.shape}.")
        try:
            require_symmetric(self.cov)
            _ = self.root
        except ValueError:
            raise ValueError(f"cov must be symmetric and positive definite, not {cov}.") from None

    @cached_property
    def root(self) -> np.ndarray:
        """:meta private:"""
        return np.linalg.cholesky(self.cov)

    @property
    def centre(self) -> np.ndarray:
        return self.mean

    def units(self, beta: np.ndarray) -> Units:
        # Turned so that beta'x depends on the first coordinate alone.
        turn = np.linalg.qr((self.root.T @ beta)[:, None], mode="complete").Q
        return Units(self.mean, self.root @ turn, np.linalg.solve(self.root.T, turn).T)

    def draw(self, n: int, rng: np.random.Generator) -> np.ndarray:
        return self.from_standard(rng.standard_normal((self.dimension, n)))

    def from_standard(self, columns: np.ndarray) -> np.ndarray:
        """Rows from standard normal columns, in the layout that fits fastest.

        :meta private:
        """
        if not np.array_equal(self.root, np.eye(self.dimension)):
            columns = self.root.astype(columns.dtype) @ columns
        if self.mean.any():
            columns += self.mean[:, None].astype(columns.dtype)
        return columns.T

    def expect(self, integrand: Integrand, beta: np.ndarray, shape: Shape) -> np.ndarray:
        return converge(self._rules(beta, shape), integrand, shape.power > 0, shape.tolerance)

    def _rules(self, beta: np.ndarray, shape: Shape) -> Iterator[Rule]:
        d, basis = self.dimension, self.units(beta).root
        # Tilting by the squared odds moves the mass 2 |slope| standard deviations.
        reach = NORMAL_REACH + 2 * abs(beta @ basis[:, 0])
        axes = [normal_axis(-reach, reach)]
        if shape.dependence == "any":
            axes += [normal_axis(1 - NORMAL_REACH, NORMAL_REACH - 1)] * (d - 1)
        elif shape.dependence == "radial" and d > 1:
            from scipy.stats import chi  # Slow to import, and rarely needed.

            axes.append(marginal_axis(chi(d - 1), 0, 0, 3))
        for t, weights in grids(axes, d, shape.fewest_nodes):
            x = self.mean + t @ basis[:, : len(axes)].T
            if shape.dependence == "any":
                yield Rule(x, weights, t.transpose)
            else:
                spread = t[:, 1] ** 2 / (d - 1) if len(axes) > 1 else 1.0
                yield Rule(x, weights, partial(np.outer, np.eye(d)[0], t[:, 0]), spread)


@dataclass(frozen=True, eq=False, init=False)
class Independent(Covariates):
    """Independent covariates, each with a frozen scipy.stats distribution.

    The theory integrates over a grid, which is feasible for about three continuous covariates.

    Examples
    --------
    >>> import rarelogit as rl
    >>> from scipy import stats
    >>> rl.Independent(stats.uniform(0, 1), stats.bernoulli(0.3)).dimension
    2
    """

    distributions: tuple[Any, ...]

    def __init__(self, *distributions: Any) -> None:
        # A law made by rv_discrete(values=...) has no parameters, so nobody thinks to freeze it.
        distributions = tuple(each() if hasattr(each, "xk") else each for each in distributions)
        if not distributions or not all(
            hasattr(each, "dist") and np.shape(each.median()) == () and np.isfinite(each.median())
            for each in distributions
        ):
            raise ValueError(
                "Independent takes one frozen univariate scipy.stats distribution per covariate, "
                "with valid parameters, such as stats.norm(0, 1); not "
                f"({', '.join(type(each).__name__ for each in distributions)})."
            )
        object.__setattr__(self, "distributions", distributions)

    @cached_property
    def centre(self) -> np.ndarray:
        return np.array([each.median() for each in self.distributions], dtype=float)

    def units(self, beta: np.ndarray) -> Units:
        return Units(self.centre, np.eye(self.dimension), np.eye(self.dimension))

    def draw(self, n: int, rng: np.random.Generator) -> np.ndarray:
        return np.array([_marginals.draw(each, n, rng) for each in self.distributions], float).T

    def expect(self, integrand: Integrand, beta: np.ndarray, shape: Shape) -> np.ndarray:
        axes = [
            marginal_axis(each, slope, shape.order, shape.power)
            for each, slope in zip(self.distributions, beta, strict=True)
        ]
        rules = (
            Rule(x, weights, partial(self.units(beta).standardise, x))
            for x, weights in grids(axes, self.dimension, shape.fewest_nodes)
        )
        return converge(rules, integrand, shape.power > 0, shape.tolerance)


@dataclass(frozen=True, eq=False, init=False)
class Empirical(Covariates):
    """The rows of a data set, each equally likely. Expectations are exact averages.

    Examples
    --------
    >>> import rarelogit as rl
    >>> round(rl.Model(0.0, [1.0], rl.Empirical([-1.0, 1.0])).event_rate, 6)
    0.5
    """

    x: np.ndarray

    def __init__(self, x: Any, *, coding: Coding | None = None) -> None:
        rows, coding = read_table(x) if coding is None else (coding.read(x), coding)
        object.__setattr__(self, "x", frozen_array(rows.to_array(), "x", 2))
        object.__setattr__(self, "coding", coding)

    @cached_property
    def centre(self) -> np.ndarray:
        return self.x.mean(axis=0)

    def units(self, beta: np.ndarray) -> Units:
        return self._units

    @cached_property
    def _units(self) -> Units:
        """A direction in which x does not vary gets t = 0, so that the moments show it."""
        factor = triangular_factor(lambda rows: self.x[rows] - self.centre, self.x.shape)
        factor /= np.sqrt(len(self.x))
        varies = np.ptp(self.x, axis=0) > 0
        scales = np.where(varies, np.linalg.norm(factor, axis=0), 1)
        _, found, turn = np.linalg.svd(factor * varies / scales)
        spreads = np.pad(found, (0, self.dimension - len(found)))
        inverses = np.divide(1, spreads, np.zeros_like(spreads), where=spreads > COLLINEAR)
        return Units(
            self.centre, scales[:, None] * turn.T * spreads, inverses[:, None] * turn / scales
        )

    def draw(self, n: int, rng: np.random.Generator) -> np.ndarray:
        return take_rows(self.x, rng.integers(len(self.x), size=n))

    def expect(self, integrand: Integrand, beta: np.ndarray, shape: Shape) -> np.ndarray:
        units = self._units if shape.power else None

        def block_moments(block: slice) -> np.ndarray:
            x = self.x[block]
            rule = Rule(x, 1 / len(self.x), lambda: self._units.standardise(x))
            return rule.apply(integrand, units is not None)

        return over_blocks(block_moments, self.x.shape, np.add)


def _affine(shift: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    return np.block([[np.eye(1, len(shift) + 1)], [shift[:, None], matrix]])
