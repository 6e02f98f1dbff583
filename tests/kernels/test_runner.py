"""The kernel runner and the thread pool, in the places where Numba's own tools fail."""

import multiprocessing
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import oddrows
from oddrows.kernels.pool import map_blocks, side_by_side, thread_count

KERNEL = """
import logging, numpy
from oddrows.kernels.jit import kernel
from oddrows.kernels.helper import FACTOR

@kernel
def total(values):
    return FACTOR * values[0] + values[1]

logging.basicConfig(level=logging.INFO)
print(total(numpy.array([1.0, 2.0])))
"""
HELPER = "oddrows/kernels/helper.py"


@pytest.fixture
def run_kernel(tmp_path):
    (tmp_path / "job.py").write_text(KERNEL)
    package, caches = Path(oddrows.__file__).parent, shutil.ignore_patterns("__pycache__")
    shutil.copytree(package, tmp_path / "oddrows", ignore=caches)
    (tmp_path / HELPER).write_text("FACTOR = 10")

    def run(**variables):
        environment = {k: v for k, v in os.environ.items() if k != "NUMBA_CACHE_DIR"} | variables
        command = [sys.executable, "-B", tmp_path / "job.py"]
        done = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
        return float(done.stdout), "Compiling" in done.stderr

    return run


def test_a_kernel_is_compiled_once_and_again_when_its_cache_is_bad(run_kernel, tmp_path):
    assert run_kernel() == (12, True)
    for suffix in ("nbi", "nbc"):
        (cache_file,) = tmp_path.glob(f"__pycache__/*.{suffix}")
        cache_file.write_bytes(cache_file.read_bytes()[:40])
        assert run_kernel() == (12, True)
    assert run_kernel() == (12, False)
    (tmp_path / HELPER).write_text("FACTOR = 100")
    assert run_kernel() == (102, True)


def test_a_kernel_runs_where_no_cache_can_be_written(run_kernel, tmp_path):
    blocked = tmp_path / "__pycache__"
    blocked.touch()  # a file in the folder's place stops even root
    assert run_kernel(HOME=str(blocked), XDG_CACHE_HOME=str(blocked))[0] == 12
    assert not list(tmp_path.rglob("*.nbi"))


def threaded_scores(_=None):
    rng = np.random.default_rng(0)
    measure = oddrows.outlier_measure(rng.integers(0, 30, (6000, 20)))
    return measure + oddrows.KNNDetector(n_jobs=2).fit(rng.random((6000, 3))).outlier_scores_


def test_two_threads_can_call_at_once():
    with ThreadPoolExecutor(2) as pool:
        for scores in pool.map(threaded_scores, range(4)):
            np.testing.assert_array_equal(scores, threaded_scores())


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_can_call():
    in_parent = threaded_scores()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        np.testing.assert_array_equal(pool.apply_async(threaded_scores).get(120), in_parent)


@pytest.mark.parametrize("n_jobs", [1, 2, 5])
def test_blocks_come_back_in_order(n_jobs):
    assert map_blocks(lambda *span: span, 10, 4, n_jobs) == [(0, 4), (4, 8), (8, 10)]


def test_an_interrupt_stops_the_remaining_blocks():
    started = []

    def work(start, _):
        started.append(start)
        time.sleep(0.002)
        if start == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        map_blocks(work, 10_000, 1, n_jobs=2)
    assert len(started) < 1_000


def test_thread_counts():
    assert thread_count(None) == thread_count(-1) >= thread_count(-2) >= 1
    with pytest.raises(oddrows.InputError, match="n_jobs"):
        thread_count(0)


@pytest.mark.parametrize("n_jobs", [1, 2, 3])
def test_jobs_side_by_side_share_their_threads(n_jobs):
    running, counts = [], {"short": [], "long": []}

    def job(name, n_blocks):
        def work(start, _):
            running.append(start)
            counts[name].append(len(running))
            time.sleep(0.005)
            running.pop()
            return start

        return lambda: map_blocks(work, n_blocks, 1, n_jobs)

    assert side_by_side(job("short", 4), job("long", 60), n_jobs) == ([0, 1, 2, 3], [*range(60)])
    assert max(counts["short"]) <= n_jobs
    assert max(counts["long"]) == max(counts["long"][-20:]) == n_jobs


def test_an_interrupted_job_stops_the_one_beside_it():
    done = []

    def interrupted():
        raise KeyboardInterrupt

    def slow():
        map_blocks(lambda *_: done.append(time.sleep(0.01)), 1_000, 1, 2)

    with pytest.raises(KeyboardInterrupt):
        side_by_side(interrupted, slow, 2)
    assert len(done) < 100
    with pytest.raises(ZeroDivisionError):
        side_by_side(list, lambda: 1 / 0, 2)
