"""Rows that go by another rule are left alone, and batches of errors are not."""

import numpy as np
import pandas as pd
import pytest

import oddrows
from oddrows import CellDetector


def order_lines(kind, n_rows=1_000):
    """Every row is right, and a few are worked out in another way."""
    rng = np.random.default_rng(0)
    qty, price = rng.integers(1, 10, n_rows), rng.lognormal(3, 0.8, n_rows).round(2)
    is_special = rng.random(n_rows) < 0.025
    status = np.where(is_special, kind, "sale")
    extra = {
        "fee": ("fee", 9.99 * is_special, qty * price + 9.99 * is_special),
        "staff": ("status", status, qty * price * np.where(is_special, 0.8, 1)),
        "refund": ("status", status, qty * price * np.where(is_special, -1, 1)),
        "cancelled": ("status", status, qty * price * ~is_special),
    }
    name, cells, total = extra[kind]
    return pd.DataFrame({"qty": qty, "price": price, name: cells, "total": total.round(2)})


@pytest.mark.parametrize(
    ("kind", "relation"),
    [
        ("fee", "total = qty * price + fee"),
        ("staff", "total = qty * price, unless status is staff"),
        ("refund", "total = qty * price, unless status is refund"),
        ("cancelled", "total = qty * price, unless status is cancelled"),
    ],
)
def test_rows_that_a_column_explains_do_not_break_an_equation(kind, relation, tmp_path):
    table = order_lines(kind)
    right = table.loc[0, "total"]
    table.loc[0, "total"] *= 10
    oddrows.save(CellDetector().fit(table), tmp_path / "m.model")
    detector = oddrows.load(tmp_path / "m.model")
    assert detector.relations_ == [relation]
    assert np.flatnonzero(detector.predict(table) == -1).tolist() == [0]
    assert float(detector.findings(table)[0][0].suggested) == right
    assert oddrows.check(detector, order_lines(kind, 300)).passed


def test_a_wrong_fee_is_solved_for():
    table = order_lines("fee")
    row = table["fee"].idxmax()
    table.loc[row, "fee"] = 99.9
    (finding,) = CellDetector().fit(table).findings(table)[row]
    assert (finding.column, finding.suggested) == ("fee", "9.99")


def test_breaks_that_gather_in_time_or_share_a_slip_are_still_errors():
    table = order_lines("staff").drop(columns="status")
    table["total"] = (table["qty"] * table["price"]).round(2)
    table["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(1_000) // 4, "D")
    table.loc[992:, "total"] += 30
    table.loc[:7, "qty"] *= 100
    flagged = np.flatnonzero(CellDetector().fit(table).predict(table) == -1)
    assert flagged.tolist() == [*range(8), *range(992, 1_000)]


def test_a_kind_of_row_that_the_prediction_misses_is_not_wrong():
    rng = np.random.default_rng(0)
    rate, hours = rng.lognormal(3, 0.3, 1_200).round(2), rng.choice([160] * 8 + [120, 80], 1_200)
    overtime = rng.integers(1, 25, 1_200) * (rng.random(1_200) < 0.2)
    gross = (rate * (hours + 1.5 * overtime)).round(2)
    gross[0] *= 10
    table = {"rate": rate, "hours": hours, "overtime": overtime, "gross": gross}
    assert np.flatnonzero(CellDetector().fit(table).predict(table) == -1).tolist() == [0]


@pytest.mark.parametrize("fault", ["another scale", "one month", "half of a clinic", "pounds"])
def test_a_batch_of_errors_is_no_exemption(fault):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"weight_kg": rng.normal(75, 9, 1_000).round(1)})
    table["height"], table["clinic"] = rng.normal(1.7, 0.08, 1_000).round(2), np.arange(1_000) % 5
    table["clinic"] = np.where(np.arange(1_000) % 40, table["clinic"].map("abcde".__getitem__), "z")
    table["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(1_000), "D")
    table["batch"] = [f"run {row // 20}x" for row in range(1_000)]
    table["bmi"] = (table["weight_kg"] / table["height"] ** 2).round(1)
    rows, column, factor = {
        "another scale": (np.arange(7, 1_000, 83), "weight_kg", 3),
        "one month": (np.arange(980, 1_000), "bmi", 1.2),
        "half of a clinic": (np.arange(0, 1_000, 80), "bmi", 1.2),
        "pounds": (np.arange(0, 1_000, 40), "weight_kg", 2.20462),
    }[fault]
    table.loc[rows, column] = (table.loc[rows, column] * factor).round(1)
    detector = CellDetector().fit(table)
    assert not any("unless" in relation for relation in detector.relations_)
    assert set(rows) <= set(np.flatnonzero(detector.is_outlier_))


def test_a_rule_is_found_though_it_agrees_with_the_equation_for_one_night():
    rng = np.random.default_rng(0)
    nights, rate = rng.geometric(0.4, 2_000), rng.uniform(60, 200, 2_000).round()
    status = rng.choice(["stayed", "no-show"], 2_000, p=[0.985, 0.015])
    total = rate * np.where(status == "stayed", nights, 1)
    table = {"nights": nights, "rate": rate, "status": status, "total": total}
    assert "total = nights * rate, unless status is no-show" in CellDetector().fit(table).relations_


def test_a_label_exempts_from_nothing_and_a_blank_status_is_no_evidence():
    table = order_lines("refund")
    assert "unless" not in str(oddrows.scan(table, label="status"))
    blank = table.assign(status=None)[table["status"] == "refund"]
    assert (CellDetector().fit(table).predict(blank) == 1).all()


def test_other_terms_of_payment_are_no_errors_but_a_wrong_year_among_them_is():
    rng = np.random.default_rng(0)
    sent = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 200, 1_000), "D")
    terms = np.where(np.arange(1_000) % 60, "net thirty", "net sixty")
    due = sent + pd.to_timedelta(np.where(terms == "net sixty", 60, 30), "D")
    table = pd.DataFrame({"sent": sent, "terms": terms, "due": due})
    table.loc[60, "due"] -= pd.DateOffset(years=50)
    assert np.flatnonzero(CellDetector().fit(table).is_outlier_).tolist() == [60]
