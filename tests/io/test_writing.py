import errno
import os
import subprocess
import sys
from datetime import date, timedelta

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from oddrows.errors import InputError, TooLargeError
from oddrows.io.atomic import atomic_path
from oddrows.io.read.reading import ReadOptions, read_batches, read_table
from oddrows.io.write.result_frames import to_native, with_results
from oddrows.io.write.writing import TableWriter, check_output
from oddrows.preprocess.encoder import Encoder
from oddrows.table.adapters import as_table

FORMATS = ["csv", "tsv.gz", "xlsx", "parquet", "jsonl"]
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs signals, links and file limits")


def write(path, *tables):
    with TableWriter(path) as writer:
        for table in tables:
            writer.write(table)
    return writer


@pytest.mark.parametrize("extension", FORMATS)
def test_batches_come_back_in_order_with_their_cells(extension, orders_path, tmp_path):
    path = tmp_path / f"out.{extension}"
    write(path, *read_batches(orders_path, rows=50))
    found = to_native(read_table(path)).cast({"ordered": pl.String})
    assert found.equals(to_native(read_table(orders_path)))
    assert read_table(path).cell(6, "order_id") == "007"
    assert list(tmp_path.iterdir()) == [path]


def test_a_plain_csv_file_is_copied_to_the_byte(orders_path, capfdbinary):
    write("-", read_table(orders_path))
    assert capfdbinary.readouterr().out == orders_path.read_bytes()


def test_a_file_from_a_german_excel_still_opens_there(saved, tmp_path):
    table = read_table(
        saved("Größe;n\n1.234,50;007\n-2,5;NA\n".encode("cp1252")), ReadOptions(encoding="cp1252")
    )
    results = {"score": np.array([0.25, np.nan]), "reason": np.array(["a; b", ""], object)}
    write(tmp_path / "out.csv", with_results(table, results))
    expected = '\ufeffGröße;n;score;reason\n1.234,50;007;0,25;"a; b"\n-2,5;NA;;\n'
    assert (tmp_path / "out.csv").read_text("utf-8") == expected


FORMULAS = ["=1+1", "+SUM(A1)", "-2+3", "@cmd", "-", "\t=A1", "{=A1}", "<r>a & b</r>"]
NUMBERS = ["-5", "+1.5", "-1,234.5", "-1E-07", "-5%", "-$3"]


@pytest.mark.parametrize("name", ["out.csv", "out.tsv"])
def test_formulas_gain_an_apostrophe_in_text_files_and_numbers_do_not(name, tmp_path):
    table = as_table({"=name": FORMULAS + NUMBERS, "n": [-1] * 14})
    writer = write(tmp_path / name, table, table)
    found = pl.read_csv(tmp_path / name, separator="\t" if "tsv" in name else ",")
    assert (
        found["'=name"].to_list() == ([f"'{f}" for f in FORMULAS[:6]] + FORMULAS[6:] + NUMBERS) * 2
    )
    assert "13 cells" in writer.notes[0]
    assert table.cell(0, "=name") == "=1+1"


def test_excel_gets_formulas_as_strings_and_numbers_as_numbers(saved, tmp_path):
    cells = [*FORMULAS, "007", "1234567890123456", "12E3"]
    text = "a,b,c\n" + "".join(f"{cell},-1.5,2024-01-02\n" for cell in cells)
    assert not write(tmp_path / "out.xlsx", read_table(saved(text))).notes
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert [(c.value, c.data_type) for c in sheet["A"][1:]] == [(cell, "s") for cell in cells]
    assert (sheet["B2"].value, sheet["C2"].value.date()) == (-1.5, date(2024, 1, 2))


@pytest.mark.parametrize("held_bytes", [0, 4, 10**6])
def test_a_column_is_numeric_in_parquet_only_if_all_its_batches_are(
    held_bytes, saved, tmp_path, monkeypatch
):
    monkeypatch.setattr("oddrows.io.write.sinks._MOST_HELD_BYTES", held_bytes)
    path = saved("a,b,c\n1,1,1\n2,NA,2\n3,2.5,=oops\n")
    write(tmp_path / "out.parquet", *read_batches(path, rows=1))
    found = pl.read_parquet(tmp_path / "out.parquet")
    assert found.rows() == [(1, 1.0, "1"), (2, None, "2"), (3, 2.5, "=oops")]


@pytest.mark.parametrize("extension", FORMATS)
def test_every_type_of_cell_can_be_written(extension, tmp_path):
    frame = pd.DataFrame(
        {
            "list": [[1], np.arange(2)],
            "span": [timedelta(hours=1), None],
            "zoned": pd.to_datetime(["2024-01-01", None], utc=True),
            "odd": [np.inf, np.nan],
            "kind": pd.Categorical(["=a", "b"]),
        }
    )
    extra = pl.DataFrame({"bytes": [b"\xff", None], "struct": [{"a": 1}] * 2, "null": [None] * 2})
    path = tmp_path / f"out.{extension}"
    write(path, as_table(as_table(frame).frame.hstack(extra)))
    assert read_table(path).cells.shape == (2, 8)


def test_excel_refuses_what_it_would_cut_off(tmp_path):
    for cells in (np.zeros(1_048_576), ["x" * 32_768]):
        with pytest.raises(TooLargeError, match=r"\.parquet instead"):
            write(tmp_path / "out.xlsx", as_table({"a": cells}))
    assert not list(tmp_path.iterdir())


def test_an_input_column_is_not_overwritten_by_a_result():
    table = with_results(as_table({"reason": ["mine"], "reason_2": [2]}), {"reason": ["ours"]})
    assert to_native(table).row(0, named=True) == {
        "reason": "mine",
        "reason_2": 2,
        "reason_3": "ours",
    }
    assert "'reason_3'" in table.notes[0]


