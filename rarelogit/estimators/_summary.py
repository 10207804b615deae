"""A result in print: a heading, the table, and what its reader must know."""

import textwrap
from collections.abc import Iterator
from html import escape
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from rarelogit._arrays.columns import listed
from rarelogit.estimators.intervals import CASES_PER_COEFFICIENT, Intervals

if TYPE_CHECKING:
    from rarelogit.estimators.results import FitResult

LINE_WIDTH = 80
FEW_ROWS = 20


def as_text(result: "FitResult", intervals: Intervals) -> str:
    def wrapped(paragraphs: Iterator[str]) -> list[str]:
        return [textwrap.fill(each, LINE_WIDTH, subsequent_indent="  ") for each in paragraphs]

    table = _formatted(result).to_string(col_space=9)
    return "\n".join([*wrapped(_heading(result)), table, *wrapped(_notes(result, intervals))])


def as_html(result: "FitResult", intervals: Intervals) -> str:
    heading = "<br>".join(map(escape, _heading(result)))
    table = _formatted(result).to_html(border=0, escape=True)
    notes = "".join(f"<p>{escape(note)}</p>" for note in _notes(result, intervals))
    # The classes keep MathJax from reading dollar signs in names as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore"><p>{heading}</p>{table}{notes}</div>'


def _heading(result: "FitResult") -> Iterator[str]:
    correction = f", {result.bias_correction.title()} correction" if result.bias_correction else ""
    yield f"Logistic regression: {result.scheme}{correction}"
    yield (
        f"{result.cases:,} cases, {result.controls:,} controls; population "
        f"{result.population:,.0f}, event rate {100 * result.event_rate:.3g}%"
    )
    clusters = f", {result.clusters:,} clusters" if result.clusters else ""
    yield f"Covariance: {result.cov_type}{clusters}; intervals: {result.interval_method}"


def _notes(result: "FitResult", intervals: Intervals) -> Iterator[str]:
    def named(which: np.ndarray | list[int]) -> str:
        return listed(np.array(result.names)[which].tolist())

    if 0 < len(intervals.signed_roots) < len(result.names):
        yield f"Profile likelihood for {named([*intervals.signed_roots])}, where cases are few."
    if intervals.moved.any():
        yield f"Moved by the estimated bias: the interval and test for {named(intervals.moved)}."
    if intervals.guard:
        yield (
            f"Widened to the jackknife's: the interval and test for {named(intervals.guard.misfit)}"
            ", where the residuals give a larger variance than the model does."
        )
    if getattr(result.scheme, "prevalence", None) and not intervals.margin:
        yield "This fit cannot use the known prevalence to shorten the intercept's interval."
    for reason, which in intervals.reasons.items():
        yield f"No interval for {named(which)}: {reason}"
    if intervals.effective_rows is not None:
        is_few = (intervals.effective_rows < FEW_ROWS) & ~intervals.withheld
        if is_few.any():
            yield (
                f"A few rows carry the variance of {named(is_few)}: in effect as few as "
                f"{intervals.effective_rows[is_few].min():.0f}. Rows like them may have been "
                "dropped, and the sample alone cannot show those. If you have all rows, pass them."
            )
    events = min(result.cases, result.controls)
    if events < CASES_PER_COEFFICIENT * len(result.names) and result.bias_correction != "firth":
        yield (
            f"{events:,} {'cases' if events == result.cases else 'controls'} are fewer than "
            f"{CASES_PER_COEFFICIENT} for each coefficient: the estimates are biased, and the "
            "intervals may cover too little. Use Firth's estimator, bias_correction='firth'"
            + (", on a likelihood with independent rows." if result.cov_type == "sandwich" else ".")
        )


def _formatted(result: "FitResult") -> pd.DataFrame:
    table = result.table()
    text = table.map("{:#.4g}".format).assign(
        z=table["z"].map("{:.2f}".format),
        p=["<0.001" if p < 0.001 else f"{p:.3f}" for p in table["p"]],
    )
    return text.mask(table.isna(), "NaN")
