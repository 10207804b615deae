"""Intervals and tests, once a method has been chosen for them."""

from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, fdtrc, ndtri, stdtr, stdtrit

from rarelogit._arrays.blocks import Block
from rarelogit._arrays.inputs import require_share
from rarelogit._arrays.linalg import row_lengths
from rarelogit.estimators.profile import Profile

# An interval is moved by the estimated bias if that is more than this share of a standard error.
# Less would cost at most 1.3 points of a coverage of 95%.
HARMLESS_BIAS = 1 / 3
USUAL_SIZE = 0.05
# With fewer, no interval is promised to cover.
CASES_PER_COEFFICIENT = 10
# Where the sandwich exceeds the model's variance by this factor, the model's interval covers 92.6%.
MAX_EXCESS = 1.2
UNDECIDED = "withheld: cases are too few; compare log_likelihood with and without these columns"


@dataclass(frozen=True)
class JointTest:
    """A test that several coefficients are all zero.

    Attributes
    ----------
    statistic : float
        On the scale of a chi-square.
    df : int
        The number of coefficients.
    pvalue : float
        NaN if no valid test can be had.
    method : str
    """

    statistic: float
    df: int
    pvalue: float
    method: str


class Guard(NamedTuple):
    """Where the model is a ``misfit``, no interval is shorter than the jackknife's."""

    misfit: np.ndarray
    jackknife: "Intervals"

    def limits_for(self, z: Block, model_se: np.ndarray, level: float) -> np.ndarray:
        """The quantile grows from the normal's to t's as a row's variance exceeds the model's."""
        jackknife = self.jackknife
        se = np.sqrt(z.variances(jackknife.root)) + jackknife.margin
        quantiles = _quantile(level, np.array([np.inf, jackknife.df.min()]))
        quantile = np.interp((se / model_se) ** 2, [1, MAX_EXCESS], quantiles)
        return _around(z.predictor(jackknife.params), z.predictor(jackknife.bias), se, quantile)


