"""One column of users' data, as numbers or as the codes of its levels."""

import re
from dataclasses import dataclass
from decimal import Decimal
from numbers import Real
from typing import Any, Literal

import numpy as np
import pandas as pd

MAX_LEVELS = 1000
# So many rows usually show every level, which spares a pass over all of them.
PROBE_ROWS = 10_000
# A column with more than a few values is an identifier if they have fewer rows each than this.
FEW_LEVELS = 20
MIN_ROWS_PER_LEVEL = 5
NUMBER_AS_TEXT = re.compile(r"[-+−(]?[$€£]?\s*-?[.,]?\d[\d.,'\s]*([eE][-+]?\d+)?[%$€£)]?")
DATE_AS_TEXT = re.compile(r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}\b.*")

Kind = Literal["numbers", "dates", "durations", "categories"]


@dataclass(frozen=True)
class Column:
    """What a fit remembers of a column. The first of the ``levels`` is the baseline."""

    name: str
    kind: Kind = "numbers"
    levels: tuple[Any, ...] = ()

    @property
    def terms(self) -> list[str]:
        """The names of its coefficients."""
        if self.kind == "categories":
            return [f"{self.name}_{level}" for level in self.levels[1:]]
        return [self.name]


def read_column(values: Any, name: str) -> tuple[Column, np.ndarray]:
    """Read a column for a fit. Text becomes categories unless it looks like something else."""
    values = _as_vector(values, name)
    if not _holds_labels(values):
        kind, numbers = _numbers(values, name)
        return Column(name, kind), numbers
    codes, levels = _factorise(values, name)
    if not isinstance(values, pd.Categorical):
        _refuse_misread_text(levels, codes, name)
    _require_groups(levels, len(codes), name)
    return Column(name, "categories", tuple(levels)), codes


def read_like(values: Any, column: Column) -> np.ndarray:
    """Read a column for a prediction, in the coding of the fit."""
    name = column.name
    values = _as_vector(values, name)
    if column.kind == "categories":
        codes, levels = _factorise(values, name)
        known = {level: code for code, level in enumerate(column.levels)}
        if unseen := [level for level in levels if level not in known]:
            raise ValueError(
                f"Column {name!r} has the level {unseen[0]!r}, which the fit never saw. "
                f"It knows {listed(column.levels)}."
            )
        return np.array([known[level] for level in levels], np.int16)[codes]
    kind, numbers = (
        ("text or categories", None) if _holds_labels(values) else _numbers(values, name)
    )
    if numbers is None or kind != column.kind:
        raise ValueError(f"Column {name!r} holds {kind}, but the model has {column.kind} there.")
    return numbers


def as_array(values: Any) -> np.ndarray:
    """Anything array-like, with NaN for a masked value."""
    if np.ma.is_masked(values):
        return values.astype(float).filled(np.nan)
    array = np.asarray(values)
    # NumPy turns every number in a list into text if one entry is text.
    return np.asarray(values, dtype=object) if array.dtype.kind in "US" else array


def listed(values: Any, most: int = 8) -> str:
    """Values for a message."""
    shown = ", ".join(map(repr, values[:most]))
    return shown if len(values) <= most else f"{shown} and {len(values) - most:,} more"


def rows_in_words(count: int) -> str:
    return f"{count:,} row{'' if count == 1 else 's'}"


def missing_values(counts: dict[str, int]) -> ValueError:
    where = ", ".join(f"{name!r} ({rows_in_words(k)})" for name, k in counts.items() if k)
    return ValueError(f"Missing or infinite values in {where}. Remove or fill them first.")


def _as_vector(values: Any, name: str) -> Any:
    """A NumPy or pandas array of one dimension."""
    if hasattr(values, "to_physical"):
        return _from_polars(values, name)
    if isinstance(values, pd.Series):
        values = values.to_numpy() if isinstance(values.dtype, np.dtype) else values.array
    return values if isinstance(values, pd.api.extensions.ExtensionArray) else as_array(values)


def _from_polars(series: Any, name: str) -> Any:
    import polars  # Already loaded, as the column is one of its own.

    if series.dtype.is_nested():
        raise ValueError(f"Column {name!r} has the type {series.dtype}. Split it into columns.")
    if series.dtype == polars.Int128:  # NumPy has no such type.
        series = series.cast(polars.Float64)
    if series.dtype not in (polars.String, polars.Categorical, polars.Enum):
        return series.to_numpy()
    is_declared = series.dtype != polars.String
    if series.dtype != polars.Enum:
        series = series.cast(polars.Enum(series.unique().drop_nulls().cast(str).sort()))
    codes = series.to_physical().cast(polars.Int32).fill_null(-1).to_numpy()
    levels = pd.Index(list(series.dtype.categories))
    return pd.Categorical.from_codes(codes, levels) if is_declared else _Text(codes, levels)


