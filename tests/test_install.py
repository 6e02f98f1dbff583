"""The package runs its main job when installed outside the checkout."""

import os
import shutil
import subprocess
import sys

from tests.conftest import ROOT


def test_a_built_wheel_holds_all_that_it_needs(tmp_path):
    def python(*arguments, **options):
        command = [sys.executable, *arguments]
        return subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, **options)

    python("-m", "build", "--wheel", "--no-isolation", "--outdir", "dist", ROOT)
    (wheel,) = tmp_path.glob("dist/*.whl")
    shutil.unpack_archive(wheel, tmp_path / "site", "zip")
    installed = os.environ | {"PYTHONPATH": str(tmp_path / "site")}

    where = python("-c", "import oddrows; print(oddrows.__file__)", env=installed).stdout
    assert str(tmp_path / "site").encode() in where
    job = ["scan", ROOT / "examples" / "iris.csv", "--label", "species", "--method", "proximity"]
    done = python("-m", "oddrows", *job, "--report", "iris.html", env=installed)
    assert b"of 150 rows" in done.stdout
    assert b"Compiling" in done.stderr
    assert (tmp_path / "iris.html").stat().st_size > 10_000
