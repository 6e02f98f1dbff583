"""Evidently's drift preset on the same files. It needs pandas 2, so it runs in its own Python.

python -m venv evidently && evidently/bin/pip install evidently "pandas<3"
EVIDENTLY_PYTHON=evidently/bin/python python -m benchmarks DATA check_accuracy check_speed
"""

import json
import os
import subprocess
import sys
import time
import warnings
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks import broken_files


def ask(*arguments: object) -> Any:
    """What this module prints in Evidently's Python; None if none was named."""
    if not (python := os.environ.get("EVIDENTLY_PYTHON")):
        return None
    command = [python, "-m", __name__, *map(str, arguments)]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def drifted(history: pd.DataFrame, new: pd.DataFrame) -> list[tuple[str, ...]]:
    """The columns whose test fails. An error fails the file too, with the columns that it names."""
    from evidently import Report
    from evidently.presets import DataDriftPreset

    try:
        found = Report([DataDriftPreset()], include_tests=True).run(new, history).dict()
    except Exception as error:
        return [tuple(name for name in history if f"'{name}'" in str(error))]
    failed = [t["metric_config"]["params"] for t in found["tests"] if t["status"] == "FAIL"]
    return [(params["column"],) for params in failed if "column" in params]


def _protocol(data: str, seed: str) -> list[tuple[str, str, bool]]:
    """Each case's table and kind, and whether the answer is right."""
    folder, answers = Path(data), []
    for name in broken_files.real_tables(folder):
        table = broken_files.read(folder, name)
        history, new = broken_files.protocol(folder).split(table, int(seed))
        for case in broken_files.protocol_cases(folder, new, int(seed)):
            is_right = broken_files.is_right(case, drifted(history, case.table))
            answers.append((name, case.kind, is_right))
    return answers


def _seconds(history: str, new: str) -> float:
    earlier = pd.read_parquet(history)
    drifted(earlier[:100], earlier[100:200])  # imports
    started = time.perf_counter()
    drifted(earlier, pd.read_parquet(new))
    return time.perf_counter() - started


if __name__ == "__main__":
    os.environ["DO_NOT_TRACK"] = "1"
    warnings.simplefilter("ignore")
    print(json.dumps({"protocol": _protocol, "seconds": _seconds}[sys.argv[1]](*sys.argv[2:])))
