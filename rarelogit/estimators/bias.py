"""Firth's and King and Zeng's corrections for the bias of order 1 / n1.

Both rest on the leverages h_i = v_i z_i' I^-1 z_i, where v_i is the row's weight in the
information I. They are computed block by block, so no n-by-n hat matrix is formed.
"""

from dataclasses import dataclass

import numpy as np

from rarelogit._arrays.linalg import inverse_root
from rarelogit.errors import ConvergenceError, NoEstimateError
from rarelogit.estimators.likelihood import Derivatives, Fitted, Likelihood

# A first-order correction takes the information to be constant. It may change by this factor.
MAX_INFORMATION_CHANGE = 2.0
# In standard errors. A smaller shift does no harm.
SMALL_SHIFT = 0.01


def leverages(fitted: Fitted, root: np.ndarray) -> np.ndarray:
    """h for each row, given R with R R' = I^-1."""
    return fitted.variance * fitted.z.variances(root)


@dataclass(frozen=True, eq=False)
class Firth:
    """The log-likelihood plus half the log-determinant of the information."""

    likelihood: Likelihood

    def value(self, theta: np.ndarray) -> float:
        _, information = self.likelihood.score_and_information(theta)
        return self.likelihood.value(theta) + np.linalg.slogdet(information).logabsdet / 2

    def derivatives(self, theta: np.ndarray, with_information: bool = True) -> Derivatives:
        """The score is the sum of (y - q + h (1/2 - q)) z.

        In place of minus the Hessian it gives the sum of (1 + h) v zz'. That is an upper bound, and
        is exact for a dummy that separates.
        """
        score, information = self.likelihood.score_and_information(theta)
        try:
            root = inverse_root(information)
        except ConvergenceError:  # The penalty is -inf here, and NaN makes the solver back off.
            return Derivatives(np.full_like(score, np.nan), information)

        def terms(fitted: Fitted) -> list[np.ndarray]:
            h = leverages(fitted, root)
            penalty = fitted.z.total(h * (0.5 - fitted.q))
            return [penalty, fitted.z.gram(h * fitted.variance)] if with_information else [penalty]

        penalty, *curvature = self.likelihood.add_up(theta, terms)
        return Derivatives(score + penalty, information + curvature[0] if curvature else None)


def king_zeng_shift(
    likelihood: Likelihood, theta: np.ndarray, root: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Minus the estimated bias, and the information after that shift.

    The shift is I^-1 times the sum of h (1 - (1 + 1 / w1) q) z / 2, where w1 is the weight of a
    case when the weights are scaled to a mean of one.
    """
    mean_weight = 1.0 if likelihood.weight is None else likelihood.weight.mean(dtype=float)

    def terms(fitted: Fitted) -> list[np.ndarray]:
        return [fitted.z.total(leverages(fitted, root) * (1 - (1 + mean_weight) * fitted.q) / 2)]

    step = root.T @ likelihood.add_up(theta, terms)[0]
    shift = root @ step
    score, information = likelihood.score_and_information(theta + shift)
    changes = np.linalg.eigvalsh(root.T @ information @ root)
    # The score shows the information on the way too, where a far-out row may come and go.
    on_the_way = np.linalg.norm(root.T @ score) / np.maximum(np.linalg.norm(step), SMALL_SHIFT)
    if (
        not 1 / MAX_INFORMATION_CHANGE
        < changes[0]
        <= max(changes[-1], on_the_way)
        < MAX_INFORMATION_CHANGE
    ):
        raise NoEstimateError(
            "King and Zeng's shift is too large here for a first-order correction: it changes the "
            f"information by more than a factor of {MAX_INFORMATION_CHANGE:g}. Use "
            "bias_correction='firth' (on the full data, or with correction='offset')."
        )
    return shift, information
