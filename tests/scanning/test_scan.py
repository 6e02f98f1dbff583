import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import oddrows
from oddrows.io.read.reading import read_table
from oddrows.scanning import digest
from oddrows.scanning.scoring import Scorer
from oddrows.table.adapters import as_table
from tests.detectors.samples import mixed_frame

RESULTS = [
    "outlier_score",
    "is_outlier",
    "reason",
    "outlier_kind",
    "suspect_column",
    "suggested_value",
]


def test_with_no_options_it_finds_the_swapped_row_and_says_why(davis_path):
    scan = oddrows.scan(davis_path)
    assert scan.ranking[0] == 11
    assert scan.is_outlier[11]
    assert scan.table["reason"][11] == "weight is 166 and height is 57, as if they were swapped"
    assert scan.explain(11).reason == scan.outliers["reason"][0] == scan.table["reason"][11]
    assert scan.headline in repr(scan)


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas])
def test_results_come_back_in_the_same_kind_of_frame(convert):
    frame = mixed_frame(80)
    given = convert(frame)
    scan = oddrows.scan(given)
    assert type(scan.table) is type(scan.outliers) is type(given)
    assert pl.DataFrame(scan.table).columns == [*frame.columns, *RESULTS]
    np.testing.assert_array_equal(scan.scores, oddrows.scan(frame).scores)


def test_the_pandas_index_is_kept():
    frame = mixed_frame(80).set_index("id")
    frame.loc["A0007", "mass"] = 90
    scan = oddrows.scan(frame)
    pd.testing.assert_frame_equal(scan.table[frame.columns], frame)
    assert scan.outliers.index[0] == "A0007"
    assert "A0007" in repr(scan)


def test_a_labelled_scan_suggests_labels_and_keeps_unlabelled_rows():
    frame = mixed_frame(300)
    wrong = frame["length"].idxmax()
    frame.loc[wrong, "grade"] = "short"
    frame.loc[5, "grade"] = None
    scan = oddrows.scan(frame, label="grade")
    assert list(scan.table.columns[-6:-3]) == ["suggested_label", "label_score", "cell_score"]
    assert scan.table.loc[wrong, "suggested_label"] == "long"
    assert "labelled short" in scan.explain(wrong).reason
    assert np.isfinite(scan.scores[5])
    assert any("without a label: 1 row" in note for note in scan.notes)
    for rows in (frame, frame.drop(columns="grade")):
        np.testing.assert_array_equal(oddrows.scan(rows, frame["grade"]).scores, scan.scores)
        detector = oddrows.LabelDetector().fit(rows, frame["grade"])
        np.testing.assert_array_equal(detector.outlier_scores_, scan.scores)


def test_the_cut_can_be_a_share_a_score_or_a_count(davis):
    assert oddrows.scan(davis, contamination=0.05).n_flagged == 10
    assert oddrows.scan(davis, top=3).n_flagged == 3
    assert oddrows.scan(davis, threshold=1e9).n_flagged == 0
    with pytest.raises(oddrows.InputError, match="only one"):
        oddrows.scan(davis, top=3, threshold=1)


def test_a_tied_group_is_flagged_whole_and_the_real_share_reported():
    scan = oddrows.scan(np.repeat([0.0, 50.0], [92, 8])[:, None], contamination=0.05)
    assert np.flatnonzero(scan.is_outlier).tolist() == list(range(92, 100))
    assert "8 of 100 rows (8.0%)" in scan.headline


def test_when_nothing_stands_out_it_says_so_and_shows_the_most_unusual(rng):
    scan = oddrows.scan(rng.random((300, 2)))
    assert repr(scan).startswith("None of 300 rows stands out")
    assert scan.explain(scan.ranking[0]).reason in repr(scan)
    assert not any(scan.table["reason"])
    assert all(oddrows.scan(rng.random((30, 2)), explain_all=True).table["reason"])


def test_function_and_estimator_give_the_same_scores(davis):
    given = oddrows.LOFDetector(n_neighbors=7)
    scores = oddrows.scan(davis, method="lof", n_neighbors=7).scores
    np.testing.assert_array_equal(oddrows.scan(davis, method=given).scores, scores)
    assert not hasattr(given, "threshold_")
    np.testing.assert_array_equal(given.fit(davis).outlier_scores_, scores)


