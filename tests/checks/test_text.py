import re
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import oddrows
from oddrows.checks.hashes import text_hashes
from oddrows.checks.named_cells import NamedCells
from oddrows.checks.text.check import TextCheck
from oddrows.methods.dependencies import fit_groups
from oddrows.methods.grouping import factorise
from oddrows.persistence.serialiser import to_plain
from oddrows.preprocess.encoder import Encoder
from oddrows.table.adapters import as_table
from tests.restoring import restore

PACKS = ["Pallet", "Carton", "Envelope", "Barrel"]
TOWNS = ["Oslo", "Lima", "Quito", "Hanoi", "Accra", "Perth", "Porto", "Turin", "Kyoto", "Leeds"]


class Fitted:
    def __init__(self, table, **options):
        table = as_table(table)
        self.encoder, encoded = Encoder.fit(table, **options)
        self.check = TextCheck.fit(NamedCells(table, self.encoder, encoded))

    def find(self, table):
        """The likeliest probable finding for each row and column."""
        table, found = as_table(table), {}
        suspects = self.check.find(NamedCells(table, self.encoder)) if self.check else ()
        everything = [finding for cells in suspects for finding in cells.findings()]
        for finding in sorted(everything, key=lambda finding: -finding.probability):
            if finding.probability >= 0.5:
                found.setdefault((finding.row, finding.column), finding)
        return found


def find(table, **options):
    return Fitted(table, **options).find(table)


def orders(n_rows=1200, seed=0):
    rng = np.random.default_rng(seed)
    store = rng.integers(30, size=n_rows)
    return pd.DataFrame(
        {
            "order": [f"AB-{k}" for k in 20_000 + rng.permutation(n_rows)],
            "pack": rng.choice(PACKS, n_rows),
            "store": [f"S{k:02}" for k in store],
            "town": [TOWNS[k % 10] for k in store],
            "currency": "euro",
            "total": rng.normal(50, 5, n_rows).round(2),
        }
    )


def damaged(n_rows=1200, seed=0):
    table = orders(n_rows, seed)
    table.loc[[0, 1], "pack"] = "Pallett"
    table.loc[2, "order"] = "AB-2O451"
    table.loc[3, "order"] = table.order[4]
    table.loc[5, "town"] = TOWNS[TOWNS.index(table.town[5]) - 1]
    table.loc[6, "currency"] = "yen"
    table.loc[7, "pack"] = "---"
    table.loc[8, "town"] = None
    table.loc[9, "pack"] = "Barrel *"
    return table


def test_each_kind_of_fault_is_found_and_nothing_else():
    clean, found = orders(), find(damaged())
    assert {cell: (f.cause, f.suggested) for cell, f in found.items()} == {
        (0, "pack"): ("Pallett for Pallet", "Pallet"),
        (1, "pack"): ("Pallett for Pallet", "Pallet"),
        (2, "order"): ("order is not like AA-99999", None),
        (3, "order"): ("order is repeated", None),
        (4, "order"): ("order is repeated", None),
        (5, "town"): ("town disagrees with store", clean.town[5]),
        (6, "currency"): ('currency is not "euro"', "euro"),
        (7, "pack"): ('pack is "---"', None),
        (8, "town"): ("town is missing", clean.town[8]),
        (9, "pack"): ("pack has a mark at its end", "Barrel"),
    }
    assert find(clean) == {}
    assert Fitted(clean).check.describe() == ["Dependencies: store decides town."]


@pytest.mark.parametrize(
    ("common", "rare"),
    [
        (["108-N", "109-N", "110-S"], "108-S"),
        ([f"Store {k}" for k in range(1, 10)], "Store 10"),
        (["2019", "2020", "mixed"], "2021"),
        (["Strongly agree", "Neutral"], "Strongly disagree"),
        (["North Carolina", "Ohio", "Utah"], "South Carolina"),
        (["A", "B", "C"], "A+"),
        (["Stage I", "Stage II"], "Stage III"),
        (["S", "M", "L", "XL"], "XXL"),
        (["Male", "Other"], "Female"),
        (["Austria", "France", "Spain"], "Australia"),
        (["Low", "High"], "None"),
        (["+", "-"], "+/-"),
    ],
)
def test_a_neighbouring_name_is_no_typo(common, rare):
    assert find({"kind": [rare, *common * 200]}) == {}


