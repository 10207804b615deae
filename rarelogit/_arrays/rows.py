"""All rows of x, served block by block, with no copy of a large x."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from rarelogit._arrays.blocks import FEW_COLUMNS, MANY_COLUMNS, Block
from rarelogit._arrays.factors import Factor
from rarelogit._arrays.threads import for_blocks, over_blocks

# Up to this many values, one copy in the fastest layout costs less than it saves.
SMALL = 2**19
# A column whose median is this many spreads from zero is centred. An odd prime number of rows is
# enough to tell, and does not follow a period in the data.
FAR_FROM_ZERO = 100
PROBE_ROWS = 61


@dataclass(frozen=True, eq=False)
class Rows:
    """Covariates: ``numbers``, as an array of shape (n, k) or a frame's columns, and ``factors``.

    A column far from zero, such as a timestamp, is nearly collinear with the intercept. Blocks
    therefore hold the numbers less ``centre``, and are multiplied by ``whitening`` if there is one.
    `in_units_of_x` maps parameters back.
    """

    numbers: np.ndarray | tuple[np.ndarray, ...]
    size: int
    factors: tuple[Factor, ...] = ()
    centre: np.ndarray | None = None
    whitening: np.ndarray | None = None
    precision: type = np.float64

    @classmethod
    def of(cls, x: np.ndarray) -> "Rows":
        return cls(x, len(x))

    @property
    def columns(self) -> np.ndarray | tuple[np.ndarray, ...]:
        """The numeric columns, as they are stored."""
        return self.numbers if isinstance(self.numbers, tuple) else self.numbers.T

    @cached_property
    def numeric_columns(self) -> int:
        return len(self.columns)

    @cached_property
    def width(self) -> int:
        """The length of z, d + 1."""
        return 1 + self.numeric_columns + sum(factor.dummies for factor in self.factors)

    @cached_property
    def place(self) -> np.ndarray | slice:
        """Where z has the numbers."""
        if not self.factors:
            return slice(1, None)
        is_numeric = np.arange(self.width) > 0
        for place in (place for factor in self.factors for place in factor.places):
            is_numeric[place] = False
        return np.flatnonzero(is_numeric)

    @property
    def is_small(self) -> bool:
        return self.size * (self.numeric_columns + len(self.factors)) <= SMALL

    def centred(self) -> "Rows":
        """Centre only the columns that need it, so that most arrays are read in place."""
        probe = np.sort(self._read(slice(None, None, max(1, self.size // PROBE_ROWS)), float))
        middle = probe[:, probe.shape[1] // 2]
        spread = np.abs(probe - middle[:, None]).sum(axis=1) / probe.shape[1]
        is_far = np.abs(middle) > FAR_FROM_ZERO * spread
        return replace(self, centre=np.where(is_far, middle, 0.0)) if is_far.any() else self

    @property
    def is_read_in_place(self) -> bool:
        return (
            isinstance(self.numbers, np.ndarray)
            and self.numbers.flags.c_contiguous
            and not self.is_small
        )

    def in_single_precision(self, *, copy: bool) -> "Rows":
        """The same coordinates, converted in each pass or else once, as a ``copy``."""
        if not copy:
            return Rows(self.numbers, self.size, self.factors, self.centre, None, np.float32)
        columns = self._copy if self.is_small else self._read(slice(None), np.float64)
        return Rows(columns.astype(np.float32).T, self.size, self.factors, precision=np.float32)

    def seen_like(self, other: "Rows") -> "Rows":
        """These rows in the coordinates of the others."""
        if other.centre is self.centre and other.whitening is self.whitening:
            return self
        view = {name: getattr(other, name) for name in ("centre", "whitening", "precision")}
        return replace(self, **view)

    def take(self, indices: np.ndarray) -> "Rows":
        """The rows with those numbers."""
        numbers = (
            tuple(column[indices] for column in self.numbers)
            if isinstance(self.numbers, tuple)
            else take_rows(self.numbers, indices)
        )
        factors = tuple(Factor(codes[indices], places) for codes, places in self.factors)
        return Rows(numbers, len(indices), factors, self.centre, self.whitening, self.precision)

    def block(self, rows: slice) -> Block:
        columns = self._copy if rows == slice(None) else self._read(rows, self.precision)
        factors = tuple(Factor(codes[rows].astype(np.intp), at) for codes, at in self.factors)
        block = Block(columns, factors, self.place)
        return block if self.whitening is None else Block(block.image(self.whitening[1:]))

    def over_blocks(
        self,
        function: Callable[[slice], Any],
        combine: Callable[[Any, Any], Any],
        *,
        dense: bool = False,
    ) -> Any:
        """``dense`` makes the blocks small enough for arrays that have a row for every dummy."""
        is_dense = dense or self.whitening is not None
        columns = self.width - 1 if is_dense else self.numeric_columns + len(self.factors)
        columns = columns // 2 if self.precision == np.float32 else columns
        return over_blocks(function, (self.size, columns), combine)

    def for_each(self, function: Callable[[Block], np.ndarray], *, dense: bool = False) -> Any:
        """One value for each row, computed block by block."""
        values = np.empty(self.size)

        def fill(rows: slice) -> None:
            values[rows] = function(self.block(rows))

        self.over_blocks(fill, lambda *_: None, dense=dense)
        return values

    def to_array(self) -> np.ndarray:
        """x as it was given, of shape (n, d), with its dummies. An array is not copied."""
        if isinstance(self.numbers, np.ndarray) and not self.factors:
            return self.numbers
        plain = Rows(self.numbers, self.size, self.factors)
        x = np.empty((self.size, self.width - 1), order="F")
        for_blocks(lambda rows: np.copyto(x[rows], plain.block(rows).dense()[1:].T), x.shape)
        return x

    def in_units_of_x(self, parameters: np.ndarray) -> np.ndarray:
        """Map a parameter for the blocks, or each column of a matrix, to one for x."""
        if self.whitening is not None:
            parameters = self.whitening.T @ parameters
        if self.centre is not None:
            parameters = parameters.copy()
            parameters[0] -= self.centre @ parameters[self.place]
        return parameters

    def in_units_of_blocks(self, theta: np.ndarray) -> np.ndarray:
        """The inverse of `in_units_of_x`, for rows without whitening."""
        if self.centre is None:
            return theta
        return np.r_[theta[0] + self.centre @ theta[self.place], theta[1:]]

    @cached_property
    def _copy(self) -> np.ndarray:
        columns = self._read(slice(None), self.precision)
        return np.ascontiguousarray(columns) if len(columns) <= FEW_COLUMNS else columns

    def _read(self, rows: slice, precision: type) -> np.ndarray:
        given: Any
        columns: np.ndarray
        if isinstance(self.numbers, tuple):
            given = [column[rows] for column in self.numbers]
            columns = np.array(given, precision).reshape(len(given), len(range(self.size)[rows]))
        else:
            given = self.numbers[rows].T
            # np.dot would copy a strided block at every call. A wide block is used only twice.
            is_strided = not given.flags.forc and len(given) <= MANY_COLUMNS
            columns = given.astype(precision, copy=is_strided or self.centre is not None)
        if self.centre is not None:
            for j in np.flatnonzero(self.centre):
                columns[j] = given[j] - self.centre[j]
        return columns


def take_rows(x: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """``x[rows]``, gathered along the axis that is contiguous in memory."""
    if x.flags.c_contiguous:
        return x.take(rows, axis=0)
    return x.T.take(rows, axis=1).T if x.flags.f_contiguous else x[rows]
