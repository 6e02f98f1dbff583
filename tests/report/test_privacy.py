from pathlib import Path

import pandas as pd
import pytest

import oddrows
from oddrows.report.privacy import Privacy


@pytest.mark.parametrize(
    ("command", "shown"),
    [
        (
            "oddrows scan '/home/ann/HR cases/a b.csv' -o../x/o.csv",
            "oddrows scan 'a b.csv' -oo.csv",
        ),
        (
            r"oddrows scan 'C:\Users\ann\a.csv' --report=out/r.html",
            "oddrows scan a.csv --report=r.html",
        ),
        ("oddrows scan lake/year=2024/a.parquet", "oddrows scan a.parquet"),
        ("oddrows scan year=2024/a.parquet", "oddrows scan a.parquet"),
        ("oddrows scan --label kind /home/ann/gone.csv", "oddrows scan --label kind gone.csv"),
        ("oddrows scan a.csv --rule 'a / b > 1' --ignore km/h m/s", None),
        ("oddrows scan 'https://ann:pw@localhost/hr/a.csv?sig=k/ey'", "oddrows scan a.csv"),
        ("oddrows scan postgresql://ann:p/w@localhost", "oddrows scan '***'"),
        ("oddrows scan a.csv --cluster localhost:8786", "oddrows scan a.csv --cluster '***'"),
        ("oddrows scan a.db --query 'select a/b from t'", "oddrows scan a.db --query '***'"),
        ("oddrows scan a.csv --cluster local --set n_neighbors=3", None),
        ("oddrows scan a.csv --set api_key=abc", "oddrows scan a.csv --set 'api_key=***'"),
        (
            "oddrows.scan('/home/ann/a.csv', ignore=['km/h'])",
            "oddrows.scan('a.csv', ignore=['km/h'])",
        ),
        (
            "oddrows.scan(table, reviewed=PosixPath('/ann/r.csv'), storage_options={'k': 'v'})",
            "oddrows.scan(table, reviewed=PosixPath('r.csv'), storage_options={'***': '***'})",
        ),
    ],
)
def test_a_command_keeps_file_names_and_options_and_no_more(command, shown):
    assert Privacy(command).command == (shown or command)


def test_notes_lose_the_folders_of_files_that_were_read():
    privacy = Privacy("oddrows scan hr", [Path("hr/2024/a.csv")])
    note = "Skipped hr/2024/b.csv, at 3 km/hr/2024/."
    assert privacy.text(note) == "Skipped b.csv, at 3 km/hr/2024/."


@pytest.mark.usefixtures("no_pictures")
def test_the_file_is_named_though_it_follows_a_secret():
    shown = Privacy("oddrows scan --query orders /srv/shop.db").command
    assert shown == "oddrows scan --query '***' shop.db"


def test_a_check_of_a_folder_does_not_show_where_it_is(rng, tmp_path):
    table = pd.DataFrame(rng.normal(size=(200, 2)), columns=["a", "b"])
    (folder := tmp_path / "payroll" / "march").mkdir(parents=True)
    for name in ("1.csv", "2.csv"):
        table.sample(50, random_state=0).to_csv(folder / name, index=False)
    scan = oddrows.scan(folder)
    assert "payroll" not in scan.to_html() + oddrows.check(scan.detector, folder).to_html()


def test_the_call_to_run_again_names_the_review(davis_path):
    review = oddrows.scan(davis_path).outliers.to_pandas().assign(verdict="fine")
    command = oddrows.scan(davis_path, reviewed=review, explain_all=True).command
    assert command.endswith("reviewed=review, explain_all=True)")


def test_a_rule_does_not_show_an_ignored_column(rng):
    table = {"x": rng.normal(size=50), "pay": [-881177, *range(49)]}
    scan = oddrows.scan(table, method="knn", ignore="pay", rules="pay >= 0")
    assert scan.is_outlier[0]
    assert "881177" not in scan.to_html()
