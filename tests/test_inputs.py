"""Data as people hold it: the same fit as clean data, or an error that names the cause."""

import datetime
import itertools

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

import rarelogit as rl
from tests.helpers import FIVE_SCHEMES, assert_fit, assert_same, base

X, Y = base()
CLEAN = rl.fit(X, Y)
WHOLE = np.column_stack([np.round(10 * X), X > 0.3, np.arange(len(X)) % 7])
FRAME = pd.DataFrame(WHOLE, columns=["a", "b", "c"])


def test_base():
    np.testing.assert_allclose(CLEAN.params, [-4.7068, 1.0881], atol=5e-5)
    np.testing.assert_allclose(CLEAN.se, [0.1688, 0.1247], atol=5e-5)


@pytest.mark.parametrize("scheme", FIVE_SCHEMES, ids=str)
@pytest.mark.parametrize(
    ("shift", "scale"), [(2000, 1), (0, 1e-5), (0, 1e6), (1.7e9, 3600), (1.7e18, 1e11), (0, 1e-80)]
)
def test_units(scheme, shift, scale):
    clean = rl.fit(X, Y, scheme, rng=0)
    to_new = np.array([[1, -shift / scale], [0, 1 / scale]])
    se = np.sqrt(np.diag(to_new @ clean.cov @ to_new.T))
    assert_fit(rl.fit(shift + scale * X, Y, scheme, rng=0), to_new @ clean.params, se)


@pytest.mark.parametrize(
    "convert",
    [
        lambda t: t.to_numpy(),
        lambda t: t.to_frame("t"),
        lambda t: t.dt.as_unit("s"),
        lambda t: t.dt.tz_localize("UTC").dt.tz_convert("Europe/Berlin").to_frame("t"),
        lambda t: t - pd.Timestamp(0),
        lambda t: pl.DataFrame({"t": t.dt.as_unit("ms").to_numpy()}),
    ],
)
def test_times_are_seconds(convert):
    seconds = np.round(1.7e9 + 86400 * X)
    times = convert(pd.Series(pd.to_datetime(seconds, unit="s")))
    result, expected = rl.fit(times, Y), rl.fit(seconds, Y)
    assert_same(result, expected)
    np.testing.assert_allclose(result.predict_proba(times), expected.predict_proba(seconds), 1e-6)


@pytest.mark.parametrize(
    "x",
    [
        WHOLE.astype(np.float32),
        WHOLE.astype(np.int8),
        WHOLE.astype(">f8"),
        WHOLE.astype(object),
        np.asfortranarray(WHOLE),
        np.repeat(WHOLE, 2, axis=1)[:, ::2],
        np.ma.masked_invalid(WHOLE),
        WHOLE.tolist(),
        FRAME.astype({"a": "int16", "b": bool, "c": "float32"}),
        FRAME.astype({"a": "Int64", "b": "boolean", "c": "Float64"}),
        pl.DataFrame(FRAME.to_dict("list")).cast({"a": pl.Int32, "b": pl.Boolean}),
    ],
)
def test_containers_of_x(x):
    assert_same(rl.fit(x, Y), rl.fit(WHOLE, Y))


@pytest.mark.parametrize(
    "y",
    [
        Y.astype(float),
        Y.astype(np.uint8),
        Y[:, None],
        Y.tolist(),
        pd.Series(Y, dtype="boolean"),
        pd.Series(Y, dtype=object),
        pd.DataFrame({"y": Y}),
        pl.Series(Y),
        pl.DataFrame({"y": Y.astype(int)}),
    ],
)
def test_containers_of_y(y):
    assert_same(rl.fit(X, y), CLEAN)


@pytest.mark.parametrize("scheme", FIVE_SCHEMES, ids=str)
def test_read_only_memory_map(tmp_path, scheme):
    np.save(tmp_path / "x.npy", WHOLE + 1000)
    x, y = np.load(tmp_path / "x.npy", mmap_mode="r"), Y.copy()
    y.flags.writeable = False
    assert_same(rl.fit(x, y, scheme, rng=0), rl.fit(WHOLE + 1000, Y, scheme, rng=0))


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (np.where(Y, 1, -1), r"-1 \(4,923 rows\), 1 \(77 rows\).*y == 1\)"),
        (Y + 1, r"1 \(4,923 rows\), 2 \(77 rows\).*y == 2\)"),
        (np.where(Y, "yes", "no"), r"'no'.*'yes'.*y == 'yes'"),
        (np.where(Y, "1", "0"), r"'0'.*'1'.*y == '1'"),
        (np.r_[9, Y[1:]], r"9 \(1 row\).*mistakes.*y > 0"),
        (np.where(Y, 0.25, 0.004), "proportions. Pass one row for each trial"),
        (np.arange(5000) % 3 + 1, "which values are events"),
        (np.r_[np.nan, Y[1:]], "y is missing in 1 row"),
        (pd.Series([pd.NA, *Y[1:]], dtype="boolean"), "y is missing in 1 row"),
        (Y[1:], "5,000 rows"),
    ],
)
def test_y_is_never_guessed(y, message):
    with pytest.raises(ValueError, match=message):
        rl.fit(X, y)


