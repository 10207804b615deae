"""Where the solver starts. A likelihood has one peak, so the start changes only the time."""

from contextlib import suppress
from dataclasses import replace
from math import ceil, log

import numpy as np

from rarelogit._arrays.linalg import solve
from rarelogit._arrays.rows import Rows
from rarelogit.errors import ConvergenceError
from rarelogit.estimators._solver.newton import Pass, maximise, restrained
from rarelogit.estimators.likelihood import Fitted, Likelihood

# With one row in so many, the pilot's information is good enough for three steps to suffice.
PILOT_STRIDE = 15
# A pilot with fewer rows is too noisy.
MIN_PILOT_ROWS = 2500
MIN_PILOT_ROWS_PER_COLUMN = 20
# In standard errors. The pilot is about one away from the answer anyway.
PILOT_TOLERANCE = 0.5
# A row is far out if it is this many standard deviations from the mean, and if at most this share
# of the rows is farther. A prime stride keeps the probe from following a period in the data.
FAR_OUT = 5.5
SHARE_FAR_OUT = 0.02
PROBE_STRIDE = 199
MAX_PROBE_ROWS = 5000


def in_single_precision(likelihood: Likelihood) -> Likelihood:
    """A copy that is good to six digits, if that is faster: if its rows are copied anyway."""
    rows = likelihood.rows
    if rows.precision != np.float64 or rows.whitening is not None or rows.is_read_in_place:
        return likelihood
    return replace(likelihood, rows=rows.in_single_precision(copy=rows.is_small))


def intercept_only(likelihood: Likelihood) -> np.ndarray:
    """Slopes of zero, and the intercept that matches the weighted event rate."""
    cases, controls = _class_weights(likelihood)
    theta = np.zeros(likelihood.rows.width)
    offset = likelihood.offset
    theta[0] = np.log(cases / controls) - (offset if isinstance(offset, float) else np.mean(offset))
    return theta


def has_pilot(likelihood: Likelihood) -> bool:
    least = max(MIN_PILOT_ROWS, MIN_PILOT_ROWS_PER_COLUMN * likelihood.rows.width)
    return likelihood.rows.size >= PILOT_STRIDE * least


def starting_point(likelihood: Likelihood) -> tuple[np.ndarray, np.ndarray | None]:
    """A first estimate and, if it came from a pilot, a guess at the information.

    By Theorem 2, all the cases and a small share of the controls land within about a standard
    error of the full-data estimate, at a small part of the cost.
    """
    if has_pilot(likelihood):
        with suppress(ConvergenceError):  # A rare dummy can be constant in the pilot.
            return _fit_pilot(likelihood)
    return _first_step(likelihood), None


def _first_step(likelihood: Likelihood) -> np.ndarray:
    """One Newton step from slopes of zero, with the intercept matched to the cases again.

    For rare events that step finds good slopes, but leaves the risks too high by a factor
    E exp(beta'x), which Newton's method would take several steps to work off.
    """
    theta = intercept_only(likelihood)
    score, information = likelihood.score_and_information(theta)
    theta += restrained(solve(information, score), score, information)
    cases, controls = _class_weights(likelihood)
    surplus = -likelihood.add_up(theta, lambda fitted: [float(fitted.residual.sum())])[0]
    if -cases < surplus < controls:
        theta[0] -= np.log1p(surplus / cases) - np.log1p(-surplus / controls)
    return theta


def _class_weights(likelihood: Likelihood) -> tuple[float, float]:
    y, weight = likelihood.y, likelihood.weight
    if weight is None:
        cases = int(np.count_nonzero(y))
        return cases, len(y) - cases
    return weight[y].sum(), weight[~y].sum()


def _fit_pilot(likelihood: Likelihood) -> tuple[np.ndarray, np.ndarray]:
    """Undersampling with an offset, which no single row can dominate, as it could with weights."""
    rows, of_case, of_control = _draw(likelihood.y)
    far = _far_out(likelihood.rows)
    rows = np.concatenate([far, rows[~np.isin(rows, far)]])
    pilot = likelihood.take(rows)
    pilot = replace(pilot, rows=pilot.rows.in_single_precision(copy=True))
    is_drawn = np.repeat(np.array([0, 1], np.float32), [len(far), len(rows) - len(far)])
    shifted = replace(pilot, offset=pilot.offset + log(of_case / of_control) * is_drawn)
    theta = maximise(shifted, _first_step(shifted), PILOT_TOLERANCE, cheapest=Pass.SCORE).theta

    def information(fitted: Fitted) -> list[np.ndarray]:
        """Each row stands for as many as its x, whatever its class, had a chance of being kept."""
        dropped = 1 - of_control - (of_case - of_control) * fitted.q
        return [fitted.z.gram(fitted.variance / (1 - dropped * is_drawn[fitted.rows]))]

    return theta, pilot.add_up(theta, information)[0]


def _far_out(rows: Rows) -> np.ndarray:
    """The rows that the pilot must hold: they carry much of a skewed column's information."""
    stride = PROBE_STRIDE * ceil(rows.size / PROBE_STRIDE / MAX_PROBE_ROWS)
    probe = np.array([column[::stride] for column in rows.columns], float, ndmin=2)
    if not probe.size:
        return np.empty(0, np.intp)
    means, spreads = probe.mean(axis=1), probe.std(axis=1)
    distances = np.abs(probe - means[:, None]) / np.where(spreads, spreads, 1)[:, None]
    # A rare dummy is far out too, but each of its rows is like the others.
    skewed = [
        j for j, row in enumerate(distances) if row.max() > FAR_OUT and len(np.unique(row)) > 2
    ]
    if not skewed:
        return np.empty(0, np.intp)
    reach = spreads * max(FAR_OUT, np.quantile(distances[skewed].max(axis=0), 1 - SHARE_FAR_OUT))
    is_far = np.zeros(rows.size, bool)

    def mark(block: slice) -> None:
        for j in skewed:
            values = np.ascontiguousarray(rows.columns[j][block])
            is_far[block] |= (values < means[j] - reach[j]) | (values > means[j] + reach[j])

    rows.over_blocks(mark, lambda *_: None)
    return np.flatnonzero(is_far)


def _draw(y: np.ndarray) -> tuple[np.ndarray, float, float]:
    """Rows, and the shares of cases and controls. A random draw is safe from periodic data."""
    rng = np.random.default_rng(0)
    rare_class = 2 * np.count_nonzero(y) <= len(y)
    rare = np.flatnonzero(y if rare_class else ~y)
    draws = len(y) // PILOT_STRIDE
    kept = rare[:: -(-2 * len(rare) // draws)]
    common = np.arange(draws) * PILOT_STRIDE + rng.integers(PILOT_STRIDE, size=draws)
    common = common[y[common] != rare_class]
    shares = len(kept) / len(rare), len(common) / (len(y) - len(rare))
    return np.concatenate([kept, common]), *(shares if rare_class else shares[::-1])
