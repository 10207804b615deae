"""What single rows do to an estimate: its jackknife, its bias, and how far it is from normal.

With R R' = A^-1, the rows t = R'z have the identity as their information, and t't is the variance
of a row's linear predictor. All sums here are taken in those coordinates.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from rarelogit._arrays.blocks import squared_lengths
from rarelogit._arrays.linalg import row_lengths
from rarelogit._arrays.threads import add_terms, over_blocks
from rarelogit.estimators._solver.search import Peak
from rarelogit.estimators.likelihood import LARGE_RESIDUAL, Fitted

# A row of leverage one has an infinite influence. This keeps it enormous, but not so that its
# square leaves no digits to the other rows.
MIN_SLACK = 1e-4
# Lyapunov's ratio is 1 / sqrt(k) for a dummy with k cases, and bounds the relative change of the
# curvature over one standard error. Wald's interval is trusted above about ten cases.
MAX_LYAPUNOV_RATIO = 0.3
# If the cases show less than this share of the information, it rests on cases that did not occur.
MIN_SHARE_SEEN = 0.5
# A case stands for a sum of leverages. One that lies far out would stand for an absurd one.
MAX_PULL_OF_A_CASE = 0.5


class Shape(NamedTuple):
    """Each parameter's first-order bias, and whether its likelihood is near a parabola.

    ``excess`` is a likelihood's variance by the sandwich, over that by the model.
    """

    bias: np.ndarray
    is_trusted: np.ndarray
    excess: np.ndarray


@dataclass(frozen=True, eq=False)
class Influence:
    """The influential rows of a fit: all, or the cases and a likelihood's other surprises.

    The cases can stand for all rows in a sum over the information, since a row is a case with
    probability q: the sum of v g(z) over the rows is close to that of |y - q| g(z) over the cases.
    """

    peak: Peak
    of_all_rows: bool

    def deleted_residual(self, fitted: Fitted, t: np.ndarray) -> np.ndarray:
        """r / (1 - h). Leaving out a row moves the estimate by about R t times this."""
        leverage = fitted.variance * squared_lengths(t)
        return fitted.residual / np.maximum(1 - leverage, MIN_SLACK)

    def jackknife(self) -> tuple[np.ndarray, np.ndarray]:
        """The sum of these rows' squared moves; and for each coefficient, of fourth powers."""

        def terms(fitted: Fitted) -> list[np.ndarray]:
            t = fitted.z.image(self.peak.root.T).astype(float, copy=False)
            moves = t * self.deleted_residual(fitted, t)
            squares = np.square(self.directions @ moves)
            return [moves @ moves.T, np.einsum("ij,ij->i", squares, squares)]

        meat, fourth = self._add_up(terms)
        return meat, fourth

    def shape(self, meat: np.ndarray | None) -> Shape:
        """Bias, trust and excess, in one pass.

        With V the covariance, the bias is -A^-1 times the sum of v z [(1 - 2q) z'Vz / 2 + z'd],
        where d is the move that the row causes. The second term has mean zero for rows that count
        once, so it takes T w - 1 in place of T w. ``meat`` is None for a likelihood.
        """

        def terms(fitted: Fitted) -> list[np.ndarray]:
            t = fitted.z.image(self.peak.root.T)
            surprise = np.abs(fitted.residual)
            mass = fitted.variance if self.of_all_rows else surprise * (fitted.y == self._rare)
            lengths = squared_lengths(t)
            spread = lengths if meat is None else np.einsum("ij,ij->j", t, meat @ t)
            pull = mass * spread
            if not self.of_all_rows:
                np.minimum(pull, MAX_PULL_OF_A_CASE, out=pull)
            pull *= 0.5 - fitted.q
            if fitted.weight is not None:
                excess = fitted.variance * (1 - 1 / fitted.weight)
                pull += excess * lengths * self.deleted_residual(fitted, t)
            sizes = np.abs(self.directions @ t)
            squares = sizes * sizes
            cubes = np.multiply(squares, sizes, out=sizes)
            # A case of low risk also stands for the squared residuals of the controls around it.
            shown = np.where(surprise > 1 - LARGE_RESIDUAL, surprise, surprise * surprise)
            return [t @ pull, squares @ mass, cubes @ mass, squares @ shown]

        total, seen, cubes, excess = self._add_up(terms)
        is_trusted = (seen > MIN_SHARE_SEEN) & (cubes < MAX_LYAPUNOV_RATIO * seen)
        return Shape(-self.peak.params_root @ total, is_trusted, excess)

    def variances(self, meat: np.ndarray) -> np.ndarray:
        """Each coefficient's variance by the sandwich with this meat, over that by A^-1."""
        return np.einsum("ij,ij->i", self.directions @ meat, self.directions)

    @cached_property
    def directions(self) -> np.ndarray:
        """Row j turns t into the move of coefficient j, in its standard errors by A^-1."""
        return self.peak.params_root / row_lengths(self.peak.params_root)[:, None]

    @cached_property
    def _rare(self) -> bool:
        """The class that counts as the cases."""
        y = self.peak.likelihood.y
        return self.peak.likelihood.weight is not None or 2 * int(np.count_nonzero(y)) <= len(y)

    def _add_up(self, terms: Callable[[Fitted], Sequence[Any]]) -> Sequence[Any]:
        likelihood, theta = self.peak.likelihood, self.peak.theta
        if self.of_all_rows:
            return likelihood.add_up(theta, terms, dense=True)
        is_weighted = likelihood.weight is not None
        chosen = likelihood.cases if is_weighted else np.flatnonzero(self.peak.surprises)
        return over_blocks(
            lambda part: terms(likelihood.take(chosen[part]).fitted(theta, slice(None))),
            (len(chosen), 3 * len(theta)),
            add_terms,
        )
