"""The profile of one coefficient of a large model, from a few rows and a few directions.

The information is known, so rows are needed only for what a parabola leaves out: all that the
coefficient moves far, and a sample of the others. The path is sought in a subspace, which grows by
the directions in which the likelihood still rises.
"""

import numpy as np
from scipy.special import expit

from rarelogit.estimators._solver.batch import (
    MAX_PREDICTOR_VARIANCE,
    Problem,
    Target,
    solve_together,
)
from rarelogit.estimators._solver.condense import rows_wanted
from rarelogit.estimators._solver.restrict import Point
from rarelogit.estimators.likelihood import Likelihood

# The first directions are those of the score at these distances, in standard errors.
PROBES = (-2.5, 2.5)
MAX_GROWTHS = 5
# The score that may be left outside the subspace, over the signed root. Its gain is allowed for.
TOLERANCE = 0.06
# The most that the parabola may be off, as a share of the profile's drop.
MAX_ERROR = 0.03
# Sampling adds half the inverse of this share to the curvature of Firth's objective.
ROWS_FOR_PENALTY = 300
# The path ignores that penalty outside the subspace. It may then change the signed root by a factor
# in this range: less is due to many small leverages, and more to a direction that is missing.
FACTORS = (0.8, 1.01)
# A row's move is the change of its predictor for one standard error of the coefficient.
LARGE_MOVE = 0.1
# Rows that move so far can lose all their information, and Firth's penalty shows the last of it.
HUGE_MOVE = 0.3
# In standard errors. A test that is farther off needs more rows.
USUAL_REACH = 5.0


def solve_apart(problem: Problem, targets: dict[int, list[Target]]) -> list[Point | None]:
    """The maxima for each coefficient's targets in turn; or None, where this way will not do."""
    fitted = problem.likelihood.fitted(problem.theta, slice(None))
    variance, uniforms = fitted.variance, np.random.default_rng(1).random(len(fitted.q))
    spreads = fitted.z.variances(problem.root) if problem.firth else np.zeros(len(variance))
    points: list[Point | None] = []
    for index, own in targets.items():
        moves = np.abs(fitted.z.predictor(problem.root @ problem.normals[index]))
        reach = max(1, *(np.abs(target.shifts).max() / USUAL_REACH for target in own))
        chances, found = rows_wanted(variance, reach * moves), {}
        if problem.firth:
            parts = moves * variance * spreads
            chances += ROWS_FOR_PENALTY * parts.sum() * parts + (moves > HUGE_MOVE)
        kept = np.flatnonzero(uniforms < chances)
        if spreads[kept].max(initial=0, where=moves[kept] > LARGE_MOVE) < MAX_PREDICTOR_VARIANCE:
            rows = problem.likelihood.take(kept, np.maximum(1 / chances[kept], 1))
            with np.errstate(all="ignore"):
                found = _Neighbourhood(problem, rows, spreads[kept]).solve(index, own)
        points += map(found.get, range(len(own)))
    return points


class _Neighbourhood:
    """Some rows, and a parabola for the rest. ``spreads`` is z'Vz for Firth, and otherwise 0."""

    def __init__(self, problem: Problem, rows: Likelihood, spreads: np.ndarray) -> None:
        self.problem, self.rows, self.top = problem, rows, rows.fitted(problem.theta, slice(None))
        self.z, self.variance = self.top.z, self.top.variance
        self.eta = self.z.predictor(problem.theta) + rows.offset
        self.leverages = self.variance * spreads

    def solve(self, index: int, targets: list[Target]) -> dict[int, Point]:
        problem, basis = self.problem, self.problem.normals[[index]]
        targets = [target._replace(indices=[0]) for target in targets]
        # A level and the baseline, if they are rare, each move as a whole.
        moves = self.z.predictor(problem.root @ basis[0])
        groups = [self.z.total(self.variance * (side * moves > HUGE_MOVE)) for side in (-1, 1)]
        basis = _extended(basis, groups @ problem.root, 1e-6)
        scores = self._scores_outside(basis, np.outer(PROBES, np.eye(1, len(basis))))
        for _ in range(MAX_GROWTHS):
            basis = _extended(basis, scores, TOLERANCE / 4)
            root, identity = problem.root @ basis.T, np.eye(len(basis))
            t = self.z.image(root.T)
            rest = identity - (t * self.variance) @ t.T
            part = Problem(self.rows, problem.firth, problem.theta, root, identity, rest)
            found = {k: point for k, point in enumerate(solve_together(part, targets)) if point}
            if not found:
                return {}
            distances, positions, r, pace = map(np.array, zip(*found.values(), strict=True))
            scores = self._scores_outside(basis, positions) / r[:, None]
            gains = np.vecdot(scores, scores)
            if not (gains > TOLERANCE**2).any():
                break
        # The rows were chosen for moves along the normal. Others add a cubic term to the rest.
        astray = positions - np.outer(r / pace * distances / positions[:, 0], identity[0])
        error = np.abs(np.vecdot(astray @ rest, astray)) ** 1.5 / 3 / r**2
        exact = 2 * self._firths_drops(positions @ basis) / r**2 if problem.firth else 1
        factor = np.sqrt(exact - gains)
        is_good = (gains <= TOLERANCE**2) & (error <= MAX_ERROR)
        is_good &= (FACTORS[0] < factor) & (factor < FACTORS[1])
        points = map(Point, distances, positions @ basis, r * factor, pace / factor)
        return {k: point for k, point, good in zip(found, points, is_good, strict=True) if good}

    def _scores_outside(self, basis: np.ndarray, positions: np.ndarray) -> np.ndarray:
        """The likelihood's scores at positions in a subspace, less their part in that."""
        moves = self.z.image(positions @ basis @ self.problem.root.T)
        beyond = self.variance * moves - self.top.weight * (expit(self.eta + moves) - self.top.q)
        scores = np.array([self.z.total(each) for each in beyond]) @ self.problem.root
        return scores - scores @ basis.T @ basis

    def _firths_drops(self, positions: np.ndarray) -> np.ndarray:
        """How far the objective lies below its tangent plane at the top."""
        z, weight, root = self.z, self.top.weight, self.problem.root
        moves = z.image(positions @ root.T)
        rises = np.logaddexp(0, self.eta + moves) - np.logaddexp(0, self.eta) - self.top.q * moves
        drops = rises @ weight + (np.vecdot(positions, positions) - moves**2 @ self.variance) / 2
        before = z.gram(self.variance)
        used = np.flatnonzero(before.diagonal())
        cov, square = root[used] @ root[used].T, np.ix_(used, used)
        changes = [
            z.gram(weight * expit(eta) * expit(-eta))[square] - before[square]
            for eta in self.eta + moves
        ]
        signs, logarithms = np.linalg.slogdet(np.eye(len(used)) + cov @ changes)
        tangent = moves @ (self.leverages * (0.5 - self.top.q))
        return np.where(signs > 0, drops + tangent - logarithms / 2, np.nan)


def _extended(basis: np.ndarray, vectors: np.ndarray, least: float) -> np.ndarray:
    """Orthonormal rows that span the vectors too, but for parts shorter than ``least``."""
    _, sizes, directions = np.linalg.svd(vectors - vectors @ basis.T @ basis, full_matrices=False)
    return np.vstack([basis, directions[sizes > least]])
