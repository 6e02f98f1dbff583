import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import oddrows
from oddrows.cli import main
from oddrows.review.matching import match_rows
from oddrows.table.adapters import as_table


def flagged(table, **options):
    scan = oddrows.scan(table, method="knn", columns=["kg", "count"], **options)
    return np.flatnonzero(scan.is_outlier).tolist()


def test_a_fine_row_is_not_flagged_wherever_it_moves_until_it_changes(parcels, review_of):
    review = review_of(parcels, (3, "fine"), (20, " Fine "), (41, ""))
    assert flagged(parcels) == [3, 20, 41]
    assert flagged(parcels, reviewed=review) == [41]
    assert flagged(parcels[::-1], reviewed=review) == [199 - 41]
    parcels.loc[20, "count"] += 1
    assert flagged(parcels, reviewed=review) == [20, 41]


def test_the_summary_counts_them_and_the_output_keeps_their_verdicts(parcels, review_of):
    first = oddrows.scan(parcels, method="knn", reviewed=review_of(parcels, (3, "fine")))
    assert "Marked fine, and so not flagged again: 1 row." in first.notes
    assert "0003" not in repr(first)
    assert flagged(parcels, reviewed=[first.table, review_of(parcels, (41, "fine"))]) == [20]


def test_top_counts_only_the_rows_that_are_still_open(parcels, review_of):
    assert flagged(parcels, top=2, reviewed=review_of(parcels, (3, "fine"))) == [20, 41]


def test_an_earlier_output_is_its_own_review_and_gets_new_results(parcels):
    earlier = oddrows.scan(parcels, method="knn").table.assign(verdict=None)
    earlier.loc[[3, 41], "verdict"] = ["fine", "ask the depot"]
    again = oddrows.scan(earlier, method="knn")
    assert list(again.table.columns) == list(earlier.columns)
    assert "verdict" not in [column.name for column in again.detector.columns_]
    assert again.is_outlier[[3, 20, 41]].tolist() == [False, True, True]


def test_a_verdict_column_of_the_users_own_is_data(parcels):
    parcels["verdict"] = np.resize(["fine", "prison", "acquitted"], len(parcels))
    for table in (parcels, oddrows.scan(parcels, method="knn").table):
        scan = oddrows.scan(table, method="knn")
        assert "verdict" in [column.name for column in scan.detector.columns_]
        assert scan.is_outlier[3]


@pytest.mark.parametrize(
    "saved_as",
    [
        {"date_format": "%m/%d/%Y %H:%M"},
        {"date_format": "%d.%m.%Y %H:%M:%S", "sep": ";", "decimal": ","},
        {"date_format": "%d/%m/%y %H:%M", "encoding": "utf-16"},
    ],
)
def test_a_review_may_be_retyped_by_a_spreadsheet(saved_as, parcels, review_of, tmp_path):
    parcels["sent"] = pd.Timestamp("2024-02-01 10:30:45")
    parcels["ratio"] = parcels["kg"] / 7
    review = review_of(parcels, (3, "fine"), (20, "FINE"))
    review["id"] = review["id"].astype(int)
    review["insured"] = review["insured"].astype(str).str.upper()
    review.to_csv(tmp_path / "review.csv", index=False, float_format="%.10g", **saved_as)
    parcels.to_csv(tmp_path / "parcels.csv", index=False)
    for table in (parcels, tmp_path / "parcels.csv"):
        assert flagged(table, reviewed=tmp_path / "review.csv") == [41]


def test_a_review_may_have_lost_its_date_format_and_last_digits(parcels, review_of):
    parcels["barcode"] = 297159828056198597 + 10**6 * np.arange(200)
    review = review_of(parcels, (3, "fine"), (20, "fine"))
    review["sent"] = (review["sent"] - pd.Timestamp("1899-12-30")).dt.days
    review["barcode"] = review["barcode"].map("{:.14E}".format)
    assert flagged(parcels, reviewed=review) == [41]


def test_a_row_that_is_partly_fine_is_passed_once_the_rest_is_fixed(parcels, review_of):
    review = review_of(parcels, (3, "fine", "kg"), (3, "fix", "size", "medium"))
    assert 3 in flagged(parcels, reviewed=review)
    assert 3 not in flagged(oddrows.fix(parcels, review).table, reviewed=review)


def test_a_review_that_cannot_tell_rows_apart_is_refused(parcels):
    with pytest.raises(oddrows.InputError, match="lacks count, kg"):
        flagged(parcels, reviewed={"size": "small", "verdict": "fine"})
    with pytest.raises(oddrows.InputError, match="no column named verdict"):
        flagged(parcels, reviewed=parcels)


def test_score_takes_a_review_and_never_writes_over_it(
    parcels, review_of, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    parcels.to_csv("parcels.csv", index=False)
    review_of(parcels, (3, "fine"), (20, "fine")).to_csv("review.csv", index=False)
    assert main(["fit", "parcels.csv", "--method", "knn", "--model", "m.model"]) == 0
    score = ["score", "m.model", "parcels.csv", "--reviewed", "review.csv", "-o"]
    assert main([*score, "out.csv"]) == 0
    assert "not flagged again: 2 rows" in capsys.readouterr().out
    assert pd.read_csv("out.csv").query("is_outlier").index.tolist() == [41]
    assert main([*score, "review.csv"]) == 2


def test_a_row_is_not_passed_while_one_of_its_findings_has_no_verdict(rng):
    table = pd.DataFrame(rng.normal(size=(100, 2)).round(2), columns=["a", "b"])
    table.loc[[4, 5]] = [[40, 50], [-60, 70]]
    review = table.loc[[4, 5, 5]].assign(outlier_row=[4, 5, 5], verdict=["fine", "fine", ""])
    scan = oddrows.scan(table, method="knn", threshold=10, reviewed=review)
    assert np.flatnonzero(scan.is_outlier).tolist() == [5]


@given(st.integers(0, 10_000))
def test_rows_match_exactly_when_their_cells_are_equal(seed):
    rng = np.random.default_rng(seed)
    cells = {"a": [1.5, -2.0, np.nan], "b": ["x", "=y", "7", None], "c": [10**12, 10**12 + 1]}
    review, table = (
        pd.DataFrame({name: rng.choice(np.array(pool, object), n) for name, pool in cells.items()})
        for n in (6, 30)
    )
    of_review, of_table = match_rows(as_table(review), as_table(table), list(cells))
    ours, theirs = (list(map(str, frame.to_numpy().tolist())) for frame in (review, table))
    assert (of_review[:, None] == of_table).tolist() == [[a == b for b in theirs] for a in ours]
