"""Which interval is valid for which fit, and when there is none."""

from dataclasses import dataclass, replace
from itertools import combinations
from typing import Literal

import numpy as np

from rarelogit._arrays.linalg import inverse_root, root_of, row_lengths
from rarelogit._arrays.tables import Coding
from rarelogit.estimators import sandwich
from rarelogit.estimators._solver.restrict import HigherGround
from rarelogit.estimators._solver.search import EXACT, Accuracy, Peak, Search
from rarelogit.estimators.bias import king_zeng_shift
from rarelogit.estimators.influence import Influence, Shape
from rarelogit.estimators.intervals import CASES_PER_COEFFICIENT, MAX_EXCESS, Guard, Intervals
from rarelogit.estimators.profile import Profiler
from rarelogit.estimators.sample import Sample
from rarelogit.schemes import Scheme, Undersampling

BiasCorrection = Literal["firth", "king-zeng"] | None
CovType = Literal["auto", "sandwich"]

# Beyond these, measured coverage falls below 92%: an estimated bias, in standard errors; the
# standard error that the cases expect, in those that the sample shows; and effective clusters.
MAX_BIAS = 1.5
MAX_EXPECTED_SE = 2.0
MIN_CLUSTERS = 3.0
# With few cases, a sandwich below this share of the model's variance lacks residuals, not noise.
MIN_SHARE_OF_MODEL = 0.5
# One far-out row would give t with one degree of freedom: a wider interval that covers no better.
MIN_DF_OF_GUARD = 4
# Every case bears on a numeric column, however many levels the other columns have.
ENOUGH_CASES_FOR_GUARD = 100
MAX_RESTARTS = 4
# Likelihood ratios must be computed while the rows are at hand, and their number doubles.
MAX_COLUMNS_FOR_ALL_SETS = 4
TINY = 1e-100

MORE_CONTROLS = "Keep more controls, or use correction='offset' if you trust the model."
FEW_CONTROLS = f"too few controls carry the weights, and the estimate is biased. {MORE_CONTROLS}"
MISSING_CONTROLS = (
    "the cases show that influential controls are missing from the sample. Pass the dropped rows "
    f"too if you have them. {MORE_CONTROLS}"
)
FEW_CASES = (
    "there are too few cases for a sandwich, and the estimate is biased. Use fewer columns, or fit "
    "a likelihood with bias_correction='firth'."
)
FEW_CLUSTERS = (
    f"fewer than {MIN_CLUSTERS:g} clusters in effect carry the information. Merge rare levels, or "
    "collect more clusters."
)
FEW_RESIDUALS = (
    "too few cases bear on it for a sandwich. Merge rare levels, tame far-out values, or use "
    "bias_correction='firth' on a likelihood with independent rows."
)
LOST_PROFILE = "rounding errors hide the profile likelihood. Look for far-out rows."


