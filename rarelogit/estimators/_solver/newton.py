"""The one solver: Newton's method, which reuses the curvature while that works.

Steps are measured in standard errors, by the Newton decrement sqrt(score' information^-1 score).
That is the same in any units, and does not mistake the small gradients of rare events for
convergence.
"""

import sys
from collections.abc import Callable
from enum import IntEnum
from typing import NamedTuple, Protocol

import numpy as np

from rarelogit._arrays.linalg import solve
from rarelogit.errors import ConvergenceError
from rarelogit.estimators.likelihood import Derivatives

# A row that is far out costs a step for each unit of its linear predictor that must be undone.
MAX_STEPS = 300
MAX_TRIALS = 200
# Stands for the step before the first, so that a first step of one standard error is a good start.
STEP_BEFORE_FIRST = 30.0
# A guess at the curvature, from a pilot, is taken to be this close.
GUESS_CONTRACTION = 0.05
# If a step is more than this share of the one before, the curvature is stale.
SLOW_CONTRACTION = 0.25
# Wolfe's condition: a step is too short while the slope keeps this share of its first value.
STILL_STEEP = 0.9
# Up to this many times too far, a step is mended at once by going to where a parabola would peak.
MILD_OVERSHOOT = 10
# BFGS ignores a step along which the curvature seems to be less than this share of its guess.
MIN_CURVATURE_SHARE = 1e-3
# On the scale of the log-odds.
MAX_STEP_OF_A_DUMMY = 3.0


class Objective(Protocol):
    def value(self, theta: np.ndarray) -> float: ...

    def derivatives(self, theta: np.ndarray, with_information: bool = True) -> Derivatives: ...


class Pass(IntEnum):
    """What one pass over the rows computes. The first two only steer, and may be rough."""

    SCORE = 1
    ROUGH_INFORMATION = 2
    EXACT_INFORMATION = 3


class Solution(NamedTuple):
    """The maximiser, with the information and the surprises from before the last Newton step."""

    theta: np.ndarray
    information: np.ndarray
    surprises: np.ndarray | None


class NotSettled(ConvergenceError):
    """The solver gave up at ``theta``."""

    def __init__(self, message: str, theta: np.ndarray | None = None) -> None:
        super().__init__(message)
        self.theta = theta


def maximise(
    objective: Objective,
    theta: np.ndarray,
    tolerance: float,
    *,
    rough: Objective | None = None,
    curvature: np.ndarray | None = None,
    cheapest: Pass = Pass.EXACT_INFORMATION,
    is_bound: bool = False,
    accept: Callable[[Solution, np.ndarray, float], Solution | None] = lambda last, *_: last,
) -> Solution:
    """Climb from ``theta`` until an exact Newton step is below ``tolerance``, and take that too.

    ``rough`` is a faster copy of the objective, for the passes that only steer. No pass computes
    less than ``cheapest``. ``curvature`` is a guess at the information, which saves computing it at
    the start. ``is_bound`` says that the objective's information only bounds its curvature.
    ``accept`` sees a solution with its last step and that step's size, and may refuse or amend it.
    """

    def evaluate(point: np.ndarray) -> Derivatives:
        source = objective if kind == Pass.EXACT_INFORMATION else rough or objective
        return source.derivatives(point, kind > Pass.SCORE)

    kind = max(cheapest, Pass.ROUGH_INFORMATION) if curvature is None else cheapest
    here, previous, information = evaluate(theta), STEP_BEFORE_FIRST, curvature
    for count in range(MAX_STEPS):
        if here.information is not None:
            curvature = information = here.information
        assert curvature is not None and information is not None
        step = solve(curvature, here.score)
        size = abs(here.score @ step) ** 0.5
        is_exact = kind == Pass.EXACT_INFORMATION or (kind > Pass.SCORE and rough is None)
        last = Solution(theta + step, curvature, here.surprises)
        if size < tolerance and is_exact and (solution := accept(last, step, size)):
            return solution
        is_guessed = count == 0 and here.information is None
        contraction = min(GUESS_CONTRACTION if is_guessed else 1.0, size / previous)
        # With fresh curvature the error is squared at each step; otherwise it shrinks by a factor.
        order = 2 if count > 0 and cheapest > Pass.SCORE else 1
        if size * contraction**order < tolerance:
            kind = Pass.EXACT_INFORMATION
        elif contraction > SLOW_CONTRACTION and size > 1:
            kind = max(cheapest, Pass.ROUGH_INFORMATION)
        elif contraction > SLOW_CONTRACTION and not is_bound:
            kind = Pass.EXACT_INFORMATION  # Slow progress close to the top may be due to rounding.
        else:
            kind = cheapest
        if (shorter := restrained(step, here.score, information)) is not step:
            step, size = shorter, abs(here.score @ shorter) ** 0.5
            kind = max(cheapest, Pass.ROUGH_INFORMATION)
        allowed_loss = min(1.0, max(size**2 / 2, tolerance**2))
        if kind == Pass.SCORE and not is_bound:
            # A guessed curvature misses the top by about this much. The next step mends that too.
            allowed_loss = max(allowed_loss, SLOW_CONTRACTION * size**2)
        step, after = _line_search(evaluate, theta, step, size, allowed_loss, size < tolerance)
        if after.information is None:
            curvature = _bfgs_update(curvature, step, here.score - after.score)
        theta, here, previous = theta + step, after, max(size, sys.float_info.min)
    raise NotSettled(f"Newton's method did not converge in {MAX_STEPS} steps.", theta)


