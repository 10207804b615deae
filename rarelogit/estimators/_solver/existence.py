"""Whether an estimate exists: the rank of z, and separation.

Neither depends on the units of a column or on the length of a row, so both are decided on
standardised rows of equal size. A fit comes here only when it has given cause.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.linalg import solve_triangular
from scipy.linalg.lapack import dpotrf
from scipy.optimize import linprog

from rarelogit._arrays.blocks import Block
from rarelogit._arrays.linalg import triangular_factor
from rarelogit._arrays.rows import Rows
from rarelogit.errors import ConvergenceError

# As in R's glm: a column counts as collinear if the others explain all but this share of it.
RANK_TOLERANCE = 1e-7
# A margin, or a column's share in a dependency, counts if it is this many tolerances.
CLEARLY = 1e3
MARGIN_TOLERANCE = 1e-9
ROWS_FOR_MEDIAN = 10_000
CONSTRAINTS_AT_A_TIME = 200


class SignedRows:
    """z in robust standard units for a case, and -z for a control. No copy of them is kept.

    Each row is shrunk to a largest entry of one, so that no far-out row dominates.
    """

    def __init__(self, rows: Rows, y: np.ndarray) -> None:
        pairs = [*map(_centre_and_unit, rows.columns)]
        self.units = np.ones(rows.width)
        centre, self.units[rows.place] = np.reshape(pairs, (-1, 2)).T
        self.rows = replace(rows, centre=centre, whitening=None, precision=np.float64)
        largest = self.rows.for_each(lambda z: self._scaled(z).absolute().columns.max(0, initial=1))
        self.multiplier = np.where(y, 1, -1) / largest
        # The rows that the linear programs have needed so far.
        self.active = np.arange(0, rows.size, max(1, rows.size // CONSTRAINTS_AT_A_TIME))

    def times(self, direction: np.ndarray) -> np.ndarray:
        """Each row's product with a vector."""
        return self.rows.for_each(lambda z: z.predictor(direction / self.units)) * self.multiplier

    def take(self, indices: np.ndarray) -> np.ndarray:
        z = self._scaled(self.rows.take(indices).block(slice(None)))
        return (z.dense() * self.multiplier[indices]).T

    @cached_property
    def total(self) -> np.ndarray:
        return self._add_up(Block.total, self.multiplier)

    def triangle(self) -> np.ndarray:
        """R of the QR decomposition, up to the first column that depends on the others.

        Cholesky's factor is much cheaper. It serves if the columns are far from dependent, or if
        the dependency that it suggests holds in the rows.
        """
        gram = self._add_up(Block.gram, self.multiplier**2)
        triangle, failed = dpotrf(gram)
        is_clear = triangle.diagonal() > CLEARLY * RANK_TOLERANCE * np.sqrt(gram.diagonal())
        if failed:
            is_clear[failed - 1 :] = False
        if is_clear.all():
            return triangle
        if (j := int(np.argmin(is_clear))) and np.isfinite(gram).all():
            extended = self._with_next_column(triangle[:j, :j], gram[:j, j])
            if dependency(extended):
                return extended
        rows, shape = np.arange(self.rows.size), (self.rows.size, 2 * self.rows.width)
        return triangular_factor(lambda block: self.take(rows[block]), shape)

    def _with_next_column(self, triangle: np.ndarray, products: np.ndarray) -> np.ndarray:
        """Its residual comes from the rows, as the products of columns have too few digits."""
        j, above = len(triangle), solve_triangular(triangle, products, trans="T")
        residual = np.zeros(self.rows.width)
        residual[:j], residual[j] = -solve_triangular(triangle, above), 1
        extended = np.pad(triangle, (0, 1))
        extended[:, j] = *above, np.linalg.norm(self.times(residual))
        return extended

    def _scaled(self, z: Block) -> Block:
        return z._replace(columns=z.columns / self.units[z.place, None])

    def _add_up(
        self, term: Callable[[Block, np.ndarray], np.ndarray], weights: np.ndarray
    ) -> np.ndarray:
        return self.rows.over_blocks(
            lambda rows: term(self._scaled(self.rows.block(rows)), weights[rows]), np.add
        )


def dependency(factor: np.ndarray) -> list[int]:
    """From R of z = QR: the first columns that are dependent, the last of them on the others."""
    lengths = np.linalg.norm(factor, axis=0)
    for j, length in enumerate(lengths):
        if j >= len(factor) or abs(factor[j, j]) <= RANK_TOLERANCE * length:
            shares = np.abs(np.linalg.solve(factor[:j, :j], factor[:j, j])) * lengths[:j]
            return [*np.flatnonzero(shares > CLEARLY * RANK_TOLERANCE * length).tolist(), j]
    return []


def separating_direction(signed: SignedRows, columns: list[int]) -> np.ndarray | None:
    """Find b in those columns with b'z >= 0 for cases and <= 0 for controls, and not 0 for all.

    The linear program has a constraint for every row. Few of them bind, so it is solved on a small
    set of rows, which grows by those that the solution violates until there are none.
    """
    total, direction = signed.total, np.zeros(signed.rows.width)
    while True:
        program = linprog(
            -total[columns],
            A_ub=-signed.take(signed.active)[:, columns],
            b_ub=np.zeros(len(signed.active)),
            bounds=(-1, 1),
            method="highs-ds",
            options={"primal_feasibility_tolerance": MARGIN_TOLERANCE / 10},
        )
        if not program.success:
            raise ConvergenceError(f"The test for separation failed: {program.message}")
        direction[columns] = program.x
        margins = signed.times(direction)
        if margins.max() < CLEARLY * MARGIN_TOLERANCE:
            return None
        margins[signed.active] = 0
        violated = np.flatnonzero(margins < -MARGIN_TOLERANCE)
        if not violated.size:
            return direction
        if len(violated) > CONSTRAINTS_AT_A_TIME:
            violated = violated[np.argpartition(margins[violated], CONSTRAINTS_AT_A_TIME)]
        signed.active = np.concatenate([signed.active, violated[:CONSTRAINTS_AT_A_TIME]])


def smallest_separating_set(signed: SignedRows, direction: np.ndarray) -> list[int]:
    """Some of the direction's columns that still separate, with none to spare."""
    needed = [j for j in np.argsort(np.abs(direction)).tolist() if j and direction[j]]
    for column in list(needed):
        others = [other for other in needed if other != column]
        if others and separating_direction(signed, [0, *others]) is not None:
            needed = others
    return sorted(needed)


def _centre_and_unit(column: np.ndarray) -> tuple[float, float]:
    """The median, and the median distance of the other values from it."""
    some = _thinned(column).astype(float)
    centre = np.median(some)
    others = some[some != centre]
    if len(others) < len(some) / 2:  # A rare dummy, perhaps, whose ones the thinning has missed.
        others = _thinned(column[column != centre])
    return centre, np.quantile(np.abs(others - centre), 0.5, method="lower") if others.size else 1


def _thinned(values: np.ndarray) -> np.ndarray:
    return values[:: max(1, len(values) // ROWS_FOR_MEDIAN)]
