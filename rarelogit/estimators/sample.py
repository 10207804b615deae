"""Data with their counts: what a scheme makes of the rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rarelogit._arrays.inputs import Rng, as_counts, as_response, require_same_index
from rarelogit._arrays.rows import Rows
from rarelogit._arrays.tables import Coding, read_table
from rarelogit.errors import NoEstimateError
from rarelogit.estimators.likelihood import Likelihood, at
from rarelogit.schemes import Adjustment, CountMoments, FullData, Scheme, own_stream

# A draw that leaves fewer controls per case, and drops most of them, looks like a second one.
MIN_CONTROLS_PER_CASE = 1 / 2


@dataclass(frozen=True, eq=False)
class Sample:
    """The rows that were given, and how often each is counted.

    ``is_whole`` says that they are all the rows that there were, the dropped ones too.
    """

    rows: Rows
    y: np.ndarray
    scheme: Scheme
    counts: np.ndarray
    moments: CountMoments
    is_whole: bool

    @cached_property
    def adjustment(self) -> Adjustment:
        return self.scheme.adjustment(self.moments)

    @cached_property
    def counted(self) -> slice | np.ndarray:
        """Which rows are counted at least once."""
        return (
            slice(None)
            if np.count_nonzero(self.counts) == len(self.y)
            else np.flatnonzero(self.counts)
        )

    @cached_property
    def likelihood(self) -> Likelihood:
        counted = self.counted
        rows = self.rows if isinstance(counted, slice) else self.rows.take(counted)
        y, counts = self.y[counted], self.counts[counted]
        case_weight, control_weight, offset = (at(part, counted) for part in self.adjustment)
        if (
            _is_one(case_weight)
            and _is_one(control_weight)
            and (counts.dtype == bool or counts.max(initial=0) <= 1)
        ):
            return Likelihood(rows, y, None, offset)
        weight = np.multiply(counts, control_weight, dtype=rows.precision)
        likelihood = Likelihood(rows, y, weight, offset)
        weight[likelihood.cases] = counts[likelihood.cases] * at(case_weight, likelihood.cases)
        return likelihood

    @property
    def has_weighted_controls(self) -> bool:
        """Whether the controls' counts are random, and their noise enters the sandwich."""
        is_fixed = _is_one(self.moments.control_mean) and _is_one(self.moments.control_square)
        return not (is_fixed or self.scheme.is_likelihood)

    @property
    def population(self) -> tuple[float, float]:
        """How many cases and controls the rows stand for."""
        if self.is_whole:
            return int(np.count_nonzero(self.y)), int(np.count_nonzero(~self.y))
        cases, controls = (
            self.counts / self.moments.case_mean,
            self.counts / self.moments.control_mean,
        )
        return cases[self.y].sum(), controls[~self.y].sum()


def read_sample(x: Any, y: Any, scheme: Scheme, counts: Any, rng: Rng) -> tuple[Sample, Coding]:
    """Check the data, and check or draw the counts."""
    if counts is not None and rng is not None:
        raise ValueError("Pass counts or rng, not both: rng only serves to draw the counts.")
    if counts is None and rng is None and not isinstance(scheme, FullData):
        raise ValueError(
            f"The scheme ({scheme}) needs rng or counts. Pass rng=0 to draw from these rows, the "
            "counts if you have drawn them, or counts=1 if the rows already are an undersample."
        )
    require_same_index(x=x, y=y, counts=counts, pi0=getattr(scheme, "pi0", None))
    rows, coding = read_table(x)
    is_case = as_response(y, rows.size)
    values = rows.to_array() if scheme.uses_x else np.empty((rows.size, 0))
    named = scheme.for_columns(coding)
    # pi0(x) is called once, so the weights are those of the draw.
    fixed = named.on_rows(values)
    moments = fixed.moments(values)
    if scheme.is_likelihood and np.ndim(getattr(scheme, "pi0", 1)):
        _refuse_inclusion_probabilities(np.asarray(moments.control_mean), is_case)
    if counts is None and rng is None:
        counts, is_whole = np.ones(rows.size, bool), True
    elif counts is None:
        counts, is_whole = fixed.draw_counts(values, is_case, own_stream(rng)), True
        _refuse_second_draw(is_case, counts, moments)
    else:
        counts = as_counts(counts, rows.size)
        fixed.check_counts(counts, values, is_case)
        is_whole = not counts.all() or _is_one(np.minimum(moments.control_mean, 1))
        if not is_whole:
            named.require_row_by_row(values)
    return Sample(rows.centred(), is_case, scheme, counts, moments, is_whole), coding


def _refuse_second_draw(y: np.ndarray, counts: np.ndarray, moments: CountMoments) -> None:
    rates = moments.control_mean
    cases = int(np.count_nonzero(y))
    controls = len(y) - cases
    expected = rates[~y].sum() if isinstance(rates, np.ndarray) else rates * controls
    if expected < min(MIN_CONTROLS_PER_CASE * cases * np.min(moments.case_mean), controls / 2):
        raise NoEstimateError(
            f"There are {cases:,} cases and {controls:,} controls, and "
            f"{np.count_nonzero(counts[y]):,} and {np.count_nonzero(counts[~y]):,} after sampling. "
            "If the rows already are an undersample, pass counts=1 in place of rng. To keep so few "
            "controls on purpose, pass counts=scheme.draw(x, y, rng=0)."
            + (" Or is y reversed? The rare class must be 1." if cases > controls else "")
        )


def _refuse_inclusion_probabilities(rates: np.ndarray, y: np.ndarray) -> None:
    if (
        y.any()
        and _is_one(rates[y])
        and 2 * np.count_nonzero(rates[~y] == 1) < np.count_nonzero(~y)
    ):
        raise ValueError(
            "pi0 is 1 for every case, but not for most controls. The offset needs the chance that "
            "each row, a case too, would have had of being kept as a control."
        )


def _is_one(values: Any) -> bool:
    return bool((values == 1).all() if isinstance(values, np.ndarray) else values == 1)
