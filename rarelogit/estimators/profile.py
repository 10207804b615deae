"""Profile likelihood: hold one coefficient fixed, and maximise over the others.

The signed root r = +-sqrt(2 (top - profile)) is close to standard normal even where the estimate
is not. A result keeps a few points of each profile, and no rows.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.interpolate import CubicHermiteSpline
from scipy.special import ndtri

from rarelogit._arrays.blocks import squared_lengths
from rarelogit._arrays.linalg import inverse_root, row_lengths
from rarelogit.errors import ConvergenceError
from rarelogit.estimators._solver.condense import condensed
from rarelogit.estimators._solver.restrict import Point, Surface
from rarelogit.estimators._solver.search import Peak
from rarelogit.estimators.bias import Firth
from rarelogit.estimators.likelihood import Fitted

# The values of r that are aimed at, and how near a point must be. Interpolation is best at the
# points, so one is close to the usual level.
USUAL = float(ndtri(0.975))
STATIONS = ((0.9, 0.4), (USUAL, 0.12), (3.0, 0.3), (4.2, 0.5))
MAX_POINTS = 60
# A bracket is not narrowed below this share of its distance from the top.
JUMP = 0.002


class Station(NamedTuple):
    """A point of a profile: its r, the parameters there, and the coefficient's change per r."""

    r: float
    params: np.ndarray
    pace: float


@dataclass(frozen=True, eq=False)
class Profile:
    """The path of all parameters as coefficient ``index`` is moved, with r rising along it."""

    index: int
    r: np.ndarray
    params: np.ndarray
    pace: np.ndarray

    def limit(self, r: float) -> float:
        """The value of the coefficient at which the signed root is r. Linear beyond the last."""
        inside = np.clip(r, self.r[0], self.r[-1])
        curve = CubicHermiteSpline(self.r, self.params[:, self.index], self.pace)
        return float(curve(inside) + (r - inside) * curve(inside, 1))

    def params_at(self, r: float) -> np.ndarray:
        return np.array([np.interp(r, self.r, column) for column in self.params.T])


class Profiler:
    """Profiles and likelihood ratios of one fit. ``may_rise`` lets them raise `HigherGround`."""

    def __init__(self, peak: Peak, firth: bool, may_rise: bool) -> None:
        self.params, self.se = peak.params, row_lengths(peak.params_root)
        self.likelihood = likelihood = condensed(peak)
        root = peak.root
        if likelihood is not peak.likelihood:
            _, information = likelihood.score_and_information(peak.theta)
            root = inverse_root(information)
        objective = Firth(likelihood) if firth else likelihood
        self.surface = Surface(objective, peak.theta, root, is_bound=firth, may_rise=may_rise)
        # Only the shape comes from the condensed rows. The scale is that of the fit.
        self.root = likelihood.rows.in_units_of_x(root)
        self.scale = row_lengths(self.root)
        self.walks: dict[tuple[int, int], list[Point]] = {}

    def signed_root(self, index: int, value: float) -> float:
        """The likelihood-ratio statistic for coefficient = value, signed as Wald's z is."""
        distance = (value - self.params[index]) / self.se[index]
        side = 1 if distance > 0 else -1
        known = [point for point in self.walks.get((index, side), []) if point.t < abs(distance)]
        line = self.surface.along(side * self.root[[index]] / self.scale[index])
        return -side * line.reach(abs(distance), known[-1] if known else line.top).r

    def likelihood_ratio(self, indices: np.ndarray) -> float:
        """The statistic for the hypothesis that all these coefficients are zero."""
        shifts = -self.params[indices] / self.se[indices]
        line = self.surface.along(self.root[indices] / self.scale[indices, None], shifts)
        return line.reach(1.0, line.top).r ** 2

    def lyapunov(self) -> float:
        """A bound on the sum of v |u't|^3 over all unit vectors u, with t as in `influence`."""
        root = self.surface.root

        def terms(fitted: Fitted) -> list[np.ndarray]:
            t = fitted.z.image(root.T)
            return [(t * (fitted.variance * np.sqrt(squared_lengths(t)))) @ t.T]

        (moments,) = self.likelihood.add_up(self.surface.theta, terms, dense=True)
        return float(np.linalg.eigvalsh(moments)[-1])

    def profile(self, index: int) -> Profile:
        stations = [Station(0.0, self.params, np.nan)]
        for side in (-1, 1):
            self.walks[index, side] = self._walk(index, side)
            for point in self.walks[index, side]:
                params = (
                    self.params + self.root @ point.position * self.se[index] / self.scale[index]
                )
                stations.append(Station(side * point.r, params, self.se[index] * point.pace))
        stations.sort(key=lambda station: station.r)
        r, params, pace = map(np.array, zip(*stations, strict=True))
        # Firth's curvature at the top is not the information, so the neighbours give the pace.
        top = int(np.argmax(np.isnan(pace)))
        near = [top - 1, top + 1]
        secants = (params[near, index] - self.params[index]) / r[near]
        pace[top] = np.average(3 * secants - pace[near], weights=1 / np.abs(r[near])) / 2
        # Fritsch and Carlson's bound keeps the interpolation monotone.
        secants = np.diff(params[:, index]) / np.diff(r)
        steepest = 3 * np.minimum(np.r_[secants, np.inf], np.r_[np.inf, secants])
        return Profile(index, r, params, np.clip(pace, 0, steepest))

    def _walk(self, index: int, side: int) -> list[Point]:
        """Go outwards from the top by Newton's method in r, with a bracket for safety."""
        line = self.surface.along(side * self.root[[index]] / self.scale[index])
        points: list[Point] = []
        last, beyond = line.top, np.inf
        stations = list(STATIONS)
        for _ in range(MAX_POINTS):
            aim, near = stations[0]
            t = last.t + min((aim - last.r) * last.pace, 1 + 2 * last.t)
            if not last.t < t < beyond - JUMP * (1 + t):
                t = min(2 * last.t + 1, (last.t + beyond) / 2)
            try:
                point = line.solve(t, last)
            except ConvergenceError:
                beyond = t
                continue
            # Firth's profile can also jump, where another peak takes over.
            if point.r > aim + near and t - last.t > JUMP * (1 + t):
                beyond = t
                continue
            last = point
            # Firth's profile can rise again, towards a second peak. The interval then spans both.
            points = [earlier for earlier in points if earlier.r < point.r]
            if point.r > 0 and 0 < point.pace < np.inf:
                points.append(point)
            if point.r > aim - near or beyond - t < JUMP * (1 + t):
                stations, beyond = [(r, gap) for r, gap in stations if point.r <= r - gap], np.inf
            if not stations:
                break
        if not points or points[-1].r < USUAL:
            raise ConvergenceError("The profile likelihood could not be followed to its limit.")
        return points