@pytest.mark.parametrize(
    ("dtype", "value"),
    [(float, np.nan), (float, -np.inf), ("Int64", pd.NA), ("boolean", pd.NA), (object, None)],
)
def test_missing_values_even_in_dropped_rows(dtype, value):
    scheme = rl.Undersampling(0.1)
    counts = scheme.draw(X, Y, rng=0)
    x = FRAME.astype({"b": dtype})
    x.loc[np.flatnonzero(counts == 0)[:3], "b"] = value
    for arguments in ({}, {"scheme": scheme, "counts": counts}):
        with pytest.raises(ValueError, match=r"'b' \(3 rows\)"):
            rl.fit(x, Y, **arguments)


@pytest.mark.parametrize(
    ("x", "message"),
    [
        (FRAME.assign(b=["1"] * 4999 + ["1,5"]), "'b' holds text.*'1,5'"),
        (FRAME.assign(b="2"), "'b' holds text.*'2'"),
        (pl.DataFrame({"b": ["1,5"] * 5000}), "'b' holds text.*'1,5'"),
        ([[1.0, 2.0], [1.0, "n/a"]] * 2500, "'x2' holds text.*'n/a'"),
        (X + 1j, "not numbers"),
        (pd.array([None, *range(4999)], dtype="Int64"), r"'x1' \(1 row\)"),
        (pd.array([None, *Y[1:]], dtype="boolean"), r"'x1' \(1 row\)"),
        (pl.DataFrame({"b": WHOLE}), "'b' has the type Array"),
        (pl.DataFrame({"b": [{"u": 1.0}] * 5000}), "'b' has the type Struct"),
        (pl.LazyFrame({"b": X}), r"polars.LazyFrame.*x.collect\(\)"),
        (pa.table({"b": X}), r"pyarrow.Table.*to_pandas"),
        ({"b": X}, "not a builtins.dict"),
        (pl.DataFrame({"b": [None, *X[1:]]}), r"'b' \(1 row\)"),
        (np.ma.masked_equal(X, X[0]), r"'x1' \(1 row\)"),
        (FRAME[["a", "a"]], r"more than one column named \['a'\]"),
        (sparse.csr_array(WHOLE), "sparse"),
        (WHOLE[:, :, None], "shape"),
        ([], "no rows"),
    ],
)
def test_unusable_x(x, message):
    with pytest.raises(ValueError, match=message):
        rl.fit(x, Y)


