"""Scan, mark, fix and scan again, as a user would: through the report, and through the workbook."""

import shutil
import subprocess

import numpy as np
import openpyxl
import pytest

from oddrows.cli import main
from tests.report.conftest import read_csv, require

IN_GRAMS, IN_WORDS, HEAVY = [40, 90, 140, 190, 240, 290], 7, 100
HEADER = "parcel,sent,items,weight,note,owner"
NEW_FAULT = "0999,2024-03-01,many,10.10,later,secret-new"


def true_lines():
    rng, lines = np.random.default_rng(0), []
    for i in range(300):
        items = int(rng.integers(3, 12))
        weight = items * rng.uniform(1.9, 2.1) * (9 if i == HEAVY else 1)
        sent = f"2024-03-{rng.integers(1, 29):02}"
        lines.append([f"{i:04}", sent, str(items), f"{weight:.2f}", f"=see {i}", f"secret-{i}"])
    return lines


def text_of(lines):
    return "".join(f"{line}\n" for line in [HEADER, *map(",".join, lines)])


@pytest.fixture(autouse=True)
def _dirty_file(tmp_path, monkeypatch):
    lines = true_lines()
    lines[IN_WORDS][2] = "twelve"
    for i in IN_GRAMS:
        lines[i][3] = f"{1000 * float(lines[i][3]):.0f}"
    monkeypatch.chdir(tmp_path)
    (tmp_path / "parcels.csv").write_text(text_of(lines))


def run(*arguments):
    assert main([*map(str, arguments)]) == 0


def check_fix_and_next_scan(review, folder):
    run("fix", "parcels.csv", "--reviewed", review, "-o", "fixed.csv")
    fixed = [line.split(",") for line in (folder / "fixed.csv").read_text().splitlines()[1:]]
    for i, (line, true) in enumerate(zip(fixed, true_lines(), strict=True)):
        if i in IN_GRAMS:
            assert float(line[3]) == float(true[3])
            line[3] = true[3]
        assert line == true

    (folder / "next.csv").write_text(text_of([NEW_FAULT.split(","), *reversed(fixed)]))
    run("scan", "next.csv", "--ignore", "owner", "--reviewed", review, "-o", "again.csv")
    flagged = [line for line in read_csv(folder / "again.csv") if line["is_outlier"] == "true"]
    assert [line["parcel"] for line in flagged] == ["0999"]


@pytest.mark.usefixtures("no_pictures")
def test_through_the_report(show, tmp_path):
    run("scan", "parcels.csv", "--ignore", "owner", "--report", "report.html")
    page = show((tmp_path / "report.html").read_text(encoding="utf-8"))
    causes = page.texts("#causes .name")
    page.click("#causes .fix", nth=causes.index("weight is 1000 times too large"))
    page.fill("#search", "twelve")
    page.fill("#listing .new-value", true_lines()[IN_WORDS][2])
    page.fill("#search", "")
    page.choose("#show", "not yet marked")
    assert str(HEAVY) in page.texts("#listing .position button")
    for nth in range(len(page.texts("#listing .fine"))):
        page.click("#listing .fine", nth=nth)
    check_fix_and_next_scan(page.download("#download-review"), tmp_path)


def test_through_a_workbook_that_libreoffice_has_saved_again(tmp_path):
    require([] if shutil.which("soffice") else ["soffice"])
    run("scan", "parcels.csv", "--ignore", "owner", "-o", "scan.xlsx")
    book = openpyxl.load_workbook("scan.xlsx")
    header, *rows = book["rows"].iter_rows()
    for i, cells in enumerate(rows):
        row = {name.value: cell for name, cell in zip(header, cells, strict=True)}
        if i == IN_WORDS:
            row["suggested_value"].value = int(true_lines()[i][2])
        if row["is_outlier"].value:
            row["verdict"].value = "fix" if i in (IN_WORDS, *IN_GRAMS) else "fine"
    book.save("scan.xlsx")
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    save = ["soffice", profile, "--headless", "--convert-to", "xlsx", "--outdir", "saved"]
    subprocess.run([*save, "scan.xlsx"], check=True, capture_output=True)
    saved = openpyxl.load_workbook("saved/scan.xlsx")
    assert saved.sheetnames == ["rows", "causes"]
    assert saved["rows"].data_validations.dataValidation[0].formula1 == '"fine,fix"'
    check_fix_and_next_scan("saved/scan.xlsx", tmp_path)
