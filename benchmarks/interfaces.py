"""One table through each interface, beside the peer, with the answers compared."""

import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import polars as pl

import oddrows
from benchmarks.contests import Contest
from benchmarks.harness import Result, best_time
from benchmarks.memory import usage_of_call, usage_of_command

COMMAND = Path(sys.executable).with_name("oddrows")


def fitted_scores(contest: Contest, X: np.ndarray, y: np.ndarray) -> np.ndarray:
    return contest.detector().fit(X, y).outlier_scores_


def warm_up(contest: Contest, X: np.ndarray, y: np.ndarray) -> None:
    """Compile the kernels, on enough rows to reach them all."""
    fitted_scores(contest, X[:3000], y[:3000])


def peer_time(contest: Contest, X: np.ndarray, y: np.ndarray) -> tuple[float, np.ndarray]:
    with warnings.catch_warnings(action="ignore"):
        return best_time(lambda: contest.peer(X, y), enough=1)


def through_each_interface(
    contest: Contest, X: np.ndarray, y: np.ndarray, with_peer: bool, at_least: float | None
) -> Result:
    """The peer's time over the estimator's. `scan` adds reasons; the command, CSV in and out."""
    frame = pl.DataFrame(X).with_columns(**({"class": y} if contest.uses_labels else {}))
    label = "class" if contest.uses_labels else None
    warm_up(contest, X, y)
    seconds, scores, estimator = _timed(lambda: fitted_scores(contest, X, y))
    _, table, scan = _timed(
        lambda: oddrows.scan(frame, label, contest.method, **contest.parameters).table
    )
    with TemporaryDirectory() as folder:
        frame.write_csv(Path(folder, "in.csv"))
        options = [f"--set={name}={value}" for name, value in contest.parameters.items()]
        options += ["--method", contest.method, *(["--label", label] if label else [])]
        command = usage_of_command(
            [COMMAND, "scan", "in.csv", "-o", "out.csv", *options], cwd=folder
        )
        written = pl.read_csv(Path(folder, "out.csv"), columns=["outlier_score"])
    for other in (table, written):
        np.testing.assert_allclose(other["outlier_score"], scores, rtol=1e-9, atol=1e-12)

    job = f"{contest.method}, {len(X):,} x {X.shape[1]}"
    detail = (
        f"estimator {estimator}; scan {scan}; "
        f"command {command.seconds:.3g} s, {command.megabytes:.0f} MB"
    )
    if not with_peer:
        return Result(job, seconds, " s", detail)
    theirs, peer_scores = peer_time(contest, X, y)
    detail += f"; {contest.peer_name} {theirs:.3g} s, {contest.check(scores, peer_scores)}"
    return Result(job, theirs / seconds, "x", detail, at_least)


def _timed(work: Callable[[], Any]) -> tuple[float, Any, str]:
    seconds, megabytes, answer = usage_of_call(work)
    if seconds < 1:
        seconds = min(seconds, best_time(work, enough=1)[0])
    return seconds, answer, f"{seconds:.3g} s, +{megabytes:.0f} MB"
