"""Checks that print theory beside simulation, and raise when the two disagree."""

import os
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from rarelogit import Estimate
from rarelogit.teaching.settings import changed_settings

SEED_VARIABLE = "RARELOGIT_SEED"
STANDARD_ERRORS = 4
LINE_WIDTH = 80
# A bound this tight allows for rounding error, whose digits depend on the BLAS.
ROUNDING_BOUND = 1e-4


class CheckFailed(AssertionError):
    """Theory and computation disagree, or the check is too weak to reject a wrong value."""


def seed(number: int) -> int:
    """Return the seed for an ``rng=``: `number`, unless ``RARELOGIT_SEED`` shifts all seeds."""
    return number + 1_000_003 * int(os.environ.get(SEED_VARIABLE) or 0)


def check(
    label: str,
    theory: ArrayLike,
    estimate: Estimate | ArrayLike,
    *,
    atol: ArrayLike | None = None,
    rtol: ArrayLike | None = None,
    rejects: Mapping[str, ArrayLike] | None = None,
    rows: Sequence[object] | None = None,
) -> None:
    """Print theory beside a simulated or computed value, and raise if they disagree.

    The tolerance is four standard errors, plus ``atol + rtol * abs(theory)``.

    Parameters
    ----------
    label : str
        What is being checked.
    theory : array_like
        The value that the mathematics gives.
    estimate : Estimate or array_like
        A simulated value with its standard error, or a computed one, which needs a bound.
    atol, rtol : array_like, optional
        A stated bound on the difference, absolute or relative to `theory`.
    rejects : dict, optional
        Wrong formulas by name. The check must fail for each of them, in at least one row.
    rows : sequence, optional
        A name for each element of an array.

    Raises
    ------
    CheckFailed
        If a value is out of tolerance or not finite, or a wrong value is not rejected. Once the
        reader has changed a chapter's settings, the check prints its verdict instead.

    Examples
    --------
    >>> check("Mean of a die", 3.5, Estimate(3.52, 0.017), rejects={"the midpoint of 0 to 6": 3})
    Check passed: Mean of a die
      theory  simulation   s.e.
       3.500       3.520  0.017
      rejects "the midpoint of 0 to 6": 3.000 is 31 s.e. away
    """
    comparison = _Comparison.of(theory, estimate, atol, rtol, rows)
    agrees = comparison.agrees_with(comparison.theory)
    lines = comparison.table(agrees)
    has_power = True
    for name, wrong in (rejects or {}).items():
        rejected, remark = comparison.rejection(name, wrong)
        has_power = has_power and rejected
        lines += textwrap.wrap(remark, LINE_WIDTH, initial_indent="  ", subsequent_indent="    ")
    _report(label, lines, holds=bool(agrees.all()), has_power=has_power)


def check_that(label: str, condition: ArrayLike) -> None:
    """Print that a condition holds (in every element), or raise `CheckFailed`.

    Examples
    --------
    >>> check_that("The squares increase", np.diff([1, 4, 9]) > 0)
    Check passed: The squares increase
    """
    holds = np.asarray(condition)
    # NaN is truthy and an empty array is all true: either would pass for no reason.
    if holds.dtype != bool or holds.size == 0:
        raise TypeError(f"condition must be one or more booleans, not {condition!r}")
    _report(label, [], holds=bool(holds.all()))


def _report(label: str, lines: list[str], *, holds: bool, has_power: bool = True) -> None:
    def text(verdict: str, remark: str = "") -> str:
        heading = textwrap.wrap(f"Check {verdict}: {label}", LINE_WIDTH, subsequent_indent="  ")
        closing = textwrap.wrap(remark, LINE_WIDTH, initial_indent="  ", subsequent_indent="  ")
        return "\n".join([*heading, *lines, *closing])

    changed = changed_settings()
    if holds and has_power:
        print(text("passed"))
    elif not changed:
        raise CheckFailed(text("FAILED"))
    elif holds:
        print(text("inconclusive", f"With {changed} this check cannot tell right from wrong."))
    else:
        remark = f"With {changed} the claim is not borne out. Which assumption is strained?"
        print(text("does not hold", remark))


