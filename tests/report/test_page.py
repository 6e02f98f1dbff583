import json
import re

import numpy as np
import polars as pl
import pytest

import oddrows
from oddrows.detectors.core.registry import METHODS
from oddrows.errors import InputError
from oddrows.scanning.scoring import Scorer
from oddrows.table.adapters import as_table

# Of the 5 MB, this much is for pictures.
MOST_BYTES = 5_000_000 - 800_000

pytestmark = pytest.mark.usefixtures("no_pictures")


def data_of(page):
    return json.loads(re.search('id="data">(.*?)</script>', page)[1])


def test_a_long_table_gives_as_many_rows_as_fit_and_says_what_it_left_out(rng):
    scan = oddrows.scan(rng.normal(size=(4_000, 20)), method="noisy-normal", top=3_500, tol=0.1)
    page = scan.to_html()
    positions = [row["position"] for row in data_of(page)["rows"]]
    assert len(page.encode()) < MOST_BYTES
    assert len(positions) > 1_000
    assert positions == [row for row in scan.ranking.tolist() if row in set(positions)]
    assert f"leaves out {3_500 - len(positions):,} flagged rows" in page


@pytest.mark.parametrize(("n_rows", "n_held"), [(3_000, 25), (60, 8)])
def test_few_ordinary_rows_are_sent_along(rng, n_rows, n_held):
    frame = pl.DataFrame({"x": rng.normal(size=n_rows), "id": [f"n-{i}-" for i in range(n_rows)]})
    scan = oddrows.scan(frame, method="knn", top=5)
    named = {int(number) for number in re.findall(r"n-(\d+)-", scan.to_html())}
    assert named == set(scan.ranking[:n_held])


def test_ignored_columns_and_folders_are_not_on_the_page(parcels, parcels_html):
    assert "secret-" not in parcels_html
    assert "private-folder" in parcels.command
    assert "private-folder" not in parcels_html
    assert "parcels.2024.q1.csv" in parcels_html


def test_a_column_that_a_model_ignored_stays_out_in_any_spelling(rng):
    frame = pl.DataFrame({"ssn": [f"secret-{i}" for i in range(50)], "x": rng.normal(size=50)})
    detector = oddrows.KNNDetector(ignore=[0], threshold=-1).fit(frame)
    scan = Scorer(detector).score(as_table(frame.rename({"ssn": "SSN"})))
    assert scan.name_column is None
    assert "secret-" not in scan.to_html()


def test_a_wide_table_stays_small_and_leads_with_its_suspect_column(rng):
    rows = rng.normal(size=(150, 2_500))
    rows[3, 2_345] = 1e3
    page = oddrows.scan(rows, method="knn", top=1).to_html()
    assert len(page.encode()) < MOST_BYTES
    assert "2,001 of the 2,500 columns" in page
    assert [c["name"] for c in data_of(page)["columns"] if c["order"] == 0] == ["x2345"]


@pytest.mark.parametrize("letter", ["<", "語", "\x1b"])
def test_long_cells_and_names_are_shortened_and_the_page_says_so(rng, letter):
    texts = [f"{i}{letter * 5_000}" for i in range(250)]
    frame = pl.DataFrame({"x": rng.normal(size=250), texts[0]: texts, "again": texts})
    page = oddrows.scan(frame, method="knn", columns=["x"], threshold=-1).to_html()
    assert len(page.encode()) < MOST_BYTES
    assert len(data_of(page)["rows"]) > 50
    assert "shortened to 2,000 characters, so downloads leave out 2 columns" in page


def test_very_long_names_leave_less_room_for_rows(rng):
    frame = pl.DataFrame(rng.normal(size=(200, 1_900)), [f"{j}{'&' * 200}" for j in range(1_900)])
    page = oddrows.scan(frame, method="knn", threshold=-1).to_html()
    assert len(page.encode()) < 5_000_000
    assert data_of(page)["rows"]


def test_a_workbooks_rows_are_placed_by_their_sheet_rows(rng, tmp_path):
    frame = pl.DataFrame(rng.normal(size=(50, 2)), ["a", "b"])
    frame[10, "a"] = 99
    frame.write_excel(tmp_path / "t.xlsx", position="B4")
    data = data_of(oddrows.scan(tmp_path / "t.xlsx", method="knn", top=1).to_html())
    assert (data["line_word"], data["rows"][0]["line"]) == ("sheet row", 15)


def test_new_rows_are_compared_with_training_rows(davis):
    detector = oddrows.KNNDetector().fit(davis)
    page = Scorer(detector).stream([as_table(np.array([[300.0, 170.0]]))]).to_html()
    comparison = data_of(page)["rows"][0]["comparison"]
    weight = next(cell for cell in comparison["cells"] if cell["column"] == 0)
    assert list(map(float, weight["similar"])) == davis[comparison["positions"], 0].tolist()
    assert weight["strip"][0] == 100
    assert "rows of the table that the model was fitted on" in page


def test_a_batch_with_nothing_to_score_still_gives_a_page(davis):
    scan = Scorer(oddrows.KNNDetector().fit(davis)).score(as_table(np.full((2, 2), np.nan)))
    assert data_of(scan.to_html())["rows"] == []


@pytest.mark.parametrize("method", METHODS)
def test_every_method_gives_a_page(davis, method):
    scan = oddrows.scan(davis, method=method, top=3)
    assert data_of(scan.to_html())["rows"][0]["position"] == scan.ranking[0]


def test_saves_what_it_returns_but_never_over_the_input(tmp_path, davis_path):
    source = tmp_path / "davis.csv"
    source.write_bytes(davis_path.read_bytes())
    scan = oddrows.scan(source, method="knn")
    assert scan.to_html(tmp_path / "a.html") == (tmp_path / "a.html").read_bytes().decode()
    with pytest.raises(InputError):
        scan.to_html(source)
    assert source.read_bytes() == davis_path.read_bytes()


def test_unclear_dates_in_a_column_that_is_not_scored_do_not_stop_the_report(saved, rng):
    lines = [f"{x:.2f},{1 + k % 12:02}/{1 + k % 11:02}/2024" for k, x in enumerate(rng.random(99))]
    path = saved("\n".join(["x,day", *lines, "900,03/04/2024"]))
    rows = data_of(oddrows.scan(path, columns=["x"]).to_html())["rows"]
    assert rows[0]["cells"] == ["900", "03/04/2024"]
