"""Users' covariates as checked rows. Nothing is dropped, and nothing ambiguous is guessed."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property, lru_cache
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from rarelogit._arrays.columns import Column, as_array, missing_values, read_column, read_like
from rarelogit._arrays.factors import Factor, merged
from rarelogit._arrays.rows import Rows
from rarelogit._arrays.threads import over_blocks
from rarelogit.errors import NoEstimateError

# A longer pandas Series is a column, and not one row of a frame.
MAX_COLUMNS_OF_A_ROW = 10_000


@dataclass(frozen=True)
class Coding:
    """How the columns of x become the entries of z. ``named`` if they came from a frame."""

    columns: tuple[Column, ...]
    named: bool

    @staticmethod
    @lru_cache
    def plain(count: int) -> "Coding":
        return Coding(tuple(Column(f"x{j + 1}") for j in range(count)), named=False)

    @cached_property
    def terms(self) -> tuple[str, ...]:
        """The names of the slopes."""
        return tuple(term for column in self.columns for term in column.terms)

    @cached_property
    def places(self) -> dict[str, slice]:
        """Where z has each column's entries."""
        places, first = {}, 1
        for column in self.columns:
            places[column.name] = slice(first, first := first + len(column.terms))
        return places

    def read(self, x: Any, *, is_coded: bool = False) -> Rows:
        """Read further rows.

        A numeric array holds the dummies, unless its numbers could be times or the levels
        themselves. ``is_coded`` says that it holds dummies and seconds in any case.
        """
        names = [column.name for column in self.columns]
        is_series = isinstance(x, pd.Series) and len(x) <= MAX_COLUMNS_OF_A_ROW
        if self.named and is_series and set(names) <= set(map(str, x.index)):
            x = x.to_frame().T.infer_objects()
        given, _ = _split(x, names if self.named else None)
        is_array = isinstance(given, np.ndarray) and given.shape[1] == len(self.terms)
        if is_array and (is_coded or not self._could_be_uncoded):
            return _checked(Rows.of(np.asarray(given)), self.terms)
        vectors = list(given.T) if isinstance(given, np.ndarray) else given
        if len(vectors) != len(self.columns):
            raise ValueError(
                f"x must have shape (n, {len(self.columns)}) for this model, "
                f"not {(len(x), len(vectors))}. One row is written [[...]]."
            )
        return self.assemble(list(map(read_like, vectors, self.columns)), len(x))

    @cached_property
    def _could_be_uncoded(self) -> bool:
        has_times = any(column.kind in ("dates", "durations") for column in self.columns)
        has_numeric_levels = any(isinstance(v, Real) for c in self.columns for v in c.levels[:1])
        return has_times or (has_numeric_levels and len(self.terms) == len(self.columns))

    def assemble(self, vectors: list[np.ndarray], size: int) -> Rows:
        pairs = list(zip(self.columns, vectors, strict=True))
        numbers = {column.name: values for column, values in pairs if not column.levels}
        factors = merged([Factor(v, (self.places[c.name],)) for c, v in pairs if c.levels])
        return _checked(Rows(tuple(numbers.values()), size, factors), tuple(numbers))


def read_table(x: Any) -> tuple[Rows, Coding]:
    """Read covariates. Numeric arrays and columns are not copied."""
    given, names = _split(x, None)
    if isinstance(given, np.ndarray):
        coding = Coding.plain(given.shape[1])
        return _checked(Rows.of(given), coding.terms), coding
    read = list(map(read_column, given, names or Coding.plain(len(given)).terms))
    coding = Coding(tuple(column for column, _ in read), named=names is not None)
    for column in coding.columns:
        if len(column.levels) == 1:
            raise NoEstimateError(
                f"Column {column.name!r} is constant, {column.levels[0]!r} in all rows. Remove it."
            )
    if repeated := [term for term, count in Counter(coding.terms).items() if count > 1]:
        raise ValueError(f"A column and a dummy would both be named {repeated[0]!r}. Rename one.")
    return coding.assemble([values for _, values in read], len(x)), coding


def count_rows(x: Any) -> int:
    """The number of rows, without reading them."""
    _refuse_other_containers(x)
    return len(x)


def _split(x: Any, select: list[str] | None) -> tuple[np.ndarray | list[Any], list[str] | None]:
    """x as a numeric array or else a list of columns, and their names if it has any."""
    if count_rows(x) == 0:
        raise ValueError("x has no rows.")
    if hasattr(x, "to_frame") and getattr(x, "name", None) not in (None, ""):
        x = x.to_frame()
    if hasattr(x, "columns"):
        return _split_frame(x, select)
    is_column = hasattr(x, "to_frame") or isinstance(x, pd.api.extensions.ExtensionArray)
    if is_column and not isinstance(x.dtype, np.dtype):
        return [x], None
    array = as_array(x)
    array = array[:, None] if array.ndim == 1 else array
    if array.ndim != 2:
        raise ValueError(f"x must have shape (n,) or (n, d), not {array.shape}.")
    return array if array.dtype.kind in "biuf" else list(array.T), None


def _split_frame(frame: Any, select: list[str] | None) -> tuple[list[Any], list[str]]:
    labels = {str(label): label for label in frame.columns}
    names = list(labels) if select is None else select
    tally = Counter(map(str, frame.columns))
    if missing := [name for name in names if name not in labels]:
        raise ValueError(f"x lacks the column(s) {missing}, which the model was fitted with.")
    if repeated := [name for name in names if tally[name] > 1]:
        raise ValueError(f"x has more than one column named {repeated}.")
    return [frame[labels[name]] for name in names], names


def _refuse_other_containers(x: Any) -> None:
    kind = f"{type(x).__module__.partition('.')[0]}.{type(x).__name__}"
    if sparse.issparse(x):
        raise ValueError("x is a sparse matrix; pass x.toarray().")
    for method in ("collect", "compute"):
        if hasattr(type(x), method):
            raise ValueError(f"x is a {kind}, which is lazy; pass x.{method}().")
    if hasattr(type(x), "column_names"):
        raise ValueError(f"x is a {kind}; pass x.to_pandas().")
    if isinstance(x, dict | str) or not hasattr(x, "__len__") or getattr(x, "ndim", 1) == 0:
        raise ValueError(f"x must be an array, a list of rows or a data frame, not a {kind}.")


def _checked(rows: Rows, names: tuple[str, ...]) -> Rows:
    """Refuse gaps and infinities. ``names`` are those of the numeric columns."""
    arrays = rows.numbers if isinstance(rows.numbers, tuple) else (rows.numbers,)
    floats = [array for array in arrays if array.dtype.kind == "f"]

    def is_finite(block: slice) -> bool:
        return all(np.isfinite(array[block]).all() for array in floats)

    if over_blocks(is_finite, (rows.size, rows.numeric_columns // max(len(arrays), 1)), min):
        return rows
    faults = [int(np.count_nonzero(~np.isfinite(column))) for column in rows.columns]
    raise missing_values(dict(zip(names, faults, strict=True)))
