"""A weighted subsample whose likelihood has the shape of the whole, for profiles of large data."""

import numpy as np

from rarelogit._arrays.blocks import Block
from rarelogit._arrays.linalg import row_lengths
from rarelogit._arrays.rows import Rows
from rarelogit.estimators._solver.search import Peak
from rarelogit.estimators.likelihood import Likelihood

# Each coefficient gets about this many rows, and all of its own if it rests on fewer.
ROWS_PER_COEFFICIENT = 2000
# A level needs fewer: its rows move together, and the draw gets their total right.
ROWS_PER_LEVEL = 300
# A row counts by the information that it could have this many standard errors from the top.
REACH = 3.0
# A test can be farther off. So about this many rows are kept for lying far out, at any risk.
ROWS_FAR_OUT = 300
MIN_ROWS = 20_000
# Firth's penalty can pin a far-out row, which then has such a share of a coefficient's information.
# The profile leaves that row behind, and runs for hundreds of standard errors: it needs all rows.
DOMINANT_SHARE = 0.3


def condensed(peak: Peak, firth: bool) -> Likelihood:
    """Keep each row with a chance in proportion to its largest share in any information.

    A likelihood ratio depends on y only through the estimate, so cases are rows like any other.
    """
    likelihood, rows = peak.likelihood, peak.likelihood.rows
    if rows.size < MIN_ROWS:
        return likelihood
    directions = (peak.params_root / row_lengths(peak.params_root)[:, None]) @ peak.root.T
    directions = directions[rows.place] if rows.factors else directions
    chances = np.empty(rows.size, np.float32)

    def largest_moves(z: Block) -> np.ndarray:
        image = z.image(directions)
        return np.abs(image, out=image).max(axis=0, initial=0).astype(float, copy=False)

    def fill(block: slice) -> float:
        """Returns the largest share of a row in a numeric column's information."""
        fitted = likelihood.fitted(peak.theta, block)
        variance, moves = fitted.variance, largest_moves(fitted.z)
        wanted, share = rows_wanted(variance, moves), (variance * moves**2).max()
        wanted += ROWS_FAR_OUT / rows.size * np.square(moves**2 / max(np.mean(moves**2), 1e-150))
        if rows.factors:
            # Only beyond a move of one do a level's rows of low risk gain much on the others.
            squares = fitted.z.variances(peak.root)
            far = np.flatnonzero(squares > 1)
            variance[far] = _grown(variance[far], np.sqrt(squares[far]) - 1)
            wanted += ROWS_PER_LEVEL * squares * variance
        chances[block] = np.minimum(wanted, 1)
        return share

    is_dominated = rows.over_blocks(fill, max) > DOMINANT_SHARE
    if (firth and is_dominated) or chances.sum() > len(chances) / 2:
        return likelihood
    kept = _draw(chances, rows)
    return likelihood.take(kept, 1 / chances[kept].astype(float))


def rows_wanted(variance: np.ndarray, moves: np.ndarray) -> np.ndarray:
    """Each row's chance, before the cap of one, for a coefficient that gives it these moves."""
    return ROWS_PER_COEFFICIENT * moves**2 * _grown(variance, moves)


def _grown(variance: np.ndarray, moves: np.ndarray) -> np.ndarray:
    """A row's variance grows at most as fast as exp of its move, and is at most 1/4."""
    with np.errstate(over="ignore"):
        return np.minimum(np.maximum(variance, 1e-30) * np.exp(REACH * moves), 0.25)


def _draw(chances: np.ndarray, rows: Rows) -> np.ndarray:
    """With levels, a systematic draw: each cell gets the rows that it expects, to within one."""
    if not rows.factors:
        return np.flatnonzero(np.random.default_rng(0).random(rows.size, np.float32) < chances)
    order = np.lexsort([factor.codes.astype(np.int16) for factor in rows.factors])
    totals = np.cumsum(chances[order], dtype=float)
    return order[np.searchsorted(totals, np.arange(0.5, totals[-1]))]
