"""How often the default 95% intervals cover: python -m benchmarks.coverage [section ...].

Prints Markdown tables, and fails if an interval that must cover 92% is shown not to.
"""

import itertools
import sys
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import statsmodels.api as sm
from scipy import stats

import rarelogit as rl
from rarelogit._arrays.threads import thread_map
from rarelogit.teaching import five_schemes, pi0_for

PROMISE = 0.92
# Over a thousand coverages are compared with the promise, so one must miss it clearly.
SIGNIFICANCE = 0.001
# A coverage from fewer intervals is tested, but is too noisy for the table's minimum.
FEWEST_FOR_TABLE = 200
RATIOS = (1, 5, 20)
SLOPES = (0.5, 1.0, 2.0)
# Events and covariates, with ten events or more for each coefficient.
SIZES = ((50, 1), (50, 4), (210, 20), (300, 1), (300, 5), (1000, 1), (1000, 5), (1000, 20))
EVENT_RATE = 0.01
# The sample alone costs the same at any event rate, and rarer events are harder.
EVENT_RATE_OF_SAMPLES = 0.001
MAX_EXTRA_LENGTH = 0.1


def misses(covered: np.ndarray, shown: np.ndarray) -> np.ndarray:
    return stats.binom.cdf(covered, shown, PROMISE) < SIGNIFICANCE


def model_with(rate: float, d: int, slope: float) -> rl.Model:
    return rl.Model.with_event_rate(rate, np.r_[slope, np.zeros(d - 1)])


def _settings(events: int, d: int, slope: float) -> Iterator[dict[str, Any]]:
    """One record for each scheme, ratio and coefficient."""
    replications = 1000 if events * d <= 1500 else 400
    for rate in (EVENT_RATE, EVENT_RATE_OF_SAMPLES):
        model, schemes = model_with(rate, d, slope), {}
        for k in RATIOS:
            pi0 = pi0_for(model, k)
            for key, scheme in five_schemes(pi0, 1 / pi0 - 1).items():
                if rate == EVENT_RATE or key.startswith("under"):
                    where = "all rows" if rate == EVENT_RATE else "sample alone"
                    schemes[key, where, "" if key == "full" else f"1:{k}"] = scheme
        seed = np.random.default_rng([events, d, round(10 * slope)])
        study = rl.monte_carlo(
            model, round(events / rate), schemes.values(), replications, rng=seed
        )
        for (key, where, ratio), pvalues in zip(schemes, study.pvalues, strict=True):
            for j, p in enumerate(pvalues.T):
                yield {
                    "scheme": key.replace("_", ", "), "from": where, "ratio": ratio,
                    "events": events, "d": d, "slope": slope, "coefficient": j,
                    "covered": np.sum(p >= 0.05), "shown": np.sum(p >= 0), "fits": replications,
                }  # fmt: skip


def simulated() -> bool:
    records = pd.DataFrame(
        record
        for size, slope in itertools.product(SIZES, SLOPES)
        for record in _settings(*size, slope)
    )
    records["coverage"] = records["covered"] / records["shown"]
    print("| scheme | from | ratio | mean | lowest | withheld | most withheld |")
    print("|---|---|---|--:|--:|--:|--:|")
    for labels, part in records.groupby(["scheme", "from", "ratio"], sort=False):
        # The intercept and the one slope that is not zero are the hard ones.
        hard = part[part["coefficient"] < 2]
        withheld = 1 - hard["shown"] / hard["fits"]
        figures = (
            hard["covered"].sum() / hard["shown"].sum(),
            part.loc[part["shown"] >= FEWEST_FOR_TABLE, "coverage"].min(),
            withheld.mean(),
            withheld.max(),
        )
        print(
            "|", " | ".join([*map(str, labels), *(f"{100 * value:.1f}" for value in figures)]), "|"
        )
    missed = records[misses(records["covered"].to_numpy(), records["shown"].to_numpy())]
    print(f"\n{len(missed)} of {len(records):,} coverages are significantly below {PROMISE:.0%}.")
    lowest = records[records["shown"] >= FEWEST_FOR_TABLE].nsmallest(3, "coverage")
    print((missed if len(missed) else lowest).to_string(index=False))
    return missed.empty


