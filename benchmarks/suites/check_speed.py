"""`check` on 1,000,000 rows: beside `score` and Evidently, and whether its verdicts are right."""

import contextlib
import io
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

import oddrows
from benchmarks import broken_files, evidently_peer, tables
from benchmarks.harness import Result, best_time, race
from oddrows.cli import main

N_HISTORY, N_ROWS, N_COLUMNS = 50_000, 1_000_000, 20


def _command(*arguments: object) -> int:
    with contextlib.redirect_stdout(io.StringIO()):
        return main(list(map(str, arguments)))


def run(data: Path) -> Iterator[Result]:
    rows, _ = tables.clustered(N_HISTORY + N_ROWS, N_COLUMNS)
    table = pd.DataFrame(rows.round(2)).add_prefix("x_")
    history, new = table[:N_HISTORY], table[N_HISTORY:].reset_index(drop=True)
    detector = oddrows.AutoDetector().fit(history)
    with TemporaryDirectory() as folder:
        model, earlier, path = (Path(folder, name) for name in ("m", "a.parquet", "b.parquet"))
        oddrows.save(detector, model)
        history.to_parquet(earlier)
        new.to_parquet(path)
        job, peer = "check, 1,000,000 x 20", {"score": lambda: _command("score", model, path)}
        yield race(f"{job}, beside score", lambda: _command("check", model, path), peer, None, 0.8)
        if theirs := evidently_peer.ask("seconds", earlier, path):
            ours, _ = best_time(lambda: _command("check", model, path))
            detail = f"oddrows {ours:.3g} s, Evidently {theirs:.3g} s"
            yield Result(f"{job}, beside Evidently", theirs / ours, "x", detail, 5)

    wrong, n_cases = [], 0
    for case in broken_files.protocol_cases(data, new, seed=0):
        named = [problem.columns for problem in oddrows.check(detector, case.table).problems]
        n_cases += 1
        wrong += [case.kind] * (not broken_files.is_right(case, named) or len(named) > 1)
    detail = f"of {n_cases}, clean and broken; wrong: {', '.join(wrong) or 'none'}"
    yield Result("Right verdicts at that size", n_cases - len(wrong), "", detail, n_cases)