def test_rare_categories_that_recur_are_no_strays():
    assert find({"utilities": ["AllPub"] * 2000 + ["NoSewr", "NoSewr", "NoSeWa"]}) == {}


def test_a_column_full_of_typos_is_mended():
    rng = np.random.default_rng(0)
    right = rng.choice(PACKS, 600).tolist()
    typed = [
        w[:k] + w[k + 1 :] for w, k in zip(right[:150], rng.integers(6, size=150), strict=False)
    ]
    found = find({"pack": typed + right[150:]})
    assert {row: f.suggested for (row, _), f in found.items()} == dict(enumerate(right[:150]))


def test_valid_rare_formats_and_chance_repeats_pass():
    rng = np.random.default_rng(0)
    zips = [f"{k:05}" for k in rng.choice(99_999, 4000, replace=False)]
    table = {
        "zip": [f"{z}-{k + 1000}" if k < 25 else z for k, z in enumerate(zips)],
        "ticket": [f"T{k}" for k in range(6_005, 10_005)],
        "part": [f"P{k}{'B' * (k % 200 == 0)}" for k in range(1000, 5000)],
        "phone": [f"55{k // 10_000}-{k % 10_000:04}" for k in rng.integers(1e5, 1e6, 4000)],
        "total": rng.normal(size=4000),
    }
    assert len(set(table["phone"])) < 4000
    assert find(table) == {}


def test_a_repeated_serial_number_is_found():
    table = pd.DataFrame({"invoice_no": np.arange(5000, 5300), "total": np.arange(300) % 7 / 3})
    table.loc[200, "invoice_no"] = 5100
    assert set(find(table)) == {(100, "invoice_no"), (200, "invoice_no")}


def test_loose_dependencies_and_shared_names_are_no_rules():
    rng, table = np.random.default_rng(1), orders(3000)
    loose = table.assign(town=table.town.where(rng.random(3000) < 0.7, rng.choice(TOWNS, 3000)))
    assert find(loose) == {}
    table.loc[(table.store == "S03") & (rng.random(3000) < 0.2), "town"] = "Kyoto"
    assert find(table) == {}


def test_the_cell_that_disagrees_with_all_the_others_is_blamed():
    table = orders()
    table["manager"] = "Manager " + table.store.str[::-1]
    table["opened"] = 1950 + table.store.str[1:].astype(int)
    right = table.store[0]
    table.loc[0, "store"] = "S07" if right != "S07" else "S08"
    assert {cell: f.suggested for cell, f in find(table).items()} == {(0, "store"): right}


def test_a_dependency_among_more_categories_than_are_scored():
    codes = np.tile(np.arange(11_000), 4)
    table = pl.DataFrame({"sku": [f"K{k:05}" for k in codes], "name": [f"item {k}" for k in codes]})
    table = table.with_columns(total=np.random.default_rng(0).normal(size=len(codes)))
    table[7, "name"] = "item 9"
    assert [(cell, f.suggested) for cell, f in find(table).items()] == [((7, "name"), "item 7")]


def test_new_rows_are_judged_by_the_fitted_rules():
    fitted, new = Fitted(orders()), damaged(seed=1)
    new.loc[10, "town"] = "Nowhere"
    assert {row for row, _ in fitted.find(new)} == {0, 1, 2, 5, 6, 7, 8, 9, 10}
    assert {row for row, _ in fitted.find(new.drop(columns="order"))} == {0, 1, 5, 6, 7, 8, 9, 10}
    table = as_table(new)
    cells = NamedCells(table, fitted.encoder)
    assert [rule.count_departures(cells) for rule in fitted.check.dependencies] == [(1199, 2)]


def test_batches_row_order_and_saving_change_nothing():
    table = damaged()
    fitted = Fitted(table)
    whole = fitted.find(table)
    fitted.check = restore(TextCheck, to_plain(fitted.check))
    for row in range(12):
        alone = {
            (row, c): f._replace(row=row) for (_, c), f in fitted.find(table[row : row + 1]).items()
        }
        assert alone == {cell: f for cell, f in whole.items() if cell[0] == row}
    assert Fitted(table[::-1]).find(table) == whole


