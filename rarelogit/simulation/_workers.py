"""Replications on several cores.

A replication makes many short calls to NumPy, so threads mostly wait for the interpreter's lock.
Processes do not, but take over a second to start.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from multiprocessing import parent_process
from typing import TypeVar

import numpy as np

from rarelogit._arrays.threads import allowed_threads, thread_map

Result = TypeVar("Result")

# Work is counted in the values that a fit passes over, each of which takes about a nanosecond.
OVERHEAD_OF_A_FIT = 250_000
MIN_WORK_FOR_PROCESSES = 2 * 10**9
# Enough to hide the handover, and little enough to answer an interrupt soon.
WORK_PER_BATCH = 5 * 10**7
# From this size of a data set on, NumPy's calls are long enough for threads to gain.
MIN_VALUES_FOR_THREADS = 10**6
LARGE_BLOCK_BYTES = 30 * 2**20


def replicated(
    replicate: Callable[[int], Result],
    count: int,
    *,
    values: float,
    fits: int,
    most_workers: int,
    may_use_processes: bool,
) -> Iterator[Result]:
    """Yield ``replicate(r)`` for r below ``count``. Each makes so many fits to so many values."""
    work, workers = fits * (values + OVERHEAD_OF_A_FIT), min(most_workers, allowed_threads())
    # Someone else's worker could not end while processes of its own stay.
    may_use_processes = may_use_processes and parent_process() is None
    if workers > 1 and may_use_processes and count * work >= MIN_WORK_FOR_PROCESSES:
        from joblib import Parallel, delayed  # Most programs never need it.

        size = max(1, int(WORK_PER_BATCH / work))
        batches = (range(count)[first : first + size] for first in range(0, count, size))
        pool = Parallel(workers, "loky", return_as="generator", batch_size=1)
        return chain.from_iterable(pool(map(delayed(partial(_run, replicate)), batches)))
    return _here(replicate, range(count), workers if values >= MIN_VALUES_FOR_THREADS else 1)


def _run(replicate: Callable[[int], Result], batch: range) -> list[Result]:
    return list(_here(replicate, batch, 1))


def _here(replicate: Callable[[int], Result], numbers: range, threads: int) -> Iterator[Result]:
    # glibc hands freed memory back to the system beyond twice the largest block that it has freed.
    # Fetching it again for each pass would take as long as the pass.
    np.empty(LARGE_BLOCK_BYTES, np.uint8)
    return thread_map(replicate, numbers, threads)
