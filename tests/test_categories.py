"""Categorical and text columns: the fit of their dummies, or an error that names the column."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import rarelogit as rl
from tests.helpers import FIVE_SCHEMES, assert_same

RNG = np.random.default_rng(0)
X, Y = rl.Model(-3, [1.0, 0.5]).sample(6000, rng=RNG)
FRAME = pd.DataFrame(
    {
        "region": RNG.choice(["NA", "EU", "Asia"], len(Y)),
        "u": X[:, 0] + 1e6,
        "age": RNG.choice(["18-25", "26-40", "41-65", "66+"], len(Y)),
        "v": X[:, 1],
    }
)
RESULT = rl.fit(FRAME, Y)
DUMMIES = pd.get_dummies(FRAME, drop_first=True)[list(RESULT.names[1:])]


@pytest.mark.parametrize(
    "options",
    [
        *({"scheme": scheme, "rng": 0} for scheme in FIVE_SCHEMES),
        {"scheme": rl.Undersampling(lambda x: 0.2 + 0.5 * x[:, 0]), "rng": 0},
        {"bias_correction": "firth"},
        {"bias_correction": "king-zeng"},
        {"cluster": np.arange(len(Y)) // 10},
    ],
)
def test_the_fit_is_that_of_the_dummies(options):
    result, expected = (rl.fit(x, Y, **options) for x in (FRAME, DUMMIES))
    assert_same(result, expected)
    np.testing.assert_allclose(result.conf_int(), expected.conf_int(), rtol=1e-4)


@pytest.mark.parametrize("sizes", [(2, 3, 4, 5), (4, 3, 9, 2, 2, 7, 5), (200, 3, 190)])
def test_columns_that_share_codes_or_not(sizes):
    rng = np.random.default_rng(0)
    columns = {f"g{j}": pd.Categorical(rng.integers(k, size=12_000)) for j, k in enumerate(sizes)}
    frame, y = pd.DataFrame(columns), rng.random(12_000) < 0.4
    frame.insert(1, "u", rng.normal(size=len(y)))
    result = rl.fit(frame, y)
    dummies = pd.get_dummies(frame, drop_first=True)[list(result.names[1:])].to_numpy(float)
    expected = rl.fit(dummies, y)
    assert_same(result, expected)
    limits = result.predict_interval(frame[:50]), expected.predict_interval(dummies[:50])
    np.testing.assert_allclose(*limits, rtol=1e-4)


def test_a_large_fit_is_that_of_the_dummies():
    rows = RNG.integers(len(Y), size=300_000)
    assert_same(rl.fit(FRAME.iloc[rows], Y[rows]), rl.fit(DUMMIES.iloc[rows], Y[rows]))


@pytest.mark.parametrize(
    "x",
    [
        FRAME.astype({"region": "category", "age": object}),
        FRAME.astype({"region": pd.CategoricalDtype(["unused", "Asia", "EU", "NA"])}),
        pl.DataFrame(FRAME.to_dict("list")),
        pl.DataFrame(FRAME.to_dict("list")).cast({"age": pl.Categorical}),
        pl.DataFrame(FRAME.to_dict("list")).cast({"region": pl.Enum(["Asia", "EU", "NA"])}),
        FRAME.to_numpy(),
    ],
)
def test_containers(x):
    result = rl.fit(x, Y)
    assert_same(result, RESULT)
    np.testing.assert_allclose(result.predict_proba(x), RESULT.predict_proba(FRAME), rtol=1e-6)


def test_the_declared_order_gives_the_baseline():
    codes = pd.Categorical(np.arange(len(Y)) % 3, categories=[2, 0, 1])
    result = rl.fit(pd.DataFrame({"g": codes}), Y)
    assert result.names == ("intercept", "g_0", "g_1")
    assert result.predict_proba(pd.DataFrame({"g": [2]})) == pytest.approx(Y[2::3].mean())


def test_levels_are_remembered():
    is_in = (FRAME["region"] == "NA").to_numpy()
    part = FRAME[is_in].astype({"region": "category"})
    risks = RESULT.predict_proba(DUMMIES.to_numpy(float))[is_in]
    np.testing.assert_allclose(RESULT.predict_proba(part), risks, rtol=1e-8)
    np.testing.assert_allclose(RESULT.to_model(FRAME).probability(part), risks, rtol=1e-8)
    with pytest.raises(ValueError, match="'region' has the level 'Mars', which the fit never saw"):
        RESULT.predict_proba(FRAME.assign(region="Mars"))


def test_a_column_is_tested_by_its_name():
    assert RESULT.test("age") == RESULT.test(["age_26-40", "age_41-65", "age_66+"])
    assert RESULT.test(["age", "region"]).df == 5


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["1,5", "2,25"], "looks like numbers, such as '1,5'"),
        (["19.6%", "3%"], "looks like numbers"),
        (["$1,528.26", "$3"], "looks like numbers"),
        (["1", "2", "n/a"], "looks like numbers, such as '1', 'n/a'"),
        (["2020-01-01", "2021-03-04"], "looks like dates"),
        (["north", "North ", "south"], "both 'North ' and 'north'"),
        (["a", "b", None], r"Missing or infinite values in 'g' \(2,000 rows\)"),
        (["a", "b", " "], r"Missing or infinite values in 'g' \(2,000 rows\)"),
        ([f"id{i}" for i in range(3000)], "3,000 different values in 6,000 rows, such as 'id0'"),
        (["a"], "'g' is constant"),
    ],
)
@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_text_that_names_no_groups(values, message, frame):
    with pytest.raises(ValueError, match=message):
        rl.fit(frame({"g": values * (len(Y) // len(values))}), Y)


@pytest.mark.parametrize("copies", [1, 100])
def test_a_baseline_without_cases_is_named(copies):
    rows = np.tile(np.arange(len(Y)), copies)
    y = (Y * (FRAME["age"] != "18-25").to_numpy())[rows]
    with pytest.raises(rl.SeparationError, match=r"by the baseline level '18-25' of 'age'\."):
        rl.fit(FRAME.iloc[rows], y)
    with pytest.raises(rl.SeparationError, match=r"baseline level of 'age_26-40' to 'age_66\+'"):
        rl.fit(DUMMIES.iloc[rows], y)


def test_a_level_that_the_sampling_left_without_controls():
    frame = FRAME.assign(age=FRAME["age"].mask(np.arange(len(Y)) < 30, "rare"))
    counts = np.where(np.arange(len(Y)) < 30, Y, rl.Undersampling(0.2).draw(frame, Y, rng=0))
    with pytest.raises(rl.SeparationError, match=r"sampling caused.*'age_rare'"):
        rl.fit(frame, Y, rl.Undersampling(0.2), counts=counts)


def test_an_array_holds_the_levels_if_they_are_numbers():
    frame = pd.DataFrame({"v": X[:, 1], "sex": pd.Categorical(1 + (X[:, 0] > 0))})
    result = rl.fit(frame, Y)
    for row in (0, np.argmax(frame["sex"] != frame["sex"][0])):
        as_list = [frame.iloc[row].tolist()]
        assert result.predict_proba(as_list) == pytest.approx(result.predict_proba(frame)[row])