@dataclass(frozen=True, eq=False)
class Intervals:
    """estimate - bias +- t se, or else the profile likelihood. ``root @ root.T`` is the covariance.

    ``reasons`` says why intervals are withheld, and which. ``signed_roots`` holds the
    likelihood-ratio tests of the profiled coefficients, and ``likelihood_ratios`` those of the
    sets of coefficients that are likely to be tested together.
    """

    method: str
    params: np.ndarray
    root: np.ndarray
    bias: np.ndarray
    df: np.ndarray
    reasons: dict[str, np.ndarray] = field(default_factory=dict)
    signed_roots: dict[int, float] = field(default_factory=dict)
    profiles: dict[int, Profile] = field(default_factory=dict)
    likelihood_ratios: dict[frozenset[int], float] = field(default_factory=dict)
    effective_rows: np.ndarray | None = None
    clusters: int | None = None
    # The largest of Lyapunov's ratios over all directions, or more, if there are profiles.
    lyapunov: float = np.nan
    # Added to the intercept's standard error in its interval, for a known prevalence.
    margin: float = 0.0
    guard: Guard | None = None

    @cached_property
    def se(self) -> np.ndarray:
        return row_lengths(self.root)

    @property
    def scale(self) -> np.ndarray:
        return self.se + self.margin * np.eye(1, len(self.se))[0] if self.margin else self.se

    @cached_property
    def withheld(self) -> np.ndarray:
        return reduce(np.logical_or, self.reasons.values(), np.zeros(len(self.params), bool))

    @property
    def moved(self) -> np.ndarray:
        """Which intervals are moved by the estimated bias."""
        moved = (np.abs(self.bias) > HARMLESS_BIAS * self.scale) & ~self.withheld
        moved[list(self.signed_roots)] = False
        return moved

    def statistics(self, null: np.ndarray | float = 0.0) -> np.ndarray:
        """z or t. ``null`` must be the one for which the signed roots were computed."""
        with np.errstate(divide="ignore", invalid="ignore"):
            statistics = (self.params - self.bias * self.moved - null) / self.scale
        statistics[list(self.signed_roots)] = list(self.signed_roots.values())
        if self.guard:
            # The test that rejects less, as a normal deviate.
            other = np.abs(ndtri(self.guard.jackknife.pvalues(null) / 2))
            is_weaker = self.guard.misfit & (other < np.abs(statistics))
            statistics[is_weaker] = np.copysign(other, statistics)[is_weaker]
        statistics[self.withheld] = np.nan
        return statistics

    def pvalues(self, null: np.ndarray | float = 0.0) -> np.ndarray:
        return 2 * stdtr(self.df, -np.abs(self.statistics(null)))

    def limits(self, level: float) -> np.ndarray:
        limits = _around(self.params, self.bias, self.scale, _quantile(level, self.df))
        for j, profile in self.profiles.items():
            lower, upper = profile.limits(r := ndtri((1 + level) / 2))
            # A far-out row gives Firth's profile a spike at 0, which only the test is sure to hit.
            holds_zero = abs(self.signed_roots[j]) < r
            limits[j] = (min(lower, 0), max(upper, 0)) if holds_zero else (lower, upper)
        if self.guard:
            _widen(limits, self.guard.jackknife.limits(level), self.guard.misfit)
        limits[self.withheld] = np.nan
        return limits

    def limits_for(self, z: Block, level: float) -> np.ndarray:
        """Limits for theta'z, for each row.

        They are stretched to hold the ends of each profile, which lie on the same contour of the
        likelihood: a group without cases may have a risk far below Wald's limit.
        """
        se, quantile = (
            np.sqrt(z.variances(self.root)) + self.margin,
            _quantile(level, self.df.min()),
        )
        limits = _around(z.predictor(self.params), z.predictor(self.bias), se, quantile)
        if self.profiles:
            r = ndtri((1 + level) / 2)
            lowest, highest = limits.T.copy()
            for profile in self.profiles.values():
                for end in map(z.predictor, map(profile.params_at, (-r, r))):
                    np.minimum(lowest, end, out=lowest)
                    np.maximum(highest, end, out=highest)
            limits = np.c_[lowest, highest]
        if self.guard:
            _widen(limits, self.guard.limits_for(z, se, level))
        if self.withheld.any():
            limits[z.absolute().predictor(self.withheld) > 0] = np.nan
        return limits

    def joint_test(self, indices: list[int]) -> JointTest:
        own = self._joint_test(indices)
        if self.guard and self.guard.misfit[indices].any():
            other = self.guard.jackknife.joint_test(indices)
            if other.pvalue > own.pvalue:
                return replace(other, method=f"jackknife, {other.method}")
        return own

    def _joint_test(self, indices: list[int]) -> JointTest:
        count = len(indices)
        if self.withheld[indices].any():
            return JointTest(np.nan, count, np.nan, "withheld")
        if (ratio := self.likelihood_ratios.get(frozenset(indices))) is not None:
            return JointTest(float(ratio), count, float(chdtrc(count, ratio)), "likelihood ratio")
        statistic, rank = self._wald_statistic(indices)
        if self.signed_roots.keys() & indices:
            bound = self._least_likelihood_ratio(indices, statistic)
            pvalue = float(chdtrc(count, bound))
            if count == 1:
                return JointTest(bound, count, pvalue, "likelihood ratio")
            if pvalue > USUAL_SIZE > chdtrc(count, statistic):
                return JointTest(np.nan, count, np.nan, UNDECIDED)
            return JointTest(bound, count, pvalue, "lower bound of the likelihood ratio")
        if np.isinf(self.df).all():
            return JointTest(statistic, count, float(chdtrc(count, statistic)), "Wald, chi-square")
        if rank < count:
            return JointTest(np.nan, count, np.nan, "withheld")
        # Entry (j, k) of the covariance has a relative variance of about 1 / sqrt(df_j df_k).
        df = np.mean(self.df[indices] ** -0.5) ** -2
        # Hotelling's factor: a covariance from few clusters errs more in more dimensions.
        factor = (self.clusters - count) / (self.clusters - 1) if self.clusters else 1
        pvalue = float(fdtrc(count, df, factor * statistic / count))
        return JointTest(statistic, count, pvalue, "Wald, F")

    def _wald_statistic(self, indices: list[int]) -> tuple[float, int]:
        z = (self.params - self.bias * self.moved[indices].any())[indices] / self.scale[indices]
        weights, _, rank, _ = np.linalg.lstsq(self.root[indices] / self.se[indices, None], z, 1e-7)
        return float(weights @ weights), int(rank)

    def _least_likelihood_ratio(self, indices: list[int], wald: float) -> float:
        """Without the rows, the ratio can only be bounded: by its parts', and by Wald's statistic.

        A row's variance falls at most as fast as exp of its move. By Jensen's inequality, the
        curvature t standard errors away is then at least exp(-L t), for Lyapunov's ratio L.
        """
        bounds = [self.signed_roots[j] ** 2 for j in indices if j in self.signed_roots]
        if len(indices) > 1:
            reach = self.lyapunov * np.sqrt(wald)
            bounds.append(2 * (reach + np.expm1(-reach)) / self.lyapunov**2)
            bounds += [r for part, r in self.likelihood_ratios.items() if part <= set(indices)]
        if trusted := [j for j in indices if j not in self.signed_roots]:
            bounds.append(self._wald_statistic(trusted)[0])
        return float(max(bounds))


def _widen(limits: np.ndarray, others: np.ndarray, which: np.ndarray | slice = slice(None)) -> None:
    limits[which, 0] = np.minimum(limits[which, 0], others[which, 0])
    limits[which, 1] = np.maximum(limits[which, 1], others[which, 1])


def _quantile(level: float, df: np.ndarray) -> np.ndarray:
    require_share(level, "level")
    return stdtrit(df, (1 + level) / 2)


def _around(
    estimate: np.ndarray, bias: np.ndarray, se: np.ndarray, quantile: np.ndarray
) -> np.ndarray:
    centre = estimate - bias * (np.abs(bias) > HARMLESS_BIAS * se)
    return centre[:, None] + np.outer(quantile * se, [-1, 1])
