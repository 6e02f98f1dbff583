import json
import re

import numpy as np
import polars as pl
import pytest

import oddrows
from oddrows.detectors.core.registry import METHODS
from oddrows.errors import InputError
from oddrows.scanning.scoring import Scorer
from oddrows.table.table import as_table

# Of the 5 MB, this much is for pictures.
MOST_BYTES = 5_000_000 - 1_400_000

pytestmark = pytest.mark.usefixtures("no_pictures")


def data_of(page):
    return json.loads(re.search('id="data">(.*?)</script>', page)[1])


def test_a_long_table_gives_its_worst_rows_and_says_what_it_left_out(rng):
    scan = oddrows.scan(rng.normal(size=(2_000, 20)), top=1_500)
    page = scan.to_html()
    positions = [row["position"] for row in data_of(page)["rows"]]
    assert len(page.encode()) < MOST_BYTES
    assert len(positions) == 1_000
    assert positions == scan.ranking[: len(positions)].tolist()
    assert "leaves out 500 flagged rows" in page


def test_ordinary_rows_are_not_sent_along(rng):
    frame = pl.DataFrame({"x": rng.normal(size=3_000), "note": [f"n-{i}-" for i in range(3_000)]})
    scan = oddrows.scan(frame, columns=["x"], top=5)
    page = scan.to_html()
    rows = data_of(page)["rows"]
    allowed = {row["position"] for row in rows}
    assert len(allowed) == 205
    allowed |= {int(names[0]) for row in rows for names in row["similar"]}
    assert {int(number) for number in re.findall(r"n-(\d+)-", page)} <= allowed


@pytest.mark.parametrize(
    ("n_columns", "said"), [(1_500, "download have 1,500"), (2_500, "2,000 of the 2,500 columns")]
)
def test_a_wide_table_stays_small(rng, n_columns, said):
    rows = rng.normal(size=(150, n_columns))
    rows[3, 1_234] = 1e3
    page = oddrows.scan(rows, top=1).to_html()
    data = data_of(page)
    assert len(page.encode()) < MOST_BYTES
    assert said in page
    assert data["header"]["cells"][data["shown_columns"][0]["place"]] == "x1234"


@pytest.mark.parametrize("letter", ["<", "語", "\x1b"])
def test_long_cells_and_names_are_cut_and_the_page_says_so(rng, letter):
    texts = [f"{i}{letter * 20_000}" for i in range(250)]
    frame = pl.DataFrame({"x": rng.normal(size=250), texts[0]: texts, "again": texts})
    page = oddrows.scan(frame, columns=["x"]).to_html()
    assert len(page.encode()) < MOST_BYTES
    assert len(data_of(page)["rows"]) > 50
    assert "Text is cut at 2,000 characters" in page


def test_new_rows_are_compared_with_training_rows(davis):
    detector = oddrows.AutoDetector().fit(davis)
    page = Scorer(detector).stream([as_table(np.array([[300.0, 170.0]]))]).to_html()
    (row,) = data_of(page)["rows"]
    similar = [int(names[0]) for names in row["similar"]]
    weight = next(cell for cell in row["compared"] if cell["column"] == "x0")
    assert [float(text) for text in weight["similar"]] == davis[similar, 0].tolist()
    assert weight["places"][0] == 100
    assert "rows of the table that the model was fitted on" in page


def test_a_batch_with_nothing_to_score_still_gives_a_page(davis):
    scan = Scorer(oddrows.AutoDetector().fit(davis)).score(as_table(np.full((2, 2), np.nan)))
    assert data_of(scan.to_html())["rows"] == []


@pytest.mark.parametrize("method", METHODS)
def test_every_method_gives_a_page(davis, method):
    scan = oddrows.scan(davis, method=method, top=3)
    assert data_of(scan.to_html())["rows"][0]["position"] == scan.ranking[0]


def test_saves_what_it_returns_but_never_over_the_input(tmp_path, davis_path):
    source = tmp_path / "davis.csv"
    source.write_bytes(davis_path.read_bytes())
    scan = oddrows.scan(source)
    assert scan.to_html(tmp_path / "a.html") == (tmp_path / "a.html").read_bytes().decode()
    with pytest.raises(InputError):
        scan.to_html(source)
    assert source.read_bytes() == davis_path.read_bytes()
