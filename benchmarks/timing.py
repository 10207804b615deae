"""Timing, and the rule by which a peer counts."""

import time
import warnings
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

import rarelogit as rl

# A peer takes x, y and a tolerance, and returns the parameters or their limits, intercept first.
Peer = Callable[..., np.ndarray]

ACCURACY = 1e-3
# Our own profiles of large data come from a subsample, and are no closer than this.
ACCURACY_OF_LIMITS = 1e-2
TOLERANCES = [10.0**-k for k in range(2, 13)]
TURNS = 3
SECONDS_A_TURN = 0.4


class Rival(NamedTuple):
    name: str
    work: Callable[[], object]


def seconds(work: Callable[[], object]) -> float:
    """The best of the runs that start within one turn."""
    # Other libraries' idle threads spin for a while, and would take a core from this one.
    time.sleep(0.2)
    runs: list[float] = []
    while sum(runs) < SECONDS_A_TURN:
        start = time.perf_counter()
        work()
        runs.append(time.perf_counter() - start)
    return min(runs)


def fastest(peers: Mapping[str, Peer], x: Any, y: Any, exact: rl.FitResult) -> tuple[Rival, Peer]:
    """The fastest peer, each at its loosest tolerance that is within ACCURACY standard errors."""
    best, winner = np.inf, None
    for name, peer in peers.items():
        for tolerance in TOLERANCES:
            start = time.perf_counter()
            with warnings.catch_warnings(action="ignore"):
                params = peer(x, y, tolerance)
                is_limits = params.ndim == 2
                target = exact.conf_int().T if is_limits else exact.params
                if time.perf_counter() - start > 1.2 * best + 0.2:
                    break  # A tighter tolerance would only be slower.
                if np.abs((params.T - target) / exact.se).max() < (
                    ACCURACY_OF_LIMITS if is_limits else ACCURACY
                ):
                    rival = Rival(name, partial(peer, x, y, tolerance))
                    if (taken := seconds(rival.work)) < best:
                        best, winner = taken, (rival, partial(peer, tolerance=tolerance))
                    break
    if winner is None:
        raise RuntimeError("No peer reached the estimate.")
    return winner


def report(
    job: str, work: Callable[[], object], rival: Rival, repeats: tuple[int, int] = (1, 1)
) -> None:
    """Time both in turns, so that a slow spell hits both, and print a row of a Markdown table.

    ``repeats`` says how often each does the job in one call.
    """
    with warnings.catch_warnings(action="ignore"):
        turns = [(seconds(work), seconds(rival.work)) for _ in range(TURNS)]
    ours, theirs = 1000 * np.min(turns, axis=0) / repeats
    print(
        f"| {job} | {ours:,.1f} | {rival.name} | {theirs:,.1f} | {theirs / ours:.1f} |", flush=True
    )
