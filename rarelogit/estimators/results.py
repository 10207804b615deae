"""What `fit` returns."""

import pickle
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from rarelogit._arrays.columns import listed
from rarelogit._arrays.rates import Forgotten
from rarelogit._arrays.tables import Coding
from rarelogit.estimators import _summary
from rarelogit.estimators.intervals import Intervals, JointTest
from rarelogit.estimators.methods import Method
from rarelogit.estimators.sample import Sample
from rarelogit.generators.covariates import Empirical
from rarelogit.generators.model import Model
from rarelogit.schemes import Scheme, Undersampling


@dataclass(frozen=True, eq=False, repr=False)
class FitResult:
    """A fitted model, on the scale of the population whatever the scheme. It holds no rows.

    Attributes
    ----------
    params : ndarray of shape (d + 1,)
        The estimate, intercept first.
    scheme : Scheme
    cov_type : {"inverse information", "sandwich"}
    bias_correction : {None, "firth", "king-zeng"}
    cases : int
        The cases that the fit used, not counting copies.
    controls : int
        The controls that it used.
    clusters : int or None
        The number of clusters.
    population : float
        The number of rows that the data stand for.
    event_rate : float
        The share of cases among those.

    Notes
    -----
    A likelihood gets Wald intervals, and profile intervals where a coefficient rests on few cases
    or the fit is Firth's. Weighted undersampling gets the sandwich from all rows if the dropped
    ones were passed too, and otherwise the jackknife. A sandwich comes with a t quantile. An
    interval is moved by the estimated bias where that exceeds a third of a standard error. A
    likelihood's is widened to the jackknife's where the residuals contradict the model's variance.
    One that cannot be trusted is NaN. The printed result names all of these.

    A pickle of a result is for the same version of the package only.
    """

    params: np.ndarray
    scheme: Scheme
    cov_type: str
    bias_correction: str | None
    cases: int
    controls: int
    clusters: int | None
    population: float
    event_rate: float
    _coding: Coding
    _intervals: Intervals

    @classmethod
    def of(
        cls,
        method: Method,
        sample: Sample,
        coding: Coding,
        intervals: Intervals,
        clusters: np.ndarray | None,
    ) -> "FitResult":
        """:meta private:"""
        scheme, y = method.scheme, sample.likelihood.y
        if isinstance(scheme, Undersampling) and np.ndim(scheme.pi0):
            scheme = replace(scheme, pi0=Forgotten())
        cases, (all_cases, all_controls) = int(np.count_nonzero(y)), sample.population
        return cls(
            params=intervals.params,
            scheme=scheme,
            cov_type="sandwich" if method.uses_sandwich else "inverse information",
            bias_correction=method.bias_correction,
            cases=cases,
            controls=len(y) - cases,
            clusters=None if clusters is None else int(clusters.max()) + 1,
            population=float(all_cases + all_controls),
            event_rate=float(all_cases / (all_cases + all_controls)),
            _coding=coding,
            _intervals=intervals,
        )

    @property
    def names(self) -> tuple[str, ...]:
        """The intercept and then the columns' names, or x1, x2, ... for an array."""
        return ("intercept", *self._coding.terms)

    @property
    def from_frame(self) -> bool:
        """Whether x was a data frame. Later frames are then matched by column name."""
        return self._coding.named

    @cached_property
    def cov(self) -> np.ndarray:
        """The estimated covariance of the estimate."""
        return self._intervals.root @ self._intervals.root.T

    @property
    def se(self) -> np.ndarray:
        """The standard errors."""
        return self._intervals.se

    @property
    def interval_method(self) -> str:
        """How the intervals and p-values were computed."""
        return self._intervals.method

    def conf_int(self, level: float = 0.95) -> np.ndarray:
        """Confidence intervals, of shape (d + 1, 2). NaN where none can be trusted."""
        return self._intervals.limits(level)

    def table(self, level: float = 0.95) -> pd.DataFrame:
        """Estimates, standard errors, tests and intervals, one row a parameter.

        ``z`` and ``p`` belong to the test that the interval inverts. For a profile interval, ``z``
        is the signed root of the likelihood ratio.
        """
        lower, upper = self.conf_int(level).T
        columns = {"estimate": self.params, "se": self.se}
        tests = {"z": self._intervals.statistics(), "p": self._intervals.pvalues()}
        limits = {f"lower {100 * level:g}%": lower, f"upper {100 * level:g}%": upper}
        return pd.DataFrame(columns | tests | limits, index=list(self.names))

    def odds_ratios(self, level: float = 0.95) -> pd.DataFrame:
        """exp of each slope and of its limits: the factor on the odds for one unit of x."""
        with np.errstate(over="ignore"):
            ratios = np.exp(np.column_stack([self.params, self.conf_int(level)])[1:])
        return pd.DataFrame(ratios, list(self.names[1:]), ["odds ratio", "lower", "upper"])

    def test(self, names: str | Iterable[str]) -> JointTest:
        """Test that all these coefficients are zero. A categorical column stands for its dummies.

        The test is Wald's if all of them have Wald or t intervals. Otherwise it is the likelihood
        ratio: for one column, for all slopes, and for any columns of a fit that has at most four.
        For other sets a result without rows has only a lower bound of it, as ``method`` then says,
        and withholds the test if that bound and Wald's test disagree at the 5% level.

        Examples
        --------
        >>> import rarelogit as rl
        >>> flights = rl.load_flights()
        >>> result = rl.fit(flights[rl.FLIGHT_COVARIATES], flights["diverted"])
        >>> result.test(["jfk", "lga"]).df
        2
        """
        places = {name: slice(j, j + 1) for j, name in enumerate(self.names)} | self._coding.places
        wanted = [str(name) for name in (names if pd.api.types.is_list_like(names) else [names])]
        if "intercept" in wanted and "intercept" in self._coding.places:
            raise ValueError("A column is named 'intercept' too. Rename it.")
        if not wanted or any(name not in places for name in wanted):
            raise ValueError(f"names must be among {listed([*places], 30)}, not {wanted}.")
        indices = np.unique(np.concatenate([np.r_[places[name]] for name in wanted]))
        return self._intervals.joint_test(indices.tolist())

    def predict_proba(self, x: Any) -> np.ndarray:
        """P(y = 1 | x) in the population, of shape (n,). Frames are matched by column name."""
        return self._coding.read(x).for_each(lambda z: z.logistic(self.params))

    def predict_interval(self, x: Any, level: float = 0.95) -> np.ndarray:
        """Confidence limits for P(y = 1 | x), of shape (n, 2)."""
        rows = self._coding.read(x)
        limits = np.empty((rows.size, 2))

        def fill(block: slice) -> None:
            limits[block] = expit(self._intervals.limits_for(rows.block(block), level))

        rows.over_blocks(fill, lambda *_: None)
        return limits

    def to_model(self, x: Any) -> Model:
        """The fitted model on the rows ``x``, for `efficiency`, `choose_pi0` and `monte_carlo`.

        The rows must represent the population: pass all of them or a simple random sample, not an
        undersample.
        """
        return Model(self.params[0], self.params[1:], Empirical(x, coding=self._coding))

    def __repr__(self) -> str:
        return _summary.as_text(self, self._intervals)

    def _repr_html_(self) -> str:
        return _summary.as_html(self, self._intervals)

    def __getstate__(self) -> dict[str, Any]:
        """A pi0(x) that cannot be pickled, such as a lambda, is left behind."""
        if isinstance(self.scheme, Undersampling):
            try:
                pickle.dumps(self.scheme)
            except (pickle.PicklingError, AttributeError, TypeError):
                return vars(self) | {"scheme": replace(self.scheme, pi0=Forgotten())}
        return vars(self)