def test_indexes():
    labels = [f"row {i}" for i in range(len(X))]
    x, y = pd.Series(X, labels), pd.Series(Y, labels)
    assert_same(rl.fit(x, y), CLEAN)
    with pytest.raises(ValueError, match="x and y have different indexes"):
        rl.fit(x, y[::-1])
    with pytest.raises(ValueError, match="x and counts have different indexes"):
        rl.fit(x, y, rl.Undersampling(0.5), counts=pd.Series(np.ones(len(X))))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: rl.Undersampling(0), r"pi0 must be a number in \(0, 1\]"),
        (lambda: rl.Undersampling(1.5), "pi0"),
        (lambda: rl.Undersampling(np.nan), "pi0"),
        (lambda: rl.Undersampling(0.5, "weight"), "correction must be 'weights' or 'offset'"),
        (lambda: rl.Oversampling(-1), "lam must be a finite number, 0 or more"),
        (lambda: rl.Oversampling(np.nan), "lam"),
        (lambda: rl.fit(X, Y, rl.Undersampling(lambda x: x[:, 0]), rng=0), r"pi0\(x\) must lie in"),
        (lambda: rl.fit(X, Y, rl.Undersampling(lambda x: 0.5), rng=0), "each of the 5,000 rows"),
        (lambda: rl.fit(X, Y, rl.Undersampling(0.5), counts=1, rng=0), "counts or rng"),
        (lambda: rl.fit(X, Y, counts=1 + Y), "counts must all be 1"),
        (lambda: rl.fit(X, Y, rl.Undersampling(0.5), counts=~Y), "counts must be 1 for a case"),
        (lambda: rl.fit(X, Y, rl.Undersampling(0.5), counts=2), "counts must be 1 for a case"),
        (lambda: rl.fit(X, Y, rl.Undersampling(1), counts=Y | (X > 0)), "whose pi0 is 1"),
        (lambda: rl.fit(X, Y, rl.Undersampling(0.05), counts=Y | (X > 0)), "pi0 that drew"),
        (lambda: rl.fit(X, Y, rl.Oversampling(1), counts=2), "counts must be 1 for a control"),
        (lambda: rl.fit(X, Y, rl.Oversampling(1), counts=1 + Y / 2), "whole numbers"),
        (lambda: rl.fit(X, Y, rl.Oversampling(0), counts=1 + Y), "lam that drew"),
        (lambda: rl.fit(X, Y, rl.Oversampling(0.1), counts=1), "each case once, with its count"),
        (lambda: rl.fit(X, Y, rl.Oversampling(5), counts=np.ones(5000)), "each case once"),
        (lambda: rl.fit(X, Y, cov_type="hc1"), "cov_type must be 'auto' or 'sandwich'"),
        (lambda: rl.fit(X, Y, bias_correction="jeffreys"), "bias_correction must be"),
        (lambda: CLEAN.conf_int(95), r"level must be a number in \(0, 1\)"),
    ],
)
def test_arguments(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_prediction_matches_columns_by_name():
    result = rl.fit(FRAME, Y)
    expected = result.predict_proba(WHOLE)
    shuffled = FRAME[["c", "a", "b"]].assign(note="text")
    for x in (shuffled, pl.DataFrame(shuffled.to_dict("list"))):
        np.testing.assert_allclose(result.predict_proba(x), expected, rtol=1e-12)
    with pytest.raises(ValueError, match=r"lacks the column\(s\) \['b'\]"):
        result.predict_proba(FRAME[["a", "c"]])
    with pytest.raises(ValueError, match=r"shape \(n, 3\)"):
        result.predict_proba(WHOLE[:, :2])


def test_summary_shows_names_as_text():
    result = rl.fit(pd.DataFrame({"<b>x</b>": X}), Y, rl.Undersampling(0.5), rng=0)
    html = result._repr_html_()
    assert "&lt;b&gt;x&lt;/b&gt;" in html and "<b>" not in html
    for summary in (html, str(result)):
        assert "undersampling, pi0 = 0.5, weights" in summary and "sandwich" in summary


@pytest.mark.parametrize("simulated", ["x", "y"])
def test_seed_that_simulated_the_data(simulated):
    reused, other = (np.random.default_rng(seed).random(20_000) for seed in (0, 1))
    x, draws = (reused, other) if simulated == "x" else (other, reused)
    y = draws < 0.01
    for rng in (0, np.random.default_rng(0)):
        kept = rl.Undersampling(0.1).draw(x, y, rng=rng) == 1
        assert reused[kept & ~y].mean() == pytest.approx(0.5, abs=4 / np.sqrt(12 * kept.sum()))
    assert rl.fit(x, y, rl.Undersampling(0.1), rng=0).controls == (kept & ~y).sum()


def test_model_of_a_fit_matches_names():
    result = rl.fit(FRAME, Y)
    model, risks = result.to_model(FRAME[["b", "a", "c"]]), result.predict_proba(FRAME)
    np.testing.assert_allclose(model.probability(FRAME[["c", "b", "a"]]), risks)
    np.testing.assert_allclose(model.probability(WHOLE), risks)


@pytest.mark.parametrize(
    "call",
    [
        rl.choose_pi0,
        rl.optimal_pi0,
        rl.asymptotic_cov,
        rl.mean_odds_ratio,
        rl.moment_matrix,
        lambda model: rl.monte_carlo(model, 100, rl.FullData()),
    ],
)
def test_fit_in_place_of_a_model(call):
    with pytest.raises(TypeError, match="to_model"):
        call(CLEAN)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_date_beyond_nanoseconds(frame):
    days = np.r_[np.round(18_000 + 100 * X[1:]), 2_932_896]
    dates = [datetime.date(1970, 1, 1) + datetime.timedelta(day) for day in days]
    assert dates[-1] == datetime.date(9999, 12, 31)
    assert_same(rl.fit(frame({"t": dates}), Y), rl.fit(86400 * days, Y))


def test_times_and_numbers_are_not_mixed_up_in_a_prediction():
    days = pd.DataFrame({"age": np.round(100 + 10 * X)})
    durations = pd.to_timedelta(days["age"], unit="D").to_frame()
    kinds = {"numbers": days, "durations": durations, "dates": durations + pd.Timestamp(0)}
    for fitted, given in itertools.permutations(kinds, 2):
        with pytest.raises(ValueError, match=f"'age' holds {given}, but the model has {fitted}"):
            rl.fit(kinds[fitted], Y).predict_proba(kinds[given])


def test_prediction_for_one_row_of_a_frame():
    frame = FRAME.assign(g=np.where(np.arange(len(X)) % 2, "u", "v"))
    for x in (FRAME, FRAME[["a"]], frame):
        result = rl.fit(x, Y)
        np.testing.assert_allclose(result.predict_proba(frame.iloc[3]), result.predict_proba(x)[3])


def test_polars_integers_of_128_bits():
    x, y = base()
    whole = (1000 * x).astype(int)
    assert_same(rl.fit(pl.Series("x", whole, pl.Int128), y), rl.fit(whole, y))
