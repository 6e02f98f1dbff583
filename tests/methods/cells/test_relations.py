"""Which relations are found, and which cell is blamed for breaking one."""

import numpy as np
import pandas as pd
import pytest

from oddrows import CellDetector

N = 500


def parts(rng):
    return pd.DataFrame(
        {
            "a": rng.lognormal(4, 0.6, N).round(2),
            "b": rng.uniform(10, 90, N).round(2),
            "n": rng.integers(1, 30, N),
            "off": rng.choice([0, 0.05, 0.2], N),
            "pool": np.where(rng.random(N) < 0.015, rng.integers(50, 300, N), 0),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 300, N), "D"),
        }
    )


@pytest.mark.parametrize(
    ("calculate", "formula"),
    [
        (lambda t: t.a + t.b, "c = a + b"),
        (lambda t: t.a + t.b + t.pool, "c = a + b + pool"),
        (lambda t: (t.a * t.n).round(2), "c = a * n"),
        (lambda t: (t.a * t.n * (1 - t.off)).round(2), "c = a * n * (1 - off)"),
        (lambda t: (t.a / t.b).round(3), "c = a / b"),
        (lambda t: (0.19 * t.a).round(2), "c = 0.19 * a"),
        (lambda t: (1.8 * t.b + 32).round(1), "c = 1.8 * b + 32"),
        (lambda t: t.day + pd.Timedelta(days=30), "c = day + 30 days"),
        (lambda t: t.day + pd.to_timedelta(t.n, "D"), "c = n + day"),
    ],
)
def test_an_equation_is_found_and_kept_rows_are_left_alone(calculate, formula, rng):
    table = parts(rng).assign(c=calculate)
    detector = CellDetector().fit(table)
    assert formula in detector.relations_
    assert formula in detector.describe_columns()[-1]
    assert detector.is_outlier_.sum() <= 1


@pytest.mark.parametrize(
    ("seconds", "decimals", "unit"), [(1, 0, "second"), (60, 0, "minute"), (3600, 2, "hour")]
)
def test_an_elapsed_time_is_found_in_its_unit(seconds, decimals, unit, rng):
    start = parts(rng).day + pd.to_timedelta(rng.integers(0, 86_400, N), "s")
    elapsed = rng.lognormal(7, 0.6, N).round()
    length = (elapsed / seconds).round(decimals)
    table = pd.DataFrame({"start": start, "end": start + pd.to_timedelta(elapsed, "s")})
    table["length"] = length + (np.arange(N) == 3) * round(360 / seconds, decimals)
    detector = CellDetector().fit(table)
    assert f"end = start + length * 1 {unit}" in detector.relations_
    assert np.flatnonzero(detector.is_outlier_).tolist() == [3]


def test_a_rate_is_found_where_most_amounts_are_negative(rng):
    is_sale = rng.random(N) < 0.2
    net = (rng.lognormal(4, 1.5, N) * np.where(is_sale, 1, -1)).round(2)
    rate = np.where(is_sale, 0.19, rng.choice([0.19, 0.07], N))
    table = {"net": net, "rate": rate, "tax": (net * rate).round(2)}
    assert "tax = net * rate" in CellDetector().fit(table).relations_


def test_a_close_fit_or_a_mere_difference_in_size_is_no_relation(rng):
    table = parts(rng)
    table["near"] = (table.a + table.b + rng.normal(0, 1, N)).round(2)
    table["large"] = (table.b + rng.normal(300, 40, N)).round()
    assert CellDetector().fit(table).relations_ == []


@pytest.mark.parametrize("column", ["a", "b", "c"])
@pytest.mark.parametrize("factor", [10, -1])
def test_the_cell_whose_correction_mends_the_row_is_blamed(column, factor, rng):
    table = parts(rng).assign(c=lambda t: (t.a + t.b).round(2))
    right = table.loc[5, column]
    table.loc[5, column] *= factor
    detector = CellDetector().fit(table)
    (finding,) = detector.findings(table[5:6])[0]
    assert (finding.column, float(finding.suggested)) == (column, right)
    assert "breaks c = a + b" in finding.reason
    assert (detector.cell_scores_[5] > 0).sum() == 1


def test_a_total_that_was_calculated_from_a_wrong_price_does_not_vouch_for_it(rng):
    table = parts(rng)
    table.loc[5, "b"] *= 100
    table["c"] = (table.b * table.n).round(2)
    (finding,) = CellDetector().fit(table).findings(table[5:6])[0]
    assert finding.cause == "b is 100 times too large"


def test_an_order_is_found_where_gaps_crowd_up_to_it(rng):
    table = parts(rng)
    table["shipped"] = table.day + pd.to_timedelta(rng.geometric(0.2, N) - 1, "D")
    table["invited"] = rng.integers(20, 400, N)
    table["came"] = (table.invited * rng.uniform(0.5, 1, N)).round()
    table.loc[3, "shipped"] = table.day[3] - pd.Timedelta(days=2)
    table.loc[4, "came"] = table.invited[4] + 3
    detector = CellDetector().fit(table)
    assert detector.relations_ == ["shipped is not before day", "invited is not below came"]
    causes = [found[0].cause for found in detector.findings(table[3:5])]
    assert causes == ["shipped is before day", "invited is below came"]
    assert detector.is_outlier_[[3, 4]].all()
