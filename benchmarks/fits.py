"""One fit, beside the fastest peer."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from imblearn.over_sampling import RandomOverSampler
from imblearn.under_sampling import RandomUnderSampler
from scipy import stats
from sklearn.linear_model import LogisticRegression

import rarelogit as rl
from benchmarks import peers
from benchmarks.timing import Peer, Rival, fastest, report


def data(n: int, d: int, rate: float, covariates: Any = None) -> tuple[np.ndarray, np.ndarray]:
    """Rows in C order, by default Gaussian with correlation 0.5^|i - j|; beta has length one."""
    rng = np.random.default_rng([n, d])
    correlated = rl.Gaussian(np.zeros(d), 0.5 ** np.abs(np.subtract.outer(range(d), range(d))))
    covariates = covariates or correlated
    beta = rng.normal(size=d)
    pilot = rl.Empirical(covariates.sample(100_000, rng=rng))
    alpha = rl.Model.with_event_rate(rate, beta / np.linalg.norm(beta), pilot).alpha
    x, y = rl.Model(alpha, beta / np.linalg.norm(beta), covariates).sample(n, rng=rng)
    return np.ascontiguousarray(x), y


def compare(work: str, x: Any, y: Any, rivals: Mapping[str, Peer] = peers.MLE) -> None:
    report(work, lambda: rl.fit(x, y), fastest(rivals, x, y, rl.fit(x, y))[0])


def large() -> None:
    for n, d, rate in [
        (10**6, 3, 0.01),
        (10**6, 10, 0.001),
        (10**6, 50, 0.005),
        (3 * 10**6, 24, 0.0005),
        (10**7, 7, 0.002),
    ]:
        compare(f"{n:,} x {d}, {rate:.2%} events", *data(n, d, rate))


def other() -> None:
    for d in (5, 10, 50):
        compare(f"10,000 x {d}, 2% events", *data(10**4, d, 0.02))
    flights = rl.load_flights()
    compare("the flights, as a data frame", flights[rl.FLIGHT_COVARIATES], flights["diverted"])
    compare("1,000,000 x 10, balanced", *data(10**6, 10, 0.5))


def inputs() -> None:
    n, d, rate = 10**6, 12, 0.003
    x, y = data(n, d, rate)
    columns = {f"x{j}": x[:, j].copy() for j in range(d)}
    compare("C order", x, y)
    compare("Fortran order", np.asfortranarray(x), y)
    compare("float32", x.astype(np.float32), y)
    compare("pandas", pd.DataFrame(columns), pd.Series(y))
    compare("polars", pl.DataFrame(columns), pl.Series(y))
    compare("Student's t(3) columns", *data(n, d, rate, rl.Independent(*[stats.t(3)] * d)))
    dummies = rl.Independent(*map(stats.bernoulli, np.geomspace(0.005, 0.5, d)))
    compare("dummy columns", *data(n, d, rate, dummies))
    rng = np.random.default_rng(0)
    for numbers, sizes in [(4, (6, 25)), (1, (4, 12, 60))]:
        labels = {f"g{k}": pd.Categorical(rng.integers(k, size=n)) for k in sizes}
        frame = pd.DataFrame(dict(list(columns.items())[:numbers]) | labels)
        work = f"categorical columns with {sizes} levels, and {numbers} numeric"
        compare(work, frame, y, peers.CATEGORICAL)
    result, peer = rl.fit(x, y), LogisticRegression().fit(x, y)
    theirs = Rival("scikit-learn", lambda: peer.predict_proba(x))
    report("predict_proba", lambda: result.predict_proba(x), theirs)


def long_tailed(n: int, levels: int, rate: float) -> tuple[pd.DataFrame, np.ndarray]:
    """Three numbers, and levels whose sizes fall like rank^-1.3. Those without cases are merged."""
    x, y = data(n, 3, rate)
    shares = np.arange(1, levels + 1) ** -1.3
    level = np.random.default_rng(levels).choice(levels, n, p=shares / shares.sum())
    level = np.where(np.isin(level, level[y == 1]), level, 0)
    return pd.DataFrame(x).assign(level=pd.Categorical(level)).rename(columns=str), y


def untidy() -> None:
    n, rng = 10**6, np.random.default_rng(1)
    frame = pd.DataFrame(
        {
            "age": rng.integers(18, 90, n),
            "year": rng.integers(2015, 2025, n),
            "amount": rng.lognormal(4, 1.2, n),
            "visits": rng.poisson(0.6, n),
            "online": rng.random(n) < 0.3,
            "abroad": rng.random(n) < 0.02,
        }
    )
    risk = np.sqrt(frame["amount"]) * np.exp(
        frame["visits"] / 3 + frame["abroad"] - frame["age"] / 50
    )
    for rate in (0.004, 0.04):
        y = rng.random(n) < rate * risk / risk.mean()
        compare(f"{n:,} skewed records, a wrong model, {rate:.1%} events", frame, y)
    for n, levels, rate in [(10**5, 50, 0.01), (10**6, 40, 0.001), (10**6, 250, 0.004)]:
        x, y = long_tailed(n, levels, rate)
        work = f"{n:,} rows, {x['level'].nunique()} levels, {rate:.1%} events"
        compare(work, x, y, peers.CATEGORICAL)
    x, y = long_tailed(10**6, 60, 0.001)
    other = x["level"].where(np.random.default_rng(2).random(len(y)) < 0.8, x["level"][::-1].array)
    other = other.where(other.isin(other[y == 1]), 0).cat.remove_unused_categories()
    work = "1,000,000 rows, 2 x 60 levels that mostly agree, 0.1% events"
    compare(work, x.assign(other=other), y, peers.CATEGORICAL)
    lognormal = rl.Independent(*[stats.lognorm(1.3, scale=0.1)] * 40)
    compare("1,000,000 x 40 lognormal columns, 0.05% events", *data(10**6, 40, 0.0005, lognormal))


def resampling() -> None:
    for n, scheme in [
        (10**4, rl.Undersampling(0.1, "offset")),
        (10**4, rl.Undersampling(0.1)),
        (10**6, rl.Undersampling(0.02, "offset")),
        (10**6, rl.Undersampling(0.02)),
        (3 * 10**6, rl.Undersampling(0.1)),
        (10**4, rl.Oversampling(10, "offset")),
        (10**6, rl.Oversampling(10, "offset")),
    ]:
        _resample(n, scheme)


def _resample(n: int, scheme: rl.Scheme) -> None:
    x, y = data(n, 10, 0.005 if n > 10**4 else 0.02)
    counts = scheme.draw(x, y, rng=0)
    sizes = {label: int(counts[y == label].sum()) for label in (0, 1)}
    kind = RandomUnderSampler if isinstance(scheme, rl.Undersampling) else RandomOverSampler
    resample = partial(kind(sampling_strategy=sizes, random_state=0).fit_resample, x, y)
    rows = resample()
    fitting, peer = fastest(peers.SCIKIT_LEARN, rows[0], rows[1], rl.fit(*rows))
    theirs = Rival(f"imbalanced-learn, {fitting.name}", lambda: peer(*resample()))
    report(f"{n:,} x 10, {scheme}", lambda: rl.fit(x, y, scheme, rng=0), theirs)
