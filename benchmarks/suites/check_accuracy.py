"""`check` on clean and broken files: split at random, following in time, very short, very long."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import pandas as pd

import oddrows
from benchmarks import broken_files as files
from benchmarks import evidently_peer
from benchmarks.harness import Result

# The tests were designed on two tables in three, with seeds 0 to 3.
SEEDS = (0, 4)
SHARES_IN_TIME = (0.6, 0.8)


class Answer(NamedTuple):
    table: str
    kind: str
    is_right: bool
    found: str = ""


def run(data: Path) -> Iterator[Result]:
    for seed in SEEDS:
        found = [
            answers for name in files.real_tables(data) for answers in at_random(data, name, seed)
        ]
        protocol, further, short = (list(chain(*found[k::3])) for k in range(3))
        yield from rates(data, f"at random, seed {seed}", protocol, targets=(2, 95))
        yield from rates(data, f"further faults, seed {seed}", further)
        yield from rates(data, f"20 rows, seed {seed}", short)
    if theirs := evidently_peer.ask("protocol", data, SEEDS[0]):
        yield from rates(data, f"Evidently, seed {SEEDS[0]}", [Answer(*each) for each in theirs])
    found = [answer for name in files.TIME_COLUMNS for answer in in_time(data, name)]
    yield from rates(data, "following in time", found)
    yield from flights(data)


def judge(name: str, detector: oddrows.Detector, case: files.Case) -> Answer:
    problems = oddrows.check(detector, case.table).problems
    is_right = files.is_right(case, [problem.columns for problem in problems])
    return Answer(name, case.kind, is_right, problems[0].kind if problems else "")


def at_random(data: Path, name: str, seed: int) -> list[list[Answer]]:
    """For the protocol's faults, for further ones, and for the protocol's in files of 20 rows."""
    history, new = files.protocol(data).split(files.read(data, name), seed)
    detector, cases = (
        oddrows.AutoDetector().fit(history),
        list(files.protocol_cases(data, new, seed)),
    )
    groups = cases, files.further_cases(new, seed), map(files.shortened, cases)
    return [[judge(name, detector, case) for case in group] for group in groups]


def in_time(data: Path, name: str) -> Iterator[Answer]:
    for seed, share in enumerate(SHARES_IN_TIME):
        history, new = files.split_in_time(files.read(data, name), files.TIME_COLUMNS[name], share)
        detector = oddrows.AutoDetector().fit(history)
        yield from (judge(name, detector, case) for case in files.protocol_cases(data, new, seed))


def rates(
    data: Path, job: str, answers: list[Answer], targets: tuple = (None, None)
) -> Iterator[Result]:
    frame = pd.DataFrame(answers)
    frame["held_out"] = [files.is_held_out(data, name) for name in frame.table]
    clean, broken = frame[frame.kind == files.CLEAN], frame[frame.kind != files.CLEAN]
    if len(clean):
        failed, held = ~clean.is_right, ~clean.is_right[clean.held_out]
        detail = f"{failed.sum()} of {len(failed)}; held-out tables {held.sum()} of {len(held)}"
        detail += "".join(
            f"; {n} {kind}" for kind, n in clean.found[failed].value_counts().items() if kind
        )
        yield Result(
            f"Clean files failed, {job}", 100 * failed.mean(), "%", detail, None, targets[0]
        )
    by_kind = broken.groupby("kind").is_right.mean()
    misses = ", ".join(f"{kind} {share:.0%}" for kind, share in by_kind[by_kind < 1].items())
    detail = (
        f"of {len(broken)}; held-out tables {broken.is_right[broken.held_out].mean():.1%}; {misses}"
    )
    yield Result(
        f"Broken files caught, {job}", 100 * broken.is_right.mean(), "%", detail, targets[1]
    )


def flights(data: Path) -> Iterator[Result]:
    january, february, march = (
        files.read(data, f"known/flights_{m}") for m in ("jan", "feb", "mar")
    )
    detector = oddrows.AutoDetector().fit(pd.concat([january, february], ignore_index=True))
    verdict = oddrows.check(detector, march)
    flagged = 100 * verdict.n_flagged / verdict.n_rows
    yield Result("March flights flagged", flagged, "%", verdict.headline, at_most=0.5)
    verdict = oddrows.check(detector, march.assign(distance=march.distance * 1.609))
    detail = " ".join(problem.message for problem in verdict.problems)
    yield Result("Problems with March in kilometres", len(verdict.problems), "", detail, 1, 1)
