"""The solver's short cuts on large data, and its path across the ridges of a profile."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import rarelogit as rl
from rarelogit.estimators._solver.restrict import MAX_MISS, Planes, Point
from rarelogit.estimators._solver.search import Search
from rarelogit.estimators.likelihood import Likelihood
from rarelogit.estimators.sample import read_sample
from tests.helpers import assert_is_mle, statsmodels_fit


@pytest.fixture
def passes(monkeypatch):
    """The number of rows in each pass of the solver."""
    sizes, derivatives = [], Likelihood.derivatives

    def counted(self, *arguments):
        sizes.append(self.rows.size)
        return derivatives(self, *arguments)

    monkeypatch.setattr(Likelihood, "derivatives", counted)
    return sizes


@pytest.mark.parametrize("layout", [np.ascontiguousarray, np.asfortranarray, pd.DataFrame])
@pytest.mark.parametrize("sign", [1, -1])
def test_heavy_tails_cost_few_passes(passes, layout, sign):
    rng = np.random.default_rng(0)
    x = sign * rng.pareto(2, size=(300_000, 8))
    y = rng.random(len(x)) < expit(-6 + x @ np.linspace(-0.3, 0.3, 8))
    assert_is_mle(rl.fit(layout(x), y), x, y)
    assert passes.count(len(x)) <= 6


def test_rows_that_the_last_step_moves_are_read_again(passes):
    """The step is too small to matter, except to the information of a dummy with ten rows."""
    rng = np.random.default_rng(0)
    x = np.c_[rng.normal(size=50_000), np.arange(50_000) < 10]
    y = rng.random(len(x)) < 0.3
    y[:10] = np.arange(10) == 0
    peer = statsmodels_fit(x, y)
    sample, _ = read_sample(x, y, rl.FullData(), None, None)
    peak = Search().run(sample.likelihood, None, start=peer.params + np.r_[0, 0, 3e-4])
    assert passes.count(len(x)) == 1
    np.testing.assert_allclose((peak.params - peer.params) / peer.bse, 0, atol=1e-6)
    np.testing.assert_allclose(np.linalg.norm(peak.root, axis=1), peer.bse, rtol=1e-6)


def test_a_narrow_ridge_is_followed_inwards():
    """The higher ridge is found only from close by, so the first point halfway misses it."""

    class TwoRidges(Planes):
        def solve(self, t, known):
            if known.pace == 4 and abs(t - known.t) < 0.6:
                return Point(t, self.axis * t, 0.9 + t / 4, 4)
            return Point(t, self.axis * t, t, 1)

    line = TwoRidges(None, np.ones(1), np.empty((1, 0)))
    points = line.filled([Point(0.9, line.axis * 0.9, 0.9, 1), Point(3, line.axis * 3, 1.65, 4)])
    t, r = np.transpose([(point.t, point.r) for point in points])
    grid = np.linspace(0.9, 3, 50)
    highest = np.minimum(grid, 0.9 + grid / 4)
    np.testing.assert_allclose(np.interp(grid, t, r), highest, atol=MAX_MISS)
