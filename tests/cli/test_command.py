import io
import shutil
import subprocess
import sys
from typing import NamedTuple

import numpy as np
import pandas as pd
import polars as pl
import pytest

import oddrows
from oddrows.cli import main
from oddrows.detectors.core.registry import METHODS
from tests.conftest import ROOT


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def run(capfd, tmp_path, monkeypatch):
    for name in ("davis.csv", "iris.csv"):
        shutil.copy(ROOT / "examples" / name, tmp_path)
    monkeypatch.chdir(tmp_path)
    return lambda line: Outcome(main(line.split()), *capfd.readouterr())


def in_new_process(*arguments, **options):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=True, **options)


@pytest.mark.parametrize("method", [name for name in METHODS if name not in ("label", "proximity")])
def test_every_method_shows_the_worst_row_first(run, method):
    status, out, _ = run(f"scan davis.csv --method {method} --columns weight height")
    assert status == 0
    first_row = out.partition("\nrow ")[2].splitlines()[1]
    assert first_row.split()[0] == "11"
    assert "height is 57" in first_row or "weight is 166" in first_row


def test_the_forest_job_writes_a_table_a_plot_and_a_report(run, tmp_path):
    line = "scan iris.csv --label species --method proximity -o o.csv --plot o.png --report o.html"
    assert run(line).status == 0
    written, given = (pd.read_csv(name, dtype=str) for name in ("o.csv", "iris.csv"))
    pd.testing.assert_frame_equal(written[given.columns], given)
    scores = oddrows.scan("iris.csv", "species", "proximity").scores
    np.testing.assert_allclose(written["outlier_score"].astype(float), scores)
    assert (tmp_path / "o.png").read_bytes().startswith(b"\x89PNG")
    assert line in (tmp_path / "o.html").read_text()


def test_settings_and_column_lists_reach_the_detector(run):
    run("scan davis.csv --method knn --set n_neighbors=3 --set scaling=none "
        "--ignore SEX,repwt --ignore repht --contamination 5% -o o.csv")  # fmt: skip
    frame = pd.read_csv("o.csv")
    detector = oddrows.KNNDetector(n_neighbors=3, scaling=None, contamination=0.05)
    detector.fit(frame[["weight", "height"]])
    np.testing.assert_allclose(frame["outlier_score"], detector.outlier_scores_)
    np.testing.assert_array_equal(frame["is_outlier"], detector.is_outlier_)


@pytest.mark.parametrize(("file", "options"), [("davis.csv", ""), ("iris.csv", "--label species")])
def test_fit_then_score_equals_scan(run, file, options, tmp_path):
    run(f"scan {file} {options} -o scanned.csv")
    assert run(f"fit {file} {options} --model m").status == 0
    assert run(f"score m {file} -o scored.csv").status == 0
    pd.testing.assert_frame_equal(pd.read_csv("scored.csv"), pd.read_csv("scanned.csv"))


def test_score_says_when_a_column_has_gone_blank(run):
    run("fit davis.csv --model m")
    pd.read_csv("davis.csv").assign(height=None).to_csv("blank.csv", index=False)
    assert "Problem: height is blank in all 200 rows" in run("score m blank.csv").out


