"""Categorical columns, kept as codes. Their dummies are never stored."""

import math
from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np

# A pass costs the same for one code as for one column, so columns share a code while its cells are
# few beside a block's rows. If several codes remain, each two of them make a table too.
MAX_CELLS = 4096
MAX_CELLS_OF_SEVERAL = 128


class Factor(NamedTuple):
    """One code for some columns, whose dummies z has at ``places``. Level 0 is the baseline."""

    codes: np.ndarray
    places: tuple[slice, ...]

    @property
    def shape(self) -> list[int]:
        """The number of levels of each column."""
        return [place.stop - place.start + 1 for place in self.places]

    @property
    def cells(self) -> int:
        return math.prod(self.shape)

    @property
    def dummies(self) -> int:
        return sum(place.stop - place.start for place in self.places)

    def crossed(self, other: "Factor") -> "Factor":
        dtype = np.int16 if self.cells * other.cells < 2**15 else np.intp
        codes = np.multiply(self.codes, other.cells, dtype=dtype, casting="unsafe")
        codes += other.codes
        return Factor(codes, self.places + other.places)

    def effects(self, parameters: np.ndarray) -> np.ndarray:
        """The dummies' part of parameters @ z for each row, for a vector or a matrix."""
        outer = parameters.shape[:-1]
        cells = baseline = np.zeros((*outer, 1), parameters.dtype)
        for place in self.places:
            levels = np.concatenate([baseline, parameters[..., place]], axis=-1)
            size = cells.shape[-1] * levels.shape[-1]
            cells = (cells[..., None] + levels[..., None, :]).reshape(*outer, size)
        return cells.take(self.codes, axis=-1)

    def entries(self) -> list[np.ndarray]:
        """For each column, where z has each row's dummy; 0 for the baseline."""
        levels = np.indices(self.shape).reshape(len(self.places), -1)
        return [
            np.where(level, place.start - 1 + level, 0).take(self.codes)
            for place, level in zip(self.places, levels, strict=True)
        ]

    def table(self, weights: np.ndarray | None) -> "Table":
        return Table(np.bincount(self.codes, weights, self.cells).reshape(self.shape), self.places)


class Table(NamedTuple):
    """The sum of some weights in each cell, with an axis for each column."""

    sums: np.ndarray
    places: tuple[slice, ...]

    def margins(self) -> Iterator[tuple[slice, np.ndarray]]:
        """Each column's place, and the sum in each of its levels."""
        for axis, place in enumerate(self.places):
            yield place, self._keep(axis)

    def fill_pairs(self, gram: np.ndarray) -> None:
        """Enter the sums of the products of two columns' dummies."""
        for (i, first), (j, second) in combinations(enumerate(self.places), 2):
            sums = self._keep(i, j)[1:, 1:]
            gram[first, second], gram[second, first] = sums, sums.T

    def _keep(self, *axes: int) -> np.ndarray:
        return np.einsum(self.sums, range(self.sums.ndim), axes)


def merged(factors: list[Factor]) -> tuple[Factor, ...]:
    """The same columns, in as few codes as pays."""
    fits_one = math.prod(factor.cells for factor in factors) <= MAX_CELLS
    most, groups = MAX_CELLS if fits_one else MAX_CELLS_OF_SEVERAL, factors[:1]
    for factor in factors[1:]:
        if groups[-1].cells * factor.cells <= most:
            groups[-1] = groups[-1].crossed(factor)
        else:
            groups.append(factor)
    return tuple(groups)
