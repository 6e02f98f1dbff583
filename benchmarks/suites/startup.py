"""Whole processes on a small file: imports, compiling, reading and printing included."""

import os
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import Result, best_time
from benchmarks.interfaces import COMMAND

EXAMPLES = Path(__file__).parents[2] / "examples"
PEER_SCRIPT = """
import sys, pandas
from pyod.models.iforest import IForest
rows = pandas.read_csv(sys.argv[1]).select_dtypes("number")
print(IForest().fit(rows.fillna(rows.median())).decision_scores_.argmax())
"""


def run(data: Path) -> Iterator[Result]:
    yield Result("`oddrows --help`", seconds([COMMAND, "--help"]), " s")
    larger = [(data / "labelled" / f"{name}.csv", None) for name in ("satellite", "shuttle")]
    for file, target in [(EXAMPLES / "davis.csv", 1.2), *larger]:
        theirs = seconds([sys.executable, "-c", PEER_SCRIPT, file])
        with TemporaryDirectory() as empty_cache:
            scan = partial(seconds, [COMMAND, "scan", file], NUMBA_CACHE_DIR=empty_cache)
            first, later = scan(repeats=1), scan()
        peer = f"pandas and PyOD's IForest {theirs:.3g} s"
        job = f"`oddrows scan {file.name}`"
        yield Result(job, theirs / later, "x", f"oddrows {later:.3g} s, {peer}", target)
        detail = f"the first run takes {first:.3g} s"
        yield Result(f"{job}, compiling", first - later, " s", detail, at_most=10)


def seconds(command: list, repeats: int = 7, **variables: str) -> float:
    run = partial(
        subprocess.run, command, env=os.environ | variables, check=True, capture_output=True
    )
    return best_time(run, repeats, enough=10)[0]
