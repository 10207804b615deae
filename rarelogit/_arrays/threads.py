"""Work on blocks of rows, or on replications, with one thread a core.

NumPy releases the interpreter lock inside each operation, so plain threads scale. BLAS is held to
one thread meanwhile: its own threads gain nothing on thin matrices, and would compete with ours.
"""

import math
import operator
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from functools import cache
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

# Beyond this, memory bandwidth and the interpreter lock set the pace.
MAX_THREADS = 8
# A block and its temporaries stay in cache, yet each NumPy call outlasts a switch of threads.
BLOCK_VALUES = 3 * 2**17
MAX_BLOCK_ROWS = 2**17
MIN_BLOCK_ROWS = 256
# A thread holds d-by-d matrices of its own, so it needs this many rows a column to be worth them.
ROWS_PER_COLUMN = 8

_this_thread = threading.local()
_blas_owner = threading.Lock()
_threads_before_limit = MAX_THREADS


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def allowed_threads() -> int:
    """No more than the cores that we may use, or than the user or joblib has allowed BLAS."""
    if _blas_owner.locked():
        return _threads_before_limit
    affinity = getattr(os, "sched_getaffinity", None)  # Only Linux has it.
    cores = len(affinity(0)) if affinity else os.cpu_count() or 1
    return min(MAX_THREADS, cores, *(library.num_threads for library in _blas().lib_controllers))


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """Hold BLAS to one thread. Only the thread that set a limit can lift it, so one owns it."""
    global _threads_before_limit
    allowed = allowed_threads()
    if not _blas_owner.acquire(blocking=False):
        yield
        return
    try:
        _threads_before_limit = allowed
        with _blas().limit(limits=1):
            yield
    finally:
        _blas_owner.release()


@cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    """Threads that stay, as starting them costs as much as a small pass. A fork needs its own."""
    return ThreadPoolExecutor(threads)


def thread_map(
    function: Callable[[Item], Result], items: Sequence[Item], threads: int | None = None
) -> Iterator[Result]:
    """Yield ``function(item)`` in order. A call made from inside a worker runs in that worker."""
    if hasattr(_this_thread, "is_worker"):
        yield from map(function, items)
        return

    context = copy_context()  # It holds the caller's np.errstate.

    def as_worker(item: Item) -> Result:
        _this_thread.is_worker = True
        try:
            return context.copy().run(function, item)
        finally:
            del _this_thread.is_worker

    with single_threaded_blas():
        threads = threads or allowed_threads()
        try:
            results = (_pool(threads, os.getpid()).map if threads > 1 else map)(as_worker, items)
        except RuntimeError:  # Pools take no more work once the main thread has ended.
            results = map(as_worker, items)
        yield from results


def over_blocks(
    function: Callable[[slice], Any], shape: tuple[int, ...], combine: Callable[[Any, Any], Any]
) -> Any:
    """Apply ``function`` to each block of rows of an array of that shape, and combine the results.

    How the results are grouped depends on the shape alone, so sums do not depend on the threads.
    """
    rows, columns = shape
    most = max(MIN_BLOCK_ROWS, min(MAX_BLOCK_ROWS, BLOCK_VALUES // max(columns, 1)))
    if rows <= most:
        return function(slice(None))
    # An even number of equal shares keeps two threads busy to the end.
    pairs = min(MAX_THREADS, math.ceil(rows / most), rows // (ROWS_PER_COLUMN * max(columns, 1)))
    shares = 2 * max(1, pairs // 2)
    size = math.ceil(rows / shares / math.ceil(rows / shares / most))
    blocks = [slice(first, first + size) for first in range(0, rows, size)]
    each = math.ceil(len(blocks) / shares)

    def fold(results: Iterator[Any]) -> Any:
        total = next(results)
        for result in results:
            total = combine(total, result)
            del result  # Frees a large matrix before the next one is made.
        return total

    parts = [blocks[first : first + each] for first in range(0, len(blocks), each)]
    return fold(thread_map(lambda part: fold(map(function, part)), parts))


def for_blocks(function: Callable[[slice], None], shape: tuple[int, ...]) -> None:
    """Call ``function`` on each block of rows, for its effect."""
    over_blocks(function, shape, lambda *_: None)


def add_terms(totals: Sequence[Any], terms: Sequence[Any]) -> list[Any]:
    """Add two lists of arrays term by term, in place."""
    return list(map(operator.iadd, totals, terms))
