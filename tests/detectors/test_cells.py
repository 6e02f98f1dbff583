"""Wrong cells: found, blamed, corrected, and put before rare rows."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import oddrows
from oddrows import AutoDetector, CellDetector, InputError
from oddrows.cli import main
from oddrows.methods.cells.odds.slips import add_years
from tests.conftest import ROOT

INVOICES = ROOT / "examples" / "invoices" / "invoices.csv"


def parcels(rng, n_rows=800):
    size = rng.uniform(20, 60, n_rows).round(1)
    sent = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 300, n_rows), "D")
    return pd.DataFrame(
        {
            "size": size,
            "weight_kg": (1.5 * size * rng.lognormal(0, 0.015, n_rows)).round(2),
            "fee": (300 + 2 * size + rng.normal(0, 3, n_rows)).round(),
            "band": np.where(size < 33, "small", np.where(size < 47, "medium", "large")),
            "sent": sent,
            "paid": sent + pd.to_timedelta(rng.integers(-4, 5, n_rows), "D"),
        }
    )


def only_finding(table, row=0):
    detector = CellDetector().fit(table)
    assert detector.outlier_scores_.argmax() == row
    assert detector.is_outlier_[row]
    (finding,) = detector.findings(table[row : row + 1])[0]
    return finding


@pytest.mark.parametrize(
    ("column", "typed", "cause", "suggested"),
    [
        ("weight_kg", 41_840, "weight_kg is 1000 times too large", "41.84"),
        ("weight_kg", 4.184, "weight_kg is 10 times too small", "41.84"),
        ("weight_kg", -41.84, "weight_kg has the wrong sign", "41.84"),
        ("weight_kg", 14.84, "weight_kg has two digits exchanged", "41.84"),
        ("weight_kg", 92.24, "weight_kg is in pounds, not kilograms", "41.84"),
        ("weight_kg", 0, "weight_kg is 0", None),
        ("weight_kg", 260.13, "weight_kg is too high", None),
        ("fee", 785, "fee is too high", None),  # as if in pounds, which a fee cannot be
        ("paid", "2023-03-09", "paid is in the wrong year", "2024-03-09"),
        ("paid", "2024-09-03", "paid has its day and month exchanged", "2024-03-09"),
        ("band", "large", "band does not fit its row", None),
    ],
)
def test_a_slip_is_named_and_corrected_only_if_it_explains_the_cell(
    column, typed, cause, suggested, rng
):
    table = parcels(rng, 3000 if column == "band" else 800)
    table.loc[0] = [27.9, 41.84, 356, "small", *pd.to_datetime(["2024-03-08", "2024-03-09"])]
    table.loc[0, column] = typed
    # Only the calendar tells which of two dates is wrong.
    table["week"] = table.sent.dt.isocalendar().week.astype(int)
    finding = only_finding(table)
    assert (finding.column, finding.cause, finding.suggested) == (column, cause, suggested)


def test_a_swap_is_found_where_each_cell_blurs_the_prediction_of_the_other(rng):
    towns = np.array([[51.5, -0.1], [48.9, 2.4], [52.5, 13.4], [40.4, -3.7], [41.9, 12.5]])
    town = np.arange(3_000) % 5
    places = (towns[town] + rng.normal(0, 0.06, (3_000, 2))).round(5)
    right = places[4].copy()
    places[4] = right[::-1]
    table = {"town": np.array(list("ABCDE"))[town], "lat": places[:, 0], "lon": places[:, 1]}
    findings = CellDetector().fit(table).findings(table)[4]
    assert [float(finding.suggested) for finding in findings] == right.tolist()


def test_a_slip_is_traced_to_a_columns_common_value(rng):
    rates = rng.choice([0.19, 0.07, 0.05], 1_000, p=[0.8, 0.1, 0.1])
    table = {"net": rng.lognormal(4, 0.5, 1_000).round(2), "rate": np.append(19, rates[1:])}
    (finding,) = CellDetector().fit(table).findings(table)[0]
    assert (finding.cause, finding.suggested) == ("rate is 100 times too large", "0.19")


def test_swapped_cells_are_both_corrected(davis_path):
    findings = oddrows.scan(davis_path, method="cells").findings
    assert findings.select("row", "column", "suggested").rows() == [
        (11, "weight", "57"),
        (11, "height", "166"),
    ]


def test_low_prices_lead_the_default_among_skewed_side_columns(rng):
    area = rng.lognormal(7.3, 0.35, 3000)
    table = pd.DataFrame({"area": area, "price": 100 * area * rng.lognormal(0, 0.1, 3000)}).round()
    for k in range(12):
        table[f"extra{k}"] = (rng.lognormal(4, 1, 3000) * (rng.random(3000) < 0.4)).round()
    table.loc[:2, "price"] *= [0, 0.001, 0.1]
    scan = oddrows.scan(table)
    assert set(scan.ranking[:3]) == {0, 1, 2}
    assert scan.findings.query("kind == 'error'").column.tolist() == ["price"] * 3


def test_a_lost_digit_leads_the_default_and_a_big_store_is_no_error(rng):
    sizes = np.append(rng.lognormal(5.3, 0.8, 39), 6000)
    table = pd.DataFrame({"store": np.repeat([f"store{k}" for k in range(40)], 120)})
    table["sales"] = (np.repeat(sizes, 120) * rng.lognormal(0, 0.12, 4800)).round()
    table["revenue"] = (table.sales * 150 * rng.lognormal(0, 0.05, 4800)).round()
    table["stock"] = (table.sales * 5 * rng.lognormal(0, 0.1, 4800)).round()
    table.loc[60, "stock"] = round(table.stock[60] / 10)
    scan = oddrows.scan(table)
    errors = scan.findings.query("kind == 'error'")
    assert scan.ranking[0] == 60
    assert errors[["row", "cause"]].to_numpy().tolist() == [[60, "stock is 10 times too small"]]


def test_the_default_puts_an_error_before_a_far_but_consistent_row(rng):
    table = parcels(rng)[["size", "weight_kg"]]
    table.loc[0], table.loc[1] = [30, 80], [90, 135]
    scan = oddrows.scan(table)
    assert scan.ranking[:2].tolist() == [0, 1]
    assert scan.findings.kind[0] == "error"
    assert "error" not in scan.findings.kind[1:].tolist()


@pytest.mark.parametrize("n_rows", [30, 60])
def test_a_small_table_is_checked(n_rows, rng):
    table = parcels(rng, n_rows)
    assert not CellDetector().fit(table).is_outlier_.any()
    table.loc[0, "weight_kg"] *= 10
    assert only_finding(table).cause == "weight_kg is 10 times too large"


def test_one_column_is_held_against_its_own_values(rng):
    table = pd.DataFrame({"age": np.append(212, rng.integers(18, 70, 300))})
    assert only_finding(table).reason.startswith("age is 212, but most values are from")


def test_a_wide_table_finds_each_columns_few_predictors(rng):
    X = np.repeat(rng.normal(size=(300, 30)), 2, axis=1) + rng.normal(0, 0.03, (300, 60))
    X[0, 40:42] = [1.5, -1.5]
    assert only_finding(pd.DataFrame(X).rename(columns=str)).column in ("40", "41")


def test_a_missing_cell_is_no_evidence_and_gets_an_expected_value(rng):
    table = parcels(rng)
    right = table.weight_kg[:40].copy()
    table.loc[:39, "weight_kg"] = table.loc[40:79, "size"] = np.nan
    detector = CellDetector().fit(table)
    assert detector.cell_scores_.shape == detector.expected_.shape == table.shape
    assert detector.cell_scores_[:40, 1].max() == -12
    assert_allclose(detector.expected_[:40, 1], right, rtol=0.06)
    assert not detector.is_outlier_.any()
    assert (CellDetector().fit(parcels(rng)).predict(table) == 1).all()


def test_a_model_file_does_not_hold_the_cells(rng, tmp_path):
    table = parcels(rng)
    detector = CellDetector().fit(table)
    oddrows.save(detector, tmp_path / "model")
    loaded = oddrows.load(tmp_path / "model")
    with pytest.raises(AttributeError, match=r"assess\(X\)"):
        _ = loaded.expected_
    assert_allclose(loaded.assess(table).details["expected"], detector.expected_)


def test_a_column_that_was_never_blank_says_nothing_when_it_is(rng):
    def draw(n_rows):
        calls = np.where(rng.random(n_rows) < 0.3, rng.integers(5, 50, n_rows), 0.0)
        fee = 10 * np.sin(calls / 5) + rng.normal(50, 0.3, n_rows)
        return pd.DataFrame({"calls": calls, "plan": np.where(calls > 0, "yes", "no"), "fee": fee})

    detector = CellDetector().fit(draw(3000))
    assert (detector.predict(draw(500).assign(calls=np.nan)) == -1).mean() <= 0.005


def test_cell_scores_hold_the_checks_findings(rng):
    table = parcels(rng)
    table.loc[7, "band"] = table.band[7] + table.band[7][-1]
    assert np.argwhere(CellDetector().fit(table).cell_scores_ > 0).tolist() == [[7, 3]]


def test_a_twin_is_not_blamed_for_the_other_twins_error(rng):
    table = pd.DataFrame({"town": rng.normal(size=600), "people": rng.lognormal(8, 0.3, 600)})
    table = pd.concat([table, table], ignore_index=True).assign(x=rng.normal(size=1200))
    table.loc[0, "people"] *= 100
    assert np.flatnonzero(CellDetector().fit(table).is_outlier_).tolist() == [0]


def test_a_rare_product_is_not_given_the_brand_of_other_rare_ones(rng):
    rows = [(f"prod{i}", f"brand{i % 6}") for i in range(23) for _ in range(200)]
    rows += [("tail", "brand0")] * 300 + [("niche", "brand1")] * 4
    table = pd.DataFrame(rows, columns=["product", "brand"])
    table["quantity"] = rng.normal(50, 5, len(table)).round(1)
    assert CellDetector().fit(table).cell_scores_[-4:, 1].max() < -2


def test_times_that_pass_midnight_are_no_errors(rng):
    planned = rng.uniform(0, 24, 4000)
    actual = (planned + rng.exponential(0.3, 4000)) % 24
    table = pd.DataFrame({"planned": planned, "actual": actual}).round(2)
    assert (actual < planned).sum() > 30
    assert CellDetector().fit(table).is_outlier_.sum() <= 4


def test_no_calls_and_no_minutes_agree(rng):
    table = pd.DataFrame({"calls": rng.normal(100, 20, 4000), "minutes": rng.normal(180, 52, 4000)})
    table = table.round().clip(lower=5)
    table.loc[0], table.loc[1] = [0, 0], [0, 180]
    assert CellDetector().fit(table).is_outlier_[:2].tolist() == [False, True]


@pytest.mark.parametrize(
    ("name", "factor", "share_found"),
    [("fee", 10, 1), ("weight", 2.20462, 1), ("fee", 2.20462, 0), ("fee", 5, 0)],
)
def test_a_slip_that_many_rows_share_is_no_long_tail(name, factor, share_found, rng):
    volume = rng.lognormal(4, 1, 2000)
    table = pd.DataFrame({"volume": volume, name: 3 * volume * rng.lognormal(0, 0.1, 2000)})
    table.loc[:199, name] *= factor
    flags = CellDetector().fit(table.round(1)).is_outlier_
    assert flags[:200].mean() == pytest.approx(share_found, abs=0.05)
    assert flags[200:].sum() <= 2


def test_values_that_come_in_pairs_are_no_closed_list(rng):
    def draw():
        people = np.repeat(rng.lognormal(11, 1, 1500).round(), 2)
        return pd.DataFrame({"people": people, "rate": rng.normal(size=3000)})

    assert (CellDetector().fit(draw()).predict(draw()) == -1).mean() < 0.002


def test_a_second_wrong_cell_is_not_held_against_a_sound_one(rng):
    size = rng.uniform(4, 9, 3000)
    table = pd.DataFrame({name: size * rng.lognormal(0, 0.01, 3000) for name in "wxyz"})
    table["mass"] = table.x * table.y * table.z * rng.lognormal(0, 0.005, 3000)
    table.loc[0, ["y", "z"]] *= [6.1, 1.7]
    table = table.round(2)
    (findings,) = CellDetector().fit(table).findings(table[:1])
    assert [finding.column for finding in findings] in (["y"], ["y", "z"])


def test_zeros_in_columns_far_from_zero_do_not_excuse_each_other(rng):
    table = parcels(rng)[["size", "weight_kg"]]
    table.loc[0] = 0
    assert (CellDetector().fit(table).cell_scores_[0] > 0).all()


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng, shape: rng.normal(size=shape),
        lambda rng, shape: rng.lognormal(size=shape).round(2),
        lambda rng, shape: rng.standard_t(3, shape),
        lambda rng, shape: rng.poisson(2, shape),
        lambda rng, shape: rng.random(shape) < 0.03,
        lambda rng, shape: rng.normal(size=shape)[rng.integers(0, 200, shape[0])],
    ],
    ids=["normal", "skewed", "long tails", "counts", "sparse", "copies"],
)
def test_a_clean_table_and_fresh_rows_like_it_are_left_alone(draw, rng):
    X = draw(rng, (4000, 5)).astype(float)
    detector = CellDetector().fit(X[:2000])
    assert np.mean(detector.predict(X) == -1) <= 0.002


def test_a_target_alone_is_judged_and_gets_an_expected_column(rng):
    table = parcels(rng)
    right = table.weight_kg.copy()
    table.loc[0, "weight_kg"] *= 3
    table.loc[1, "paid"], table.loc[2:9, "fee"] = pd.Timestamp("2004-01-01"), -999
    scan = oddrows.scan(table, target="weight_kg")
    assert scan.findings[["row", "column"]].to_numpy().tolist() == [[0, "weight_kg"]]
    assert_allclose(scan.table.expected, right, rtol=0.08)


def test_a_rule_on_another_column_still_holds_beside_a_target(rng):
    table = parcels(rng, 200)
    table.loc[4, "fee"] = 5
    assert oddrows.scan(table, target="weight_kg", rules="fee > 10").findings.row.tolist() == [4]


def test_a_target_is_kept_from_fit_to_score(tmp_path):
    model, output = str(tmp_path / "model"), tmp_path / "out.csv"
    assert main(["fit", str(INVOICES), "--target", "weight_kg", "--model", model]) == 0
    assert main(["score", model, str(INVOICES), "-o", str(output)]) == 0
    scored = pd.read_csv(output)
    assert set(scored.suspect_column.dropna()) == {"weight_kg"}
    assert scored.expected[41] == pytest.approx(29.9, rel=0.15)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "weight"}, "Did you mean 'weight_kg'"),
        ({"target": "band"}, "holds categories, not numbers"),
        ({"target": "fee", "ignore": ["fee"]}, r"not scored \(ignored\)"),
        ({"target": "fee", "method": "knn"}, "--target needs the method auto or cells"),
        ({"target": "fee", "label": "band"}, "and no label"),
        ({"label": "weight_kg"}, "give it as the target"),
    ],
)
def test_a_target_that_cannot_be_judged_is_refused(options, message, rng):
    with pytest.raises(InputError, match=message):
        oddrows.scan(parcels(rng, 200), **options)


@pytest.mark.parametrize("detector_type", [AutoDetector, CellDetector])
def test_the_demo_finds_every_error_that_was_put_in(detector_type):
    errors = oddrows.scan(INVOICES, method=detector_type()).findings.filter(kind="error")
    assert set(errors["row"]) == {12, 41, 97, 150, 203, 225, 262, 317, 318, 377, 430, 488, 540}


def test_a_wild_predictor_gives_no_wild_expected_value():
    scan = oddrows.scan(ROOT / "examples" / "invoices" / "invoices.csv", target="weight_kg")
    assert scan.table["expected"].max() < 5_000


@pytest.mark.parametrize("power", [2, 3])
def test_a_negative_factor_is_solved_for_with_its_sign(power, rng):
    mass, speed = rng.uniform(1, 9, 1500).round(1), rng.uniform(10, 40, 1500).round(1)
    speed[:12] *= -1
    table = pd.DataFrame({"mass": mass, "speed": speed, "energy": (mass * speed**power).round(4)})
    table.loc[3, "speed"] *= 100
    (finding,) = CellDetector().fit(table).findings(table)[3]
    assert (finding.column, float(finding.suggested)) == ("speed", speed[3])


@pytest.mark.parametrize(
    ("name", "factor", "units"),
    [
        ("length", 25.4, "millimetres, not inches"),
        ("length", 12, "inches, not feet"),
        ("weight", 16, "ounces, not pounds"),
    ],
)
def test_any_unit_that_many_rows_share_is_named_and_corrected(name, factor, units, rng):
    size = rng.lognormal(0, 1, 2000)
    right = (20 * size * rng.normal(1, 0.01, 2000)).round(2)
    table = pd.DataFrame({"size": size.round(3), name: right})
    table.loc[:59, name] = (right[:60] * factor).round(2)
    found = [findings[0] for findings in CellDetector().fit(table).findings(table)[:60]]
    named = [finding for finding in found if finding.cause == f"{name} is in {units}"]
    assert len(named) >= 50
    assert all(float(f.suggested) == pytest.approx(right[f.row], abs=0.011) for f in named)


def test_a_leap_day_is_moved_only_to_a_leap_year():
    days = np.full(3, np.datetime64("2024-02-29").astype(float))
    moved = add_years(days, np.array([1, 4, -24])).astype("M8[D]").astype(str)
    assert moved.tolist() == ["2024-02-29", "2028-02-29", "2000-02-29"]


def test_a_price_that_its_product_decides_is_right_in_an_unusual_order():
    rng = np.random.default_rng(1)
    product, qty = rng.integers(0, 6, 200), rng.geometric(0.4, 200)
    price = np.array([3.49, 7.25, 24.99, 179, 249, 1099])[product]
    table = pd.DataFrame({"product": np.array(list("abcdef"))[product], "qty": qty, "price": price})
    table["shipping"] = np.where(qty * price > 100, 0, 4.95)
    assert CellDetector().fit(table).cell_scores_[:, 2].max() < 0


def test_ordinary_times_of_day_are_not_errors():
    minutes = np.random.default_rng(1).normal(540, 20, 1_000).astype(int)
    table = {"start": [f"{minute // 60}:{minute % 60:02}" for minute in minutes]}
    assert (CellDetector().fit(table).predict(table) == 1).all()


def test_a_square_root_takes_the_sign_of_its_column():
    age = np.random.default_rng(0).integers(18, 80, 500)
    table = pd.DataFrame({"age": age, "square": age**2})
    table.loc[5, "age"] = -999
    assert CellDetector().fit(table).findings(table)[5][0].suggested == str(age[5])


def test_a_misspelt_category_does_not_hide_a_far_number_in_its_row():
    rng = np.random.default_rng(0)
    dept = rng.choice(["Sales", "Support"], 600).astype(object)
    pay = np.where(dept == "Sales", 50_000, 30_000) + rng.integers(-3_000, 3_000, 600)
    dept[5], pay[5] = dept[5] + dept[5][-1], 1_000 * pay[5]
    table = pd.DataFrame({"dept": dept, "pay": pay})
    assert {f.column for f in CellDetector().fit(table).findings(table)[5]} == {"dept", "pay"}
