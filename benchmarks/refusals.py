"""Data without an estimate. The peer is a fit to data of the same size that have one."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

import rarelogit as rl
from benchmarks.fits import data
from benchmarks.timing import Rival, report


def _refusal(work: str, bad: tuple[Any, Any], good: tuple[Any, Any]) -> None:
    def refuse() -> None:
        with suppress(rl.NoEstimateError):
            rl.fit(*bad)
            raise AssertionError(f"{work}: the fit was not refused.")

    report(work, refuse, Rival("a fit that exists", lambda: rl.fit(*good)))


def refusals() -> None:
    rng = np.random.default_rng(0)
    level, y = rng.integers(101, size=100_000), rng.random(100_000) < 0.05
    dummies = (level[:, None] == np.arange(1, 101)).astype(float)
    column = pd.DataFrame({"g": pd.Categorical(level)})
    for work, x, empty in [
        ("100 dummies, three without cases", dummies, [5, 50, 77]),
        ("100 dummies, the baseline without cases", dummies, [0]),
        ("101 levels, three without cases", column, [5, 50, 77]),
    ]:
        _refusal(f"100,000 rows, {work}", (x, y & ~np.isin(level, empty)), (x, y))
    x, y = data(20_000, 200, 0.2)
    _refusal("20,000 x 200 with 15 cases", (x, np.arange(len(y)) < 15), (x, y))
    x, y = data(10**6, 10, 0.005)
    _refusal("1,000,000 x 10, two columns separate together", (x, x[:, 0] + x[:, 5] > 4), (x, y))
    _refusal("1,000,000 x 10, collinear", (np.c_[x[:, :9], x[:, 0] - x[:, 1]], y), (x, y))