@dataclass(frozen=True)
class Method:
    """The options of a fit, checked against its scheme."""

    scheme: Scheme
    cov_type: CovType = "auto"
    bias_correction: BiasCorrection = None
    is_clustered: bool = False
    accuracy: Accuracy = EXACT

    def __post_init__(self) -> None:
        scheme, correction = self.scheme, self.bias_correction
        if self.cov_type not in ("auto", "sandwich"):
            raise ValueError(f"cov_type must be 'auto' or 'sandwich', not {self.cov_type!r}.")
        if correction not in (None, "firth", "king-zeng"):
            raise ValueError(
                f"bias_correction must be None, 'firth' or 'king-zeng', not {correction!r}."
            )
        # King and Zeng also give a formula for one weight a class.
        has_formula = (
            correction == "king-zeng" and isinstance(scheme, Undersampling) and scheme.is_uniform
        )
        if correction and not (scheme.is_likelihood or has_formula):
            raise ValueError(
                f"bias_correction={correction!r} has no sound meaning for {scheme}: that "
                "objective is not a likelihood, and its bias is not the one that the correction "
                "removes. Use the full data, or Undersampling(pi0, correction='offset')."
            )
        if correction == "firth" and self.uses_sandwich:
            raise ValueError(
                "bias_correction='firth' cannot be combined with cov_type='sandwich' or cluster: a "
                "group without cases has no residual to speak of, so a sandwich would call it "
                "highly significant. Merge such groups, and fit without Firth's correction."
            )

    @property
    def uses_sandwich(self) -> bool:
        return self.cov_type == "sandwich" or self.is_clustered or not self.scheme.is_likelihood

    @property
    def search(self) -> Search:
        return Search(self.bias_correction == "firth", self.uses_sandwich, self.accuracy)

    def intervals(
        self,
        sample: Sample,
        peak: Peak,
        *,
        coding: Coding | None = None,
        clusters: np.ndarray | None = None,
        null: np.ndarray | None = None,
    ) -> Intervals:
        """The estimate with its intervals. Given a ``null``, profiles serve only to test that."""
        if self.bias_correction == "firth":
            intervals = self._by_firth(peak, coding, null)
        elif not self.uses_sandwich:
            intervals = self._by_likelihood(peak, coding, null)
        elif self.cov_type == "auto":
            intervals = self._by_sandwich(sample, peak, clusters)
        else:
            meat = sandwich.textbook_meat(peak)
            if clusters is not None:
                influence = Influence(peak, of_all_rows=True)
                meat = sandwich.cluster_meat(influence, clusters[sample.counted], False).meat
            intervals = replace(
                self._wald(peak), method="HC0", root=peak.params_root @ root_of(meat)
            )
        is_first_order = (
            clusters is None and self.cov_type == "auto" and 0 not in intervals.signed_roots
        )
        if getattr(self.scheme, "prevalence", None) and is_first_order:
            return _with_known_prevalence(intervals, sample.y)
        return intervals

    def _wald(self, peak: Peak) -> Intervals:
        params, root, width = peak.params, peak.params_root, len(peak.theta)
        if self.bias_correction == "king-zeng":
            in_units_of_x = peak.likelihood.rows.in_units_of_x
            shift, information = king_zeng_shift(peak.likelihood, peak.theta, peak.root)
            params, root = params + in_units_of_x(shift), in_units_of_x(inverse_root(information))
        return Intervals("Wald", params, root, np.zeros(width), np.full(width, np.inf))

    def _by_firth(self, peak: Peak, coding: Coding | None, null: np.ndarray | None) -> Intervals:
        """Profiles of all coefficients. One that runs into higher ground starts the fit anew."""
        restarts = 0
        while True:
            influence = Influence(peak, of_all_rows=False)
            shape = influence.shape(None)
            is_trusted = dict(enumerate(shape.is_trusted))
            profiler = Profiler(peak, firth=True, may_rise=restarts < MAX_RESTARTS)
            try:
                profiled = _with_profiles(self._wald(peak), profiler, is_trusted, coding, null)
                return _guarded(profiled, influence, shape)
            except HigherGround as found:
                peak, restarts = self.search.climb_on(peak, found.theta), restarts + 1

    def _by_likelihood(
        self, peak: Peak, coding: Coding | None, null: np.ndarray | None
    ) -> Intervals:
        """Wald's interval where the likelihood is near a parabola, and the profile elsewhere."""
        influence = Influence(peak, of_all_rows=False)
        shape, intervals = influence.shape(None), self._wald(peak)
        intervals = intervals if self.bias_correction else replace(intervals, bias=shape.bias)
        if profiled := dict.fromkeys(np.flatnonzero(~shape.is_trusted).tolist(), False):
            profiler = Profiler(peak, firth=False, may_rise=False)
            intervals = _with_profiles(intervals, profiler, profiled, coding, null)
        return _guarded(intervals, influence, shape)

    def _by_sandwich(self, sample: Sample, peak: Peak, clusters: np.ndarray | None) -> Intervals:
        """A t interval, with as many degrees of freedom as there are rows that carry the meat."""
        influence = Influence(peak, of_all_rows=sample.has_weighted_controls)
        from_all_rows = sample.has_weighted_controls and sample.is_whole
        is_jackknife = sample.has_weighted_controls and not sample.is_whole
        variances = influence.variances

        own, fourth = influence.jackknife()
        if not (influence.of_all_rows or sample.scheme.is_likelihood):
            own = sandwich.textbook_meat(peak)
        meat, method = own, "jackknife" if is_jackknife else "sandwich"
        if from_all_rows:
            meat, fourth = sandwich.AllRows(sample, peak).meat(clusters)
            method = "sandwich from all rows"
        df = effective_rows = _degrees_of_freedom(variances(meat), fourth)
        doubts, count = {}, None
        if clusters is not None:
            clustered = sandwich.cluster_meat(influence, clusters[sample.counted], is_jackknife)
            meat, df = meat if from_all_rows else clustered.meat, clustered.df
            doubts[FEW_CLUSTERS], count = clustered.effective < MIN_CLUSTERS, clustered.clusters
        root = peak.params_root @ root_of(meat)
        plain = self._wald(peak)
        bias, is_trusted, _ = influence.shape(own)
        bias += plain.params - peak.params  # What a bias correction has not removed.
        is_biased = np.abs(bias) > MAX_BIAS * row_lengths(root)
        doubts[FEW_RESIDUALS] = ~is_trusted & (variances(meat) < MIN_SHARE_OF_MODEL)
        doubts[FEW_CONTROLS if influence.of_all_rows else FEW_CASES] = is_biased
        if is_jackknife:
            expected = variances(sandwich.meat_seen_by_cases(sample, peak))
            doubts[MISSING_CONTROLS] = expected > MAX_EXPECTED_SE**2 * variances(meat)
        return replace(
            plain, method=method, root=root, bias=bias, df=df, clusters=count,
            reasons=_first_reasons(doubts),
            effective_rows=effective_rows if is_jackknife else None,
        )  # fmt: skip


