import json
import zipfile

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import oddrows
from oddrows.checks.named_cells import NamedCells
from oddrows.checks.rules.grammar import FUNCTIONS, parse
from oddrows.checks.rules.rule import Rule
from oddrows.io.read.reading import read_table
from oddrows.preprocess.encoder import Encoder
from oddrows.table.adapters import as_table

TRIPS = """\
trip_id;start;end;Unit Price;qty;total;city;paid;store_id
101;01.02.2024 09:00;01.02.2024 09:30;0,1;3;0,3;Leeds;yes;7
102;13.02.2024 10:00;13.02.2024 09:45;19,99;3;59,97;York;no;7
103;14.02.2024 11:00;;5;2;11;O'Fallon;yes;12
104;15.02.2024 12:00;19.02.2024 12:00;2,5;;5; Leeds ;yes;12
"""


@pytest.fixture
def broken(saved):
    table = read_table(saved(TRIPS))
    encoder, _ = Encoder.fit(table)
    cells = NamedCells(table, encoder)
    return lambda text: Rule.of(text, cells).broken_rows(NamedCells(table, encoder)).tolist()


@pytest.mark.parametrize(
    ("rule", "rows"),
    [
        ("end > start", [1]),
        ("end - start < interval '2 days'", [3]),
        ("start >= '2024-02-13'", [0]),
        ("start < date '2024-02-15'", [3]),
        ("extract(day from start) <> 14", [2]),
        ('total = "Unit Price" * qty', [2]),
        ("total = unit_price * QTY", [2]),
        ("abs(total - unit_price * qty) <= 1", []),
        ("qty is not null", [3]),
        ("qty between 3 and 9", [2]),
        ("city in ('Leeds', 'York')", [2]),
        ("city <> 'O''Fallon'", [2]),
        ("city like 'L%' or length(city) = 4", [2]),
        ("city ~ '^[A-Z][a-z]+$'", [2]),
        ("paid", [1]),
        ("paid = 'yes'", [1]),
        ("paid = true or total > 50", []),
        ("store_id < 10", [2, 3]),
        ("store_id in ('7')", [2, 3]),
        ("trip_id > 101", [0]),
        ("case when paid then total < 10 else end > start end", [1, 2]),
        ("qty is distinct from 2", [2]),
    ],
)
def test_a_rule_reads_cells_as_a_person_would(rule, rows, broken):
    assert broken(rule) == rows


def test_every_allowed_function_is_one_that_polars_applies_row_by_row():
    arguments = {
        **dict.fromkeys(["pow", "power", "mod", "least", "greatest", "coalesce", "nullif"], "x, 2"),
        **dict.fromkeys(["length", "lower", "upper", "trim"], "s"),
        **dict.fromkeys(["left", "right", "substr"], "s, 1"),
        **dict.fromkeys(["starts_with", "ends_with", "regexp_like"], "s, 'a'"),
        "extract": "year from d",
        "date_part": "'year', d",
    }
    days = np.array(["2020-01-01", "2021-01-01", "2022-01-01"], "datetime64[us]")
    frame = pl.DataFrame({"x": [1.5, 2.0, 9.0], "s": ["a", "bc", " d"], "d": days})
    for name in FUNCTIONS:
        sql, (column,) = parse(f"{name}({arguments.get(name, 'x')})", str)
        rows = frame.select(c0=column)
        one_by_one = [row.select(pl.sql_expr(sql)).item() for row in rows.iter_slices(1)]
        assert rows.select(pl.sql_expr(sql)).to_series().to_list() == one_by_one, name


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ("qty > avg(qty)", "'avg' is not allowed"),
        ("qty > 1; drop table t", "';' is not allowed"),
        ("qty > 1 total", "an operator is missing"),
        ("qtty > 1", "Did you mean 'qty'"),
        ("city = Leeds", "single quotes"),
        ("qty + 1", "no condition"),
        ("city > 3", "city as categories"),
        ("qty >", "cannot be used"),
        ("1 = 1", "names no column"),
        ("(" * 50 + "qty > 1" + ")" * 50, "nested"),
        ("qty > 1 and " * 200 + "true", "1,000 characters"),
    ],
)
def test_a_bad_rule_is_refused_with_its_cause(rule, cause, broken):
    with pytest.raises(oddrows.InputError, match=cause):
        broken(rule)


