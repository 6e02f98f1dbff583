import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import oddrows
from oddrows.checks.named_cells import NamedCells
from oddrows.checks.panel.layout import PanelLayout, tells_time
from oddrows.cli import main
from oddrows.errors import InputError
from oddrows.methods.grouping import group_quantiles
from oddrows.methods.series import rolling_medians
from oddrows.preprocess.columns import Column, Kind
from oddrows.preprocess.encoder import Encoder
from oddrows.table.adapters import as_table


def stores(n_stores=40, n_periods=120):
    rng = np.random.default_rng(0)
    sizes = np.r_[rng.lognormal(5.3, 0.8, n_stores - 1), 6000]
    store, period = np.divmod(np.arange(n_stores * n_periods), n_periods)
    noise = rng.lognormal(0, [0.12, 0.05, 0.1], (len(store), 3)).T
    table = pd.DataFrame({"store": [f"store{k}" for k in store], "period": period})
    table["sales"] = (sizes[store] * (1 + period / 120) * noise[0]).round()
    table["revenue"] = (table.sales * 150 * (1 + period / 120) * noise[1]).round()
    table["stock"] = (table.sales * 5 * noise[2]).round()
    return table


def sensor(n_rows=2000, seed=0):
    """Weather that wanders, so that only its neighbours say what an hour should be."""
    rng = np.random.default_rng(seed)
    temp = 55 + 6 * np.sin(np.arange(n_rows) / 24 * 2 * np.pi) + rng.normal(0, 1, n_rows).cumsum()
    hours = pd.date_range("2023-01-01", periods=n_rows, freq="h")
    return pd.DataFrame(
        {"time": hours, "temp": temp.round(1), "wind": rng.gamma(4, 3, n_rows).round(1)}
    )


def errors(scan):
    found = scan.findings
    return found[found.kind == "error"]


def test_a_lost_digit_leads_and_the_biggest_store_is_merely_big():
    table = stores()
    table.loc[60, "stock"] = round(table.stock[60] / 10)
    scan = oddrows.scan(table, by="store", time="period")
    first = scan.findings.iloc[0]
    assert (first.row, first.column, first.kind) == (60, "stock", "error")
    assert scan.is_outlier[table.store == "store39"].sum() <= 2
    assert scan.n_flagged <= 3


def test_a_value_is_held_against_its_own_groups_spread():
    rng = np.random.default_rng(0)
    line = np.arange(3000) % 60
    spread = np.where(line % 2, 20, 0.5)
    table = pd.DataFrame({"plant": line // 10, "line": line % 10})
    table["weight"] = rng.normal(200 + rng.permutation(60)[line], spread).round(2)
    table.loc[[0, 1], "weight"] += 12
    scan = oddrows.scan(table, by=["plant", "line"], method="cells")
    assert errors(scan).row.iloc[0] == 0
    assert not scan.is_outlier[1]
    assert scan.n_flagged <= 2
    median = table.weight[line == 0].median()
    said = re.search(
        r"about (\S+) in the rows with plant 0 and line 0", scan.detector.reasons(table[:1])[0]
    )
    assert float(said[1]) == pytest.approx(median, abs=0.1)


def test_a_spike_is_blamed_and_not_its_neighbours_or_a_step():
    table = sensor()
    table.loc[[300, 900, 901], "temp"] -= 30
    table.loc[1400:, "temp"] += 30
    shuffled = table.sample(frac=1, random_state=0)
    scans = [oddrows.scan(rows, time="time", method="cells") for rows in (table, shuffled)]
    assert sorted(errors(scans[0]).row) == [300, 900, 901]
    assert scans[1].scores == pytest.approx(scans[0].scores[shuffled.index])


@settings(max_examples=5, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.integers(3, 296))
def test_the_reason_gives_the_neighbours_median(seed, row):
    table = sensor(300, seed)
    table.loc[row, "temp"] += 40
    reason = oddrows.CellDetector(time="time", ignore=["time"]).fit(table).reasons(table)[row]
    said = re.match(r"temp is (\S+), but about (\S+) in the rows nearest in time", reason)
    assert float(said[1]) == pytest.approx(table.temp[row])
    assert float(said[2]) == pytest.approx(
        table.temp[row - 3 : row + 4].drop(row).median(), abs=0.6
    )


def test_a_saved_model_judges_later_rows_by_their_own_neighbours(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = pd.concat([sensor(1200, k).assign(site=site) for k, site in enumerate(["a", "b"])])
    later = table[table.time >= "2023-02-10"].reset_index(drop=True)
    later.loc[100, "temp"] += 25
    table[table.time < "2023-02-10"].to_csv("old.csv", index=False)
    later.to_csv("new.csv", index=False)
    assert main(["fit", "old.csv", "--model", "m", "--by", "site", "--time", "time"]) == 0
    assert main(["score", "m", "new.csv", "-o", "out.csv", "--report", "r.html"]) == 0
    reason = pd.read_csv("out.csv").reason[100]
    assert reason.endswith('in the rows with site "a" that are nearest in time')
    assert "that are nearest in time" in (tmp_path / "r.html").read_text()
    model = oddrows.load("m")
    assert (model.by, model.time) == (["site"], "time")
    assert np.isfinite(model.outlier_score(later[:1].assign(site="new"))).all()


def test_the_options_are_suggested_where_they_fit():
    table = stores(6, 30)
    assert any("--by store --time period" in note for note in oddrows.scan(table).notes)
    renamed = oddrows.scan(table.rename(columns={"store": "shop(EU)"}))
    assert any("--by 'shop(EU)' --time period" in note for note in renamed.notes)
    assert not oddrows.scan(table, by="store").notes
    assert not oddrows.scan(table.assign(period=table.period // 3)).notes


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "stor"}, "no column 'stor'"),
        ({"time": "store"}, "cannot give the time"),
        ({"by": "period", "time": "period"}, "both the groups and the time"),
        ({"by": "store", "method": "knn"}, "--by and --time"),
        ({"time": "period", "label": "store"}, "--by and --time"),
        ({"time": "period", "cluster": "local"}, "cannot use --time"),
    ],
)
def test_options_that_cannot_work_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        oddrows.scan(stores(3, 20), **options)


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.integers(0, 2), st.integers(-9, 9)), min_size=1, max_size=50))
def test_medians_match_plain_loops(pairs):
    groups, values = np.array(sorted(pairs, key=lambda pair: pair[0])).T
    medians = rolling_medians(values.astype(float), groups).medians
    levels = group_quantiles(values.astype(float), groups, 3, 0.5)[0]
    for row, group in enumerate(groups):
        others = sorted(set(np.flatnonzero(groups == group)) - {row}, key=lambda k: abs(k - row))
        wanted = np.median(values[others[:6]]) if len(others) >= 6 else np.nan
        assert medians[row] == pytest.approx(wanted, nan_ok=True)
        assert levels[group] == np.median(values[groups == group])


