"""Profile likelihood: hold one coefficient fixed, and maximise over the others.

The signed root r = +-sqrt(2 (top - profile)) is close to standard normal even where the estimate
is not. A result keeps a few points of each profile, and no rows.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain, islice, pairwise, takewhile
from typing import Any

import numpy as np
from scipy.interpolate import CubicHermiteSpline
from scipy.special import ndtri

from rarelogit._arrays.linalg import inverse_root, row_lengths
from rarelogit.errors import ConvergenceError
from rarelogit.estimators._solver.batch import Problem, Target, is_small_enough, solve_together
from rarelogit.estimators._solver.condense import condensed
from rarelogit.estimators._solver.local import solve_apart
from rarelogit.estimators._solver.restrict import JUMP, MAX_POINTS, Point, Surface
from rarelogit.estimators._solver.search import Peak
from rarelogit.estimators.bias import Firth
from rarelogit.estimators.likelihood import Fitted

# The values of r that are aimed at, and how near a point must be. Interpolation is best at the
# points, so one is close to the usual level.
USUAL = float(ndtri(0.975))
STATIONS = ((0.9, 0.4), (USUAL, 0.12), (3.0, 0.3), (4.2, 0.5))
# Near a parabola, these interpolate as well.
FEW_STATIONS = ((USUAL, 0.3), (3.9, 0.8))
# In standard errors.
FAR = 6.0
# With less work, one problem for all coefficients is faster than a small one for each. A row costs
# the square of the width, and this much more for its exp and log. Firth's small problems cost more.
MIN_WORK_FOR_LOCAL = 2_500_000
WORK_OF_A_ROW = 150
COST_OF_FIRTH = 7


@dataclass(frozen=True, eq=False)
class Profile:
    """The path of all parameters as coefficient ``index`` is moved, with r rising along it."""

    index: int
    r: np.ndarray
    params: np.ndarray
    pace: np.ndarray

    def limits(self, r: float) -> np.ndarray:
        """The coefficient's values where the signed root is -r and r. Linear beyond the last."""
        wanted = np.array([-r, r])
        inside = np.clip(wanted, self.r[0], self.r[-1])
        curve = CubicHermiteSpline(self.r, self.params[:, self.index], self.pace)
        return curve(inside) + (wanted - inside) * self.pace[[0, -1]]

    def params_at(self, r: float) -> np.ndarray:
        weights = [np.interp(r, self.r, unit) for unit in np.eye(len(self.r))]
        return weights @ self.params


