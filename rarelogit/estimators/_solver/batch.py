"""All points of a fit's profiles at once, by plain Newton steps.

One point costs little beside the interpreter's work, so arrays carry them together. Nothing here
is safeguarded: a point that does not settle is left to `restrict`.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from rarelogit._arrays.blocks import squared_lengths
from rarelogit._arrays.threads import add_terms, over_blocks
from rarelogit.estimators._solver.restrict import CLEAR_RISE, Point
from rarelogit.estimators.likelihood import Likelihood

# The most values in one array, and the most columns: each point has a matrix.
MAX_VALUES = 2**23
MAX_WIDTH = 40
# From here on a row could get a leverage of one, and give Firth's objective a second peak.
MAX_PREDICTOR_VARIANCE = 4.0
MAX_ROUNDS = 12
# A share of the signed root. The step that is left is allowed for, which leaves about its cube.
TOLERANCE = 0.015
# In standard errors.
MAX_DRIFT = 1e-4


class Problem(NamedTuple):
    """A position stands for theta + root @ position, and ``normals`` @ position for its shifts.

    ``rest`` is the curvature of a parabola, which stands for any rows that are left out.
    """

    likelihood: Likelihood
    firth: bool
    theta: np.ndarray
    root: np.ndarray
    normals: np.ndarray
    rest: np.ndarray


class Target(NamedTuple):
    """The planes on which these coefficients are t * ``shifts`` standard errors from the top.

    With an ``aim``, t is moved until the signed root is ``near`` that. Otherwise it is 1.
    """

    indices: list[int]
    shifts: np.ndarray | float
    aim: float = np.nan
    near: float = np.nan
    start: np.ndarray | None = None


def is_small_enough(problem: Problem) -> bool:
    rows, width = len(problem.likelihood.y), len(problem.normals)
    return width <= MAX_WIDTH and rows * width * (width + 3) / 2 <= MAX_VALUES


def solve_together(problem: Problem, targets: list[Target]) -> list[Point | None]:
    """Each target's maximum, or None."""
    if not (targets and is_small_enough(problem)):
        return [None] * len(targets)
    batch = _Batch(problem)
    points: dict[int, Point] = {}
    if not problem.firth or squared_lengths(batch.t).max() < MAX_PREDICTOR_VARIANCE:
        with suppress(np.linalg.LinAlgError), np.errstate(all="ignore"):
            points.update(_settle(batch, problem.normals, targets))
    return [points.get(k) for k in range(len(targets))]


