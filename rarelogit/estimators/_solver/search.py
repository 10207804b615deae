"""From an objective to its maximum, or to the finding that there is none.

The quick search trusts the columns as they are. Only if it fails does the careful one decide
whether an estimate exists, and look for it in orthogonal columns.
"""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from rarelogit._arrays.linalg import inflation, inverse_root
from rarelogit._arrays.tables import Coding
from rarelogit.errors import ConvergenceError
from rarelogit.estimators._solver import diagnosis
from rarelogit.estimators._solver.newton import NotSettled, Pass, Solution, maximise
from rarelogit.estimators._solver.peaks import highest_peak
from rarelogit.estimators._solver.pilot import (
    has_pilot,
    in_single_precision,
    intercept_only,
    starting_point,
)
from rarelogit.estimators.bias import Firth
from rarelogit.estimators.likelihood import Likelihood

# Each inverse of the information multiplies rounding errors by up to the variance inflation factor.
MAX_INFLATION: dict[type, float] = {np.float64: 1e9, np.float32: 1e3}
# With fewer rows or columns, a pass without the information saves less than further passes cost.
ROWS_FOR_CHEAP_PASSES = 4000
WIDTH_FOR_SCORE_PASSES = 4
# Under separation every Newton step moves some predictor by about one, however flat the objective.
SEPARATING_MOVE = 0.1
# A share of the rows. A copy of more would take about as long as a pass, and much memory.
FEW_ROWS = 0.05


class Accuracy(NamedTuple):
    """The last Newton step is below ``step`` standard errors, and moves no predictor by ``move``.

    The estimate is then off by less than step * move / 2 standard errors. The information is from
    before that step, so a standard error is off by less than the share move / 2. A few rows of
    large data may move by up to ``move_of_few``. Their information is then computed again, and the
    estimate is off by less than step * move_of_few / 2.
    """

    step: float
    move: float
    move_of_few: float


EXACT = Accuracy(step=1e-3, move=2e-5, move_of_few=1e-3)
FOR_SIMULATION = Accuracy(step=0.12, move=0.03, move_of_few=0.03)


@dataclass(frozen=True, eq=False)
class Peak:
    """The maximiser, in the coordinates of its rows, and R with R R' = information^-1.

    ``surprises`` is True for the rows that have a large residual there.
    """

    likelihood: Likelihood
    theta: np.ndarray
    root: np.ndarray
    surprises: np.ndarray

    @property
    def params(self) -> np.ndarray:
        return self.likelihood.rows.in_units_of_x(self.theta)

    @cached_property
    def params_root(self) -> np.ndarray:
        """R for the parameters in the units of x."""
        return self.likelihood.rows.in_units_of_x(self.root)


