"""Monte Carlo studies: reproducible, honest about failures, and in line with the theory."""

import numpy as np
import pytest
from scipy import stats

import rarelogit as rl
from rarelogit.simulation.draws import AllRows, KeptRows, cheapest_source
from tests.helpers import FIVE_SCHEMES

MODEL = rl.Model(-3.0, [1.0])


def assert_agrees(estimate, theory):
    assert (np.abs(estimate.value - theory) < 4 * estimate.se).all()


@pytest.fixture
def every_study_is_long(monkeypatch):
    monkeypatch.setattr("rarelogit.simulation._workers.MIN_WORK_FOR_PROCESSES", 0)
    monkeypatch.setattr("rarelogit.simulation._workers.allowed_threads", lambda: 2)


def test_processes_give_the_same_result(every_study_is_long, monkeypatch):
    here = rl.monte_carlo(MODEL, 2000, FIVE_SCHEMES, 90, rng=5, workers=1)
    # Only another process can still draw.
    monkeypatch.setattr("rarelogit.simulation.draws.AllRows.draw", None)
    there = rl.monte_carlo(MODEL, 2000, FIVE_SCHEMES, 90, rng=5)
    for name in ("params", "se", "pvalues", "n1"):
        np.testing.assert_array_equal(getattr(here, name), getattr(there, name))
    assert str(here) == str(there)


def test_a_users_function_runs_in_this_process(every_study_is_long):
    calls = []

    def pi0(x):
        calls.append(len(x))
        return np.full(len(x), 0.5)

    rl.monte_carlo(MODEL, 2000, rl.Undersampling(pi0), 10, rng=0)
    assert calls.count(2000) == 10


def test_a_users_distribution_runs_in_this_process(every_study_is_long, monkeypatch):
    class Ramp(stats.rv_continuous):
        def _ppf(self, q):
            return np.sqrt(q)

    monkeypatch.setattr("joblib.Parallel", None)
    model = rl.Model(-2.0, [1.0], rl.Independent(Ramp(a=0, b=1)()))
    assert not rl.monte_carlo(model, 500, rl.FullData(), 5, rng=0).failed.any()


def test_another_programs_worker_starts_no_processes(every_study_is_long, monkeypatch):
    monkeypatch.setattr("joblib.Parallel", None)
    monkeypatch.setattr("rarelogit.simulation._workers.parent_process", object)
    assert not rl.monte_carlo(MODEL, 2000, rl.FullData(), 5, rng=0).failed.any()


def test_threads_do_not_change_the_result(monkeypatch):
    monkeypatch.setattr("rarelogit.simulation._workers.MIN_VALUES_FOR_THREADS", 0)
    one, three = (rl.monte_carlo(MODEL, 2000, FIVE_SCHEMES, 30, rng=5, workers=w) for w in (1, 3))
    np.testing.assert_array_equal(one.params, three.params)
    np.testing.assert_array_equal(one.se, three.se)
    assert len(np.unique(one.params[0, :, 1])) == 30


def test_schemes_share_the_data():
    schemes = [rl.Oversampling(0), rl.FullData(), rl.Undersampling(1, "offset")]
    study = rl.monte_carlo(MODEL, 2000, schemes, 10, rng=0)
    assert (np.abs(study.params[0] - study.params[2]) < 1e-3 * study.se[0]).all()
    alone, among = (
        rl.monte_carlo(MODEL, 2000, each, 10, rng=0) for each in (FIVE_SCHEMES[4], FIVE_SCHEMES)
    )
    assert (np.abs(alone.params[0] - among.params[4]) < 1e-3 * alone.se[0]).all()


def test_covariance_and_coverage_of_every_scheme():
    best = rl.optimal_pi0(MODEL, 0.1)
    schemes = [*FIVE_SCHEMES, rl.Undersampling(best), rl.Undersampling(best, "offset")]
    study = rl.monte_carlo(MODEL, 5000, schemes, 1500, rng=0)
    theory = np.array([rl.finite_sample_cov(MODEL, 5000, scheme) for scheme in schemes])
    assert not study.failed.any()
    assert_agrees(study.cov(), theory)
    assert_agrees(study.scaled_cov(), theory * 5000 * MODEL.event_rate)
    assert_agrees(study.mse(), np.trace(theory, axis1=1, axis2=2))
    assert_agrees(study.coverage(0.95), 0.95)


def test_kept_rows_have_the_distribution_of_an_undersample():
    model = rl.Model(-4, [1.0, -0.5], rl.Gaussian([0.5, 1], [[1, 0.3], [0.3, 2]]))
    scheme = rl.Undersampling(0.05)
    source = cheapest_source(model, 10**6, [scheme])
    assert isinstance(source, KeptRows)
    fast_x, fast_y = source.draw(np.random.default_rng(0))
    x, y = model.sample(10**6, rng=1)
    kept = scheme.draw(x, y, rng=2) == 1
    for is_case in (True, False):
        fast, slow = fast_x[fast_y == is_case], x[kept & (y == is_case)]
        assert abs(len(fast) - len(slow)) < 4 * np.sqrt(len(fast) + len(slow))
        assert (stats.ks_2samp(fast, slow).pvalue > 1e-4).all()