@dataclass(frozen=True)
class _Text:
    """Text that is already coded, with -1 for a gap."""

    codes: np.ndarray
    categories: pd.Index


def _holds_labels(values: Any) -> bool:
    if isinstance(values, pd.Categorical | _Text):
        return True
    return values.dtype.kind not in "biufmM" and pd.api.types.infer_dtype(values) == "string"


def _factorise(values: Any, name: str) -> tuple[np.ndarray, list[Any]]:
    """Codes, and the levels that occur: in their declared order, or else sorted."""
    if isinstance(values, pd.Categorical | _Text):
        codes, levels = values.codes, values.categories.tolist()
    else:
        codes, uniques = pd.factorize(values, sort=True)
        levels = uniques.tolist()
    blank = [code for code, level in enumerate(levels) if not str(level).strip()]
    if codes.min() < 0 or (blank and np.isin(codes, blank).any()):
        raise missing_values({name: int(np.isin(codes, [-1, *blank]).sum())})
    occurs = np.zeros(len(levels), bool)
    occurs[codes[:: max(1, len(codes) // PROBE_ROWS)]] = True
    if not occurs.all():
        occurs[codes] = True
        codes = (np.cumsum(occurs) - 1).astype(codes.dtype)[codes]
    return codes, [level for level, is_used in zip(levels, occurs, strict=True) if is_used]


def _refuse_misread_text(levels: list[str], codes: np.ndarray, name: str) -> None:
    """Numbers and dates that were read as text would each get a dummy."""
    levels = levels[: 10 * MAX_LEVELS]  # An identifier need not be read to its end.
    for pattern, advice in (
        (DATE_AS_TEXT, "dates, such as {}. Convert it with pandas.to_datetime"),
        (NUMBER_AS_TEXT, "numbers, such as {}. Convert it (for a decimal comma, "
                         "pandas.read_csv(..., decimal=','))"),
    ):  # fmt: skip
        matches = np.array([bool(pattern.fullmatch(level.strip())) for level in levels])
        if matches.any() and np.average(matches, weights=np.bincount(codes)[: len(levels)]) >= 0.5:
            # The value that kept a reader of files from parsing the column is the one to show.
            unparsed = pd.to_numeric(pd.Series(levels), errors="coerce").isna().to_numpy()
            shown = dict.fromkeys([levels[np.argmax(matches)], levels[np.argmax(unparsed)]])
            raise ValueError(
                f"Column {name!r} holds text that looks like {advice.format(listed([*shown]))}. "
                "If these are the names of groups, use astype('category')."
            )


def _require_groups(levels: list[Any], rows: int, name: str) -> None:
    count = len(levels)
    if (
        count > MAX_LEVELS
        or count == rows > 2
        or count > max(FEW_LEVELS, rows / MIN_ROWS_PER_LEVEL)
    ):
        raise ValueError(
            f"Column {name!r} has {count:,} different values in {rows_in_words(rows)}, such as "
            f"{levels[0]!r}. If it is an identifier, leave it out or pass it as cluster=. Or "
            f"merge its levels: at most {MAX_LEVELS:,}, with {MIN_ROWS_PER_LEVEL} rows on average."
        )
    spellings: dict[str, Any] = {}
    for level in levels:
        first = spellings.setdefault(" ".join(str(level).casefold().split()), level)
        if first is not level:
            raise ValueError(
                f"Column {name!r} has both {first!r} and {level!r}. If they are one group, spell "
                "them alike. If not, rename one."
            )


def _numbers(values: Any, name: str) -> tuple[Kind, np.ndarray]:
    """Times become seconds, counted from 1970 in UTC. A gap becomes NaN."""
    if isinstance(values, np.ndarray) and values.dtype.kind in "biuf":
        return "numbers", values
    series = pd.Series(values)
    if series.dtype.kind in "biuf":
        return "numbers", series.to_numpy(float, na_value=np.nan)
    kind = pd.api.types.infer_dtype(series, skipna=True)
    second = np.timedelta64(1, "s")
    if kind in ("datetime64", "datetime", "date"):
        # In NumPy's own arithmetic, as nanoseconds cannot reach a date such as 9999-12-31.
        times = pd.to_datetime(series, utc=True).dt.tz_localize(None).to_numpy()
        return "dates", (times - np.datetime64(0, "s")) / second
    if kind in ("timedelta64", "timedelta"):
        return "durations", pd.to_timedelta(series).to_numpy() / second
    present = series.dropna()
    if others := [value for value in present if not isinstance(value, Real | Decimal | np.bool_)]:
        raise ValueError(
            f"Column {name!r} holds text or other values that are not numbers, such as "
            f"{others[0]!r}. Convert it to numbers, or to text if it names groups."
        )
    return "numbers", present.astype(float).reindex(series.index).to_numpy()