@dataclass(frozen=True)
class Search:
    """``for_sandwich`` says that the information will be inverted twice."""

    firth: bool = False
    for_sandwich: bool = False
    accuracy: Accuracy = EXACT

    def run(
        self, likelihood: Likelihood, coding: Coding | None, start: np.ndarray | None = None
    ) -> Peak:
        """Errors name their columns if there is a ``coding``. ``start`` is in the units of x."""
        diagnosis.require_enough_rows(likelihood.rows, likelihood.y)
        if not (self.firth or likelihood.rows.is_small):
            diagnosis.refuse_level_without_cases(likelihood.rows, likelihood.y, coding)
        try:
            # Overflow in single precision makes the solver fail, which is then the right thing.
            with np.errstate(over="ignore", invalid="ignore"):
                return self._quick(likelihood, start)
        except ConvergenceError as error:
            reached = getattr(error, "theta", None)
        try:
            return self._careful(likelihood, coding, reached)
        except ConvergenceError as error:
            advice = "" if self.firth else ", or use bias_correction='firth'"
            raise ConvergenceError(
                f"{error} The data are so nearly separated or collinear that rounding errors hide "
                f"the maximum. Look for far-out rows and redundant columns{advice}."
            ) from None

    def climb_on(self, peak: Peak, theta: np.ndarray) -> Peak:
        """The higher of a peak of Firth's objective and the one above ``theta``."""
        with suppress(ConvergenceError), np.errstate(over="ignore", invalid="ignore"):
            other = self._peak(peak.likelihood, self._highest_firth(peak.likelihood, theta))
            return max(peak, other, key=lambda each: Firth(peak.likelihood).value(each.theta))
        return peak

    def _quick(self, likelihood: Likelihood, start: np.ndarray | None) -> Peak:
        rows, rough = likelihood.rows, in_single_precision(likelihood)
        if self.firth:
            first = starting_point(rough)[0] if rows.size >= ROWS_FOR_CHEAP_PASSES else None
            return self._peak(likelihood, self._highest_firth(likelihood, first))
        cheapest = Pass.SCORE if rows.width >= WIDTH_FOR_SCORE_PASSES else Pass.ROUGH_INFORMATION
        if rows.size < ROWS_FOR_CHEAP_PASSES or start is not None:
            rough, cheapest = likelihood, Pass.EXACT_INFORMATION
        theta, curvature = (
            starting_point(rough) if start is None else (rows.in_units_of_blocks(start), None)
        )

        solution = maximise(
            likelihood,
            theta,
            self._tolerance(likelihood),
            rough=None if rough is likelihood else rough,
            curvature=curvature,
            cheapest=cheapest,
            accept=partial(self._accepted, likelihood, exists=False),
        )
        return self._peak(likelihood, solution)

    def _careful(
        self, likelihood: Likelihood, coding: Coding | None, reached: np.ndarray | None
    ) -> Peak:
        rows = diagnosis.require_estimate(
            likelihood.rows, likelihood.y, coding, needs_mle=not self.firth, reached=reached
        )
        likelihood = replace(likelihood, rows=rows)
        first = self._climb(likelihood, None)
        # Only now is it known which rows carry the information. Make it the identity.
        root = inverse_root(first.information)
        root /= root[0, 0]
        likelihood = replace(likelihood, rows=replace(rows, whitening=root.T @ rows.whitening))
        return self._peak(likelihood, self._climb(likelihood, np.linalg.solve(root, first.theta)))

    def _climb(self, likelihood: Likelihood, start: np.ndarray | None) -> Solution:
        """Find a maximum that is known to exist, however long it takes."""
        if self.firth:
            return self._highest_firth(likelihood, start)
        return maximise(
            likelihood,
            intercept_only(likelihood) if start is None else start,
            self._tolerance(likelihood),
            accept=partial(self._accepted, likelihood, exists=True),
        )

    def _highest_firth(self, likelihood: Likelihood, start: np.ndarray | None) -> Solution:
        # The curvature is only a bound, so the last step gains little, and must itself be small.
        return highest_peak(likelihood, start, self.accuracy.step * self.accuracy.move)

    def _tolerance(self, likelihood: Likelihood) -> float:
        # A step of one standard error moves a predictor by about 5 / sqrt(events) or more.
        return min(self.accuracy.step, self.accuracy.move * max(1, likelihood.events**0.5 / 5))

    def _peak(self, likelihood: Likelihood, solution: Solution) -> Peak:
        root = inverse_root(solution.information)
        growth = inflation(solution.information, root) ** (2 if self.for_sandwich else 1)
        if not growth < MAX_INFLATION[likelihood.rows.precision]:
            raise ConvergenceError("The columns are too nearly collinear for accurate errors.")
        assert solution.surprises is not None
        return Peak(likelihood, solution.theta, root, solution.surprises)

    def _accepted(
        self, likelihood: Likelihood, last: Solution, step: np.ndarray, size: float, *, exists: bool
    ) -> Solution | None:
        """The solution, if its last step moved no row far. ``exists`` rules out separation."""
        before = last.theta - step
        move, is_moved = _moves(likelihood, before, step, self.accuracy.move)
        if move < self.accuracy.move:
            return last
        if move > SEPARATING_MOVE and size < EXACT.step and not exists:
            raise NotSettled("The likelihood is flat, but a predictor still moves.", before)
        are_few = has_pilot(likelihood) and np.count_nonzero(is_moved) < FEW_ROWS * len(is_moved)
        if not (are_few and move < self.accuracy.move_of_few):
            return None
        moved = likelihood.take(np.flatnonzero(is_moved))
        old, new = (moved.score_and_information(theta)[1] for theta in (before, last.theta))
        return last._replace(information=last.information + (new - old))


def _moves(
    likelihood: Likelihood, theta: np.ndarray, step: np.ndarray, small: float
) -> tuple[float, np.ndarray]:
    """The most by which a Newton step changes a row's predictor, and where that is not ``small``.

    A move bounds the relative change of the row's information. Below 1, the largest also proves
    that the data are not separated: with residuals r, the step's equation says that the sum of
    (r - v step'z) z is zero; each term keeps the sign of its r; and no separating direction allows
    that. Rows that are fitted exactly take no part in the equation, and are left out.
    """
    is_moved = np.zeros(likelihood.rows.size, bool)

    def largest(rows: slice) -> float:
        moves = likelihood.rows.block(rows).predictor(step)
        if (move := np.abs(moves, out=moves).max()) < small:
            return move
        fitted = likelihood.fitted(theta, rows)
        moves *= fitted.q != fitted.y
        is_moved[rows] = moves >= small
        return moves.max()

    return likelihood.rows.over_blocks(largest, max), is_moved
