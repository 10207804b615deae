"""Memory, threads, and how much work a refusal takes."""

import os
import subprocess
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import rarelogit as rl
from rarelogit._arrays.threads import thread_map
from rarelogit.estimators.likelihood import Likelihood


@pytest.fixture(scope="module")
def large():
    return rl.Model.with_event_rate(0.005, np.full(10, 0.3)).sample(1_000_000, rng=0)


def peak_bytes(work):
    with threadpool_limits(2):
        tracemalloc.start()
        work()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    return peak


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"bias_correction": "firth"},
        {"bias_correction": "king-zeng"},
        {"scheme": rl.Undersampling(0.02), "rng": 0},
        {"scheme": rl.Oversampling(3), "rng": 0},
    ],
    ids=str,
)
def test_a_large_fit_needs_little_memory(large, options):
    assert peak_bytes(lambda: rl.fit(*large, **options)) < large[0].nbytes / 4


def test_a_data_frame_is_not_copied(large):
    frame = pd.DataFrame({f"x{j}": column.copy() for j, column in enumerate(large[0].T)})
    assert peak_bytes(lambda: rl.fit(frame, large[1])) < large[0].nbytes / 4


def test_a_wide_fit_keeps_few_matrices():
    x, y = rl.Model(-1, np.full(800, 0.02)).sample(12_000, rng=0)
    assert peak_bytes(lambda: rl.fit(x, y)) < 0.7 * x.nbytes


@pytest.mark.parametrize("error", ["collinear", "together"])
def test_a_refusal_does_not_copy_x(large, error):
    x, y = large[0][:400_000].copy(), large[1][:400_000]
    if error == "collinear":
        x[:, 2] = x[:, 0] - x[:, 1]
    else:
        y = x[:, 0] + x[:, 1] > 4

    def refuse():
        with pytest.raises(rl.NoEstimateError, match=error):
            rl.fit(x, y)

    assert peak_bytes(refuse) < x.nbytes


@pytest.mark.parametrize("job", ["collinear", "limits"])
def test_the_dummies_of_many_levels_are_never_stored(large, job, monkeypatch):
    x, y = large[0][:200_000, 0], large[0][:200_000, 1] > 1
    level = np.arange(len(y)) % 300
    frame = pd.DataFrame({"x": x, "g": pd.Categorical(level)})
    monkeypatch.setattr("rarelogit._arrays.blocks.Block.dense", None)

    def work():
        if job == "limits":
            assert np.isfinite(rl.fit(frame, y).predict_interval(frame)).all()
        else:
            with pytest.raises(rl.NoEstimateError, match="'h' is collinear with 'g_1', 'g_2' and"):
                rl.fit(frame.assign(h=np.isin(level, [1, 2])), y)

    assert peak_bytes(work) < 8 * 300 * len(y) / 10


@pytest.mark.parametrize("empty", [0, 7])
def test_a_level_without_cases_is_found_by_counting(empty, monkeypatch):
    rng = np.random.default_rng(0)
    level = rng.integers(41, size=30_000)
    y = (rng.random(len(level)) < 0.05) & (level != empty)
    monkeypatch.setattr(Likelihood, "derivatives", None)
    with pytest.raises(rl.SeparationError, match="by 'x7'" if empty else "by the baseline"):
        rl.fit(level[:, None] == np.arange(1, 41), y)


def test_few_cases_in_many_columns_need_no_linear_program(monkeypatch):
    monkeypatch.setattr("rarelogit.estimators._solver.existence.linprog", None)
    x = np.random.default_rng(0).normal(size=(5000, 150))
    with pytest.raises(rl.SeparationError, match=r"150 columns together. With these 10 cases"):
        rl.fit(x, np.arange(len(x)) < 10)


def run_python(code, **environment):
    start = "import os, threading, rarelogit as rl\ndata = rl.Model(-3, [1.0]).sample(400_000)\n"
    done = subprocess.run(
        [sys.executable, "-c", start + code], env=os.environ | environment, capture_output=True
    )
    assert not done.stderr, done.stderr.decode()
    return done.stdout.decode().strip()


@pytest.mark.parametrize(
    ("limit", "environment"),
    [
        ("import threadpoolctl; threadpoolctl.threadpool_limits(1)", {}),
        ("", {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": ""}),
        pytest.param(
            "os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])",
            {},
            marks=pytest.mark.skipif(sys.platform != "linux", reason="needs Linux"),
        ),
    ],
)
def test_a_limit_on_threads_is_kept(limit, environment):
    study = "rl.monte_carlo(rl.Model(-3, [1.0]), 50_000, rl.FullData(), 20)"
    code = f"{limit}\nrl.fit(*data); {study}; print(threading.active_count())"
    # The progress bar has a thread that only sleeps.
    assert run_python(f"import tqdm; tqdm.tqdm.monitor_interval = 0\n{code}", **environment) == "1"


def test_a_fit_in_a_thread_that_outlives_the_main_one():
    work = "lambda: (threading.main_thread().join(), print(rl.fit(*data).cases == data[1].sum()))"
    assert run_python(f"threading.Thread(target={work}).start()") == "True"


def test_blas_is_restored_when_the_first_of_two_fits_ends_first():
    x, y = rl.Model(-3, [1.0]).sample(2000, rng=0)
    entered, may_end = ([threading.Event() for _ in range(2)] for _ in range(2))

    def fit(i):
        def pi0(rows):
            entered[i].set()
            may_end[i].wait(60)
            return np.full(len(rows), 0.5)

        rl.fit(x, y, rl.Undersampling(pi0), rng=0)

    before = threadpool_info()
    with ThreadPoolExecutor(2) as pool:
        fits = [(pool.submit(fit, i), entered[i].wait(60))[0] for i in range(2)]
        for event, future in zip(may_end, fits, strict=True):
            event.set()
            future.result()
    assert threadpool_info() == before


def test_threads_keep_the_callers_rule_for_warnings():
    with np.errstate(over="ignore"):
        assert [*thread_map(lambda _: np.geterr()["over"], range(4), 2)] == ["ignore"] * 4


def test_import_is_light():
    code = "import sys; print({'matplotlib', 'ipywidgets'} & set(sys.modules))"
    assert run_python(code) == "set()"
