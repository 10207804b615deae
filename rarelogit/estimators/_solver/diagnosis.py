"""Put into words why there is no estimate. The cheap causes are looked for first."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from rarelogit._arrays.columns import listed
from rarelogit._arrays.linalg import inflation, inverse_root
from rarelogit._arrays.rows import Rows
from rarelogit._arrays.tables import Coding
from rarelogit._arrays.threads import add_terms
from rarelogit.errors import ConvergenceError, NoEstimateError, SeparationError
from rarelogit.estimators._solver import existence

# Each column that is tried for being spare costs a linear program.
MAX_COLUMNS_TO_PRUNE = 25
# Above this variance inflation among the cases, some direction is all but constant on them.
CASES_COLLINEAR = 1e8
MOST_NAMED = 12
# Where cases are more common than one in so many rows, some of them are enough.
ROWS_PER_PROBED_CASE = 50


def require_enough_rows(rows: Rows, y: np.ndarray) -> None:
    if not 0 < (cases := int(np.count_nonzero(y))) < len(y):
        raise NoEstimateError(
            f"A fit needs both classes, but there are {cases:,} cases and "
            f"{len(y) - cases:,} controls."
        )
    if rows.size < rows.width:
        raise NoEstimateError(
            f"There are more parameters ({rows.width}, with the intercept) than rows "
            f"({rows.size}). Use fewer columns."
        )


def refuse_level_without_cases(rows: Rows, y: np.ndarray, coding: Coding | None) -> None:
    """Spare the solver its slowest failure. Such a level makes z singular on the cases alone."""
    cases = np.flatnonzero(y)
    probe = rows.take(cases[:: max(1, ROWS_PER_PROBED_CASE * len(cases) // rows.size)])
    gram = _gram(probe)
    try:
        is_suspect = inflation(gram, inverse_root(gram)) > CASES_COLLINEAR
    except ConvergenceError:
        is_suspect = True
    if is_suspect:
        _refuse_plain_separation(rows, y, coding or Coding.plain(rows.width - 1))


def require_estimate(
    rows: Rows,
    y: np.ndarray,
    coding: Coding | None,
    *,
    needs_mle: bool,
    reached: np.ndarray | None = None,
) -> Rows:
    """Raise if there is no estimate. Otherwise return the rows in orthogonal columns.

    ``reached`` is where the solver gave up. Without a ``coding``, no time goes into naming columns.
    """
    names = coding or Coding.plain(rows.width - 1)
    can_prune = coding is not None and rows.width <= MAX_COLUMNS_TO_PRUNE
    if needs_mle:
        _refuse_plain_separation(rows, y, names)
        if reached is not None and not can_prune and _separates_all(rows, y, reached):
            raise _separated([f"the {rows.width - 1} columns together"], y)
    signed = existence.SignedRows(rows, y)
    factor = signed.triangle()
    if columns := existence.dependency(factor):
        dependent = _named(columns[-1:], names)
        if others := _named(columns[:-1], names):
            raise NoEstimateError(
                f"Column {dependent} is collinear with {others} and the intercept, so "
                "their coefficients cannot be told apart. Remove one of these columns."
            )
        raise NoEstimateError(
            f"Column {dependent} is constant. Remove it: fit adds the intercept itself."
        )
    everything = list(range(rows.width))
    if needs_mle and (direction := existence.separating_direction(signed, everything)) is not None:
        columns = np.flatnonzero(direction).tolist()
        if can_prune:
            columns = existence.smallest_separating_set(signed, direction)
        raise _separated([_named(columns, names) + " together"], y)
    # The factor is upper triangular, so the first of the new columns is still constant.
    return replace(signed.rows, whitening=np.linalg.inv(factor / factor[0, 0]).T / signed.units)


def _refuse_plain_separation(rows: Rows, y: np.ndarray, coding: Coding) -> None:
    """Find single columns that separate, and levels with one class only, by counting."""
    rows = Rows(rows.numbers, rows.size, rows.factors)

    def extremes(block: slice) -> np.ndarray:
        columns = rows.block(block).columns
        classes = [columns.T[is_in] for is_in in (y[block], ~y[block])]
        return np.array(
            [[c.max(axis=0, initial=-np.inf), -c.min(axis=0, initial=np.inf)] for c in classes]
        )

    of_cases, of_controls = rows.over_blocks(extremes, np.maximum)
    high, minus_low = np.maximum(of_cases, of_controls)
    # The highest case lies no higher than the lowest control, or the other way round.
    is_split = (of_cases <= -of_controls[::-1]).any(axis=0) & (high > -minus_low)
    places = np.arange(rows.width)[rows.place]
    columns, baselines = places[is_split].tolist(), []
    counted = (
        margins
        for factor in rows.factors
        for margins in zip(factor.table(y).margins(), factor.table(None).margins(), strict=True)
    )
    categorical = (column for column in coding.columns if column.levels)
    for ((place, cases), (_, sizes)), column in zip(counted, categorical, strict=False):
        is_pure = (cases == 0) != (cases == sizes)
        columns += np.r_[place][is_pure[1:]].tolist()
        if is_pure[0]:
            baselines.append(f"the baseline level {column.levels[0]!r} of {column.name!r}")
    for group in _pure_baselines(rows, y, places[(high == 1) & (minus_low == 0)]):
        first, last = (_named([j], coding) for j in (group[0], group[-1]))
        baselines.append(f"the baseline level of {first} to {last} (the rows where all are 0)")
    if ways := baselines + [_named([j], coding) for j in sorted(columns)]:
        raise _separated(ways, y)


def _pure_baselines(rows: Rows, y: np.ndarray, candidates: np.ndarray) -> Iterator[list[int]]:
    """The runs of dummies, of which at most one is 1 in a row, whose baseline has one class."""
    if len(candidates) < 2:
        return
    gram = _gram(rows)
    cases = rows.over_blocks(lambda block: rows.block(block).total(y[block] * 1.0), np.add)
    groups: list[list[int]] = []
    for j in candidates[gram[0, candidates] == gram[candidates, candidates]].tolist():
        if groups and not gram[j, groups[-1]].any():
            groups[-1].append(j)
        else:
            groups.append([j])
    for group in groups:
        size, its_cases = (totals[0] - totals[group].sum() for totals in (gram[0], cases))
        if len(group) > 1 and (its_cases == 0) != (its_cases == size):
            yield group


def _gram(rows: Rows) -> np.ndarray:
    def block_gram(block: slice) -> list[np.ndarray]:
        z = rows.block(block)
        return [z.gram(np.ones(z.columns.shape[1], z.columns.dtype))]

    return rows.over_blocks(block_gram, add_terms)[0]


def _separates_all(rows: Rows, y: np.ndarray, theta: np.ndarray) -> bool:
    eta = rows.for_each(lambda z: z.predictor(theta))
    return bool(eta[y].min() > eta[~y].max())


def _named(columns: Sequence[int], coding: Coding) -> str:
    return listed([coding.terms[j - 1] for j in columns if j > 0], MOST_NAMED)


def _separated(ways: list[str], y: np.ndarray) -> SeparationError:
    more = f"; and in {len(ways) - MOST_NAMED:,} more ways" if ways[MOST_NAMED:] else ""
    return SeparationError(
        f"Cases and controls are separated by {'; by '.join(ways[:MOST_NAMED])}{more}. With these "
        f"{np.count_nonzero(y):,} cases the likelihood has no maximum. Remove or merge such "
        "columns and levels, or use Firth's estimator, bias_correction='firth' (on the full data, "
        "or on an undersample with correction='offset'; not with clusters)."
    )
