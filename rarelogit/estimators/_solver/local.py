"""The profile of one coefficient of a large model, from a few rows and a few directions.

The information is known, so rows are needed only for what a parabola leaves out: all that the
coefficient moves far, and a sample of the others. The path is sought in a subspace, which grows by
the directions in which the likelihood still rises. A row's move is the change of its predictor for
one standard error of the coefficient.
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

# In standard errors. A test that is farther off needs more rows.
USUAL_REACH = 5.0
# Sampling adds half the inverse of this share to the curvature of Firth's objective.
ROWS_FOR_PENALTY = 300
# Beyond these moves, a row with a large variance may give that objective a second peak; and a row
# may lose nearly all its information.
SOME_MOVE, LARGE_MOVE = 0.1, 0.3
MAX_GROWTHS = 5
# The score that may be left outside the subspace, over the signed root. Its gain is allowed for.
TOLERANCE = 0.06
# A shorter vector has lost its direction to rounding.
SHORTEST = 1e-6
# The most that the parabola may be off, as a share of the profile's drop.
MAX_ERROR = 0.03
# The path ignores Firth's penalty outside the subspace, which may then scale the signed root by a
# factor in this range. Many small leverages lower it, and only a missing direction raises it.
LEAST_FACTOR, MOST_FACTOR = 0.8, 1.01


def solve_apart(problem: Problem, targets: dict[int, list[Target]]) -> list[Point | None]:
    """The maxima for each coefficient's targets in turn; or None, where this way will not do."""
    fitted = problem.likelihood.fitted(problem.theta, slice(None))
    variance, uniforms = fitted.variance, np.random.default_rng(1).random(len(fitted.q))
    spreads = fitted.z.variances(problem.root) if problem.firth else np.zeros(len(variance))
    leverages, far_out = variance * spreads, np.flatnonzero(spreads > MAX_PREDICTOR_VARIANCE)

    def solve(index: int, own: list[Target]) -> dict[int, Point]:
        moves = np.abs(fitted.z.predictor(problem.root @ problem.normals[index]))
        if (moves[far_out] > SOME_MOVE).any():
            return {}
        farthest = np.abs(np.hstack([target.shifts for target in own])).max()
        chances = rows_wanted(variance, moves * max(1, farthest / USUAL_REACH))
        if problem.firth:
            chances += ROWS_FOR_PENALTY * (moves @ leverages) * moves * leverages
            chances[moves > LARGE_MOVE] = 1
        kept = np.flatnonzero(uniforms < chances)
        rows = problem.likelihood.take(kept, np.maximum(1 / chances[kept], 1))
        with np.errstate(all="ignore"):
            return _Neighbourhood(problem, rows, spreads[kept]).solve(index, own)

    found = {index: solve(index, own) for index, own in targets.items()}
    return [found[index].get(k) for index, own in targets.items() for k in range(len(own))]


class _Neighbourhood:
    """Some rows, and a parabola for the rest. For Firth, ``spreads`` holds their z'Vz."""

    def __init__(self, problem: Problem, rows: Likelihood, spreads: np.ndarray) -> None:
        self.problem, self.rows, self.spreads = problem, rows, spreads
        self.top = top = rows.fitted(problem.theta, slice(None))
        self.eta, self.variance = top.z.predictor(problem.theta) + rows.offset, top.variance

    def solve(self, index: int, targets: list[Target]) -> dict[int, Point]:
        """The points that pass all checks, by the numbers of their targets."""
        problem, z = self.problem, self.top.z
        targets = [target._replace(indices=[0]) for target in targets]
        # A rare level moves as a whole, and so does a rare baseline, the other way.
        moves = z.predictor(problem.root @ problem.normals[index])
        groups = [z.total(self.variance * (side * moves > LARGE_MOVE)) for side in (-1, 1)]
        basis = _extended(problem.normals[[index]], groups @ problem.root, SHORTEST)
        for growths_left in reversed(range(MAX_GROWTHS)):
            root, identity = problem.root @ basis.T, np.eye(len(basis))
            t = z.image(root.T)
            rest = identity - (t * self.variance) @ t.T
            part = Problem(self.rows, problem.firth, problem.theta, root, identity, rest)
            found = {k: point for k, point in enumerate(solve_together(part, targets)) if point}
            if not found:
                return {}
            distances, inner, r, pace = map(np.array, zip(*found.values(), strict=True))
            positions, moves = inner @ basis, inner @ t
            scores = self._scores_beyond_parabola(moves) / r[:, None]
            scores -= scores @ basis.T @ basis
            gains = np.vecdot(scores, scores)
            if not (growths_left and np.isfinite(gains).all() and gains.max() > TOLERANCE**2):
                break
            basis = _extended(basis, scores, TOLERANCE / 4)
        # The rows were chosen for moves along the normal. Any other gives the rest a cubic term.
        astray = inner - np.outer(r / pace * distances / inner[:, 0], identity[0])
        error = np.abs(np.vecdot(astray @ rest, astray)) ** 1.5 / 3 / r**2
        exact = 2 * self._firths_drops(positions, moves) / r**2 if problem.firth else 1
        factor = np.sqrt(exact - gains)
        is_good = (gains <= TOLERANCE**2) & (error <= MAX_ERROR)
        is_good &= (factor > LEAST_FACTOR) & (factor < MOST_FACTOR)
        points = map(Point, distances, positions, r * factor, pace / factor)
        return {k: point for k, point, good in zip(found, points, is_good, strict=True) if good}

    def _scores_beyond_parabola(self, moves: np.ndarray) -> np.ndarray:
        top = self.top
        residuals = self.variance * moves - top.weight * (expit(self.eta + moves) - top.q)
        return np.array([top.z.total(each) for each in residuals]) @ self.problem.root

    def _firths_drops(self, positions: np.ndarray, moves: np.ndarray) -> np.ndarray:
        """How far the objective lies below its tangent plane at the top, with the whole penalty."""
        (_, z, _, weight, q), root, eta = self.top, self.problem.root, self.eta + moves
        drops = (np.logaddexp(0, eta) - np.logaddexp(0, self.eta) - q * moves) @ weight
        drops += (np.vecdot(positions, positions) - moves**2 @ self.variance) / 2
        before = z.gram(self.variance)
        used = np.flatnonzero(before.diagonal())
        square, cov = np.ix_(used, used), root[used] @ root[used].T
        after = np.array([z.gram(each)[square] for each in weight * expit(eta) * expit(-eta)])
        signs, logarithms = np.linalg.slogdet(np.eye(len(used)) + cov @ (after - before[square]))
        tangent = moves @ (self.variance * self.spreads * (0.5 - q))
        return np.where(signs > 0, drops + tangent - logarithms / 2, np.nan)


def _extended(basis: np.ndarray, vectors: np.ndarray, least: float) -> np.ndarray:
    """Orthonormal rows that span the vectors too, but for parts shorter than ``least``."""
    _, sizes, directions = np.linalg.svd(vectors - vectors @ basis.T @ basis, full_matrices=False)
    return np.vstack([basis, directions[sizes > least]])
