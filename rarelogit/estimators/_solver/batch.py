"""All points of a fit's profiles at once, by plain Newton steps.

One point costs little beside the interpreter's work, so arrays carry them together. Nothing here
is safeguarded: a point that does not settle is left to `restrict`.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rarelogit._arrays.threads import add_terms, over_blocks
from rarelogit.estimators._solver.restrict import CLEAR_RISE, Point
from rarelogit.estimators.likelihood import Likelihood

# The products of all pairs of columns are formed, and those soon outgrow the cache.
MAX_WIDTH = 25
# The rows are copied. Where `condense` leaves more, the interpreter's work does not count.
MAX_VALUES = 2**19
MAX_ROUNDS = 12
# In standard errors. The step that is left is allowed for, so a value is off by about its cube.
TOLERANCE = 0.02
# Longer steps of Newton's method can overshoot into a region without information.
LONGEST_STEP = 4.0


class Target(NamedTuple):
    """The planes on which these coefficients are t * ``shifts`` standard errors from the top.

    With an ``aim``, t is moved until the signed root is ``near`` that. Otherwise it is 1.
    """

    indices: list[int]
    shifts: np.ndarray | float
    aim: float = np.nan
    near: float = np.nan


@dataclass(frozen=True, eq=False)
class Batch:
    """The objective at theta + root @ position. ``normals`` turn a position into shifts."""

    likelihood: Likelihood
    firth: bool
    theta: np.ndarray
    root: np.ndarray
    normals: np.ndarray

    def solve(self, targets: list[Target]) -> list[Point | None]:
        """The maximum for each target, or None where it did not settle."""
        points: list[Point | None] = [None] * len(targets)
        width = len(self.theta)
        if width <= MAX_WIDTH and width * len(self.likelihood.y) <= MAX_VALUES:
            with suppress(np.linalg.LinAlgError), np.errstate(all="ignore"):
                self._settle(targets, points)
        return points

    def _settle(self, targets: list[Target], points: list[Point | None]) -> None:
        count, width, normals = len(targets), len(self.theta), self.normals
        shifts, is_fixed = np.zeros((count, width)), np.zeros((count, width), bool)
        for k, target in enumerate(targets):
            shifts[k, target.indices], is_fixed[k, target.indices] = target.shifts, True
        aim, near = np.array([(target.aim, target.near) for target in targets]).T
        both_fixed, identity = is_fixed[:, :, None] & is_fixed[:, None], np.eye(width)
        t, left = np.where(np.isnan(aim), 1.0, aim), np.arange(count)
        coupling = np.where(both_fixed, normals @ normals.T, identity)
        position = t[:, None] * np.linalg.solve(coupling, shifts[..., None])[..., 0] @ normals
        top, tilt, _ = self._evaluate(np.zeros((1, width)))
        for _ in range(MAX_ROUNDS):
            value, score, cov = self._evaluate(position)
            score -= tilt
            # Lagrange's multipliers keep the step on the plane, and give the profile's slope.
            levers = normals @ cov
            right = np.stack(
                [is_fixed[left] * np.vecdot(levers, score[:, None]), shifts[left]], axis=2
            )
            coupling = np.where(both_fixed[left], levers @ normals.T, identity)
            multipliers = np.linalg.solve(coupling, right)
            held, tangent = (multipliers.mT @ levers).transpose(1, 0, 2)
            step = np.vecdot(cov, score[:, None]) - held
            gain = np.abs(np.vecdot(score, step))
            drop = top + position @ tilt[0] - value - gain / 2
            r = np.sqrt(2 * np.maximum(drop, 0))
            pace = -r / np.vecdot(multipliers[..., 0], shifts[left])
            position += step * np.minimum(1, LONGEST_STEP / np.sqrt(gain))[:, None]
            gap = aim[left] - r
            is_done = (gain < TOLERANCE**2) & ~(np.abs(gap) > near[left])
            for k in np.flatnonzero(is_done & (drop > -CLEAR_RISE) & (pace > 0)).tolist():
                points[left[k]] = Point(t[k], position[k], r[k], pace[k])
            # r says little while the point is far from its plane's maximum.
            stride = np.where(np.isnan(gap) | (gain > 1), 0, np.clip(gap * pace, -t / 2, t))
            goes_on = ~is_done & np.isfinite(drop)
            if not goes_on.any():
                return
            position = (position + stride[:, None] * tangent)[goes_on]
            t, left = (t + stride)[goes_on], left[goes_on]

    def _evaluate(self, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Values, scores and inverse informations. Terms that are linear in theta are left out."""
        first, second, place = self._pairs

        def plain(odds: np.ndarray, t: np.ndarray, weight: np.ndarray) -> list[np.ndarray]:
            total, weighted = odds + 1, t * weight
            q = np.divide(odds, total, out=odds)
            score = -np.dot(q, weighted.T)
            information = np.dot(np.divide(q, total, out=q), (t[first] * weighted[second]).T)
            return [-np.dot(np.log(total, out=total), weight), score, information]

        value, score, packed = self._add_up(positions, plain)
        information = packed[:, place]
        cov = np.linalg.inv(information)
        if not self.firth:
            return value, score, cov
        packed = cov[:, first, second] * np.where(first == second, 1, 2)

        def penalty(odds: np.ndarray, t: np.ndarray, weight: np.ndarray) -> list[np.ndarray]:
            terms = np.dot(packed, t[first] * t[second])
            terms *= odds
            odds += 1
            rest = np.divide(1, odds, out=odds)
            terms *= rest
            terms *= rest
            rest -= 0.5
            return [np.dot(np.multiply(terms, rest, out=terms), (t * weight).T)]

        score += self._add_up(positions, penalty)[0]
        return value + np.log(np.linalg.det(information)) / 2, score, cov

    def _add_up(
        self, positions: np.ndarray, terms: Callable[..., list[np.ndarray]]
    ) -> Sequence[np.ndarray]:
        """Sum terms in the rows' odds at each position, their whitened z and their weights."""
        t, eta, weight = self._rows

        def of_block(rows: slice) -> list[np.ndarray]:
            odds = np.dot(positions, t[:, rows])
            odds += eta[rows]
            return terms(np.exp(odds, out=odds), t[:, rows], weight[rows])

        columns = 2 * (len(positions) + len(self._pairs[0]))
        return over_blocks(of_block, (len(eta), columns), add_terms)

    @cached_property
    def _rows(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        likelihood = self.likelihood
        z = likelihood.rows.block(slice(None))
        z = z._replace(columns=z.columns.astype(float, copy=False))
        eta = z.predictor(self.theta) + likelihood.offset
        weight = np.ones(len(eta)) if likelihood.weight is None else likelihood.weight
        return z.image(self.root.T), eta, weight

    @cached_property
    def _pairs(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The two columns of each pair, and where a symmetric matrix finds its pairs."""
        width = len(self.theta)
        first, second = np.nonzero(np.tri(width))
        place = np.empty((width, width), int)
        place[first, second] = place[second, first] = np.arange(len(first))
        return first, second, place
