"""Data and comparisons that several test files share."""

import numpy as np
import statsmodels.api as sm
from scipy import optimize
from scipy.special import expit

import rarelogit as rl

FIVE_SCHEMES = [
    rl.FullData(),
    rl.Undersampling(0.2),
    rl.Undersampling(0.2, "offset"),
    rl.Oversampling(2.0),
    rl.Oversampling(2.0, "offset"),
]


def base():
    """5,000 rows with 77 events."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=5000)
    return x, rng.random(5000) < expit(-4.5 + x)


def statsmodels_fit(x, y, weights=None, offset=None, **options):
    z = np.column_stack([np.ones(len(y)), x])
    model = sm.GLM(y.astype(float), z, sm.families.Binomial(), var_weights=weights, offset=offset)
    # The extra Newton steps bring the covariance to the estimate too.
    return model.fit(model.fit(tol=1e-12).params, method="newton", max_start_irls=0, **options)


def assert_fit(result, params, se, tolerance=1e-5):
    """Estimates within `tolerance` of a standard error, and standard errors within that share."""
    np.testing.assert_allclose((result.params - params) / se, 0, atol=tolerance)
    np.testing.assert_allclose(result.se, se, rtol=tolerance)


def assert_same(result, other):
    assert_fit(result, other.params, other.se)


def assert_is_mle(result, x, y):
    """A Newton step, computed here from scratch, is below 1e-6 of a standard error."""
    z = np.column_stack([np.ones(len(y)), x])
    eta = z @ result.params
    score = z.T @ np.where(y, expit(-eta), -expit(eta))
    information = (z.T * expit(eta) * expit(-eta)) @ z
    scale = np.sqrt(information.diagonal())
    cov = np.linalg.inv(information / np.outer(scale, scale)) / np.outer(scale, scale)
    assert_fit(result, result.params + cov @ score, np.sqrt(cov.diagonal()))
    assert score @ cov @ score < 1e-12


def objective(x, y, firth):
    z = np.column_stack([np.ones(len(y)), x])

    def value(theta):
        eta = z @ theta
        penalty = np.linalg.slogdet((z.T * expit(eta) * expit(-eta)) @ z)[1] / 2 if firth else 0
        return y @ eta - np.logaddexp(0, eta).sum() + penalty

    return value


def likelihood_ratio(value, result, indices, fixed):
    """By SciPy's optimiser, on an objective written out here."""
    free = np.delete(np.arange(len(result.params)), indices)

    def loss(steps):
        theta = result.params.copy()
        theta[indices], theta[free] = fixed, theta[free] + steps * result.se[free]
        return -value(theta)

    return 2 * (value(result.params) + optimize.minimize(loss, np.zeros(len(free))).fun)
