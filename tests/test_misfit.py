"""A likelihood's intervals, where the model is wrong."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from scipy.special import expit

import rarelogit as rl
from tests.helpers import assert_fit, statsmodels_fit


def levelling_off(n, rng):
    """The risk stops rising where a heavy-tailed covariate goes on."""
    x = rng.standard_t(3, size=(n, 2))
    return x, rng.random(n) < expit(-4 + np.clip(x[:, 0], -2, 2))


@pytest.fixture(scope="module")
def data():
    return levelling_off(20_000, np.random.default_rng(0))


def test_intervals_cover_where_the_models_own_do_not():
    rng = np.random.default_rng(1)
    target = rl.fit(*levelling_off(2_000_000, rng)).params[1]
    fits = [rl.fit(*levelling_off(10_000, rng)) for _ in range(300)]
    by_model = sum(abs(fit.params[1] - target) < 1.96 * fit.se[1] for fit in fits)
    by_default = sum(np.prod(fit.conf_int()[1] - target) < 0 for fit in fits)
    assert stats.binom.cdf(by_model, 300, 0.92) < 0.001 < stats.binom.cdf(by_default, 300, 0.92)


@pytest.mark.parametrize("correction", [None, "firth", "king-zeng"])
def test_a_contradicted_interval_holds_that_of_the_sandwich(data, correction):
    result = rl.fit(*data, bias_correction=correction)
    half = 1.96 * statsmodels_fit(*data, cov_type="HC0").bse[1]
    lower, upper = result.conf_int()[1] - result.params[1]
    assert lower < -half < -1.1 * 1.96 * result.se[1]
    assert upper > half
    assert "Widened to the jackknife's: the interval and test for 'x1'" in str(result)


def test_the_standard_errors_and_the_other_intervals_stay(data):
    result, other = rl.fit(*data), statsmodels_fit(*data)
    assert_fit(result, other.params, other.bse)
    np.testing.assert_allclose(result.conf_int()[2], other.conf_int()[2], rtol=1e-4)


def test_tests_and_risks_follow_the_interval(data):
    result = rl.fit(*data)
    p = result.table()["p"]["x1"]
    assert result.conf_int(1 - p)[1, 0] == pytest.approx(0, abs=1e-4)
    assert result.test("x1").pvalue == pytest.approx(p)
    assert result.test(["x1", "x2"]).method.startswith("jackknife")
    # Far out along x1, the risk's interval is that of the slope.
    limits = np.log(result.predict_interval([[-400.0, 0.0]])[0])
    assert np.ptp(limits) / 400 > 0.97 * np.ptp(result.conf_int()[1])


def test_a_right_model_is_seldom_doubted():
    model = rl.Model.with_event_rate(0.03, [1.0, 0.0])
    printed = [str(rl.fit(*model.sample(10_000, rng=seed))) for seed in range(60)]
    assert sum("Widened" in text for text in printed) <= 6


@pytest.fixture(scope="module")
def with_an_outlier():
    x, y = rl.Model(-2.0, [0.3, 0.3]).sample(2000, rng=0)
    x[np.argmin(y), 1] = 30
    return rl.fit(x, y)


def test_one_outlier_leaves_a_usable_interval(with_an_outlier):
    lower, upper = with_an_outlier.conf_int()[2]
    assert "Widened" in str(with_an_outlier)
    assert -0.5 < lower < 0.3 < upper < 1


def test_a_risks_interval_is_continuous_in_x(with_an_outlier):
    np.testing.assert_allclose(*with_an_outlier.predict_interval([[1, 0], [1, 1e-9]]), rtol=1e-6)


def test_levels_of_one_row_leave_the_other_intervals_alone():
    rng = np.random.default_rng(0)
    x, y = levelling_off(8000, rng)
    singles = np.arange(len(y))[:, None] == np.flatnonzero(~y)[:3]
    plain = rl.fit(x, y, bias_correction="firth")
    assert "Widened" in str(plain)
    for order in (slice(None), slice(None, None, -1)):
        result = rl.fit(np.c_[x, singles][order], y[order], bias_correction="firth")
        np.testing.assert_allclose(result.conf_int()[1], plain.conf_int()[1], atol=2e-3)


def test_a_column_of_many_levels_does_not_switch_the_guard_off():
    fair = sm.datasets.fair.load_pandas().data
    x, y = fair.drop(columns="rate_marriage"), fair["rate_marriage"] <= 2
    narrow, wide = (
        rl.fit(frame, y).table().loc["affairs"]
        for frame in (x, x.assign(g=pd.Categorical(np.arange(len(y)) % 40)))
    )
    assert narrow["upper 95%"] - narrow["lower 95%"] > 1.3 * 2 * 1.96 * narrow["se"]
    assert wide["upper 95%"] - wide["lower 95%"] > 1.3 * 2 * 1.96 * wide["se"]
