"""Profile intervals, Firth's highest peak and King and Zeng's limits.

The profile values are from R's logistf 1.26.1.
"""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats
from scipy.special import expit

import rarelogit as rl
from tests.helpers import base, likelihood_ratio, objective

X, Y = base()
EXPOSED, HARMED = np.repeat([1, 0], [20, 10_000]), np.r_[np.zeros(20), np.arange(10_000) < 10]


@pytest.mark.parametrize(
    ("x", "y", "limits", "p"),
    [
        (EXPOSED, HARMED, (-1.724336, 5.253630), 0.142102),
        (np.repeat([1, 0], 1000), np.arange(2000) < 7, (0.608481, 7.581427), 0.006616),
    ],
)
def test_firth_against_logistf(x, y, limits, p):
    result = rl.fit(x, y, bias_correction="firth")
    np.testing.assert_allclose(result.conf_int()[1], limits, atol=1e-3)
    assert result.table()["p"].iloc[1] == pytest.approx(p, rel=1e-3)
    assert result.test("x1").pvalue == pytest.approx(p, rel=1e-3)
    assert "intervals: profile likelihood" in str(result)


@pytest.mark.parametrize("firth", [False, True])
@pytest.mark.parametrize("level", [0.5, 0.9, 0.95, 0.999])
def test_limits_are_where_the_likelihood_ratio_is_critical(firth, level):
    x, y = rl.Model(-4.5, [1.0, 0.5, 0.0]).sample(400, rng=3)
    x = x + np.array([20, 0, 0])
    result = rl.fit(x, y, bias_correction="firth" if firth else None)
    assert result.interval_method == "profile likelihood"
    for j, limits in enumerate(result.conf_int(level)):
        roots = np.sqrt([likelihood_ratio(objective(x, y, firth), result, [j], t) for t in limits])
        np.testing.assert_allclose(roots, stats.norm.ppf((1 + level) / 2), atol=3e-3)


@pytest.mark.parametrize("correction", [None, "firth"])
@pytest.mark.parametrize("scheme", [rl.FullData(), rl.Undersampling(0.3, "offset")], ids=str)
def test_points_found_together_are_those_found_one_by_one(correction, scheme, monkeypatch):
    x, y = rl.Model(-4.5, [1.0, 0.5, 0.0]).sample(800, rng=0)
    with monkeypatch.context() as patch:
        patch.setattr("rarelogit.estimators.profile.Profiler._walk", None)
        together = rl.fit(x, y, scheme, rng=0, bias_correction=correction)
    monkeypatch.setattr("rarelogit.estimators._solver.batch.MAX_WIDTH", 0)
    singly = rl.fit(x, y, scheme, rng=0, bias_correction=correction)
    assert "profile" in singly.interval_method
    np.testing.assert_allclose(together.conf_int(), singly.conf_int(), atol=1e-3)
    np.testing.assert_allclose(together.table()["z"], singly.table()["z"], atol=1e-3)
    assert together.test(["x1", "x3"]).statistic == pytest.approx(
        singly.test(["x1", "x3"]).statistic, abs=1e-3
    )


def test_a_strong_effect_with_few_events_is_significant():
    rng = np.random.default_rng(9)
    x = rng.normal(size=400)
    result = rl.fit(x, rng.random(400) < expit(-12 + 6 * x))
    assert result.test("x1").statistic == pytest.approx(76.24, abs=0.005)
    assert result.table()["p"].iloc[1] == pytest.approx(2.5e-18, rel=0.02, abs=0)
    assert result.conf_int()[1, 0] > 0
    assert "bias_correction='firth'" in str(result)


def test_only_the_coefficient_with_few_cases_is_profiled():
    rare = np.isin(np.arange(len(X)), [*np.flatnonzero(Y)[:2], *np.flatnonzero(~Y)[:40]])
    result = rl.fit(pd.DataFrame({"x": X, "rare": rare}), Y)
    assert "Profile likelihood for 'rare'," in str(result)
    np.testing.assert_allclose(np.diff(result.conf_int()[1]), 2 * 1.959964 * result.se[1])
    ratio = likelihood_ratio(objective(np.c_[X, rare], Y, False), result, [2], 0)
    assert result.table()["z"].iloc[2] ** 2 == pytest.approx(ratio, rel=1e-4)
    both = likelihood_ratio(objective(np.c_[X, rare], Y, False), result, [1, 2], 0)
    assert result.test(["x", "rare"]).statistic == pytest.approx(both, rel=1e-4)


