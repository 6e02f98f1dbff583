"""Peak memory, of a call in this process or of a whole command."""

import ctypes
import platform
import subprocess
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import psutil

_SAMPLE_SECONDS = 0.005


class Usage(NamedTuple):
    seconds: float
    megabytes: float
    answer: Any


def usage_of_call(work: Callable[[], Any]) -> Usage:
    """The time of one call, and how far it raises this process's resident memory."""
    process = psutil.Process()
    if platform.libc_ver()[0] == "glibc":  # or the call would reuse freed memory unseen
        ctypes.CDLL(None).malloc_trim(0)
    before = process.memory_info().rss
    seconds, peak, answer = _watched(process, work)
    return Usage(seconds, max(0, peak - before) / 1e6, answer)


def usage_of_command(command: Sequence[Any], **options: Any) -> Usage:
    """The time and peak resident memory of a whole process. Its answer is its standard error."""
    started = time.perf_counter()
    arguments = [str(part) for part in command]
    with psutil.Popen(
        arguments, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, **options
    ) as run:
        _, peak, (_, errors) = _watched(run, run.communicate)
    if run.returncode:
        raise RuntimeError(errors.decode())
    return Usage(time.perf_counter() - started, peak / 1e6, errors.decode())


def _watched(process: psutil.Process, work: Callable[[], Any]) -> tuple[float, int, Any]:
    peak = 0
    finished = threading.Event()

    def watch() -> None:
        nonlocal peak
        try:
            while not finished.wait(_SAMPLE_SECONDS):
                peak = max(peak, process.memory_info().rss)
        except psutil.Error:  # the command has ended
            return

    watcher = threading.Thread(target=watch)
    watcher.start()
    started = time.perf_counter()
    try:
        answer = work()
        return time.perf_counter() - started, peak, answer
    finally:
        finished.set()
        watcher.join()
