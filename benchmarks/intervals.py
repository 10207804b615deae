"""Fits with profile intervals or clusters, beside a peer that computes the same."""

from functools import partial

import numpy as np

import rarelogit as rl
from benchmarks import peers
from benchmarks.fits import data
from benchmarks.timing import fastest, report


def intervals() -> None:
    for peer in peers.FIRTH.values():
        peer(*data(1000, 4, 0.05), 1e-3)  # A first call compiles, and would be dropped as slow.
    for n, d, rate in [
        (300, 4, 0.05),
        (10**4, 6, 0.005),
        (10**4, 45, 0.02),
        (10**5, 8, 0.002),
        (10**6, 6, 0.001),
    ]:
        x, y = data(n, d, rate)
        fit = partial(rl.fit, x, y, bias_correction="firth")
        theirs, _ = fastest(peers.FIRTH, x, y, fit())
        report(f"Firth with profiles, {n:,} x {d}", lambda: fit().conf_int(), theirs)  # noqa: B023
    for n, clusters in [(10**4, 200), (10**6, 500), (10**6, 200_000)]:
        x, y = data(n, 10, 0.02 if n == 10**4 else 0.004)
        labels = np.random.default_rng(0).integers(clusters, size=n)
        fit = partial(rl.fit, x, y, cluster=labels)
        theirs, _ = fastest({"statsmodels": partial(peers.clustered, labels)}, x, y, fit())
        report(f"{clusters:,} clusters, {n:,} x 10", fit, theirs)