def three_ways(x: np.ndarray, y: np.ndarray, scheme: rl.Scheme, rng: Any) -> np.ndarray:
    """The intervals by HC0, from all rows, and from the sample alone."""
    counts = scheme.draw(x, y, rng=rng)
    is_kept = counts > 0
    alone = partial(rl.fit, x[is_kept], y[is_kept], scheme, counts=counts[is_kept])
    fits = alone(cov_type="sandwich"), rl.fit(x, y, scheme, counts=counts), alone()
    return np.array([fit.conf_int() for fit in fits])


def lengths() -> bool:
    """With 300 events, 20 controls per case and a slope of 1, validity must be cheap."""
    print("| scheme | covariates | all rows | sample alone | withheld |\n|---|--:|--:|--:|--:|")
    holds = True
    for d in (1, 5, 20):
        model = model_with(EVENT_RATE, d, 1.0)
        pi0 = pi0_for(model, 20)
        for key, scheme in five_schemes(pi0, 1 / pi0 - 1).items():
            rngs = np.random.default_rng(d).spawn(100)
            limits = [three_ways(*model.sample(30_000, rng=rng), scheme, rng) for rng in rngs]
            length = np.diff(limits)[..., 0]
            extra = (length[:, 1:].mean(axis=0) / length[:, 0].mean(axis=0)).max(axis=1) - 1
            withheld = np.isnan(length).sum()
            holds &= bool(withheld == 0 and extra.max() <= MAX_EXTRA_LENGTH)
            name = key.replace("_", ", ")
            print(f"| {name} | {d} | {extra[0]:+.1%} | {extra[1]:+.1%} | {withheld} |", flush=True)
    return holds


def real_data() -> dict[str, tuple[pd.DataFrame, pd.Series]]:
    """The flights; poor health in RAND's insurance experiment; poor marriages in Fair's survey."""
    flights = rl.load_flights()
    rand, fair = sm.datasets.randhie.load_pandas().data, sm.datasets.fair.load_pandas().data
    return {
        "flights": (flights[rl.FLIGHT_COVARIATES], flights["diverted"] == 1),
        "RAND": (rand[["mdvis", "lncoins", "idp", "lpi", "physlm", "disea"]], rand["hlthp"] == 1),
        "Fair": (
            fair[["age", "children", "religious", "educ", "affairs"]],
            fair["rate_marriage"] <= 2,
        ),
    }


def _resampled(x: np.ndarray, y: np.ndarray, scheme: rl.Scheme, rng: Any) -> np.ndarray:
    rows = np.sort(rng.integers(len(y), size=len(y)))
    return three_ways(x[rows], y[rows], scheme, rng)


