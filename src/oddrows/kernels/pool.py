"""Serial kernels on a thread pool that is made for each call.

Numba's own `prange` is avoided: one of its threading layers kills a forked child, and another
aborts when two threads call it. Blocks never depend on the number of threads, and results come back
in block order, so neither do sums.
"""

import os
import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextvars import ContextVar, copy_context
from typing import Any, NamedTuple, TypeVar

from oddrows.errors import InputError
from oddrows.progress import progress

R = TypeVar("R")
S = TypeVar("S")

_POLL_SECONDS = 0.005


class _SharedThreads(NamedTuple):
    """What two jobs that run side by side have in common."""

    #: A pool's extra thread takes one of these before it works.
    spare: threading.Semaphore
    abandoned: threading.Event


_shared: ContextVar[_SharedThreads | None] = ContextVar("shared threads", default=None)


def thread_count(n_jobs: int | None) -> int:
    """Threads for `n_jobs`: None or -1 is every core that the process may use, -2 all but one."""
    if n_jobs == 0:
        raise InputError("n_jobs cannot be 0. Give a number of threads, or None for every core.")
    if n_jobs is not None and n_jobs > 0:
        return n_jobs
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max(1, (cores or 1) + 1 + (n_jobs or -1))


def map_blocks(
    work: Callable[[int, int], R],
    total: int,
    block: int,
    n_jobs: int | None = None,
    description: str = "Scoring",
) -> list[R]:
    """`work(start, stop)` for each block of `range(total)`, in block order.

    The calling thread works too, and sees Ctrl-C between blocks: keep a block under 0.3 s.
    """
    if total <= block:
        return [work(0, total)] if total else []
    starts = range(0, total, block)
    results: list[Any] = [None] * len(starts)
    waiting = iter(starts)
    taking = threading.Lock()
    finished, shared = threading.Event(), _shared.get()

    def drain() -> None:
        try:
            while not finished.is_set():
                if shared and shared.abandoned.is_set():
                    raise CancelledError
                with taking:
                    start = next(waiting, None)
                if start is None:
                    return
                stop = min(start + block, total)
                results[start // block] = work(start, stop)
                advance(stop - start)
        finally:
            finished.set()

    def help_out() -> None:
        while shared and not shared.spare.acquire(blocking=False):
            if finished.wait(_POLL_SECONDS):
                return
        try:
            drain()
        finally:
            if shared:
                shared.spare.release()

    n_helpers = min(thread_count(n_jobs), len(starts)) - 1
    with progress(description, total) as advance, ThreadPoolExecutor(n_helpers or 1) as pool:
        helpers = [pool.submit(help_out) for _ in range(n_helpers)]
        drain()
        for helper in helpers:
            helper.result()
    return results


def side_by_side(
    first: Callable[[], R], second: Callable[[], S], n_jobs: int | None = None
) -> tuple[R, S]:
    """Two jobs at once, so that the serial stretches of each overlap with the other's work.

    Their calls of `map_blocks` share the threads of `n_jobs`; the job that ends first leaves its
    own to the other.
    """
    if (n_threads := thread_count(n_jobs)) == 1:
        return first(), second()
    shared = _SharedThreads(threading.Semaphore(n_threads - 2), threading.Event())

    def run(job: Callable[[], Any]) -> Any:
        _shared.set(shared)
        try:
            return job()
        finally:
            shared.spare.release()

    with ThreadPoolExecutor(1) as pool:
        try:
            later = pool.submit(copy_context().run, run, second)
            return copy_context().run(run, first), later.result()
        finally:  # after an error or Ctrl-C, the second job stops at its next block
            shared.abandoned.set()