class Profiler:
    """Profiles and likelihood ratios of one fit. ``may_rise`` lets them raise `HigherGround`."""

    def __init__(self, peak: Peak, firth: bool, may_rise: bool) -> None:
        self.params, self.se = peak.params, row_lengths(peak.params_root)
        self.likelihood = likelihood = condensed(peak, firth)
        root = peak.root
        if likelihood is not peak.likelihood:
            _, information = likelihood.score_and_information(peak.theta)
            root = inverse_root(information)
        objective = Firth(likelihood) if firth else likelihood
        self.surface = Surface(objective, peak.theta, root, is_bound=firth, may_rise=may_rise)
        # Only the shape comes from the condensed rows. The scale is that of the fit.
        self.root = likelihood.rows.in_units_of_x(root)
        self.scale = row_lengths(self.root)
        self.normals = self.root / self.scale[:, None]
        self.problem = Problem(
            likelihood, firth, peak.theta, root, self.normals, np.zeros_like(root)
        )

    def run(
        self, traced: dict[int, bool], tested: list[list[int]], null: np.ndarray
    ) -> tuple[dict[int, Profile], list[float]]:
        """The profiles that can be followed; and the root of each tested set's likelihood ratio.

        ``traced`` says for each coefficient whether its likelihood is near a parabola.
        """
        shifts = (null - self.params) / self.se
        lines = {
            (j, side): FEW_STATIONS if traced[j] else STATIONS for j in traced for side in (-1, 1)
        }
        stations = [Target([j], side, *each) for j, side in lines for each in lines[j, side]]
        # An intercept of 0 is far from rare events, and slopes of 0 are then the better start.
        at_null = np.linalg.solve(self.normals, shifts) if abs(shifts[0]) > FAR else None
        tests = [Target(js, shifts[js], start=at_null if 0 in js else None) for js in tested]
        found = iter(self._solve(stations + tests))
        walks = {}
        for (j, side), aims in lines.items():
            points = [point for point in takewhile(bool, [*islice(found, len(aims))]) if point]
            points = points if all(a.t < b.t for a, b in pairwise(points)) else []
            walks[j, side] = points if len(points) == len(aims) else self._walk(j, side, points)
        profiles = {
            j: self._profile(j, walks[j, -1], walks[j, 1])
            for j in traced
            if walks[j, -1] and walks[j, 1]
        }
        return profiles, [
            float(point.r) if point else self._root_of_ratio(indices, shifts[indices], walks)
            for indices, point in zip(tested, found, strict=True)
        ]

    def lyapunov(self) -> float:
        """A bound on the sum of v |u't|^3 over all unit vectors u, with t as in `influence`."""
        root = self.surface.root

        def terms(fitted: Fitted) -> list[np.ndarray]:
            return [fitted.z.gram(fitted.variance * np.sqrt(fitted.z.variances(root)))]

        (moments,) = self.likelihood.add_up(self.surface.theta, terms)
        return float(np.linalg.eigvalsh(root.T @ moments @ root)[-1])

    def _solve(self, targets: list[Target]) -> list[Point | None]:
        """The maxima that plain Newton steps find: on few rows if that will do, or else on all."""
        points: dict[int, Point | None] = dict.fromkeys(range(len(targets)))
        work = self.likelihood.rows.size * (len(self.params) ** 2 + WORK_OF_A_ROW)
        least = MIN_WORK_FOR_LOCAL * (COST_OF_FIRTH if self.problem.firth else 1)
        if work >= least or not is_small_enough(self.problem):
            singles = defaultdict(list)
            for k, target in enumerate(targets):
                if len(target.indices) == 1 and target.start is None:
                    singles[target.indices[0]].append(k)
            grouped = {index: [targets[k] for k in own] for index, own in singles.items()}
            apart = solve_apart(self.problem, grouped)
            points.update(zip(chain(*singles.values()), apart, strict=True))
        left = [k for k, point in points.items() if point is None]
        found = solve_together(self.problem, [targets[k] for k in left])
        return [*(points | dict(zip(left, found, strict=True))).values()]

    def _root_of_ratio(
        self, indices: list[int], shifts: np.ndarray, walks: dict[tuple[int, int], list[Point]]
    ) -> float:
        if len(indices) > 1:
            line = self.surface.along(self.normals[indices], shifts)
            return line.reach(1.0, line.top).r
        distance, side = abs(shifts[0]), 1 if shifts[0] > 0 else -1
        known = [point for point in walks.get((indices[0], side), []) if point.t < distance]
        line = self.surface.along(side * self.normals[indices])
        return line.reach(distance, known[-1] if known else line.top).r

    def _profile(self, index: int, below: list[Point], above: list[Point]) -> Profile:
        top = len(below)
        points = [*below[::-1], Point(0.0, np.zeros(len(self.params)), 0.0, np.nan), *above]
        _, positions, r, pace = map(np.array, zip(*points, strict=True))
        r[:top] *= -1
        pace *= self.se[index]
        params = self.params + positions @ self.root.T * (self.se[index] / self.scale[index])
        widths = r[1:] - r[:-1]
        secants = (params[1:, index] - params[:-1, index]) / widths
        # Firth's curvature at the top is not the information, so the neighbours give the pace.
        guesses = 3 * secants[top - 1 : top + 1] - pace[top - 1 : top + 2 : 2]
        weights = 1 / widths[top - 1 : top + 1]
        pace[top] = guesses @ weights / weights.sum() / 2
        # Fritsch and Carlson's bound keeps the interpolation monotone.
        np.minimum(pace[1:], 3 * secants, out=pace[1:])
        np.minimum(pace[:-1], 3 * secants, out=pace[:-1])
        return Profile(index, r, params, np.maximum(pace, 0))

    def _walk(self, index: int, side: int, points: list[Point]) -> list[Point]:
        """Go on from these points by Newton's method in r, with a bracket for safety.

        There are no points if the profile cannot be followed to the usual level.
        """
        line = self.surface.along(side * self.normals[[index]])
        last, beyond = points[-1] if points else line.top, np.inf
        # Near separation, a likelihood's whole interval can be a tiny part of its standard error.
        unit = 1.0 if self.surface.is_bound else 0.0
        stations = [(r, gap) for r, gap in STATIONS if last.r <= r - gap]
        for _ in range(MAX_POINTS):
            aim, near = stations[0]
            t = last.t + min((aim - last.r) * last.pace, 1 + 2 * last.t)
            if not last.t < t < beyond - JUMP * (unit + t):
                t = min(2 * last.t + 1, (last.t + beyond) / 2)
            try:
                point = line.solve(t, last)
            except ConvergenceError:
                beyond = t
                continue
            # Firth's profile can also jump, where another peak takes over.
            if point.r > aim + near and t - last.t > JUMP * (unit + t):
                beyond = t
                continue
            last, points = point, [*points, point]
            if point.r > aim - near or beyond - t < JUMP * (unit + t):
                stations, beyond = [(r, gap) for r, gap in stations if point.r <= r - gap], np.inf
            if not stations:
                break
        points = _outermost(line.top, line.filled(points) if self.surface.is_bound else points)
        return points if points and points[-1].r >= USUAL else []


def _outermost(top: Point, points: list[Point]) -> list[Point]:
    """Firth's profile can rise again, towards a second peak. An interval then spans both.

    So the path is cut where it first falls to the height of that peak, and jumps to it.
    """
    kept = [top]
    for point in points:
        lower = [earlier for earlier in kept[1:] if earlier.r >= point.r]
        kept = kept[: len(kept) - len(lower)]
        if point.r > 0:
            if lower:
                share = (1 - JUMP) * (point.r - kept[-1].r) / (lower[0].r - kept[-1].r)
                ends: Iterable[tuple[Any, Any]] = zip(kept[-1], lower[0], strict=True)
                kept.append(Point(*(near + share * (far - near) for near, far in ends)))
            kept.append(point._replace(pace=abs(point.pace)))
    return kept[1:]
