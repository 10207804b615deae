"""Simulation and theory."""

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np
from joblib.externals.loky import get_reusable_executor

import rarelogit as rl
from benchmarks import peers
from benchmarks.timing import Peer, Rival, fastest, report, seconds


def simulation() -> None:
    for beta, rate in [([1.0], 0.004), ([0.9, -0.4], 0.003), ([0.5, -0.5, 0.3, 0.0, 0.8], 0.002)]:
        model = rl.Model.with_event_rate(rate, beta)
        _five_estimators(model, peers.WEIGHTED, is_first=False)
        _five_estimators(model, peers.SCIKIT_LEARN, is_first=True)

    def kept_rows(n: int) -> Callable[[], object]:
        model, scheme = rl.Model.with_event_rate(400 / n, [1.0]), rl.Undersampling(2000 / n)
        return partial(rl.monte_carlo, model, n, [scheme], 500, rng=0)

    small = Rival("rarelogit at n = 100,000", kept_rows(10**5))
    report("400 cases and 2,000 kept controls of n = 10^10", kept_rows(10**10), small, (500, 500))


def _five_estimators(model: rl.Model, rivals: Mapping[str, Peer], is_first: bool) -> None:
    """The first study of a program has to start its processes."""
    n, under, over = 120_000, partial(rl.Undersampling, 0.02), partial(rl.Oversampling, 5.0)
    schemes = [rl.FullData(), under("weights"), under("offset"), over("weights"), over("offset")]
    x, y = model.sample(n, rng=0)
    rival, peer = fastest(rivals, x, y, rl.fit(x, y))

    def study() -> None:
        rl.monte_carlo(model, n, schemes, 1000, rng=0)
        if is_first:
            get_reusable_executor(reuse=True).shutdown(kill_workers=True)

    study()

    def loop(replications: int) -> None:
        rng = np.random.default_rng(1)
        for _ in range(replications):
            x, y = model.sample(n, rng=rng)
            peer(x, y)
            kept = (y == 1) | (rng.random(n) < 0.02)
            peer(x[kept], y[kept], weights=np.where(y[kept], 1, 50))
            peer(x[kept], y[kept])
            counts = np.ones(n)
            counts[y == 1] += rng.poisson(5.0, y.sum())
            peer(x, y, weights=counts / (1 + 5.0 * y))
            peer(x, y, weights=counts)

    job = f"{n:,} x {len(model.beta)}, in {'the first' if is_first else 'a later'} study"
    report(job, study, Rival(f"a loop over {rival.name}", partial(loop, 15)), (1000, 15))


def theory() -> None:
    model, scheme = rl.Model(-7, np.full(20, 0.25)), rl.Undersampling(0.01, "offset")
    for work, call in {
        "asymptotic_cov": lambda: rl.asymptotic_cov(model, scheme),
        "finite_sample_cov": lambda: rl.finite_sample_cov(model, 10**6, scheme),
        "choose_pi0": lambda: rl.choose_pi0(model),
        "optimal_pi0": lambda: rl.optimal_pi0(model),
    }.items():
        print(f"| {work}, 20 Gaussian covariates | {1000 * seconds(call):.1f} | | | |")