def _degrees_of_freedom(variances: np.ndarray, fourth: np.ndarray) -> np.ndarray:
    return np.maximum(1, variances**2 / np.maximum(fourth, TINY))


def _guarded(intervals: Intervals, influence: Influence, shape: Shape) -> Intervals:
    """Let the jackknife widen the intervals whose variance the residuals contradict.

    With few cases, residuals are too noisy to contradict anything.
    """
    misfit, peak = shape.excess > MAX_EXCESS, influence.peak
    needed = min(CASES_PER_COEFFICIENT * len(misfit), ENOUGH_CASES_FOR_GUARD)
    if not misfit.any() or peak.likelihood.events < needed:
        return intervals
    meat, fourth = influence.jackknife()
    root, df = (
        peak.params_root @ root_of(meat),
        _degrees_of_freedom(influence.variances(meat), fourth),
    )
    df = np.where(misfit, np.maximum(df, MIN_DF_OF_GUARD), np.inf)
    jackknife = Intervals("jackknife", intervals.params, root, np.zeros(len(df)), df)
    return replace(intervals, guard=Guard(misfit, jackknife))


def _with_profiles(
    wald: Intervals,
    profiler: Profiler,
    is_trusted: dict[int, bool],
    coding: Coding | None,
    null: np.ndarray | None,
) -> Intervals:
    """``is_trusted`` holds the coefficients to profile, and whether Wald's interval would do."""
    profiled, traced = list(is_trusted), is_trusted if null is None else {}
    null = np.zeros(len(wald.params)) if null is None else null
    likely = _likely_hypotheses(coding) if coding else ()
    sets = [indices for indices in likely if len(indices) > 1 and indices & set(profiled)]
    profiles, roots = profiler.run(traced, [[j] for j in profiled] + list(map(sorted, sets)), null)
    is_lost = np.zeros(len(null), bool)
    is_lost[[j for j in traced if j not in profiles]] = True
    signed = np.copysign(roots[: len(profiled)], (wald.params - null)[profiled])
    others = "Wald and " if len(profiled) < len(wald.params) else ""
    return replace(
        wald,
        method=f"{others}profile likelihood",
        reasons=_first_reasons({LOST_PROFILE: is_lost}),
        signed_roots=dict(zip(profiled, signed.tolist(), strict=True)),
        profiles=profiles,
        likelihood_ratios={s: r**2 for s, r in zip(sets, roots[len(profiled) :], strict=True)},
        lyapunov=profiler.lyapunov() if coding else np.nan,
    )


def _likely_hypotheses(coding: Coding) -> set[frozenset[int]]:
    """Each column's coefficients; all slopes; and with few columns, those of any set of them."""
    columns = [frozenset(range(place.start, place.stop)) for place in coding.places.values()]
    count = len(columns)
    sizes = range(1, count + 1) if count <= MAX_COLUMNS_FOR_ALL_SETS else (1, count)
    return {frozenset().union(*some) for size in sizes for some in combinations(columns, size)}


def _first_reasons(doubts: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Give each withheld interval one reason."""
    reasons: dict[str, np.ndarray] = {}
    is_explained = np.False_
    for reason, which in doubts.items():
        if (is_new := which & ~is_explained).any():
            reasons[reason], is_explained = is_new, is_explained | is_new
    return reasons


def _with_known_prevalence(intervals: Intervals, y: np.ndarray) -> Intervals:
    """Take 1 / n1 + 1 / n0 off the intercept's variance, or as much as the slopes leave to it.

    Both counts are fixed, so they add no bias either. With weak slopes little variance is left, and
    the error is mostly of second order in theirs. The margin allows for that.
    """
    guard = intervals.guard
    root, cases, controls = intervals.root, np.count_nonzero(y), np.count_nonzero(~y)
    gain, lengths, first = 1 / cases + 1 / controls, row_lengths(root), np.eye(len(root))[0]
    direction = np.linalg.lstsq(root / lengths[:, None], first)[0]
    size = direction @ direction
    share = min(1.0, gain * size / lengths[0] ** 2)
    return replace(
        intervals,
        root=root - (1 - np.sqrt(1 - share)) / size * np.outer(root @ direction, direction),
        bias=intervals.bias + first * (1 / cases - 1 / controls) / 2 * intervals.bias.any(),
        margin=float(gain * np.sqrt(len(root))),
        guard=guard and guard._replace(jackknife=_with_known_prevalence(guard.jackknife, y)),
    )