@pytest.mark.parametrize("gap", [0, 3])
def test_the_tails_of_a_long_clean_table_are_not_errors_for_their_group(gap, rng):
    shops = rng.integers(100, size=30_000)
    table = {"shop": shops.astype(str), "sales": rng.normal(50 + gap * (shops % 10), 4).round(2)}
    detector = oddrows.CellDetector(by="shop").fit(table)
    assert not detector.is_outlier_.any()
    assert any("own level" in line for line in detector.describe_columns()) == bool(gap)


def test_it_is_said_when_the_groups_tell_nothing(rng):
    table = {"shop": list("abcd") * 50, "sales": rng.normal(size=200)}
    lines = oddrows.CellDetector(by="shop").fit(table).describe_columns()
    assert lines[-1].startswith("No number could be judged by shop: ")


def groups_of(cells):
    table = pd.DataFrame({"group": cells * 20, "x": np.arange(20.0 * len(cells)) % 7.5})
    encoder, encoded = Encoder.fit(table := as_table(table))
    hashes = PanelLayout(("group",), None).group_hashes(NamedCells(table, encoder, encoded))
    return pd.factorize(hashes[: len(cells)])[0].tolist()


@pytest.mark.parametrize(
    ("cells", "groups"),
    [
        (["EU", "NA", None, "n/a"], [0, 1, 2, 2]),
        (["Aa", "AA", "New York", "new  york"], [0, 1, 2, 2]),
        (["7", "007", "7,0", "seven", "eight", "nine"], [0, 0, 0, 1, 2, 3]),
    ],
)
def test_groups_are_the_encoders_categories(cells, groups):
    assert groups_of(cells) == groups


def test_a_region_named_na_is_named_in_reasons_and_is_no_placeholder():
    table = stores(8).drop(columns="period")
    table["store"] = np.repeat(["NA", "EU", "APAC", "UK", "LATAM", "MEA", "ANZ", "JP"], 120)
    table.loc[60, ["sales", "revenue", "stock"]] *= 10
    scan = oddrows.scan(table, by="store")
    assert "the rows with store 'NA'" in " ".join(scan.findings.reason).replace('"', "'")
    assert scan.n_flagged <= 3


@pytest.mark.parametrize("name", ["year", "yr", "fiscal_year", "Jahr", "week_no", "day of year"])
def test_a_number_named_for_a_period_tells_the_time(name):
    assert tells_time(Column(name, Kind.NUMBER))
    assert not tells_time(Column(f"sales_{name}", Kind.NUMBER))
