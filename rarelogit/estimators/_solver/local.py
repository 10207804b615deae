"""The profile of a coefficient that moves few rows, such as that of a rare level.

The other rows hardly move, so their likelihood is a parabola. That leaves a small problem, in the
columns that are not zero in the rows that move. In Firth's penalty, the others' information stays.
"""

import numpy as np

from rarelogit._arrays.rows import Rows
from rarelogit.estimators._solver.batch import MAX_VALUES, Batch, Problem, Target
from rarelogit.estimators._solver.restrict import Point

# A row's move is the change of its predictor for one standard error of the coefficient.
LARGE_MOVE = 0.1
# The parabola errs by about the sum of v |move|^3 over its rows.
MAX_CUBES = 5e-4
# The most that the parabola may be off, as a share of the profile's drop.
MAX_ERROR = 0.03
# A batch holds the products of all pairs of columns.
MAX_COLUMNS = 150


class Neighbourhoods:
    """A small problem for each coefficient."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.fitted = problem, problem.likelihood.fitted(problem.theta, slice(None))
        self.variance = self.fitted.variance

    def solve(self, index: int, targets: list[Target]) -> list[Point | None]:
        """Each maximum for one coefficient; or None, where the parabola would not do."""
        problem, moving = self.problem, self._moving_rows(index)
        unsolved: list[Point | None] = [None] * len(targets)
        if not 0 < len(moving) < len(self.variance) / 2:
            return unsolved
        near = problem.likelihood.take(moving)
        columns = np.union1d(_used_columns(near.rows), index)
        if len(columns) > MAX_COLUMNS or len(moving) * len(columns) > MAX_VALUES:
            return unsolved
        basis, triangle = np.linalg.qr(problem.normals[columns].T)
        part = problem._replace(likelihood=near, root=problem.root @ basis, normals=triangle.T)
        batch = Batch(part, is_part=True)
        place = int(np.searchsorted(columns, index))
        points = batch.solve([each._replace(indices=[place]) for each in targets])

        def is_accurate(point: Point) -> bool:
            """The other rows should move by the profile's slope times their `_moving_rows` move.

            Their cubic term, and that of any move astray, must be small beside the drop r^2 / 2.
            """
            slope = point.r / point.pace * point.t / (triangle[:, place] @ point.position)
            astray = point.position - slope * triangle[:, place]
            error = MAX_CUBES * abs(slope) ** 3 + abs(astray @ batch.rest @ astray) ** 1.5
            return error / 6 <= MAX_ERROR * point.r**2 / 2

        return [
            point._replace(position=basis @ point.position)
            if point and is_accurate(point)
            else None
            for point in points
        ]

    def _moving_rows(self, index: int) -> np.ndarray:
        """Those with a large move, and as many more as keep the others' cubes small."""
        moves = self.fitted.z.predictor(self.problem.root @ self.problem.normals[index])
        np.abs(moves, out=moves)
        large = np.flatnonzero(moves > LARGE_MOVE)
        share_left = 1 - self.variance[large] @ moves[large] ** 2
        if share_left * LARGE_MOVE <= MAX_CUBES:
            return large
        return np.flatnonzero(moves > MAX_CUBES / share_left)


def _used_columns(rows: Rows) -> np.ndarray:
    z = Rows(rows.numbers, rows.size, rows.factors).block(slice(None))
    return np.flatnonzero(z.absolute().total(np.ones(rows.size)))
