"""A weighted subsample whose likelihood has the shape of the whole, for profiles of large data."""

import numpy as np

from rarelogit._arrays.blocks import Block
from rarelogit._arrays.linalg import row_lengths
from rarelogit.estimators._solver.search import Peak
from rarelogit.estimators.likelihood import Likelihood

# Each coefficient gets about this many rows, and all of its own if it rests on fewer.
ROWS_PER_COEFFICIENT = 2000
# A row counts by the information that it could have this many standard errors from the top.
REACH = 3.0
MIN_ROWS = 20_000
MANY_LEVELS = 25


def condensed(peak: Peak) -> Likelihood:
    """Keep each row with a chance in proportion to its largest share in any information.

    A likelihood ratio depends on y only through the estimate, so cases are rows like any other.
    """
    likelihood = peak.likelihood
    if likelihood.rows.size < MIN_ROWS:
        return likelihood
    directions = (peak.params_root / row_lengths(peak.params_root)[:, None]) @ peak.root.T
    has_many_levels = likelihood.rows.width - likelihood.rows.numeric_columns > MANY_LEVELS
    chances = np.empty(likelihood.rows.size, np.float32)

    def largest_moves(z: Block) -> np.ndarray:
        if has_many_levels:  # A bound, which is close where a row's own level matters most.
            return np.sqrt(z.variances(peak.root))
        image = z.image(directions)
        return np.abs(image, out=image).max(axis=0)

    def fill(rows: slice) -> None:
        fitted = likelihood.fitted(peak.theta, rows)
        moves = largest_moves(fitted.z).astype(float, copy=False)
        # A row's variance grows at most as fast as exp of its move, and is at most 1/4.
        logarithms = np.log(np.maximum(fitted.variance, 1e-30)) + REACH * moves
        reached = moves**2 * np.exp(np.minimum(logarithms, np.log(0.25)))
        chances[rows] = np.minimum(ROWS_PER_COEFFICIENT * reached, 1)

    likelihood.rows.over_blocks(fill, lambda *_: None, dense=not has_many_levels)
    if chances.sum() > len(chances) / 2:
        return likelihood
    kept = np.flatnonzero(np.random.default_rng(0).random(len(chances), np.float32) < chances)
    return likelihood.take(kept, 1 / chances[kept].astype(float))
