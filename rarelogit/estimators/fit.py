"""`fit`, and the objective that it maximises."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rarelogit._arrays.inputs import Rng, as_clusters, require_same_index
from rarelogit._arrays.tables import Coding
from rarelogit._arrays.threads import single_threaded_blas
from rarelogit.errors import ConvergenceError, NoEstimateError
from rarelogit.estimators._solver import diagnosis
from rarelogit.estimators._solver.search import Peak
from rarelogit.estimators.methods import BiasCorrection, CovType, Method
from rarelogit.estimators.results import FitResult
from rarelogit.estimators.sample import Sample, read_sample
from rarelogit.schemes import Scheme, as_scheme


def fit(
    x: Any,
    y: Any,
    scheme: Scheme | None = None,
    *,
    counts: Any = None,
    rng: Rng = None,
    cluster: Any = None,
    cov_type: CovType = "auto",
    bias_correction: BiasCorrection = None,
) -> FitResult:
    r"""Fit a logistic regression to all rows, an undersample or an oversample.

    Parameters
    ----------
    x : array, list, or pandas or polars frame, of shape (n, d) or (n,)
        The covariates, without a column of ones. Categorical and text columns become dummies, with
        the first level as the baseline. Dates and times are read as seconds since 1970 (UTC), and
        durations as seconds.
    y : array_like of shape (n,)
        1 or True for a case, 0 or False for a control.
    scheme : FullData, Undersampling or Oversampling, optional
        How rows are counted and corrected. The default is the full data.
    counts : int or array_like of shape (n,), optional
        The counts, if they are already drawn. ``counts=1`` with `Undersampling` says that the rows
        already are the undersample.
    rng : int or numpy.random.Generator, optional
        Draws the counts. A scheme that samples needs either this or ``counts``.
    cluster : array_like of shape (n,), optional
        A label for each row. Rows with the same label may depend on each other.
    cov_type : {"auto", "sandwich"}
        "auto" chooses a covariance and intervals that are valid for the fit. "sandwich" gives the
        textbook's HC0 with Wald intervals, valid or not, for comparison with other software.
    bias_correction : {"firth", "king-zeng"}, optional
        For few events. Both need a likelihood, except that King and Zeng's also has a formula for
        uniform undersampling with weights. Firth's estimate exists for separated data too.

    Returns
    -------
    FitResult
        Estimates on the scale of the population, intercept first, with their intervals.

    Raises
    ------
    SeparationError
        If the likelihood has no maximum. The message names the columns.
    NoEstimateError
        If a class is empty, columns are constant or collinear, a draw would leave less than one
        control for two cases, or King and Zeng's shift overshoots.
    ConvergenceError
        If the data are separated but for rounding errors.
    ValueError
        If a value is missing, infinite or not a number, or an argument is out of range.

    Notes
    -----
    With counts :math:`T_i`, weights :math:`w_i` and :math:`\eta_i = \theta^\top z_i + o_i`, every
    scheme maximises

    .. math:: \sum_i T_i w_i \bigl[y_i \eta_i - \log(1 + e^{\eta_i})\bigr],

    to within 1e-6 of a standard error. `FitResult` describes the intervals.

    Examples
    --------
    >>> import rarelogit as rl
    >>> x, y = rl.Model(alpha=-6.0, beta=[1.0]).sample(100_000, rng=0)
    >>> rl.fit(x, y).params.round(1)
    array([-5.9,  1. ])
    >>> rl.fit(x, y, rl.Undersampling(0.05), rng=1).interval_method
    'sandwich from all rows'
    """
    method = Method(as_scheme(scheme), cov_type, bias_correction, cluster is not None)
    require_same_index(x=x, y=y, cluster=cluster)
    with single_threaded_blas():
        sample, coding = read_sample(x, y, method.scheme, counts, rng)
        clusters = None if cluster is None else as_clusters(cluster, len(sample.y))
        peak = _maximise(method, sample, coding)
        intervals = method.intervals(sample, peak, coding=coding, clusters=clusters)
        return FitResult.of(method, sample, coding, intervals, clusters)


def _maximise(method: Method, sample: Sample, coding: Coding) -> Peak:
    """Find the estimate. If there is none, a fault of the data comes before one of the sample."""
    try:
        return method.search.run(sample.likelihood, coding)
    except NoEstimateError as error:
        if isinstance(sample.counted, slice) or isinstance(error, ConvergenceError):
            raise error from None
        fault = error
    diagnosis.require_enough_rows(sample.rows, sample.y)
    diagnosis.require_estimate(sample.rows, sample.y, coding, needs_mle=not method.search.firth)
    before, after = (
        (np.count_nonzero(y), np.count_nonzero(~y)) for y in (sample.y, sample.likelihood.y)
    )
    raise type(fault)(
        "The sampling caused this; the full data are fine, so a larger pi0 would help. There are "
        f"{before[0]:,} cases and {before[1]:,} controls, and {after[0]:,} and {after[1]:,} after "
        f"sampling. In the rows that were kept: {fault}"
    )


@dataclass(frozen=True, eq=False)
class LogLikelihood:
    """The objective at one parameter.

    Attributes
    ----------
    value : float
    score : ndarray
        The gradient.
    information : ndarray
        Minus the Hessian.
    meat : ndarray
        The sum over the rows of the outer product of each row's gradient.
    """

    value: float
    score: np.ndarray
    information: np.ndarray
    meat: np.ndarray


def log_likelihood(
    theta: Any, x: Any, y: Any, scheme: Scheme | None = None, *, counts: Any = None, rng: Rng = None
) -> LogLikelihood:
    """Evaluate the objective that `fit` maximises, with its derivatives, at ``theta``.

    The other arguments are those of `fit`. The same ``counts`` or ``rng`` give the same objective.

    Examples
    --------
    >>> import rarelogit as rl
    >>> rl.log_likelihood([0.0, 0.0], [1.0, 3.0], [0, 1]).score
    array([0., 1.])
    """
    sample, _ = read_sample(x, y, as_scheme(scheme), counts, rng)
    theta = np.asarray(theta, dtype=float)
    if theta.shape != (sample.rows.width,):
        raise ValueError(f"theta must have shape ({sample.rows.width},), not {theta.shape}.")
    likelihood = replace(sample, rows=replace(sample.rows, centre=None)).likelihood
    score, information = likelihood.score_and_information(theta)
    return LogLikelihood(likelihood.value(theta), score, information, likelihood.meat(theta))
