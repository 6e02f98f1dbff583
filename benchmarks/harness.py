"""Timing, data loading and the result line that every suite shares.

A suite is a module with `run(data)`, which takes the data folder and yields results.
"""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np


class Result(NamedTuple):
    """One measured figure, with the bound that it should meet, if it has one."""

    job: str
    value: float
    unit: str = "x"
    detail: str = ""
    at_least: float | None = None
    at_most: float | None = None


def best_time(work: Callable[[], Any], repeats: int = 3, enough: float = 3.0) -> tuple[float, Any]:
    """The shortest of several runs, and the answer. Runs stop once they total `enough` seconds."""
    times: list[float] = []
    while len(times) < repeats and sum(times) < enough:
        started = time.perf_counter()
        answer = work()
        times.append(time.perf_counter() - started)
    return min(times), answer


def race(
    job: str,
    ours: Callable[[], Any],
    peers: dict[str, Callable[[], Any]],
    check: Callable[[Any, Any], None] | None = None,
    at_least: float | None = None,
) -> Result:
    """The fastest peer's time over ours. `check(ours, theirs)` raises if the answers differ."""
    ours()  # compiles
    our_time, our_answer = best_time(ours)
    peer_times = {}
    for name, peer in peers.items():
        peer_times[name], answer = best_time(peer)
        if check:
            check(our_answer, answer)
    times = {"oddrows": our_time} | dict(sorted(peer_times.items(), key=lambda item: item[1]))
    detail = ", ".join(f"{name} {seconds:.3g} s" for name, seconds in times.items())
    return Result(job, min(peer_times.values()) / our_time, "x", detail, at_least)


def adbench_table(data: Path, name: str) -> np.ndarray:
    """An ADBench table by its name, such as "cover", with standardised columns."""
    (path,) = (data / "adbench").glob(f"*_{name}.npz")
    rows = np.load(path)["X"].astype(float)
    spread = rows.std(axis=0)
    return (rows - rows.mean(axis=0)) / np.where(spread > 0, spread, 1)
