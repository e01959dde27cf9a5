"""Work on many rows in pieces that fit in a cache, on as many threads as BLAS may use."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

CACHE_ENTRIES = 50_000  # a few arrays of this size stay in a core's cache
Result = TypeVar("Result")


def one_thread(function: Callable[..., Result]) -> Callable[..., Result]:
    """For work on many small matrices, where NumPy's BLAS threads would only fight SciPy's."""
    return ThreadpoolController().wrap(limits=1)(function)


def chunks(rows: int, step: int) -> list[slice]:
    return [slice(start, start + step) for start in range(0, max(rows, 1), step)]


def map_chunks(function: Callable[[slice], Result], rows: int, step: int) -> list[Result]:
    """``function`` of each slice of ``step`` rows, in order."""
    if rows <= step:
        return [function(slice(None))]
    blas = _prepared_blas()
    threads = min((library["num_threads"] for library in blas.info()), default=1)
    with blas.limit(limits=1), ThreadPoolExecutor(min(threads, 8)) as pool:
        return list(pool.map(function, chunks(rows, step)))


@cache
def _prepared_blas() -> ThreadpoolController:
    # Once it has freed a block this large, glibc reuses smaller ones and stops returning each to the
    # system (see M_MMAP_THRESHOLD in mallopt(3)). Otherwise page faults can cost more than the arithmetic.
    np.empty(2_000_000)
    return ThreadpoolController().select(user_api="blas")