def test_a_pipeline_can_fail_on_outliers(run):
    run("fit davis.csv --model m")
    assert run("score m davis.csv --fail-on-outliers").status == 1
    assert run("score m davis.csv --fail-on-outliers --threshold 1e9").status == 0


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("scan nowhere.csv", "nowhere.csv"),
        ("scan iris.csv --label specie", "Did you mean 'species'?"),
        ("scan iris.csv --ignore petal_lenght", "Did you mean 'petal_length'?"),
        ("scan iris.csv --method lofs", "Did you mean 'lof'?"),
        ("scan iris.csv --method knn --set n_neighbours=3", "Did you mean 'n_neighbors'?"),
        ("scan iris.csv --method knn --set n_neighbors=many", "n_neighbors must be"),
        ("scan iris.csv --set oops", "NAME=VALUE"),
        ("scan iris.csv --contamination 5", "contamination must be"),
        ("scan iris.csv --top 3 --threshold 1", "not allowed with"),
        ("scan iris.csv --top 0", "top must be"),
        ("scan iris.csv --colour", "--colour"),
        ("scan iris.csv -o iris.csv", "input"),
        ("scan iris.csv --report iris.csv", "input"),
        ("fit iris.csv --model iris.csv", "input"),
        ("fit iris.csv --model davis.csv", "named like a table"),
        ("scan iris.csv --report davis.csv", "davis.html"),
        ("scan iris.csv -o out.doc", ".csv"),
        ("scan iris.csv --plot out.doc", ".png"),
        ("scan iris.csv -o nowhere/out.csv", "nowhere"),
        ("scan iris.csv -o same.csv --report same.csv", "of their own"),
        ("score iris.csv davis.csv", "not a model file"),
        ("score nowhere davis.csv", "oddrows fit"),
    ],
)
def test_a_mistake_gets_one_line_and_status_2(run, line, message, tmp_path):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    status, out, err = run(line)
    assert (status, out, len(err.splitlines())) == (2, "", 1)
    assert message in err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize("terminal", [False, True])
def test_users_text_stays_text_in_the_terminal(run, monkeypatch, terminal):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: terminal)
    monkeypatch.setenv("COLUMNS", "400")
    frame = pd.read_csv("davis.csv").rename(columns={"height": "[bold]身長\x1b[2J"})
    frame.to_csv("odd.csv", index=False)
    out = run("scan odd.csv").out
    assert "[bold]身長\\x1b[2J is 57" in out
    assert "\x1b[2J" not in out
    assert ("─" in out) == terminal


def test_a_file_that_is_read_while_numba_loads_gives_the_same_answers(run, monkeypatch, tmp_path):
    (tmp_path / "empty.csv").write_text("a,b\n")
    lines = ["scan davis.csv", "scan empty.csv"]
    wanted = list(map(run, lines))
    monkeypatch.setattr("oddrows.scanning.local._LARGE_FILE_BYTES", 0)
    assert [run(line)[:2] for line in lines] == [outcome[:2] for outcome in wanted]


def test_in_a_pipe_the_table_goes_to_stdout_and_messages_to_stderr(davis_path):
    done = in_new_process("-m", "oddrows", "scan", "-", "-o", "-", input=davis_path.read_text())
    assert pd.read_csv(io.StringIO(done.stdout))["outlier_score"].idxmax() == 11
    assert "of 200 rows" in done.stderr


@pytest.mark.parametrize("arguments", [["--help"], ["scan", "examples/davis.csv"]])
def test_help_and_small_scans_import_nothing_slow(arguments):
    done = in_new_process("-X", "importtime", "-m", "oddrows", *arguments, cwd=ROOT)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "oddrows.cli" in imported
    assert not imported & {"sklearn", "matplotlib", "rich"}


def test_labels_are_still_checked_if_their_header_changes_case(tmp_path, capsys):
    rng = np.random.default_rng(0)
    frame = pl.DataFrame({"x": rng.normal(size=200) + np.repeat([0, 9], 100)})
    frame = frame.with_columns(kind=pl.Series(["a"] * 100 + ["b"] * 100))
    model, path = str(tmp_path / "m.model"), tmp_path / "table.csv"
    frame.write_csv(path)
    assert main(["fit", str(path), "--label", "kind", "--model", model]) == 0
    frame[0, "kind"] = "b"
    frame.rename({"kind": "Kind"}).head(3).write_csv(path)
    capsys.readouterr()
    assert main(["score", model, str(path), "--new", "-o", str(tmp_path / "out.csv")]) == 0
    assert pl.read_csv(tmp_path / "out.csv")["outlier_kind"][0] == "label"


def test_an_empty_file_name_does_not_stand_for_the_folder(capsys):
    assert main(["scan", ""]) == 2
    assert "name of the file is empty" in capsys.readouterr().err
