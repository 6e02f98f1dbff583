import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import oddrows
from oddrows.scanning import digest
from oddrows.scanning.scoring import Scorer
from oddrows.scanning.summary import summarise
from oddrows.table.adapters import as_table
from tests.conftest import ROOT


@pytest.fixture
def readings(rng):
    """Twelve words among the levels, and one far flow."""
    frame = pd.DataFrame(rng.uniform(10, 20, (600, 2)).round(2), columns=["level", "flow"])
    frame["level"] = frame["level"].astype(str)
    frame.loc[100:111, "level"] = [f"{number}x{number}" for number in range(12)]
    frame.loc[7, "flow"] = 400
    return frame


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas])
def test_findings_and_causes_are_frames_of_the_users_kind(convert, readings):
    scan = oddrows.scan(convert(readings), method="knn")
    assert type(scan.findings) is type(scan.causes) is type(scan.table)
    findings, causes = pl.DataFrame(scan.findings), pl.DataFrame(scan.causes)
    assert findings.row(0)[:4] == (7, "rare", "flow", "400")
    assert sorted(findings["row"][1:]) == list(range(100, 112))
    assert findings["reason"].to_list() == pl.DataFrame(scan.outliers)["reason"].to_list()
    assert causes.select("cause", "kind", "n_rows").rows() == [
        ("level is not a finite number", "error", 12),
        ("flow is unusual", "rare", 1),
    ]


def test_the_summary_leads_with_causes_and_a_common_one_hides_no_other_row(readings):
    lines = repr(oddrows.scan(readings, method="knn")).splitlines()
    assert lines[0].endswith("12 have a probable error, 1 is only rare.")
    assert lines[2].split() == ["12", "rows", "level", "is", "not", "a", "finite", "number"]
    assert sum("which is not a finite number" in line for line in lines) == 3
    assert any("flow is 400" in line for line in lines)


def test_many_rare_rows_of_one_cause_hide_no_other_but_fill_the_list(rng):
    values = rng.normal(size=(600, 2))
    values[:20, 0], values[20, 1] = 100 * 2.0 ** np.arange(20), 30
    summary = summarise(oddrows.scan(values, method="knn", top=21))
    shown = [int(row[0]) for row in summary.rows]
    assert (shown[:5], len(shown)) == ([19, 18, 17, 16, 15], 10)
    assert 20 in shown


def test_a_stream_counts_the_faults_of_rows_that_it_does_not_keep(readings, monkeypatch):
    monkeypatch.setattr(digest, "MOST_WORST_ROWS", 3)
    monkeypatch.setattr(digest, "MOST_SAMPLED_ROWS", 3)
    whole = oddrows.scan(readings, method="knn")
    batches = map(as_table(readings).take, np.array_split(np.arange(600), 17))
    streamed = Scorer(whole.detector).stream(batches)
    assert streamed.headline == whole.headline
    assert streamed.causes["n_rows"][0] == 12


def test_a_fault_takes_all_the_blame_and_a_file_gives_its_line(readings, saved):
    scan = oddrows.scan(saved("Readings\n\n" + readings.to_csv(index=False)), method="knn")
    assert scan.explain(100).shares == {"level": 1, "flow": 0}
    assert scan.findings.select("row", "line").row(0) == (7, 11)


@pytest.mark.parametrize("method", ["auto", "knn"])
def test_a_reason_does_not_change_with_the_threshold(method, readings):
    reasons = [
        oddrows.scan(readings, method=method, explain_all=True, **cut).table["reason"].tolist()
        for cut in ({}, {"top": 200}, {"threshold": 1e9})
    ]
    assert reasons[0] == reasons[1] == reasons[2]


def test_a_wrong_cell_has_the_expected_value_that_its_reason_quotes():
    scan = oddrows.scan(ROOT / "examples" / "invoices" / "invoices.csv")
    found = scan.findings.row(by_predicate=pl.col("row") == 41, named=True)
    assert found["suggested"] == "29.9"
    assert f"the expected {found['expected']};" in found["reason"]
    assert scan.explain(41).expected["weight_kg"] == pytest.approx(float(found["expected"]), 0.05)


def test_a_blank_file_is_not_called_ordinary(davis):
    blank = as_table(np.full((5, 2), np.nan))
    scan = Scorer(oddrows.KNNDetector().fit(davis)).score(blank)
    assert scan.headline.startswith("None of 5 rows could be scored")