def test_ten_billion_rows():
    model, n = rl.Model.with_event_rate(4e-8, [1.0]), 10**10
    schemes = [rl.Undersampling(4e-7), rl.Undersampling(1e-7, "offset")]
    study = rl.monte_carlo(model, n, schemes, 1000, rng=0)
    assert_agrees(rl.Estimate.mean(study.n1), 400)
    assert_agrees(study.cov(), np.array([rl.finite_sample_cov(model, n, s) for s in schemes]))


def test_failed_fits_are_counted():
    plain, firth = (
        rl.monte_carlo(MODEL, 25, rl.FullData(), 200, rng=0, bias_correction=correction)
        for correction in (None, "firth")
    )
    np.testing.assert_array_equal(firth.failed[0], firth.n1 == 0)
    assert plain.failed.sum() > firth.failed.sum() > 0
    assert str(plain).endswith(f" {plain.failed.sum()}")
    assert np.isfinite(plain.bias().value).all()


def test_a_study_too_large_for_memory_is_refused():
    with pytest.raises(ValueError, match=r"10,000,000,000 rows.*GiB.*limit is 4 GiB"):
        rl.monte_carlo(MODEL, 10**10, [rl.FullData()])
    with pytest.raises(ValueError, match="limit is 4 GiB"):
        MODEL.sample(10**10)


def test_standard_errors_of_the_summaries():
    draws = np.random.default_rng(0).exponential(size=(400, 2000))
    for summary in (rl.Estimate.mean, rl.Estimate.variance):
        estimates = summary(draws)
        assert_agrees(rl.Estimate.mean(estimates.value), 1)
        assert_agrees(rl.Estimate.variance(estimates.value), np.mean(estimates.se**2))


@pytest.mark.parametrize(
    ("model", "n", "options"),
    [
        (rl.Model(-5, [1.0, -0.5]), 40_000, {}),
        (rl.Model(-3, [1.0]), 150, {}),
        (rl.Model(-3, [1.0]), 150, {"bias_correction": "firth"}),
    ],
)
def test_a_study_holds_what_fit_would_give(model, n, options, monkeypatch):
    drawn, draw = [], AllRows.draw
    monkeypatch.setattr(AllRows, "draw", lambda *a: drawn.append(draw(*a)) or drawn[-1])

    class EveryFifth(rl.Undersampling):
        def draw_counts(self, x, y, rng):
            return y | (np.arange(len(y)) % 5 == 0)

    schemes = [rl.FullData(), EveryFifth(0.2, "offset" if options else "weights")]
    study = rl.monte_carlo(model, n, schemes, 12, rng=0, workers=1, **options)
    assert study.failed.mean() < 0.2
    for s, r in np.argwhere(~study.failed):
        result = rl.fit(*drawn[r], schemes[s], rng=0, **options)
        assert (np.abs(study.params[s, r] - result.params) < 2e-3 * result.se).all()
        np.testing.assert_allclose(study.se[s, r], result.se, rtol=0.01)
        assert result.interval_method.split()[0] in study.interval_methods[s]
        # At the level 1 - p, the true value is an end of the interval.
        for j, p in enumerate(study.pvalues[s, r]):
            if p > 1e-3:
                gap = np.abs(result.conf_int(1 - p)[j] - model.theta[j]).min()
                assert gap < 0.03 * result.se[j]


def test_a_study_names_its_intervals():
    weights = rl.Undersampling(0.2)
    alone = rl.monte_carlo(MODEL, 5000, [weights], 5, rng=0)
    beside = rl.monte_carlo(MODEL, 5000, [weights, rl.FullData()], 5, rng=0)
    assert alone.interval_methods == ("jackknife",) and "jackknife" in str(alone)
    assert beside.interval_methods == ("sandwich from all rows", "Wald")


def test_withheld_intervals_are_counted_and_not_covered():
    model = rl.Model.with_event_rate(0.002, [2.0, 0, 0])
    study = rl.monte_carlo(model, 50_000, rl.Undersampling(0.004), 200, rng=0)
    shown = ~study.withheld[0, :, 1] & ~study.failed[0]
    assert 0 < shown.sum() < 200
    assert study.coverage().value[0, 1] == np.mean(study.pvalues[0, shown, 1] >= 0.05)


def test_rows_in_single_precision_follow_the_model():
    model = rl.Model(-4, [1.0, -0.5], rl.Gaussian([0.5, 1], [[1, 0.3], [0.3, 2]]))
    x, y = AllRows(model, 200_001).draw(np.random.Generator(np.random.SFC64(0)))
    assert x.dtype == np.float32
    t = np.linalg.solve(model.covariates.root, (x - model.covariates.mean).T)
    for values in (t[0], t[1], (t[0] + t[1]) / np.sqrt(2)):
        assert stats.kstest(values, "norm").pvalue > 1e-4
    assert_agrees(rl.Estimate.mean(y), model.event_rate)