def test_results_come_back_in_the_kind_of_frame_that_was_given():
    results = {"score": np.array([0.5, 1.5])}
    frame = pd.DataFrame({"a": pd.Categorical(["x", "y"]), 7: np.float32([1, 2])}, index=["r", "r"])
    found = to_native(with_results(as_table(frame), results))
    pd.testing.assert_frame_equal(found, frame.assign(**results))
    assert "score" not in frame
    assert to_native(with_results(as_table(frame), results).take([1]))["score"].tolist() == [1.5]
    arrow = pa.table({"a": ["x", "y"]})
    assert to_native(with_results(as_table(arrow), results)) == arrow.append_column(
        "score", [[0.5, 1.5]]
    )
    assert to_native(with_results(as_table(np.eye(2)), results)).columns == ["x0", "x1", "score"]


@posix_only
def test_a_bad_output_is_refused_before_any_work(saved, tmp_path):
    source = saved("a\n1\n")
    (tmp_path / "soft.csv").symlink_to(source)
    (tmp_path / "hard.csv").hardlink_to(source)
    refusals = {"out.doc": "format", "no/out.csv": "no folder", ".": "is a folder"}
    refusals |= dict.fromkeys(["table.csv", "soft.csv", "hard.csv"], "is an input")
    for name, message in refusals.items():
        with pytest.raises(InputError, match=message):
            check_output(tmp_path / name, ["-", source])


@posix_only
def test_a_replaced_file_keeps_its_permissions_and_its_links(saved, tmp_path):
    earlier = saved("earlier")
    earlier.chmod(0o640)
    (link := tmp_path / "link.csv").symlink_to(earlier)
    with atomic_path(link) as temporary:
        temporary.write_text("later")
    assert link.is_symlink()
    assert (earlier.read_text(), earlier.stat().st_mode & 0o777) == ("later", 0o640)


def test_an_error_while_writing_is_one_line_and_leaves_the_earlier_file(saved, tmp_path):
    path = saved("earlier")
    with pytest.raises(InputError, match="No space left"), atomic_path(path):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


PREAMBLE = """
import sys, numpy
from oddrows.errors import InputError
from oddrows.table.adapters import as_table
from oddrows.io.write.writing import TableWriter
table = as_table(numpy.random.default_rng(0).normal(size=(5_000, 3)))
"""
KILLED = """
writers = [TableWriter(path).__enter__() for path in sys.argv[1:]]
for writer in writers * 2:
    writer.write(table)
print(flush=True)
input()
"""
SMALL_DISK = """
import resource
resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))
"""
DISK_FULL = """
for path in sys.argv[1:]:
    for n_batches in (1, 2):
        try:
            with TableWriter(path) as writer:
                for _ in range(n_batches):
                    writer.write(table)
        except InputError as error:
            print(error)
"""


def test_a_killed_run_leaves_the_earlier_output_whole(saved):
    paths = [saved("earlier", f"out.{extension}") for extension in FORMATS]
    command = [sys.executable, "-c", PREAMBLE + KILLED, *paths]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as run:
        assert run.stdout.readline()
        run.kill()
    assert {path.read_text() for path in paths} == {"earlier"}


@posix_only
def test_a_full_disk_leaves_the_earlier_output_whole_and_nothing_else(saved, tmp_path):
    paths = [saved("earlier", f"out.{extension}") for extension in FORMATS]
    command = [sys.executable, "-B", "-c", PREAMBLE + SMALL_DISK + DISK_FULL, *paths]
    run = subprocess.run(command, capture_output=True, text=True, check=True)
    assert ["File too large" in line for line in run.stdout.splitlines()] == [True] * 2 * len(paths)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"] * len(paths)


@posix_only
@pytest.mark.parametrize("extension", ["csv.gz", "xlsx", "parquet"])
def test_on_a_full_disk_the_command_says_one_line(extension, saved, tmp_path):
    source = saved("a,b\n" + "".join(f"{i**0.5},{i % 7}\n" for i in range(4_000)))
    review = saved("a,b,verdict\n0,0,fine\n", "review.csv")
    program = SMALL_DISK + "import oddrows.cli; exit(oddrows.cli.main())"
    command = [sys.executable, "-B", "-c", program, "fix", source, "--reviewed", review]
    output = tmp_path / f"out.{extension}"
    run = subprocess.run([*command, "-o", output], capture_output=True, text=True)
    assert (run.returncode, len(run.stderr.splitlines())) == (2, 1)
    assert "File too large" in run.stderr


def test_excel_durations_past_a_day_stay_durations_and_a_date_in_1900_stays_a_date(tmp_path):
    spans = [timedelta(hours=h, seconds=5) for h in (3, 23, 24, 79, 1_500, 12_000)]
    days = [date(1900, 1, 5), *(date(2024, 1, d) for d in range(1, 6))]
    book = openpyxl.Workbook()
    for row in [("span", "day"), *zip(spans, days, strict=True)]:
        book.active.append(row)
    book.save(tmp_path / "in.xlsx")
    table = read_table(tmp_path / "in.xlsx")
    assert table.cells["day"][0] == days[0]
    hours = Encoder.fit(table)[1].values[:, 0]
    assert hours == pytest.approx([span / timedelta(hours=1) for span in spans])
    write(tmp_path / "out.xlsx", table)
    written = openpyxl.load_workbook(tmp_path / "out.xlsx").active["A"][1:]
    assert [cell.value for cell in written] == spans
