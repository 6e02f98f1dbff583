import numpy as np
import pandas as pd
import pytest

import oddrows
from oddrows.methods.ordered import extremes
from oddrows.preprocess.encoder import Encoder
from oddrows.table.adapters import as_table


def errors_in(**columns):
    """The first column's sentinels, and its other units."""
    column = Encoder.fit(as_table(pd.DataFrame(columns)))[0].columns[0]
    return [*map(column.format, column.sentinels), *(b.describe() for b in column.other_units)]


def replaced(values, share, change):
    values, n = np.array(values), round(share * len(values))
    values[:n] = change(values[:n]) if callable(change) else change
    return values


@pytest.mark.parametrize("n_rows", [400, 20_000])
@pytest.mark.parametrize("share", [0.005, 0.15, 0.45, 0.9])
@pytest.mark.parametrize("sentinel", [-999, -1, 999999])
def test_a_sentinel_is_found_at_any_share(rng, n_rows, share, sentinel):
    values = replaced(rng.lognormal(5, 0.5, n_rows).round(1), share, sentinel)
    assert errors_in(x=values) == [str(sentinel)]


def test_zeros_dates_and_several_sentinels(rng):
    pulse = rng.normal(72, 10, 1000).round()
    assert errors_in(pulse=replaced(pulse, 0.2, 0)) == ["0"]
    assert errors_in(pulse=replaced(replaced(pulse, 0.2, 999), 0.1, 9999)) == ["999", "9999"]
    assert errors_in(smokes=replaced(rng.integers(2, size=500), 0.1, 99)) == ["99"]
    days = np.datetime64("2020-01-01", "s") + rng.integers(900, size=500).astype("timedelta64[D]")
    for day in ("1900-01-01", "9999-12-31"):
        assert errors_in(joined=replaced(days, 0.3, np.datetime64(day))) == [day]


@pytest.mark.parametrize("n_rows", [600, 12_000])
def test_genuine_values_are_no_errors(rng, n_rows):
    usual, is_part = rng.normal(40, 4, n_rows).round(1), np.arange(n_rows) < n_rows / 5
    skewed = rng.lognormal(4, 0.4, n_rows)
    genuine = {
        "zeros among amounts": {"x": rng.lognormal(4, 1, n_rows) * ~is_part},
        "no hours": {"hours": usual * ~is_part},
        "zeros with a reason": {"x": usual * ~is_part, "job": np.where(is_part, "no", "yes")},
        "top-coded": {"x": np.minimum(rng.lognormal(10.5, 0.8, n_rows).round(), 99999)},
        "a scale from -1": {"x": rng.poisson(6, n_rows) - 1},
        "a price list": {"x": rng.choice([19, 29, 49, 999], n_rows)},
        "a second mode": {"weight": np.where(is_part, usual + 48, usual)},
        "a far cluster": {"x": np.where(is_part, usual + 39_960, usual)},
        "another factor": {"x": np.where(is_part, 300 * skewed, skewed)},
        "big customers": {"x": np.where(is_part, 100 * skewed, skewed), "trade": is_part},
        "big animals": {"mass": np.where(is_part, 1e3 * skewed, skewed), "y": usual + 90 * is_part},
        "a clump in a tail": {
            "x": np.r_[skewed[:-80], np.geomspace(0.3, 9, 60), skewed[:20] / 1e3]
        },
        "a long tail": {"x": rng.pareto(0.7, n_rows)},
    }
    assert {name: found for name, table in genuine.items() if (found := errors_in(**table))} == {}


@pytest.mark.parametrize("n_rows", [500, 20_000])
@pytest.mark.parametrize("share", [0.03, 0.4])
def test_values_in_another_unit(rng, n_rows, share):
    kilos, celsius = rng.lognormal(3, 0.45, n_rows), rng.normal(36.8, 0.4, n_rows)
    source = np.where(np.arange(n_rows) < share * n_rows, "depot", "shop")
    grams = replaced(kilos, share, lambda x: 1000 * x)
    assert errors_in(x=grams, source=source) == ["1000 times too large"]
    assert errors_in(x=replaced(kilos, share, lambda x: x / 100)) == ["100 times too small"]
    assert errors_in(temp=replaced(celsius, share, lambda x: 1.8 * x + 32)) == ["in Fahrenheit"]


@pytest.mark.parametrize("wild", [[], [7283465, 728346, 708661, 649606, 11111, 10000]])
def test_heights_in_feet_and_centimetres_are_two_causes(rng, wild):
    inches = rng.normal(68, 4, 1000).round()
    typed = np.r_[(inches[:80] / 12).round(1), (inches[80:160] * 2.54).round(), inches[160:], wild]
    table = pd.DataFrame({"height": typed, "sex": rng.choice(["M", "F"], len(typed))})
    detector = oddrows.AutoDetector().fit(table)
    assert detector.is_outlier_[:160].all()
    assert detector.is_outlier_[1000:].all()
    assert detector.is_outlier_[160:1000].sum() <= 5
    found = [findings[0] for findings in detector.findings(table[:160])]
    assert {f.cause for f in found[:80]} == {"height is 12 times too small"}
    assert {f.cause for f in found[80:]} == {"height is 2.54 times too large"}
    assert [float(f.suggested) for f in found] == pytest.approx(inches[:160], abs=0.61)


@pytest.mark.parametrize("method", ["AutoDetector", "KNNDetector", "MixtureDetector"])
def test_a_sentinel_counts_as_missing_and_hides_nothing(rng, method, tmp_path):
    table = pd.DataFrame(rng.uniform([18, 150, 36.1], [84, 195, 37.5], (600, 3)).round(1))
    table.columns = ["age", "height", "temp"]
    table.loc[:2, "temp"] = 98.6, 368, 3.68
    blank = table.copy()
    blank.loc[100:149, "temp"], table.loc[100:149, "temp"] = np.nan, 999999
    detector = getattr(oddrows, method)().fit(table)
    assert detector.is_outlier_[[0, 1, 2, *range(100, 150)]].all()
    assert {f[0].cause for f in detector.findings(table[100:150])} == {"temp is 999999"}
    assert "Counted as missing: 999999 in temp." in detector.describe_columns()
    others = np.r_[:100, 150:600]
    expected = getattr(oddrows, method)().fit(blank).outlier_scores_
    assert detector.outlier_scores_[others] == pytest.approx(expected[others])

    oddrows.save(detector, tmp_path / "model")
    assert (oddrows.load(tmp_path / "model").predict(table[100:150]) == -1).all()


def test_the_users_array_is_left_alone(rng):
    cells = replaced(rng.normal(50, 5, (300, 2)), 0.1, [-999, 50])
    before = cells.copy()
    assert np.isnan(oddrows.KNNDetector().fit(cells).encode(cells)[:30, 0]).all()
    assert (cells == before).all()


@pytest.mark.parametrize("shape", [(1, 1), (1000, 3), (7, 600)])
def test_extremes(rng, shape):
    values = rng.normal(size=shape)
    values[1:][rng.random(values[1:].shape) < 0.2] = np.nan
    assert np.array_equal(extremes(values), [np.nanmin(values, 0), np.nanmax(values, 0)])