@dataclass(frozen=True)
class _Comparison:
    """The numbers of one check, as arrays of one shape."""

    theory: np.ndarray
    value: np.ndarray
    se: np.ndarray
    atol: np.ndarray
    rtol: np.ndarray
    simulated: bool
    rows: list[str]

    @classmethod
    def of(
        cls,
        theory: ArrayLike,
        estimate: Estimate | ArrayLike,
        atol: ArrayLike | None,
        rtol: ArrayLike | None,
        rows: Sequence[object] | None,
    ) -> "_Comparison":
        simulated = isinstance(estimate, Estimate)
        if not simulated and atol is None and rtol is None:
            raise TypeError("check needs an Estimate, or a stated bound: pass atol= or rtol=")
        value, se = (
            (estimate.value, estimate.se) if isinstance(estimate, Estimate) else (estimate, 0)
        )
        parts = (theory, value, se, 0 if atol is None else atol, 0 if rtol is None else rtol)
        theory, value, se, atol, rtol = np.broadcast_arrays(*(np.asarray(p, float) for p in parts))
        if value.size == 0:
            raise ValueError("check was given no values to compare")
        if rows is None:
            rows = [list(index) if value.size > 1 else "" for index in np.ndindex(value.shape)]
        if len(rows) != value.size:
            raise ValueError(f"rows has {len(rows)} names for {value.size} values")
        return cls(theory, value, se, atol, rtol, simulated, [str(row) for row in rows])

    def bound(self, claim: np.ndarray) -> np.ndarray:
        with np.errstate(invalid="ignore"):
            return self.atol + self.rtol * np.abs(claim)

    def tolerance(self, claim: np.ndarray) -> np.ndarray:
        return STANDARD_ERRORS * self.se + self.bound(claim)

    def agrees_with(self, claim: np.ndarray) -> np.ndarray:
        tolerance = self.tolerance(claim)
        with np.errstate(invalid="ignore"):
            return np.isfinite(tolerance) & (np.abs(self.value - claim) <= tolerance)

    def table(self, agrees: np.ndarray) -> list[str]:
        def column(values: np.ndarray) -> list[str]:
            return [self.text(value, row) for row, value in enumerate(values.flat)]

        columns = [["theory", *column(self.theory)]]
        columns.append(["simulation" if self.simulated else "computed", *column(self.value)])
        if self.simulated:
            columns.append(["s.e.", *column(self.se)])
        bound = self.bound(self.theory)
        if bound.any() or not self.simulated:
            columns.append(["bound", *(_significant(b, 2) for b in bound.flat)])
        columns = [[cell.rjust(max(map(len, cells))) for cell in cells] for cells in columns]
        if any(self.rows):
            width = max(map(len, self.rows))
            columns.insert(0, [name.ljust(width) for name in ["", *self.rows]])
        columns.append(["", *("" if ok else "<- disagrees" for ok in agrees.flat)])
        return [("  " + "  ".join(cells)).rstrip() for cells in zip(*columns, strict=True)]

    def rejection(self, name: str, wrong: ArrayLike) -> tuple[bool, str]:
        """Say whether the check would fail for a wrong formula, and where most clearly."""
        claim = np.broadcast_to(np.asarray(wrong, dtype=float), self.value.shape)
        if np.isnan(claim).any() or self.agrees_with(claim).all():
            return False, f'cannot reject "{name}": it is within the tolerance, or not a number'
        with np.errstate(divide="ignore", invalid="ignore"):
            gap = np.abs(self.value - claim)
            clarity = np.where(np.isinf(claim), np.inf, gap / self.tolerance(claim))
            # In single precision, rows that tie by symmetry tie on every machine.
            row = int(np.argmax(np.nan_to_num(clarity.astype(np.float32))))
            distance = (gap / self.se).flat[row]
        # Without the marks, 'rejects no bias' reads as its opposite.
        remark = f'rejects "{name}": {self.text(claim.flat[row], row)}'
        if self.rows[row]:
            remark += f" ({self.rows[row]})"
        if distance < 1e6:
            remark += f" is {distance:,.0f} s.e. away"
        return True, remark

    def text(self, number: float, row: int) -> str:
        """Format a number with the digits that mean something in this row."""
        se, tolerance = self.se.flat[row], self.tolerance(self.theory).flat[row]
        if not np.isfinite([number, tolerance]).all():
            return f"{number:.4g}"
        if 1e-6 < se < 1e6:
            decimals = max(0, 1 - int(np.floor(np.log10(float(f"{se:.2g}")))))
            return f"{_settled(number):z,.{decimals}f}"
        about_zero = abs(self.theory.flat[row]) <= tolerance / 1000
        rounding_only = about_zero and not self.simulated and tolerance <= ROUNDING_BOUND
        negligible = tolerance if rounding_only else tolerance / 1000
        return "0" if abs(number) <= negligible else _significant(number, 4)


def _settled(number: float) -> float:
    """Drop the last bits, so that a tie such as 1.0625 rounds the same way on every machine."""
    return float(f"{number:.9g}")


def _significant(number: float, digits: int) -> str:
    number = _settled(number)
    return f"{number:,.0f}" if 10**digits <= abs(number) < 1e9 else f"{number:z.{digits}g}"