def real() -> bool:
    """Rows are drawn with replacement, and the fit to the data set itself is the target."""
    print("| data | pi0 | ratio | HC0 | all rows | withheld | sample alone | withheld |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    holds = True
    for name, (frame, events) in real_data().items():
        x, y = np.ascontiguousarray(frame, float), events.to_numpy()
        target, odds = rl.fit(x, y).params, y.mean() / (1 - y.mean())
        rates = [k * odds for k in RATIOS if k * odds < 1] + [0.05] * (name == "flights")
        for pi0 in sorted(rates):
            rngs = np.random.default_rng(0).spawn(500)
            limits = np.array([*thread_map(partial(_resampled, x, y, rl.Undersampling(pi0)), rngs)])
            covered = ((limits[..., 0] <= target) & (target <= limits[..., 1])).sum(axis=0)
            shown = np.isfinite(limits[..., 0]).sum(axis=0)
            holds &= not misses(covered[1], shown[1]).any()
            lowest = 100 * (covered / np.maximum(shown, 1)).min(axis=1, where=shown > 0, initial=1)
            withheld = 100 * (1 - shown.min(axis=1) / len(rngs))
            figures = lowest[0], lowest[1], withheld[1], lowest[2], withheld[2]
            cells = " | ".join(f"{value:.1f}" for value in figures)
            print(f"| {name} | {pi0:.3f} | 1:{pi0 / odds:.0f} | {cells} |", flush=True)
    return holds


def _target(x: np.ndarray, y: np.ndarray, pi0: float) -> np.ndarray:
    """What undersampling with an offset aims at, also if the model is wrong."""
    options = {"var_weights": np.where(y, 1, pi0), "offset": np.full(len(y), -np.log(pi0))}
    return sm.GLM(1.0 * y, sm.add_constant(x), sm.families.Binomial(), **options).fit().params


def _with_and_without_guard(x: np.ndarray, y: np.ndarray, pi0: float, rng: Any) -> np.ndarray:
    rows = np.sort(rng.integers(len(y), size=len(y)))
    fit = rl.fit(x[rows], y[rows], rl.Undersampling(pi0, "offset"), rng=rng)
    wald = fit.params[:, None] + np.outer(stats.norm.ppf(0.975) * fit.se, [-1, 1])
    return np.array([wald, fit.conf_int()])


def misfits() -> bool:
    """The likelihoods, on real data, where no model is exactly right."""
    print("| data | fit | Wald's | default |\n|---|---|--:|--:|")
    holds = True
    for name, (frame, events) in real_data().items():
        x, y = np.ascontiguousarray(frame, float), events.to_numpy()
        for fit, pi0 in {"full data": 1.0, "offset, 1:5": 5 * y.mean() / (1 - y.mean())}.items():
            target, rngs = _target(x, y, pi0), np.random.default_rng(0).spawn(1000)
            limits = np.array([*thread_map(partial(_with_and_without_guard, x, y, pi0), rngs)])
            covered = ((limits[..., 0] <= target) & (target <= limits[..., 1])).sum(axis=0)
            holds &= not misses(covered[1], np.array(len(rngs))).any()
            wald, default = 100 * covered.min(axis=1) / len(rngs)
            print(f"| {name} | {fit} | {wald:.1f} | {default:.1f} |", flush=True)
    return holds


def _clustered_fit(clusters: int, rng: np.random.Generator) -> np.ndarray:
    # A shock for each cluster, with mean one, multiplies risks that are small: the slopes survive.
    labels = np.repeat(np.arange(clusters), 20_000 // clusters)
    x = np.column_stack([rng.normal(size=clusters)[labels], rng.normal(size=len(labels))])
    shocks = rng.gamma(4, 1 / 4, clusters)[labels]
    y = rng.random(len(labels)) < rl.Model(-4.5, [0.5, 0.5]).probability(x) * shocks
    return rl.fit(x, y, cluster=labels).conf_int()


def clustered() -> bool:
    print(
        "| clusters | intercept | slope between | slope within | withheld |\n|--:|--:|--:|--:|--:|"
    )
    target, holds = np.array([-4.5, 0.5, 0.5]), True
    for clusters in (10, 20, 50, 200):
        limits = np.array(
            [_clustered_fit(clusters, rng) for rng in np.random.default_rng(0).spawn(1000)]
        )
        covered = ((limits[..., 0] <= target) & (target <= limits[..., 1])).sum(axis=0)
        shown = np.isfinite(limits[..., 0]).sum(axis=0)
        holds &= not misses(covered, shown).any()
        figures = *(100 * covered / shown), 100 * (1 - shown.min() / len(limits))
        print(f"| {clusters} |", " | ".join(f"{value:.1f}" for value in figures), "|", flush=True)
    return holds


def main(names: list[str]) -> int:
    sections = {
        section.__name__: section for section in (simulated, lengths, real, misfits, clustered)
    }
    failed = []
    for name in names or sections:
        print(f"\n## {name}\n")
        if not sections[name]():
            failed.append(name)
    print(f"\nFailed: {', '.join(failed)}" if failed else "\nEvery promise is kept.")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