def test_a_digest_is_the_same_however_the_table_was_split(rng, monkeypatch):
    monkeypatch.setattr(digest, "MOST_WORST_ROWS", 20)
    monkeypatch.setattr(digest, "MOST_SAMPLED_ROWS", 50)
    table = as_table(pl.DataFrame(rng.standard_normal((1000, 2))))
    whole = oddrows.scan(table, contamination=0.03)
    one, many = (
        Scorer(whole.detector).stream(map(table.take, np.array_split(np.arange(1000), parts)))
        for parts in (1, 7)
    )
    np.testing.assert_array_equal(one.positions, many.positions)
    np.testing.assert_array_equal(many.positions[many.ranking[:20]], whole.ranking[:20])
    assert (many.n_rows, many.n_flagged) == (1000, 30)
    assert many.weights.sum() == pytest.approx(1000)
    assert len(many.rows) <= 70


def test_the_ranking_keeps_tied_rows_in_order_and_unscored_ones_last(rng):
    X = rng.integers(0, 4, (500, 2)).astype(float)
    X[[7, 3]] = np.nan
    scan = oddrows.scan(X, method="knn", contamination=0)
    np.testing.assert_array_equal(scan.ranking, np.argsort(-scan.scores, kind="stable"))


@pytest.mark.parametrize("kind", [np.array, pd.DataFrame, pl.DataFrame])
def test_a_scan_is_not_changed_by_later_changes_to_the_table(kind, rng):
    X = rng.normal(size=(100, 2))
    X[3, 0] = 40
    data = kind(X.copy())
    scan = oddrows.scan(data)
    if kind is pd.DataFrame:
        data["score"] = scan.scores
        data.iloc[:, 0] = 0.0
    else:
        data[3, 0] = 0.0
    worst = np.array(scan.outliers[:1])[0]
    assert (worst[0], len(worst)) == (40, 8)
    assert "is 40" in worst[-4]


def test_a_pandas_index_is_written_unless_it_counts_the_rows(rng, tmp_path):
    frame, path = pd.DataFrame({"a": rng.normal(size=20)}), tmp_path / "out.csv"
    keys = [f"P{i}" for i in range(20)]
    for index, first in [
        (frame.index, ["a", "outlier_score"]),
        (pd.Index(keys, name="patient"), ["patient", "a"]),
        (pd.MultiIndex.from_arrays([keys, keys], names=[None, "a"]), ["index", "a_2"]),
    ]:
        oddrows.scan(frame.set_axis(index)).write(path)
        written = pl.read_csv(path)
        assert written.columns[:2] == first
    assert written["index"].to_list() == keys


def test_codes_that_are_equal_as_numbers_stay_text(tmp_path):
    path = tmp_path / "codes.csv"
    rows = (f"{['1.1', '1.10'][i % 2]},{i % 7}.50\n" for i in range(60))
    path.write_text("version,price\n" + "".join(rows))
    assert oddrows.scan(path).table.row(1)[:2] == ("1.10", 1.5)


def test_one_price_spelt_otherwise_is_still_a_number(tmp_path):
    path = tmp_path / "prices.csv"
    path.write_text("price,n\n1.50,1\n" + "1.5,2\n2.25,3\n" * 100)
    assert oddrows.scan(path).table["price"].dtype == pl.Float64


@pytest.mark.parametrize(
    ("usual", "slip"), [("3.{:03}", "3,1"), ("05/0{0}/2024", "13/05/2024")], ids=["number", "date"]
)
def test_one_slip_in_new_rows_does_not_change_how_the_others_are_read(usual, slip, tmp_path):
    cells = [usual.format(1 + i % 9) for i in range(50)]
    clean, slipped = tmp_path / "clean.csv", tmp_path / "slipped.csv"
    pl.DataFrame({"cell": cells, "n": range(50)}).write_csv(clean)
    pl.DataFrame({"cell": [*cells, slip], "n": range(51)}).write_csv(slipped)
    detector = oddrows.scan(clean, day_first=False).detector
    expected, found = (detector.encode(read_table(path)) for path in (clean, slipped))
    np.testing.assert_array_equal(found[:50], expected)


def test_a_pandas_index_names_rows_everywhere_and_keeps_its_zone(rng, tmp_path):
    days = pd.date_range("2020-01-01", periods=50, tz="Europe/Berlin", name="day")
    frame = pd.DataFrame({"a": np.append(99, rng.normal(size=49))}, days)
    scan = oddrows.scan(frame)
    scan.write(tmp_path / "out.csv")
    assert "\n2020-01-01T00:00:00.000000+0100,99" in (tmp_path / "out.csv").read_text()
    assert "2020-01-01 00:00" in repr(scan)
    assert "2020-01-01 00:00:00+01:00" in scan.to_html()