@pytest.mark.parametrize("firth", [False, True])
@pytest.mark.parametrize("n", [600, 3000])
@pytest.mark.parametrize("others", [1, 3])
def test_a_joint_test_never_hides_the_effect_of_correlated_columns(firth, n, others):
    rng = np.random.default_rng(0)
    u = rng.normal(size=n)
    y = rng.random(n) < expit(-4 + 1.2 * u)
    x = np.c_[u[:, None] + 0.1 * rng.normal(size=(n, 2)), rng.normal(size=(n, others))]
    result = rl.fit(x, y, bias_correction="firth" if firth else None)
    test, ratio = (
        result.test(["x1", "x2"]),
        likelihood_ratio(objective(x, y, firth), result, [1, 2], 0),
    )
    assert stats.chi2.sf(ratio, 2) < 0.05 and not test.pvalue > 0.05
    if "likelihood ratio" in test.method:
        assert test.statistic < 1.0001 * ratio
        assert test.statistic > 0.9999 * ratio or others > 2


def test_profiles_of_large_data_come_from_few_rows_and_agree():
    x, y = rl.Model(-6, [1.0]).sample(60_000, rng=1)
    x = np.c_[x, (np.arange(len(y)) < 300) & (y == 0)]
    result = rl.fit(x, y, bias_correction="firth")
    for j, limits in enumerate(result.conf_int()):
        roots = np.sqrt([likelihood_ratio(objective(x, y, True), result, [j], t) for t in limits])
        np.testing.assert_allclose(roots, 1.959964, atol=3e-3)


def test_a_categorical_column_is_tested_by_its_likelihood_ratio():
    group = np.repeat(["a", "b", "c"], [300, 200, 20])
    y = np.isin(np.arange(520), [*range(3), *range(300, 309)])
    result = rl.fit(pd.DataFrame({"group": group}), y, bias_correction="firth")
    value = objective(np.c_[group == "b", group == "c"], y, True)
    test = result.test("group")
    assert test.statistic == pytest.approx(likelihood_ratio(value, result, [1, 2], 0), rel=1e-4)
    assert (test.df, test.pvalue) == (2, pytest.approx(stats.chi2.sf(test.statistic, 2)))


def test_the_risk_of_a_group_without_cases_may_be_that_of_the_others():
    result = rl.fit(EXPOSED, HARMED, bias_correction="firth")
    low, high = result.predict_interval([1])[0]
    assert low < 0.001 < result.predict_proba([1])[0] < high


@pytest.mark.parametrize("option", [{"cov_type": "sandwich"}, {"cluster": np.arange(10_020) % 50}])
def test_firth_with_a_sandwich_is_refused(option):
    with pytest.raises(ValueError, match="cannot be combined"):
        rl.fit(EXPOSED, HARMED, bias_correction="firth", **option)


def test_king_and_zengs_overshoot_is_refused():
    part = rl.load_flights().sample(5000, random_state=9)
    with pytest.raises(rl.NoEstimateError, match=r"too large.*'firth'"):
        rl.fit(part[rl.FLIGHT_COVARIATES], part["diverted"], bias_correction="king-zeng")


def test_king_and_zeng_never_flip_a_slope_significantly():
    x, refused = np.sort(X[:300]), 0
    for cases in ([299, 297], [298, 297], [299, 290], [280, 200], [250, 100]):
        y = np.isin(np.arange(300), cases)
        try:
            result = rl.fit(x, y, bias_correction="king-zeng")
        except rl.NoEstimateError:
            refused += 1
        else:
            assert result.params[1] * rl.fit(x, y).params[1] > 0
    assert 0 < refused < 5


def test_firth_finds_the_higher_peak():
    x, y = rl.Model(-5.0, [1.0]).sample(5000, rng=0)
    x[np.flatnonzero(y == 0)[0]] = -999
    assert rl.fit(x, y, bias_correction="firth").params[1] == pytest.approx(1.236, abs=1e-3)


