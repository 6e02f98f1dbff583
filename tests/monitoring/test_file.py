import zipfile
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from polars import col, lit, when

import oddrows
from examples.deliveries.make import deliveries
from oddrows.detectors.core.registry import METHODS
from oddrows.io.read import sources
from oddrows.monitoring import repeats
from tests.conftest import ROOT

ROW = pl.int_range(pl.len())


def found(verdict):
    return [(problem.kind, *problem.columns) for problem in verdict.problems]


def every(k, value, name):
    return when(ROW % k == 0).then(value).otherwise(col(name)).alias(name)


def changed(*expressions, **named):
    return lambda table: table.with_columns(*expressions, **named)


def swapped(first, second):
    return lambda table: table.rename({first: second, second: first})


FAULTS = {
    "missing weight_kg": lambda table: table.drop("weight_kg"),
    "missing parcel": lambda table: table.rename({"parcel": "tracking"}),
    "empty": lambda table: table.clear(),
    "blank distance": changed(every(2, None, "distance")),
    "blank parcel": changed(parcel=lit("")),
    "blank weight_kg fee": changed(weight_kg=None, fee=None),
    "blank currency": changed(currency=None),
    "unreadable fee": changed(every(5, lit("error"), "fee")),
    "unreadable delivered": changed(delivered=col("delivered").dt.to_string("week %V")),
    "stuck distance": changed(distance=20.0),
    "stuck depot": changed(depot=lit("Leeds")),
    "sentinel weight_kg": changed(every(10, -999, "weight_kg")),
    "sentinel distance": changed(every(300, -999, "distance")),
    "sentinel fee": changed(every(5, 0, "fee")),
    "sentinel depot": changed(every(4, lit("unknown"), "depot")),
    "new_category service": changed(col("service").replace("express", "next day")),
    "changed currency": changed(currency=lit("EUR")),
    "rescaled distance": changed((col("distance") * 1.609).round(1)),
    "rescaled weight_kg": changed(col("weight_kg") * 1000),
    "rescaled fee": changed(-col("fee")),
    "shifted distance": changed(col("distance") + 100),
    "shifted month": changed(month=0),
    "relation distance weight_kg": changed(distance=col("weight_kg")),
    "swapped distance weight_kg": swapped("weight_kg", "distance"),
    "swapped service depot": swapped("depot", "service"),
    "swapped delivered ordered": swapped("ordered", "delivered"),
    "duplicates": lambda table: pl.concat([table, table]),
    "duplicates parcel": changed(every(10, col("parcel").shift(-1), "parcel")),
    "cell weight_kg": changed(every(300, col("weight_kg") * 1000, "weight_kg")),
    "cell fee": changed(every(300, lit("1O.50"), "fee")),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_each_fault_is_one_problem_that_names_its_columns(fault, fitted, week):
    verdict = oddrows.check(fitted, FAULTS[fault](week))
    assert found(verdict) == [tuple(fault.split())]
    assert not verdict.passed
    assert all(name in verdict.problems[0].message for name in fault.split()[1:])


def test_a_new_unit_is_told_with_its_factor(fitted, week):
    (problem,) = oddrows.check(fitted, week.with_columns(col("weight_kg") * 2.20462)).problems
    assert problem.factor == 2.2
    assert "2.2 times its usual size (pounds in place of kilograms)" in problem.message


def test_so_is_one_in_some_of_the_rows(fitted, week):
    in_part = week.with_columns(every(5, col("weight_kg") / 1000, "weight_kg"))
    (problem,) = oddrows.check(fitted, in_part).problems
    assert (problem.kind, problem.factor) == ("rescaled", 0.001)
    assert "1/1000 of its usual size in 60 of 300 rows" in problem.message


def test_999_cents_are_no_sentinel(fitted, week):
    in_cents = week.with_columns((col("fee") * 100).round()).with_columns(every(300, 999, "fee"))
    assert found(oddrows.check(fitted, in_cents)) == [("rescaled", "fee")]


def test_one_row_over_and_over_is_one_problem(fitted, week):
    assert found(oddrows.check(fitted, pl.concat([week[:1]] * 50))) == [("duplicates",)]


def test_a_column_that_is_out_of_step_breaks_a_relation(fitted, week):
    (problem,) = oddrows.check(fitted, week.with_columns(col("fee").shift(1))).problems
    assert problem.kind == "relation"
    assert {"fee", "weight_kg"} <= set(problem.columns)


def test_an_equation_or_a_dependency_that_stops_holding_is_named(rng):
    def orders(n):
        code, net = rng.integers(30, size=n), rng.lognormal(3, 1, n).round(2)
        tax = rng.uniform(0, 9, n).round(2)
        words = {"sku": [f"S{k}" for k in code], "maker": [f"Maker {k % 7}" for k in code]}
        return pl.DataFrame({**words, "net": net, "tax": tax, "total": (net + tax).round(2)})

    detector, new = oddrows.AutoDetector().fit(orders(1_000)), orders(400)
    (problem,) = oddrows.check(detector, new.with_columns(every(10, col("net"), "total"))).problems
    assert (problem.kind, set(problem.columns)) == ("relation", {"net", "tax", "total"})
    assert "40 of 400 rows" in problem.message
    out_of_step = new.with_columns(col("maker").reverse())
    assert found(oddrows.check(detector, out_of_step)) == [("relation", "maker", "sku")]


@pytest.mark.parametrize("n_rows", [1, 20, 1_000])
def test_clean_later_files_pass(n_rows, fitted):
    for seed in range(3):
        new = deliveries(n_rows, date(2025, 4, 1) + timedelta(40 * seed), 1, seed=10 + seed)
        assert oddrows.check(fitted, new).problems == []


def test_the_history_passes_its_own_check(fitted, history):
    assert oddrows.check(fitted, history)


def test_ordinary_drift_is_a_note(fitted, week):
    verdict = oddrows.check(fitted, week.with_columns((col("distance") * 1.3).round(1)))
    assert verdict.passed
    assert verdict.notes[0].startswith("distance has drifted")
    assert verdict.notes[1] == "Time has moved on in month, ordered, delivered."


def test_a_season_is_no_fault_but_a_new_unit_in_it_is(rng):
    hours = np.arange(6_000)
    warmth = (12 - 9 * np.cos(hours / 1_400) + rng.normal(0, 2, 6_000)).round(1)
    table = pl.DataFrame({"warmth": warmth, "wind": rng.gamma(3, 2, 6_000).round(1)})
    detector, summer = oddrows.AutoDetector().fit(table[:3_500]), table[3_500:4_200]
    assert oddrows.check(detector, summer).problems == []
    in_millidegrees = summer.with_columns(col("warmth") * 1_000)
    assert found(oddrows.check(detector, in_millidegrees)) == [("rescaled", "warmth")]


def test_rows_that_repeat_by_chance_are_not_loaded_twice(rng):
    def answers(n):
        return pl.DataFrame(rng.integers(1, 5, (n, 4)), schema=list("abcd"))

    detector, new = oddrows.KNNDetector().fit(answers(300)), answers(3_000)
    assert oddrows.check(detector, new).problems == []
    assert found(oddrows.check(detector, pl.concat([new, new]))) == [("duplicates",)]


def test_a_constant_that_tells_the_time_may_change(week):
    january = deliveries(500, date(2025, 1, 1), 28).with_columns(exported=lit("2025-02-01"))
    new = week.with_columns(exported=lit("2025-03-10"))
    assert oddrows.check(oddrows.KNNDetector().fit(january), new).problems == []


def test_a_rule_fails_a_file_unless_the_history_broke_it_as_often(history, week):
    detector = oddrows.KNNDetector(rules=["fee < 20", "distance > 0"]).fit(history)
    verdict = oddrows.check(detector, week)
    assert verdict.passed
    assert verdict.notes[0].startswith("The rule fee < 20 is broken in")
    verdict = oddrows.check(detector, week, rules="depot <> 'Glasgow'")
    n_broken = (week["depot"] == "Glasgow").sum()
    assert found(verdict) == [("rule", "depot")]
    assert f"broken in {n_broken} of 300 rows" in verdict.problems[0].message


def test_a_row_marked_fine_counts_in_no_problem(fitted, week):
    new = week.with_columns(every(300, -999, "distance"))
    rules, review = "distance > 0", new[:1].with_columns(verdict=lit("fine"))
    assert not oddrows.check(fitted, new, rules=rules).passed
    assert oddrows.check(fitted, new, rules=rules, reviewed=review).passed


def test_later_dates_are_checked_against_each_other(fitted, week):
    new = week.clone()
    new[0, "delivered"], new[1, "ordered"] = date(2027, 6, 1), date(2026, 3, 3)
    new[2, "delivered"] = new[2, "delivered"].replace(year=2024)
    assert fitted.assess(new).is_outlier[:3].all()
    leading = [findings[0] for findings in fitted.findings(new[:3])]
    assert [finding.column for finding in leading] == ["delivered", "ordered", "delivered"]
    assert [finding.suggested for finding in leading[1:]] == [
        str(week[1, "ordered"]),
        str(week[2, "delivered"]),
    ]


def test_a_lone_later_date_is_checked_against_the_rest_of_its_file(history, week):
    detector, new = oddrows.KNNDetector().fit(history.drop("delivered")), week.drop("delivered")
    new[40, "ordered"] = date(2026, 3, 4)
    (problem,) = oddrows.check(detector, new).problems
    assert problem.message.startswith("ordered is 2026-03-04 in row 40, 360 days after the rest")


@pytest.mark.parametrize("method", sorted(set(METHODS) - {"auto"}))
def test_every_methods_model_can_check(method, history, week):
    options = {"label": "service"} if METHODS[method].load().uses_labels else {}
    options |= {"columns": ["distance"]} if method in ("gamma", "noisy-normal") else {}
    detector = oddrows.scan(history[::5], method=method, **options).detector
    assert oddrows.check(detector, week).problems == []
    in_metres = week.with_columns(col("distance") * 1_609)
    assert found(oddrows.check(detector, in_metres)) == [("rescaled", "distance")]


def test_codes_that_are_rounded_or_filled_with_minus_999_are_problems(rng):
    def orders(n):
        codes = {"order_id": rng.integers(10**11, 10**12, n), "store_id": rng.integers(1, 40, n)}
        return pl.DataFrame(codes | {"net": rng.lognormal(3, 1, n)})

    detector, new = oddrows.KNNDetector().fit(orders(600)), orders(200)
    new = new.with_columns(col("order_id") // 10**6 * 10**6, every(10, -999, "store_id"))
    assert found(oddrows.check(detector, new)) == [
        ("changed", "order_id"),
        ("sentinel", "store_id"),
    ]


def test_more_columns_than_rows_raise_no_false_alarm(rng):
    rows = rng.normal(size=(400, 3)) @ rng.normal(size=(3, 150)) + rng.normal(size=(400, 150))
    assert oddrows.check(oddrows.KNNDetector().fit(rows[:100]), rows[100:]).problems == []


def test_an_array_is_checked_by_position(rng):
    detector, new = oddrows.KNNDetector().fit(rng.normal(size=(300, 3))), rng.normal(size=(90, 3))
    assert oddrows.check(detector, new).passed
    assert found(oddrows.check(detector, new * [1, 100, 1])) == [("rescaled", "x1")]
    assert found(oddrows.check(detector, new[:, :2])) == [("missing",)]


def test_the_verdict_is_the_same_however_the_file_is_split(history, monkeypatch):
    detector = oddrows.KNNDetector(rules=["distance < 90"]).fit(history[::4])
    new = deliveries(6_000, date(2025, 3, 3), 7).with_columns(every(3, None, "fee"))
    new = pl.concat([new, new[:900]])
    whole = oddrows.check(detector, new, rules="weight_kg < 25").to_dict()
    monkeypatch.setattr(sources, "BATCH_ROWS", 1_700)
    assert oddrows.check(detector, new, rules="weight_kg < 25").to_dict() == whole
    assert {"blank", "rule"} <= {problem["kind"] for problem in whole["problems"]}


def test_a_model_holds_no_identifier_text_or_constant_in_the_clear(history, tmp_path):
    notes = [f"Ring the bell for Ms Quince{k} and wait" for k in range(len(history))]
    table = history.with_columns(note=pl.Series(notes), owner=lit("Aldous Quince"))
    oddrows.save(oddrows.KNNDetector().fit(table), tmp_path / "m")
    with zipfile.ZipFile(tmp_path / "m") as archive:
        content = b"".join(map(archive.read, archive.namelist())).lower()
    assert not any(word in content for word in (b"quince", b"p0101-", b"gbp"))


def test_a_version_1_model_checks_what_it_can_and_says_what_it_cannot():
    folder = ROOT / "tests/persistence/released_models/version-1"
    detector = oddrows.load(folder / "knn.model")
    numbers = [column.name for column in detector.columns_ if column.kind == "number"]
    rows = pl.read_csv(folder / "rows.csv").with_columns(col(numbers[0]) * 1_000)
    verdict = oddrows.check(folder / "knn.model", rows)
    assert ("rescaled", numbers[0]) in found(verdict)
    assert "version 1" in verdict.notes[-1]


@pytest.mark.parametrize("factor", [1.609344, 1 / 2.54])
def test_a_conversion_shows_in_the_step_between_values_whatever_the_season(factor, rng):
    days = np.arange(3_300)
    wind = (rng.gamma(3, 2, 3_300) * (1.5 + np.sin(days / 300))).round() * 1.15078
    table = pl.DataFrame({"wind": wind, "noise": rng.normal(size=3_300)})
    detector, new = oddrows.KNNDetector().fit(table[:3_000]), table[3_000:]
    assert oddrows.check(detector, new).problems == []
    (problem,) = oddrows.check(detector, new.with_columns(col("wind") * factor)).problems
    assert problem.factor == pytest.approx(factor, rel=0.01)


def test_steady_growth_is_no_new_unit(rng):
    sales = rng.lognormal(4 + np.arange(3_600) / 5_500, 1.5).round()
    table = pl.DataFrame({"sales": sales, "noise": rng.normal(size=3_600)})
    assert oddrows.check(oddrows.KNNDetector().fit(table[:3_000]), table[3_000:]).problems == []


def test_zeros_are_no_sentinel_where_a_count_has_only_begun_to_be_recorded(rng):
    def steals(n, filled):
        counts = np.where(rng.random(n) < filled, rng.geometric(0.08, n) - 1, np.nan)
        return pl.DataFrame({"steals": counts, "noise": rng.normal(size=n)}, nan_to_null=True)

    detector = oddrows.KNNDetector().fit(steals(2_000, 0.08))
    assert oddrows.check(detector, steals(400, 1)).problems == []
    assert found(oddrows.check(detector, steals(400, 0.08).fill_null(0))) == [
        ("sentinel", "steals")
    ]


def test_a_filler_row_that_the_history_repeats_too_is_no_problem(monkeypatch, rng):
    def rows(n):
        return np.where(rng.random((n, 1)) < 0.1, 0.5, rng.random((n, 2)))

    monkeypatch.setattr(repeats, "MOST_HASHES", 3_000)
    assert oddrows.check(oddrows.GammaDetector().fit(rows(60_000)), rows(800)).problems == []


def test_rows_that_are_rare_only_for_lying_years_ahead_are_no_problem(rng):
    year, country = np.divmod(np.arange(1_750), 25)
    x = rng.normal(5, 2, 1_750)
    y = 20 * rng.random(25)[country] + 0.5 * year + 0.25 * x + rng.normal(0, 0.3, 1_750)
    flag = rng.integers(2, size=1_750)
    table = pl.DataFrame({"year": 1920 + year, "country": country, "y": y, "x": x, "flag": flag})
    assert oddrows.check(oddrows.AutoDetector().fit(table[:1_500]), table[1_500:]).problems == []


@pytest.mark.parametrize(
    ("before", "after", "passes"),
    [("1,000", "1000", True), ("1,000", "1", False), ("2,5", "2.50", True), ("2,5", "25", False)],
)
def test_a_constant_is_compared_as_the_number_that_it_is(before, after, passes, rng):
    def table(value):
        return pl.DataFrame({"x": rng.normal(size=300), "y": rng.normal(size=300), "pack": value})

    detector = oddrows.AutoDetector().fit(table(before))
    assert found(oddrows.check(detector, table(after))) == [("changed", "pack")] * (not passes)