class _Batch:
    """The objective at many positions, up to linear terms."""

    def __init__(self, problem: Problem) -> None:
        likelihood, self.firth, theta, root, _, self.rest = problem
        z = likelihood.rows.block(slice(None))
        z = z._replace(columns=z.columns.astype(float, copy=False))
        self.weight = likelihood.weight
        self.t, self.eta = z.image(root.T), z.predictor(theta) + likelihood.offset
        self.first, self.second = first, second = np.nonzero(np.tri(len(self.t)))
        self.place = np.empty((len(self.t),) * 2, int)
        self.place[first, second] = self.place[second, first] = np.arange(len(first))
        self.pairs = np.empty((len(first), len(self.eta)))
        for j, row in enumerate(self.t):
            np.multiply(self.t[: j + 1], row, out=self.pairs[self.place[j, 0] :][: j + 1])

    def __call__(self, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Values, scores and inverse informations."""

        def plain(odds: np.ndarray, rows: slice) -> list[np.ndarray]:
            total = odds + 1
            q = self._weighted(np.divide(odds, total, out=odds), rows)
            score = -(q @ self.t[:, rows].T)
            information = np.divide(q, total, out=q) @ self.pairs[:, rows].T
            value = -self._weighted(np.log(total, out=total), rows).sum(axis=1)
            return [value, score, information]

        value, score, packed = self._add_up(positions, plain)
        pull = positions @ self.rest
        value, score = value - np.vecdot(pull, positions) / 2, score - pull
        information = packed[:, self.place] + self.rest
        cov = np.linalg.inv(information)
        if not self.firth:
            return value, score, cov
        packed = (cov * (2 - np.eye(len(self.t))))[:, self.first, self.second]

        def penalty(odds: np.ndarray, rows: slice) -> list[np.ndarray]:
            terms = self._weighted(packed @ self.pairs[:, rows], rows)
            terms *= odds
            odds += 1
            rest = np.divide(1, odds, out=odds)
            terms *= rest
            terms *= rest
            rest -= 0.5
            return [np.multiply(terms, rest, out=terms) @ self.t[:, rows].T]

        score += self._add_up(positions, penalty)[0]
        return value + np.log(np.linalg.det(information)) / 2, score, cov

    def bend(self, positions: np.ndarray) -> np.ndarray:
        """The term of second order in minus the likelihood's score."""
        q = expit(self.eta)
        skew = self._weighted(q * (1 - q) * (0.5 - q), slice(None))

        def of_block(rows: slice) -> np.ndarray:
            return np.square(positions @ self.t[:, rows]) @ (self.t[:, rows] * skew[rows]).T

        return over_blocks(of_block, (len(q), 3 * len(positions)), np.add)

    def _weighted(self, values: np.ndarray, rows: slice) -> np.ndarray:
        if self.weight is not None:
            values *= self.weight[rows]
        return values

    def _add_up(
        self, positions: np.ndarray, terms: Callable[[np.ndarray, slice], list[np.ndarray]]
    ) -> Sequence[np.ndarray]:
        def of_block(rows: slice) -> list[np.ndarray]:
            odds = positions @ self.t[:, rows]
            odds += self.eta[rows]
            return terms(np.exp(odds, out=odds), rows)

        return over_blocks(of_block, (len(self.eta), 3 * len(positions)), add_terms)


def _settle(
    objective: _Batch, normals: np.ndarray, targets: list[Target]
) -> Iterator[tuple[int, Point]]:
    count, width = len(targets), len(normals)
    shifts, is_fixed = np.zeros((count, width)), np.zeros((count, width), bool)
    for k, target in enumerate(targets):
        shifts[k, target.indices], is_fixed[k, target.indices] = target.shifts, True
    aim, near = np.array([(target.aim, target.near) for target in targets]).T
    both_fixed, identity = is_fixed[:, :, None] & is_fixed[:, None], np.eye(width)
    t, left = np.where(np.isnan(aim), 1.0, aim), np.arange(count)
    # The shortest position that gives the fixed coefficients some shifts is shifts @ to_plane.
    to_plane = np.linalg.solve(np.where(both_fixed, normals @ normals.T, identity), normals)
    position = t[:, None] * (shifts[:, None] @ to_plane)[:, 0]
    # Where there is an aim, start from the cubic's maximum. That saves most points a round.
    lines, line = np.unique([target.indices[0] for target in targets], return_inverse=True)
    bend = objective.bend(normals[lines])[line] * np.where(np.isnan(aim), 0, t**2)[:, None]
    along = np.vecdot(bend, position) / t**2
    stretch = np.clip(1 - along / 3, 0.5, 2)
    position, t = position * (stretch + along)[:, None] - bend, t * stretch
    for k, target in enumerate(targets):
        if target.start is not None:
            position[k] = target.start
    top, tilt, _ = objective(np.zeros((1, width)))
    for _ in range(MAX_ROUNDS):
        value, score, cov = objective(position)
        score -= tilt
        # Lagrange's multipliers keep the step on the plane, and give the profile's slope.
        levers = normals @ cov
        pull = is_fixed[left] * np.vecdot(levers, score[:, None])
        coupling = np.where(both_fixed[left], levers @ normals.T, identity)
        multipliers = np.linalg.solve(coupling, np.stack([pull, shifts[left]], axis=2))
        held, tangent = (multipliers.mT @ levers).transpose(1, 0, 2)
        step = np.vecdot(cov, score[:, None]) - held
        gain = np.abs(np.vecdot(score, step))
        drop = top + position @ tilt[0] - value - gain / 2
        r = np.sqrt(2 * np.maximum(drop, 0))
        pace = -r / np.vecdot(multipliers[..., 0], shifts[left])
        position += step
        gap = aim[left] - r
        is_done = (gain < (TOLERANCE * np.maximum(r, 1)) ** 2) & ~(np.abs(gap) > near[left])
        # With nearly collinear columns, rounding can carry a point off its plane.
        missed = is_fixed[left] * (position @ normals.T) - t[:, None] * shifts[left]
        is_on_plane = np.abs(missed[:, None] @ to_plane[left]).max(axis=(1, 2)) < MAX_DRIFT
        for k in np.flatnonzero(is_done & is_on_plane & (drop > -CLEAR_RISE) & (pace > 0)).tolist():
            yield left[k], Point(t[k], position[k], r[k], pace[k])
        # r says little while the point is far from its plane's maximum.
        stride = np.where(np.isnan(gap) | (gain > 1), 0, np.clip(gap * pace, -t / 2, t))
        goes_on = ~is_done & np.isfinite(drop)
        if not goes_on.any():
            return
        position = (position + stride[:, None] * tangent)[goes_on]
        t, left = (t + stride)[goes_on], left[goes_on]