@pytest.mark.parametrize("seed", range(12))
def test_no_start_finds_a_higher_peak_with_a_skewed_covariate(seed):
    rng = np.random.default_rng(seed)
    x = rng.lognormal(sigma=2.5, size=1500)
    y = rng.random(len(x)) < expit(-3 - 0.3 * x)
    value, result = objective(x, y, True), rl.fit(x, y, bias_correction="firth")
    for slope in (-1, -0.1, -0.01, 0):
        other = optimize.minimize(lambda t: -value(t), [-3, slope], method="Nelder-Mead")
        assert -other.fun < value(result.params) + 1e-6


@pytest.mark.parametrize("far", [12, 20, 35, 60, 100])
@pytest.mark.parametrize("seed", range(4))
def test_firths_limits_at_every_level_with_a_far_out_control(seed, far):
    """Such a row gives the profile a shoulder or a second peak. A grid needs no starting point."""
    x, y = rl.Model(-2.0, [0.3]).sample(100, rng=seed)
    x = x.ravel()
    x[np.argmin(y)] = -far
    result = rl.fit(x, y, bias_correction="firth")
    slopes = np.linspace(*result.conf_int(0.999)[1], 400)
    intercepts = result.params[0] + np.linspace(-2, 1, 61)

    def profile(slope):
        eta = intercepts[:, None] + slope * x
        v = expit(eta) * expit(-eta)
        determinant = v.sum(axis=1) * (v @ x**2) - (v @ x) ** 2
        return (eta @ y - np.logaddexp(0, eta).sum(axis=1) + np.log(determinant) / 2).max()

    values = np.array([*map(profile, slopes)])
    ratios = 2 * (objective(x, y, True)(result.params) - values)
    for level in (0.5, 0.68, 0.8, 0.9, 0.95, 0.99):
        # Interpolation may miss the signed root by a tenth; the grid adds one of its steps.
        r, step = stats.norm.ppf((1 + level) / 2), slopes[1] - slopes[0]
        inner, outer = (slopes[ratios < (r + slack) ** 2][[0, -1]] for slack in (-0.1, 0.1))
        lower, upper = result.conf_int(level)[1]
        assert outer[0] - step <= lower <= inner[0] + step
        assert inner[1] - step <= upper <= outer[1] + step


def test_firth_with_many_columns_for_its_cases():
    x = np.random.default_rng(95).normal(size=(76, 22))
    result = rl.fit(x, np.arange(76) < 10, bias_correction="firth")
    np.testing.assert_allclose(result.params[:2], [-3.3157, -0.4833], atol=1e-4)
    assert np.isfinite(result.conf_int()).all()


@pytest.mark.parametrize("seed", range(40))
def test_firth_with_codes_for_gaps_in_two_columns(seed):
    """Each such row makes a narrow peak, where its column's slope is near 0."""
    rng = np.random.default_rng(seed)
    x, y = rl.Model(-4, [0.5, 0.5, 0.5]).sample(1000, rng=rng)
    x[[0, 1], [0, 1]], y[:2] = -(10 ** rng.uniform(1, 5, 2)), 0
    value, result = objective(x, y, True), rl.fit(x, y, bias_correction="firth")
    for is_free in ([1, 0, 1, 1], [1, 1, 0, 1], [1, 0, 0, 1]):
        units = np.where(is_free, 1, 1 / np.r_[1, np.abs(x).max(axis=0)])
        start = np.where(is_free, result.params, result.params[0])
        other = optimize.minimize(lambda t, units=units: -value(t * units), start)
        assert -other.fun < value(result.params) + 0.01
    lower, upper = result.conf_int().T
    assert ((lower <= 0) & (upper >= 0))[result.table()["p"] > 0.05].all()


@pytest.mark.parametrize("seed", range(20))
def test_a_joint_test_of_nearly_collinear_columns(seed):
    rng = np.random.default_rng(seed)
    u = rng.lognormal(sigma=2, size=500)
    x = np.c_[u, u + 10 ** rng.uniform(-6, -4) * rng.normal(size=500), np.arange(500) < 6]
    y = np.r_[1, 1, 0, 0, 0, 0, rng.random(494) < 0.1]
    result, rate = rl.fit(x, y), y.mean()
    null = stats.bernoulli(rate).logpmf(y).sum()
    ratio = 2 * (objective(x, y, False)(result.params) - null)
    assert result._intervals.likelihood_ratios[frozenset({1, 2, 3})] == pytest.approx(
        ratio, abs=0.01
    )
