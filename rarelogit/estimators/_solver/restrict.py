"""Maxima of an objective on planes at a distance from its top."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rarelogit.errors import ConvergenceError
from rarelogit.estimators._solver.newton import Objective, Pass, maximise
from rarelogit.estimators.likelihood import Derivatives

# In standard errors. The objective is then off by less than the square of this.
TOLERANCE = 0.003
# Beyond this signed root a p-value is below 1e-300, and is extrapolated.
LARGEST_ROOT = 37.0
MAX_STRIDES = 60
# Well above the errors of a value.
CLEAR_RISE = 0.01
# A bracket is not narrowed below this share of its distance from the top.
JUMP = 0.002
MAX_POINTS = 60
# In the signed root. Between two points a profile is smooth if their mean slope predicts its rise
# to within MAX_MISS, and the two slopes' own predictions are within MAX_BEND of each other.
MAX_MISS = 0.1
MAX_BEND = 0.7


class HigherGround(Exception):
    """The objective is higher at ``theta`` than at what was taken for its top."""

    def __init__(self, theta: np.ndarray) -> None:
        self.theta = theta


class Point(NamedTuple):
    """The maximum on the plane at distance t. r is sqrt(2 (top - value)), and pace is dt / dr."""

    t: float
    position: np.ndarray
    r: float
    pace: float


@dataclass(frozen=True, eq=False)
class Surface:
    """The objective at theta + root @ position, less its tangent plane at the top."""

    objective: Objective
    theta: np.ndarray
    root: np.ndarray
    is_bound: bool
    may_rise: bool

    @cached_property
    def top(self) -> tuple[float, np.ndarray]:
        score = self.objective.derivatives(self.theta, False).score
        return self.objective.value(self.theta), self.root.T @ score

    def drop(self, position: np.ndarray) -> float:
        value, tilt = self.top
        return value + tilt @ position - self.objective.value(self.theta + self.root @ position)

    def score(self, position: np.ndarray) -> np.ndarray:
        score = self.objective.derivatives(self.theta + self.root @ position, False).score
        return self.root.T @ score - self.top[1]

    def along(self, normals: np.ndarray, shifts: np.ndarray | None = None) -> "Planes":
        """The planes on which normals @ position = t * shifts."""
        q, r = np.linalg.qr(normals.T, mode="complete")
        count = len(normals)
        shifts = np.ones(count) if shifts is None else shifts
        return Planes(self, q[:, :count] @ np.linalg.solve(r[:count].T, shifts), q[:, count:])


@dataclass(frozen=True, eq=False)
class Planes:
    """The positions t * axis + basis @ free."""

    surface: Surface
    axis: np.ndarray
    basis: np.ndarray

    @property
    def top(self) -> Point:
        return Point(0.0, np.zeros_like(self.axis), 0.0, 1 / np.linalg.norm(self.axis))

    def solve(self, t: float, known: Point) -> Point:
        """The maximum at distance t, starting from the straight line through a known point."""
        start = known.position * (t / known.t) if known.t else t * self.axis
        plane = _Plane(self.surface, start, self.basis, self.surface.root @ self.basis)
        position = start
        with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
            if free := self.basis.shape[1]:
                is_bound = self.surface.is_bound
                cheapest = Pass.SCORE if is_bound else Pass.EXACT_INFORMATION
                found = maximise(
                    plane, np.zeros(free), TOLERANCE, cheapest=cheapest, is_bound=is_bound
                )
                position = start + self.basis @ found.theta
            slope = self.surface.score(position) @ self.axis
            drop = self.surface.drop(position)
            if self.surface.may_rise and drop < -CLEAR_RISE:
                raise HigherGround(self.surface.theta + self.surface.root @ position)
            r = np.sqrt(2 * np.maximum(drop, 0))
            if not np.isfinite(r + slope):
                raise ConvergenceError("The objective is not finite there.")
            return Point(t, position, float(r), float(r / -slope))

    def reach(self, t: float, known: Point) -> Point:
        """`solve` for a distant plane, in strides that the solver can take."""
        # Short strides keep Firth's profile on its own peak. A likelihood has only one.
        stride = max(4 * self.top.pace, 2 * known.t) if self.surface.is_bound else t
        for _ in range(MAX_STRIDES):
            if known.t >= t or known.r > LARGEST_ROOT:
                break
            try:
                known = self.solve(min(t, known.t + stride), known)
                stride *= 3
            except ConvergenceError:
                stride /= 4
        # Where the profile cannot be followed, twice its drop goes on as a straight line.
        return known._replace(r=known.r * float(t / known.t) ** 0.5 if known.t else 0.0)

    def filled(self, points: list[Point]) -> list[Point]:
        """These points, and more wherever the profile may pass from one ridge to another."""
        done, ahead, added = [self.top], points[::-1], 0
        while ahead:
            near, far = done[-1], ahead[-1]
            if _is_jump(near, far) and near.r > far.r + MAX_MISS:
                done.pop()  # It missed the higher ridge, which is now followed inwards.
            elif added < MAX_POINTS and (middle := self._between(near, far)):
                ahead.append(middle)
                added += 1
            else:
                done.append(ahead.pop())
        return done[1:]

    def _between(self, near: Point, far: Point) -> Point | None:
        """The higher of the maxima halfway that are reached from each end, if one is needed."""
        if _is_smooth(near, far):
            return None
        found = []
        for end in (near, far):
            with suppress(ConvergenceError):
                found.append(self.solve((near.t + far.t) / 2, end))
        return min((point for point in found if point.r > 0), key=lambda p: p.r, default=None)


def _is_jump(near: Point, far: Point) -> bool:
    return far.t - near.t < JUMP * (1 + far.t)


def _is_smooth(near: Point, far: Point) -> bool:
    if _is_jump(near, far) or not (near.pace and far.pace):
        return True
    first, last = ((far.t - near.t) / end.pace for end in (near, far))
    return abs(far.r - near.r - (first + last) / 2) < MAX_MISS and abs(last - first) < MAX_BEND


class _Plane(NamedTuple):
    """``frame`` is the ``basis`` in the objective's own coordinates."""

    surface: Surface
    origin: np.ndarray
    basis: np.ndarray
    frame: np.ndarray

    def value(self, theta: np.ndarray) -> float:
        return -self.surface.drop(self.origin + self.basis @ theta)

    def derivatives(self, theta: np.ndarray, with_information: bool = True) -> Derivatives:
        surface = self.surface
        point = surface.theta + surface.root @ (self.origin + self.basis @ theta)
        score, information, _ = surface.objective.derivatives(point, with_information)
        if information is not None:
            information = self.frame.T @ information @ self.frame
        return Derivatives(score @ self.frame - surface.top[1] @ self.basis, information)
