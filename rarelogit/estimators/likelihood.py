"""The one objective: the sum of T w [y eta - log(1 + exp(eta))], with eta = theta'z + o."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from rarelogit._arrays.blocks import Block
from rarelogit._arrays.rows import Rows
from rarelogit._arrays.threads import add_terms
from rarelogit.schemes import PerRow

# The rows with a larger residual are the cases, and the controls that were given a high risk.
LARGE_RESIDUAL = 0.1


class Derivatives(NamedTuple):
    """The gradient of an objective, and minus its Hessian if that was asked for.

    With the Hessian, a likelihood notes its ``surprises``: the rows that have a large residual.
    """

    score: np.ndarray
    information: np.ndarray | None = None
    surprises: np.ndarray | None = None


class Fitted(NamedTuple):
    """Some ``rows`` at one parameter, with q = expit(theta'z + o). ``weight`` is T w."""

    rows: slice
    z: Block
    y: np.ndarray
    weight: np.ndarray | None
    q: np.ndarray

    @property
    def residual(self) -> np.ndarray:
        """T w (y - q). A row's score is this times z."""
        return self._weighted(self.y - self.q)

    @property
    def variance(self) -> np.ndarray:
        """T w q (1 - q). A row's information is this times zz'."""
        variance = 1 - self.q
        variance *= self.q
        return self._weighted(variance)

    def _weighted(self, values: np.ndarray) -> np.ndarray:
        if self.weight is not None:
            values *= self.weight
        return values


@dataclass(frozen=True, eq=False)
class Likelihood:
    """The objective on the rows that are counted. ``weight`` is T w, or None for all ones."""

    rows: Rows
    y: np.ndarray
    weight: np.ndarray | None = None
    offset: PerRow = 0.0

    @cached_property
    def cases(self) -> np.ndarray:
        return np.flatnonzero(self.y)

    @cached_property
    def events(self) -> int:
        """The size of the rarer class."""
        cases = int(np.count_nonzero(self.y))
        return min(cases, len(self.y) - cases)

    def value(self, theta: np.ndarray) -> float:
        def block_value(rows: slice) -> float:
            eta = (self.rows.block(rows).predictor(theta) + at(self.offset, rows)).astype(float)
            # The logarithm of 1 + exp(eta), in a form that cannot overflow.
            terms = self.y[rows] * eta - np.maximum(eta, 0) - np.log1p(np.exp(-np.abs(eta)))
            return terms.sum() if self.weight is None else terms @ self.weight[rows]

        return float(self.rows.over_blocks(block_value, np.add))

    def derivatives(self, theta: np.ndarray, with_information: bool = True) -> Derivatives:
        if not with_information:
            return Derivatives(
                *self.add_up(theta, lambda fitted: [fitted.z.total(fitted.residual)])
            )
        surprises = np.empty(len(self.y), bool)

        def terms(fitted: Fitted) -> list[np.ndarray]:
            residual = fitted.residual
            score = fitted.z.total(residual)
            np.greater(np.abs(residual, out=residual), LARGE_RESIDUAL, out=surprises[fitted.rows])
            return [score, fitted.z.gram(fitted.variance)]

        score, information = self.add_up(theta, terms)
        return Derivatives(score, information, surprises)

    def score_and_information(self, theta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        score, information, _ = self.derivatives(theta)
        assert information is not None
        return score, information

    def meat(self, theta: np.ndarray) -> np.ndarray:
        """The sum of the rows' squared scores. T is squared too: copies are one observation."""
        return self.add_up(theta, lambda fitted: [fitted.z.gram(fitted.residual**2)])[0]

    def add_up(
        self, theta: np.ndarray, terms: Callable[[Fitted], Sequence[Any]], *, dense: bool = False
    ) -> Sequence[Any]:
        """The totals of some terms over all rows, in one pass."""
        return self.rows.over_blocks(
            lambda rows: terms(self.fitted(theta, rows)), add_terms, dense=dense
        )

    def fitted(self, theta: np.ndarray, rows: slice) -> Fitted:
        z = self.rows.block(rows)
        q = z.logistic(theta, at(self.offset, rows))
        return Fitted(rows, z, self.y[rows], at(self.weight, rows), q)

    def take(self, indices: np.ndarray, factor: np.ndarray | None = None) -> "Likelihood":
        """The objective on some of the rows, each weighted by a further factor."""
        weight = at(self.weight, indices)
        if factor is not None:
            weight = factor if weight is None else factor * weight
        return Likelihood(
            self.rows.take(indices), self.y[indices], weight, at(self.offset, indices)
        )


def at(values: Any, rows: slice | np.ndarray) -> Any:
    """Some of the values if there is one for each row, and otherwise the common one."""
    return values[rows] if isinstance(values, np.ndarray) else values
