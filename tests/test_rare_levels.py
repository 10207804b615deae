"""Categorical columns as people hold them: a few common levels, and many with a few cases."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit

import rarelogit as rl
from rarelogit.estimators import profile
from rarelogit.estimators._solver import condense
from tests.helpers import assert_is_mle, likelihood_ratio, objective

USUAL = 1.959964


def long_tailed(n, levels, alpha, is_baseline_rare=False):
    """Levels that lack cases or controls are merged into the commonest."""
    rng = np.random.default_rng(0)
    shares = np.arange(1, levels + 1) ** -1.5
    x, level = rng.normal(size=n), rng.choice(levels, n, p=shares / shares.sum())
    y = rng.random(n) < expit(alpha + x + rng.normal(0, 0.4, levels)[level])
    rate = pd.Series(y).groupby(level).transform("mean")
    level = np.where((rate > 0) & (rate < 1), level, 0)
    return pd.DataFrame({"x": x, "g": pd.Categorical(-level if is_baseline_rare else level)}), y


def dummies(frame):
    return pd.get_dummies(frame, drop_first=True).to_numpy(float)


def assert_limits_are_critical(result, x, y, indices, firth=False, atol=3e-3):
    value = objective(x, y, firth)
    for j in indices:
        ratios = [likelihood_ratio(value, result, [j], t) for t in [*result.conf_int()[j], 0]]
        expected = [USUAL, USUAL, abs(result.table()["z"].iloc[j])]
        np.testing.assert_allclose(np.sqrt(ratios), expected, atol=atol, rtol=1e-3)


@pytest.fixture
def walked(monkeypatch):
    """Every profile is sought on its own rows. These coefficients then needed all rows."""
    walked, walk = set(), profile.Profiler._walk
    monkeypatch.setattr(profile, "MIN_WORK_FOR_LOCAL", 0)
    monkeypatch.setattr(profile, "solve_together", lambda _, targets: [None] * len(targets))
    monkeypatch.setattr(
        profile.Profiler, "_walk", lambda self, j, *rest: walked.add(j) or walk(self, j, *rest)
    )
    return walked


@pytest.mark.parametrize("is_baseline_rare", [False, True])
@pytest.mark.parametrize("is_coded", [False, True])
def test_a_rare_level_is_profiled_on_its_own_rows(is_baseline_rare, is_coded, walked):
    frame, y = long_tailed(6000, 20, -3.2, is_baseline_rare)
    x = dummies(frame)
    rare = 2 + np.flatnonzero(y @ x[:, 1:] < 4)
    result = rl.fit(x if is_coded else frame, y)
    assert len(rare) >= 3 and not walked & set(rare)
    assert_limits_are_critical(result, x, y, rare[:3])


def test_a_level_that_nearly_coincides_with_one_of_another_column(walked):
    frame, y = long_tailed(6000, 8, -3.2)
    frame["h"] = frame["g"].where(np.arange(len(y)) % 5 > 0, frame["g"].to_numpy()[::-1])
    result = rl.fit(frame, y)
    pair = [result.names.index(name) for name in ("g_7", "h_7")]
    assert result.cov[*pair] < -0.5 * result.se[pair].prod() and not walked & set(pair)
    assert_limits_are_critical(result, dummies(frame), y, pair)


def test_firths_profile_of_a_level_without_cases(walked):
    """At the lower limit for 99.9%, the level has lost all but a millionth of its information."""
    frame, y = long_tailed(4000, 9, -3.2)
    y &= frame["g"] != frame["g"].cat.categories[-1]
    result, x = rl.fit(frame, y, bias_correction="firth"), dummies(frame)
    last = len(result.params) - 1
    assert last not in walked
    assert_limits_are_critical(result, x, y, [last], firth=True)
    ratio = likelihood_ratio(objective(x, y, True), result, [last], result.conf_int(0.999)[last, 0])
    assert ratio == pytest.approx(stats.chi2.ppf(0.999, 1), rel=0.01)


@pytest.mark.parametrize("firth", [False, True])
def test_skewed_columns_are_profiled_in_a_few_directions(firth, walked):
    """Errors are about 0.01 in the signed root, as only some of the rows are read."""
    x, y = rl.Model(-4.5, np.full(12, 0.25)).sample(4000, rng=0)
    x = np.exp(0.6 * x)
    result = rl.fit(x, y, bias_correction="firth" if firth else None)
    profiled = sorted(result._intervals.profiles.keys() - walked - {0})
    assert len(profiled) >= 2
    assert_limits_are_critical(result, x, y, profiled[:2], firth, atol=0.02)


def test_firths_path_follows_the_penalty_where_a_number_nearly_follows_the_level(monkeypatch):
    """With fewer cases than levels, the penalty bends the path more than the likelihood does."""
    rng = np.random.default_rng(1)
    level = rng.integers(42, size=6000)
    x = 2 * rng.normal(size=42)[level] + 0.2 * rng.normal(size=6000)
    y = rng.random(6000) < expit(-6.5 + 0.5 * x)
    frame = pd.DataFrame({"g": pd.Categorical(level), "x": x, "x2": x**2})
    quick = rl.fit(frame, y, bias_correction="firth")
    monkeypatch.setattr("rarelogit.estimators._solver.local.NO_MOVE", np.inf)
    on_all_rows = rl.fit(frame, y, bias_correction="firth")
    np.testing.assert_allclose(
        (quick.conf_int() - on_all_rows.conf_int()).T / quick.se, 0, atol=0.02
    )


@pytest.mark.parametrize("columns", [["g"], ["x", "g"]], ids=["levels alone", "with a number"])
def test_a_few_rows_of_each_level_give_the_profiles_of_all(columns, monkeypatch):
    frame, y = long_tailed(60_000, 12, -6.5)
    sizes = []

    def noting_its_size(*arguments):
        rows = condense.condensed(*arguments)
        sizes.append(len(rows.y))
        return rows

    monkeypatch.setattr(profile, "condensed", noting_its_size)
    few = rl.fit(frame[columns], y)
    monkeypatch.setattr(condense, "MIN_ROWS", np.inf)
    every = rl.fit(frame[columns], y)
    assert sizes[0] < len(y) / 8 and sizes[1] == len(y)
    np.testing.assert_allclose((few.conf_int() - every.conf_int()).T / every.se, 0, atol=0.02)
    assert few.test("g").statistic == pytest.approx(every.test("g").statistic, rel=0.02)


def test_a_distant_test_meets_rows_that_the_estimate_fits_exactly():
    """The largest values are certain cases at the estimate, and not at a slope of 0."""
    rng = np.random.default_rng(0)
    x = np.c_[rng.lognormal(0, 1.5, 30_000), rng.random(30_000) < 0.01]
    x[:5, 0], x[:40, 1] = 600, 1
    y = rng.random(len(x)) < expit(-6.5 + 0.05 * x[:, 0])
    y[5] = True
    result = rl.fit(x, y, bias_correction="firth")
    ratio = likelihood_ratio(objective(x, y, True), result, [1], 0)
    assert result.table()["z"].iloc[1] == pytest.approx(np.sqrt(ratio), rel=0.02)


def test_a_profile_that_leaves_a_dominant_row_behind(monkeypatch):
    """One row has nearly all of x's information, yet the interval spans many standard errors."""
    frame, y = long_tailed(30_000, 4, -7.5)
    frame["x"] = np.random.default_rng(1).normal(size=len(y))
    frame.loc[np.argmin(y), "x"] = 2000
    few = rl.fit(frame, y, bias_correction="firth")
    monkeypatch.setattr(condense, "MIN_ROWS", np.inf)
    every = rl.fit(frame, y, bias_correction="firth")
    length = np.ptp(every.conf_int(0.99)[1])
    assert length > 50 * every.se[1]
    np.testing.assert_allclose(few.conf_int(0.99)[1], every.conf_int(0.99)[1], atol=length / 100)