def restrained(step: np.ndarray, score: np.ndarray, information: np.ndarray) -> np.ndarray:
    """The step itself, or one damped by a ridge if it would throw a dummy far out.

    For a level with O cases where E are expected, Newton's step is (O - E) / E, and the right one
    log(O / E). The other rows' gain would hide that level's loss from the line search.
    """
    if np.abs(step).max() < MAX_STEP_OF_A_DUMMY:
        return step
    # A dummy is its own square. To damp another column by chance does no harm.
    is_dummy = np.isclose(information.diagonal(), np.abs(information[0]), rtol=1e-3, atol=0)
    if not (np.abs(step[1:][is_dummy[1:]]) > MAX_STEP_OF_A_DUMMY).any():
        return step
    return solve(information + np.diag(is_dummy * np.abs(score) / MAX_STEP_OF_A_DUMMY), score)


def _line_search(
    evaluate: Callable[[np.ndarray], Derivatives],
    theta: np.ndarray,
    step: np.ndarray,
    size: float,
    allowed_loss: float,
    is_last: bool,
) -> tuple[np.ndarray, Derivatives]:
    """Shorten or stretch the step if need be, and return it with the derivatives at its end.

    Only slopes are used, which spares a logarithm per row. A concave objective has gained if the
    slope at the end of the step is positive, and has lost at most that slope if it is negative.
    """
    first_slope = size**2
    too_short, too_long, length = 0.0, np.inf, 1.0
    for trial in range(MAX_TRIALS):
        there = evaluate(theta + length * step)
        slope = there.score @ step
        if not length * slope >= -allowed_loss:
            too_long = length
        elif slope <= STILL_STEEP * first_slope or is_last:
            return length * step, there
        else:
            too_short = length
        if too_long == np.inf:
            length *= 4
        elif trial == 0 and first_slope - slope < MILD_OVERSHOOT * first_slope:
            length = first_slope / (first_slope - slope)
        else:
            length = (too_short + too_long) / 2 if too_short else too_long / 4
    raise NotSettled("The line search found no acceptable step.", theta)


def _bfgs_update(curvature: np.ndarray, step: np.ndarray, change: np.ndarray) -> np.ndarray:
    """Correct the curvature so that it explains the score's change along the step."""
    predicted = curvature @ step
    seen, guessed = change @ step, predicted @ step
    if not seen > MIN_CURVATURE_SHARE * guessed > 0:
        return curvature
    vectors = np.array([change, predicted])
    update = (vectors.T / [seen, -guessed]) @ vectors
    update += curvature
    return update
