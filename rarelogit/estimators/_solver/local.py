"""The profile of one coefficient of a large model, from a few rows and a few directions.

The information is known, so rows are needed only for what a parabola leaves out: all that the
coefficient moves far, and a sample of the others. The path is sought in a subspace, which grows by
the directions in which the objective still rises. A row's move is the change of its predictor for
one standard error of the coefficient.
"""

from contextlib import suppress

import numpy as np
from scipy.special import expit

from rarelogit._arrays.blocks import squared_lengths
from rarelogit._arrays.linalg import inverse_root
from rarelogit._arrays.threads import thread_map
from rarelogit.errors import ConvergenceError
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
# Rows also count by their leverage, since the path bends. With so many, the sample's noise adds
# 1 / 600 to the curvature of Firth's objective.
ROWS_BY_LEVERAGE = 300
# A row that moves less needs no more than the parabola, and its huge weight would be noise.
NO_MOVE = 0.002
# From here on, a row that lies far out may give Firth's objective a second peak.
SOME_MOVE = 0.1
# From here on, a row may lose nearly all its information, and Firth's penalty shows what is left.
LARGE_MOVE = 0.3
# Firth's penalty is computed from stored dummies.
MAX_DENSE_VALUES = 2**21
MAX_GROWTHS = 5
# The score that may be left at a point, over its signed root. Its gain is allowed for.
TOLERANCE = 0.06
# A shorter vector has lost its direction to rounding.
SHORTEST = 1e-6
# The most that the parabola may be off, as a share of the profile's drop.
MAX_ERROR = 0.03
# The subspace holds only a part of Firth's penalty. The whole must scale the signed root by a
# factor in this range, or the pace is in doubt. Many small leverages make it less than one.
LEAST_FACTOR, MOST_FACTOR = 0.8, 1.01


def solve_apart(problem: Problem, targets: dict[int, list[Target]]) -> list[Point | None]:
    """The maxima for each coefficient's targets in turn; or None, where this way will not do."""
    fitted = problem.likelihood.fitted(problem.theta, slice(None))
    variance, uniforms = fitted.variance, np.random.default_rng(1).random(len(fitted.q))
    spreads = fitted.z.variances(problem.root)
    leverages, far_out = variance * spreads, np.flatnonzero(spreads > MAX_PREDICTOR_VARIANCE)

    def solve(index: int) -> dict[int, Point]:
        own = targets[index]
        moves = np.abs(fitted.z.predictor(problem.root @ problem.normals[index]))
        if problem.firth and (moves[far_out] > SOME_MOVE).any():
            return {}
        farthest = np.abs(np.hstack([target.shifts for target in own])).max()
        chances = rows_wanted(variance, moves * max(1, farthest / USUAL_REACH))
        chances += ROWS_BY_LEVERAGE * (moves @ leverages) * moves * leverages
        if problem.firth:
            chances[moves > LARGE_MOVE] = 1
        kept = np.flatnonzero((uniforms < chances) & (moves > NO_MOVE))
        if not kept.size or (problem.firth and kept.size * len(problem.theta) > MAX_DENSE_VALUES):
            return {}
        rows = problem.likelihood.take(kept, np.maximum(1 / chances[kept], 1))
        with np.errstate(all="ignore"):
            return _Neighbourhood(problem, rows, spreads[kept]).solve(index, own)

    # Only Firth's products are large enough to release the interpreter for long.
    solved = thread_map(solve, [*targets], None if problem.firth else 1)
    found = dict(zip(targets, solved, strict=True))
    return [found[index].get(k) for index, own in targets.items() for k in range(len(own))]


class _Neighbourhood:
    """Some rows, and a parabola for the rest. ``spreads`` holds their z'Vz."""

    def __init__(self, problem: Problem, rows: Likelihood, spreads: np.ndarray) -> None:
        self.problem, self.rows, self.spreads = problem, rows, spreads
        self.top = top = rows.fitted(problem.theta, slice(None))
        self.eta, self.variance = top.z.predictor(problem.theta) + rows.offset, top.variance

    def solve(self, index: int, targets: list[Target]) -> dict[int, Point]:
        """The points that pass all checks, by the numbers of their targets."""
        problem, z = self.problem, self.top.z
        targets = [target._replace(indices=[0]) for target in targets]
        # A rare level moves as a whole, a rare baseline the other way, and skew bends the path.
        moves = z.predictor(problem.root @ problem.normals[index])
        parts = moves > LARGE_MOVE, moves < -LARGE_MOVE, moves**2
        groups = [z.total(self.variance * part) for part in parts]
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
            drops, scores = self._drops_and_scores(positions, moves)
            scores = (scores - np.outer(scores @ basis[0], basis[0])) / r[:, None]
            gains = np.vecdot(scores, scores)
            is_steep = np.isfinite(gains) & (gains > TOLERANCE**2)
            wider = _extended(basis, scores[is_steep], TOLERANCE / 2)
            if not growths_left or len(wider) == len(basis):
                break
            basis = wider
        # The rows were chosen for moves along the normal. Any other gives the rest a cubic term.
        astray = inner - np.outer(r / pace * distances / inner[:, 0], identity[0])
        error = np.abs(np.vecdot(astray @ rest, astray)) ** 1.5 / 3 / r**2
        factor = np.sqrt(2 * drops / r**2 - gains)
        is_good = (gains <= TOLERANCE**2) & (error <= MAX_ERROR)
        is_good &= (factor > LEAST_FACTOR) & (factor < MOST_FACTOR)
        points = map(Point, distances, positions, r * factor, pace / factor)
        return {k: point for k, point, good in zip(found, points, is_good, strict=True) if good}

    def _drops_and_scores(
        self, positions: np.ndarray, moves: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Of the whole objective, less its tangent plane at the top."""
        (_, z, _, weight, top), eta = self.top, self.eta + moves
        q = expit(eta)
        drops = (np.logaddexp(0, eta) - np.logaddexp(0, self.eta) - top * moves) @ weight
        drops += (np.vecdot(positions, positions) - moves**2 @ self.variance) / 2
        residuals = self.variance * moves - weight * (q - top)
        if self.problem.firth:
            penalties, leverages = self._penalties(weight * q * expit(-eta))
            tilt = self.variance * self.spreads * (0.5 - top)
            drops += moves @ tilt - penalties
            residuals += leverages * (0.5 - q) - tilt
        totals = np.array([z.total(each) for each in residuals])
        return drops, totals @ self.problem.root - positions

    def _penalties(self, variances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rise of Firth's penalty, and the leverages, for each set of the rows' variances."""
        z = self.top.z.dense()
        used = np.flatnonzero(z.any(axis=1))
        t = np.linalg.qr(self.problem.root[used].T, mode="r") @ z[used]
        rest = np.eye(len(t)) - (t * self.variance) @ t.T
        penalties, leverages = np.full(len(variances), np.nan), np.zeros_like(variances)
        for k, variance in enumerate(variances):
            with suppress(ConvergenceError):
                root = inverse_root(rest + (scaled := t * np.sqrt(variance)) @ scaled.T)
                penalties[k] = -np.log(root.diagonal()).sum()
                leverages[k] = squared_lengths(root.T @ scaled)
        return penalties, leverages


def _extended(basis: np.ndarray, vectors: np.ndarray, least: float) -> np.ndarray:
    """Orthonormal rows that span the vectors too, but for parts shorter than ``least``."""
    _, sizes, directions = np.linalg.svd(vectors - vectors @ basis.T @ basis, full_matrices=False)
    return np.vstack([basis, directions[sizes > least]])