def test_a_level_with_far_fewer_cases_than_the_baseline_expects():
    """Its test moves the other rows too far for a parabola."""
    frame, y = long_tailed(8000, 6, -2.5)
    y[np.flatnonzero(y & (frame["g"] == 1))[1:]] = False
    assert_limits_are_critical(rl.fit(frame, y), dummies(frame), y, [2])


@pytest.mark.parametrize("gap", [6, 22, 26])
def test_a_level_whose_standard_error_dwarfs_its_interval(gap):
    """x all but decides its two rows, so its likelihood has a wide, flat top."""
    rng = np.random.default_rng(1)
    x = np.c_[rng.normal(size=300), np.arange(300) < 2]
    y = rng.random(300) < expit(-3 + 2 * x[:, 0])
    x[:2, 0], y[:2] = [1.5 + gap / 2, 1.5 - gap / 2], [True, False]
    result, value = rl.fit(x, y), objective(x, y, False)
    ratios = [likelihood_ratio(value, result, [2], limit) for limit in result.conf_int()[2]]
    np.testing.assert_allclose(np.sqrt(ratios), USUAL, atol=3e-3)


@pytest.mark.parametrize("n", [5000, 60_000])
@pytest.mark.parametrize("sign", [1, -1], ids=["common baseline", "rare baseline"])
def test_levels_of_a_few_rows_do_not_derail_the_solver(n, sign, monkeypatch):
    x, y = rl.Model(-5, [1.0]).sample(n, rng=0)
    sizes, level = np.arange(2, 32), np.zeros(n, int)
    level[: sizes.sum()], y[sizes.cumsum() - 1] = np.repeat(sizes, sizes), 1
    frame = pd.DataFrame({"x": x[:, 0], "g": pd.Categorical(sign * level)})
    monkeypatch.setattr("rarelogit.estimators._solver.search.Search._careful", None)
    assert_is_mle(rl.fit(frame, y), dummies(frame), y)


def test_limits_for_risks_are_those_of_the_dummies_beside_a_timestamp():
    frame, y = long_tailed(3000, 8, -3.5)
    frame["time"] = 1.7e9 + 10 * np.random.default_rng(1).random(len(y))
    frame["h"] = pd.Categorical(np.arange(len(y)) % 3)
    coded = pd.get_dummies(frame, drop_first=True).astype(float)
    limits = [rl.fit(x, y).predict_interval(x) for x in (frame, coded)]
    np.testing.assert_allclose(*limits, rtol=1e-3)