def test_no_identifier_is_kept_and_ignored_columns_are_not_checked():
    table = damaged()
    assert not re.search(r"AB-2", repr(to_plain(Fitted(table).check)))
    found = find(table, ignore=["order", "town"])
    assert {column for _, column in found} == {"pack", "currency"}


def rows_with(table, **cells):
    return int(np.logical_and.reduce([table[name] == cell for name, cell in cells.items()]).sum())


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(300, 900), st.integers(0, 10**6))
def test_every_reason_is_true_of_the_table(n_rows, seed):
    table = damaged(n_rows, seed)
    found = find(table)
    assert len(found) >= 8
    for (row, name), finding in found.items():
        cell, reason = table[name][row], finding.reason.replace('"', "")
        assert reason.startswith(f"{name} is {'missing' if pd.isna(cell) else cell}")
        if said := re.search(r"misspelling of (\w+), which is in (\d+) rows", reason):
            assert (
                rows_with(table, **{name: said[1]})
                == int(said[2])
                > rows_with(table, **{name: cell})
            )
        elif said := re.search(
            r"(\w+) decides (\w+), which is (\w+) in (\d+) rows with \1 (\w+)", reason
        ):
            assert rows_with(table, **{said[1]: said[5], said[2]: said[3]}) == int(said[4])
            assert table[said[1]][row] == said[5]
            assert table[said[2]][row] != said[3]
        elif said := re.search(r"but it is (\w+) in (\d+) of (\d+) rows", reason):
            assert (rows_with(table, **{name: said[1]}), n_rows) == (int(said[2]), int(said[3]))
        elif said := re.search(r"in (\d+) rows, though", reason):
            assert rows_with(table, **{name: cell}) == int(said[1]) > 1
        elif said := re.search(r"pattern of ([\d.]+)% of its values, like (\S+)", reason):
            fits = table[name].str.fullmatch(said[2].replace("A", "[A-Z]").replace("9", r"\d"))
            assert not fits[row]
            assert 100 * fits.mean() == pytest.approx(float(said[1]), abs=0.11)
        else:
            assert cell in ("---", "Barrel *")


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.none() | st.text("ab é\n", max_size=5), max_size=30))
def test_hashes_are_equal_just_where_texts_are(texts):
    hashes = text_hashes(pl.Series(texts, dtype=pl.String))
    assert (hashes[:, None] == hashes).tolist() == [
        [a == b and a is not None for b in texts] for a in texts
    ]


def test_hashes_stay_as_model_files_have_them():
    assert text_hashes(pl.Series(["AB-1"])).tolist() == [3818596099968023]


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.integers(-1, 5), st.integers(-1, 3)), min_size=1, max_size=60))
def test_groups_match_plain_counting(pairs):
    keys, values = np.array(pairs).T
    assert factorise(np.where(keys < 0, np.nan, keys))[0].tolist() == sorted(set(keys) - {-1})
    if groups := fit_groups(keys, values):
        for key, usual, n_usual, size in zip(*groups[:4], strict=True):
            counts = np.bincount(values[(keys == key) & (values >= 0)])
            assert (counts.argmax(), counts.max(), counts.sum()) == (usual, n_usual, size)


def test_a_short_form_is_no_new_category(rng):
    table = orders().assign(country=rng.choice(["UK", "USA", "France"], 1200))
    table["paid"] = rng.choice(["Cash", "Transfer"], 1200)
    table.loc[[3, 4], "country"], table.loc[5, "paid"] = ["U.K.", "U.S.A."], "T"
    suggested = {cell: finding.suggested for cell, finding in find(table).items()}
    assert suggested == {(3, "country"): "UK", (4, "country"): "USA", (5, "paid"): "Transfer"}


def test_the_default_finds_the_same_in_a_file_from_a_model_and_on_a_cluster(tmp_path):
    frames = pytest.importorskip("dask.dataframe")
    table = damaged()
    scan = oddrows.scan(table, by="pack")
    errors = scan.findings[scan.findings.kind == "error"]
    assert set(range(10)) <= set(errors.row)
    assert "Pallett for Pallet" in set(scan.causes.cause)

    oddrows.save(scan.detector, tmp_path / "model")
    with zipfile.ZipFile(tmp_path / "model") as archive:
        assert not any(b"AB-2" in archive.read(name) for name in archive.namelist())
    assert oddrows.load(tmp_path / "model").outlier_score(table) == pytest.approx(scan.scores)

    parts = oddrows.scan(frames.from_pandas(table, npartitions=3), by="pack")
    assert (parts.n_flagged, parts.headline) == (scan.n_flagged, scan.headline)


