"""Firth's objective is not concave: a far-out row makes a peak near a slope of 0."""

from contextlib import suppress

import numpy as np

from rarelogit._arrays.linalg import inverse_root
from rarelogit.errors import ConvergenceError
from rarelogit.estimators._solver.newton import Pass, Solution, maximise
from rarelogit.estimators._solver.pilot import intercept_only
from rarelogit.estimators._solver.restrict import CLEAR_RISE
from rarelogit.estimators.bias import Firth
from rarelogit.estimators.likelihood import Likelihood

# Firth's penalty can make a second peak only if a row has, or could get, a large leverage.
LARGE_LEVERAGE = 0.2
LARGE_PREDICTOR_VARIANCE = 1.0
# A row with a larger variance would have a leverage near one at a risk of 1/2.
FAR_OUT_VARIANCE = 100.0
# In standard errors: far enough up the likelihood to have left a far-out row behind.
SECOND_START_TOLERANCE = 1e-4


def highest_peak(likelihood: Likelihood, start: np.ndarray | None, tolerance: float) -> Solution:
    """Climb from ``start``, and from other points where there is cause."""
    objective, flat = Firth(likelihood), intercept_only(likelihood)

    def climb(theta: np.ndarray) -> Solution:
        theta = maximise(objective, theta, tolerance, cheapest=Pass.SCORE, is_bound=True).theta
        _, information, surprises = likelihood.derivatives(theta)
        assert information is not None
        return Solution(theta, information, surprises)

    peaks = [climb(flat if start is None else start)]
    leverage, variance = _largest_leverage(likelihood, peaks[0])
    if start is not None and variance > LARGE_PREDICTOR_VARIANCE:
        with suppress(ConvergenceError):
            peaks.append(climb(flat))
    if leverage > LARGE_LEVERAGE:
        with suppress(ConvergenceError):
            peaks.append(climb(maximise(likelihood, flat, SECOND_START_TOLERANCE).theta))
    if not peaks[1:] and variance <= FAR_OUT_VARIANCE:
        return peaks[0]
    for peak in list(peaks):
        with suppress(ConvergenceError):
            while (theta := _pinned_by_a_row(likelihood, peak)) is not None:
                below, peak = objective.value(peak.theta), climb(theta)
                if not objective.value(peak.theta) > below + CLEAR_RISE:
                    break
                peaks.append(peak)
    return max(peaks, key=lambda peak: objective.value(peak.theta))


def _largest_leverage(likelihood: Likelihood, solution: Solution) -> np.ndarray:
    """The largest leverage of a row, and the largest variance of a linear predictor."""
    root = inverse_root(solution.information)

    def largest(rows: slice) -> list[float]:
        fitted = likelihood.fitted(solution.theta, rows)
        variances = fitted.z.variances(root)
        return [(fitted.variance * variances).max(), variances.max()]

    return np.asarray(likelihood.rows.over_blocks(largest, np.maximum))


def _pinned_by_a_row(likelihood: Likelihood, peak: Solution) -> np.ndarray | None:
    """The nearest point where a far-out row has a risk of 1/2, if that promises a higher peak.

    With V the variance of its predictor, the penalty gains log(1 + V / 4) / 2 there, and the
    likelihood loses about eta^2 / (2 V).
    """
    root, rows = inverse_root(peak.information), likelihood.rows
    eta = rows.for_each(lambda z: z.predictor(peak.theta)) + likelihood.offset
    variances = rows.for_each(lambda z: z.variances(root))
    gains = np.log1p(variances / 4) - eta**2 / variances
    row = np.argmax(gains * (variances > FAR_OUT_VARIANCE), keepdims=True)
    if not (variances[row] > FAR_OUT_VARIANCE and gains[row] > 0):
        return None
    t = rows.take(row).block(slice(None)).image(root.T)[:, 0]
    return peak.theta - root @ t * eta[row] / variances[row]