@pytest.fixture
def polars_is_not_called(monkeypatch):
    monkeypatch.setattr(pl, "sql_expr", lambda sql: pytest.fail(f"Polars was given {sql}"))


@pytest.mark.parametrize(
    "query",
    ["select * from read_csv('{}')", "SeLeCt qty FROM '{}'", "from read_parquet('{}')", "table t"],
)
def test_a_rule_that_would_read_a_file_never_reaches_polars(
    query, broken, saved, polars_is_not_called
):
    with pytest.raises(oddrows.InputError):
        broken(f"qty in ({query.format(saved('qty', 'other.csv'))})")


def test_nor_does_one_in_a_model_file(tmp_path, saved, rng, request):
    model, altered = tmp_path / "a.model", tmp_path / "b.model"
    oddrows.save(oddrows.KNNDetector(rules=["x > 0"]).fit({"x": rng.random(30)}), model)
    query = json.dumps(f"x in (select x from read_csv('{saved('x')}'))").encode()
    with zipfile.ZipFile(model) as source, zipfile.ZipFile(altered, "w") as target:
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(b'"x > 0"', query))
    request.getfixturevalue("polars_is_not_called")
    with pytest.raises(oddrows.InputError, match="not allowed"):
        oddrows.load(altered)


WORDS = ["select", "from", "read_csv", "with", "a", "in", "extract", "day", "distinct", "is"]
MARKS = ["(", ")", "'", '"', "`", "\\", " ", "--", "/*", ",", "1", ">", "$$", "E'", "\n"]


@given(st.lists(st.sampled_from(WORDS + MARKS), max_size=12))
def test_no_word_of_the_users_reaches_polars_outside_a_string(pieces):
    try:
        sql = parse("a > " + " ".join(pieces), str).sql
    except oddrows.InputError:
        return
    outside_strings = " ".join(sql.split("'")[::2]).lower()
    assert not any(word in outside_strings for word in ("select", "read_csv", "with", "--", "/*"))


def test_a_broken_rule_is_a_finding_in_a_scan_and_in_the_saved_model(tmp_path, rng):
    pickup = rng.uniform(0, 100, 200).round(1)
    trips = {"pickup": pickup, "dropoff": pickup + rng.uniform(1, 50, 200).round()}
    trips["pickup"][7], trips["dropoff"][7] = 50, 49
    scan = oddrows.scan(trips, method="knn", rules="dropoff > pickup")
    (found,) = scan.findings.filter(kind="error").rows(named=True)
    assert (found["row"], found["column"], found["probability"]) == (7, "dropoff", 1)
    assert found["reason"] == "breaks the rule dropoff > pickup: dropoff is 49 and pickup is 50"
    oddrows.save(scan.detector, tmp_path / "trips.model")
    new = as_table({"pickup": [10.0, 30.0], "dropoff": [35.0, 29.0]})
    assert oddrows.load(tmp_path / "trips.model").predict(new).tolist() == [1, -1]


def test_a_rule_hides_no_other_finding_on_its_cell(rng):
    a = rng.uniform(50, 150, 300).round(1)
    table = pl.DataFrame({"a": a, "b": (2 * a + rng.normal(0, 1, 300)).round(1)})
    table[5, "a"] = round(1000 * a[5])
    rules = ["a < 1000", "a < 4 * b"]
    scan = oddrows.scan(table, rules=rules)
    assert scan.findings.filter(row=5)["cause"].to_list() == [
        *(f"breaks the rule {rule}" for rule in rules),
        "a is 1000 times too large",
    ]
    assert float(scan.table["suggested_value"][5]) == a[5]