def test_a_column_that_was_constant_may_change_only_if_it_names_the_file_or_is_a_flag():
    same = {"currency": "euro", "rate": 0.2, "year": 2024, "stamp": "2024-03-01", "refunds": 0}
    fitted, new = Fitted(orders().assign(**same)), orders(seed=1).assign(**same)[:4]
    new.loc[0, ["currency", "rate"]] = "dollar", 0.25
    new.loc[1, ["year", "stamp", "refunds"]] = 2025, "2024-04-01", 2
    new.loc[2, ["currency", "rate"]] = " Euro", None
    new.loc[3, "rate"] = float(np.float32(0.2))
    found = fitted.find(new)
    assert set(found) == {(0, "currency"), (0, "rate")}
    assert found[0, "currency"].reason == (
        'currency is "dollar", but it had one other value in all 1,200 training rows'
    )
    assert not fitted.find(new.drop(columns=["currency", "rate"]))


@pytest.mark.parametrize("n_towns", [4, 10])
def test_a_number_that_follows_the_key_tells_which_of_two_cells_is_wrong(n_towns, rng):
    stores = rng.integers(10, size=600)
    stores[:2] = 3
    sales = (20 * 1.5**stores * rng.lognormal(0, 0.05, 600)).round(2)
    towns = np.array(TOWNS)[stores % n_towns]
    stores[0], towns[1] = 8, TOWNS[0]
    table = {"store": [f"S{k}" for k in stores], "town": towns.tolist(), "sales": sales}
    errors = oddrows.scan(table).findings.filter(kind="error")
    assert sorted(errors.select("row", "column", "suggested").rows()) == [
        (0, "store", "S3"),
        (1, "town", TOWNS[3]),
    ]


def test_a_measurement_with_decimals_decides_nothing():
    table = damaged()[["store", "town"]]
    codes = table.store.str[1:].astype(int) * 7 % 30
    assert (5, "town") in find(table.assign(store=codes + 100))
    assert (5, "town") not in find(table.assign(store=codes / 7 + 100.01))


@pytest.mark.parametrize("decimals", [2, 17])
def test_a_suggestion_from_other_rows_keeps_their_every_digit(decimals, rng):
    prices = rng.uniform(50_000, 90_000, 20).round(decimals)
    sku = np.arange(600) % 20
    table = pd.DataFrame({"sku": [f"S{k}" for k in sku], "price": prices[sku], "lat": 51.5073219})
    table.loc[7, "price"], table.loc[9, "lat"] = 61_234.5, 51.5073218
    found = Fitted(table).find(table)
    assert float(found[7, "price"].suggested) == prices[7]
    assert found[9, "lat"].suggested == "51.5073219"
    assert found[9, "lat"].reason.startswith("lat is 51.5073218, but it is 51.5073219 in")


def test_words_and_a_number_among_initials_are_errors():
    sex = ["M", "F"] * 300
    sex[:4] = "Male", "female", "1", "X"
    found = oddrows.scan(pl.DataFrame({"sex": sex, "x": np.arange(600) % 7})).findings
    errors = found.filter(kind="error").sort("row").select("row", "suggested")
    assert errors.rows() == [(0, "M"), (1, "F"), (2, None)]


def test_a_product_is_blamed_if_the_total_bears_out_the_price():
    rng = np.random.default_rng(0)
    product, qty = rng.integers(0, 4, 800), rng.geometric(0.4, 800)
    price = np.array([179.0, 1099, 24.99, 3.49])[product]
    names = np.array(["Monitor", "Laptop", "Lamp", "Bulb"])[product]
    row = np.flatnonzero((product == 0) & (qty == 2))[0]
    names[row] = "Laptop"
    table = {"product": names, "range": np.where(product < 2, "IT", "Light"), "qty": qty}
    table |= {"price": price, "net": qty * price, "gross": 1.2 * qty * price}
    found = oddrows.scan(pl.DataFrame(table)).findings.filter(kind="error")
    assert found.select("row", "column", "suggested").rows() == [(row, "product", "Monitor")]
