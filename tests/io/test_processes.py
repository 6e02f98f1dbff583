"""What only a real process shows: a fork, a code page, and a redirected standard input."""

import os
import subprocess
import sys

import pytest

FORKED = """
import multiprocessing, sys, numpy, pandas, polars, oddrows
from oddrows.preprocess.labels import learn_classes

frame = pandas.DataFrame({"x": numpy.arange(300) % 7 + 0.5, "kind": list("abc") * 100})
numbers = oddrows.GammaDetector().fit(frame[["x"]].to_numpy())
JOBS = {
    "file": lambda: oddrows.scan(sys.argv[1], method="gamma"),
    "frame": lambda: oddrows.GammaDetector().fit(frame).predict(frame),
    "array": lambda: numbers.predict(frame[["x"]].to_numpy()),
    "labels": lambda: learn_classes(["1", "2,5"] * 200),
}

def attempt(job):
    try:
        JOBS[job]()
    except oddrows.InputError as error:
        return "refused" if "spawn" in str(error) else str(error)
    return "works"

for _ in range(2):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        print(*pool.map_async(attempt, JOBS).get(60))
    JOBS["file"]()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork, and threads that can be listed")
def test_a_forked_child_works_or_is_refused_at_once(davis_path):
    run = subprocess.run([sys.executable, "-c", FORKED, davis_path], capture_output=True, text=True)
    assert run.stdout.splitlines() == ["works works works works", "refused refused works works"]


def command(*arguments, **options):
    line = [sys.executable, "-m", "oddrows", "scan", *arguments, "--method", "gamma"]
    return subprocess.run(line, capture_output=True, **options)


def test_a_code_page_that_lacks_a_letter_gives_no_traceback(saved):
    path = saved("ciężar\n" + "1\n2\n3\n" * 20 + "900\n")
    run = command(path, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert (run.returncode, rb"ci\u0119\u017car is 900" in run.stdout) == (0, True)


def test_the_file_behind_standard_input_is_not_overwritten(saved):
    path = saved(text := "A title\na,b\n1,2\n2,3\n4,1\n")
    with path.open() as file:
        run = command("-", "-o", path, stdin=file)
    assert (run.returncode, b"is an input" in run.stderr, path.read_text()) == (2, True, text)
