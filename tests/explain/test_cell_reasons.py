"""Every kind of reason for a wrong cell is read back, and held against the table."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oddrows import CellDetector
from oddrows.explain.findings import Finding, leading_findings

N_ROWS = 600
VALUE = r"[^ ,;()]+"
STATED = rf"(?P<name>\w+) is (?P<value>{VALUE})"
GIVEN = r"(?:, given (?P<given>[^;,]+))?"
TAIL = rf"(?:, as if it were in \w+)?(?:; probably (?P<suggested>{VALUE}))?"
SPAN = rf"(?P<low>{VALUE}) to (?P<high>{VALUE})"
EXPECTED = rf"(?P<expected>{VALUE})"
KINDS = {
    "power": rf"{STATED}, (?:(?P<times>\d+) times|1/(?P<part>\d+) of) the expected {EXPECTED}",
    "miss": rf"{STATED}, but about {EXPECTED}(?: \({SPAN}\))? is expected{GIVEN}",
    "range": rf"{STATED}, but most values are from {SPAN}",
    "novel": rf"{STATED}, which is none of the values that recur in its column",
    "misplaced": rf"{STATED}, but {EXPECTED} is expected{GIVEN}",
    "swap": rf"{STATED} and (?P<other>\w+) is (?P<beside>{VALUE}), as if they were swapped",
    "order": rf"{STATED}, (?:(?P<days>\d+) days? )?(?P<word>before|after|below|above) "
    rf"(?P<other>\w+) \((?P<beside>{VALUE})\)",
    "equation": rf"{STATED}, which breaks (?P<result>\w+) = (?P<formula>[^:]+): that gives "
    rf"(?P<gives>{VALUE})(?:, not (?P<has>{VALUE}))?"
    r"(?:, and any of these cells may be the wrong one)?",
}


def damaged_table(seed):
    rng = np.random.default_rng(seed)
    height, count = rng.normal(170, 9, N_ROWS).round(), rng.integers(1, 20, N_ROWS)
    start = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 300, N_ROWS), "D")
    table = pd.DataFrame(
        {
            "height": height,
            "weight": (0.4 * height + rng.normal(0, 1.5, N_ROWS)).round(1),
            "count": count.astype(float),
            "price": rng.uniform(20, 40, N_ROWS).round(2),
            "age": rng.integers(20, 60, N_ROWS).astype(float),
            "rate": rng.choice([3.15, 4.25, 7.75, 12.05, 15.45], N_ROWS),
            "extra": np.where(count > 10, rng.integers(50, 90, N_ROWS), 0.0),
            "start": start,
            "end": start + pd.to_timedelta(rng.geometric(0.2, N_ROWS) - 1, "D"),
        }
    )
    table["total"] = (table["count"] * table.price).round(2)
    rows = iter(rng.permutation(np.flatnonzero(count > 12)))
    for name in rng.choice(["height", "weight", "count", "price", "age", "total"], 6):
        table.loc[next(rows), name] *= rng.choice([10, 0.01, -1, 0, 3.7, 2.20462])
    row = next(rows)
    table.loc[row, ["height", "weight"]] = table.loc[row, ["weight", "height"]].tolist()
    table.loc[next(rows), "end"] -= pd.Timedelta(days=int(rng.choice([40, 366])))
    table.loc[next(rows), "rate"], table.loc[next(rows), "extra"] = 7.57, 0
    table.loc[next(rows), "age"] = 317
    return table.round(dict.fromkeys(table.select_dtypes("number"), 4))


def as_cell(text, like):
    return pd.Timestamp(text) if isinstance(like, pd.Timestamp) else float(text)


def check(finding, row, table, expected):
    """Give the reason's kind, once each thing that it says is found to be so."""
    matches = ((kind, re.fullmatch(text + TAIL, finding.reason)) for kind, text in KINDS.items())
    kind, said = next((kind, match.groupdict()) for kind, match in matches if match)
    name, cell = said["name"], row[said["name"]]
    assert as_cell(said["value"], cell) == cell
    for given_name, value in re.findall(rf"(\w+) ({VALUE})(?: and |$)", said.get("given") or ""):
        assert as_cell(value, row[given_name]) == row[given_name] or float(value) == pytest.approx(
            row[given_name], rel=1e-5
        )
    if said.get("other"):
        assert as_cell(said["beside"], cell) == row[said["other"]]
    if said.get("low"):
        low, high = as_cell(said["low"], cell), as_cell(said["high"], cell)
        assert not low <= cell <= high
        assert kind == "miss" or table[name].between(low, high).mean() > 0.5
    if said.get("expected") and not isinstance(cell, pd.Timestamp):
        assert float(said["expected"]) == pytest.approx(expected[name], rel=0.1, abs=0.5)
    if kind != "swap":
        assert said["suggested"] == finding.suggested

    if kind == "power":
        factor = float(said["times"] or 1 / float(said["part"]))
        assert cell / float(said["expected"]) == pytest.approx(factor, rel=0.25)
        assert float(finding.suggested) * factor == pytest.approx(cell)
    elif kind == "novel":
        assert (table[name] == cell).sum() == 1
        assert table[name].duplicated(keep=False).mean() > 0.95
    elif kind == "swap":
        assert {name, said["other"]} == {finding.column, *finding.related}
        assert as_cell(finding.suggested, cell) == row[finding.related[0]]
    elif kind == "order":
        is_less = table[name] < table[said["other"]]
        is_so = (
            is_less if said["word"] in ("before", "below") else table[name] > table[said["other"]]
        )
        assert is_so[row.name]
        assert is_so.mean() < 0.05
        assert not said["days"] or abs((cell - row[said["other"]]).days) == int(said["days"])
    elif kind == "equation":
        totals, result = table.eval(said["formula"]), table[said["result"]]
        assert float(said["gives"]) == pytest.approx(totals[row.name], abs=0.011)
        assert not said["has"] or float(said["has"]) == row[said["result"]]
        assert not np.isclose(totals, result, atol=0.01)[row.name]
        assert np.isclose(totals, result, atol=0.01).mean() > 0.95
    return kind


def checked_kinds(seed):
    table = damaged_table(seed)
    detector = CellDetector().fit(table)
    rows = np.flatnonzero(detector.outlier_scores_ > -2)
    kinds = set()
    for position, findings in zip(rows, detector.findings(table.iloc[rows]), strict=True):
        expected = dict(zip(table, detector.expected_[position], strict=True))
        # Similar rows and the checks word some findings, and have their own tests.
        for finding in (f for f in findings if 0 < f.probability < 1 or f.suggested):
            kinds.add(check(finding, table.iloc[position], table, expected))
    return kinds


@settings(max_examples=12)
@given(st.integers(0, 2**32 - 1))
def test_each_reason_is_true_of_its_table(seed):
    assert checked_kinds(seed)


def test_every_kind_of_reason_is_checked():
    assert set().union(*map(checked_kinds, range(4))) == set(KINDS)


@pytest.mark.parametrize(
    ("name", "factor", "cause"),
    [
        ("duration_min", 60, "duration_min is in seconds, not minutes"),
        ("duration_hours", 60, "duration_hours is in minutes, not hours"),
        ("duration", 60, "duration is 60 times too large"),
        ("height_in_cm", 1 / 2.54, "height_in_cm is in inches, not centimetres"),
        ("height_cm", 2.54, "height_cm is too high"),
        ("weight_min", 2.20462, "weight_min is in pounds, not kilograms"),
        ("salary", 1 / 12, "salary is in monthly amounts, not yearly amounts"),
    ],
)
def test_a_unit_is_named_only_if_it_agrees_with_the_columns_name(name, factor, cause):
    rng = np.random.default_rng(0)
    size = rng.normal(170, 9, N_ROWS).round(1)
    table = pd.DataFrame({"size": size, name: (size + rng.normal(0, 1, N_ROWS)).round(1)})
    table.loc[5, name] = round(table.loc[5, name] * factor, 1)
    assert CellDetector().fit(table).findings(table)[5][0].cause == cause


@pytest.mark.parametrize("convert", [lambda frame: frame, pd.DataFrame.to_numpy])
def test_numbers_in_single_precision_are_shown_as_they_were_typed(convert):
    rng = np.random.default_rng(0)
    size = rng.normal(17, 1, N_ROWS).round(2)
    table = pd.DataFrame({"x0": size, "x1": (size + rng.normal(0, 0.1, N_ROWS)).round(2)})
    table.loc[5] = 17.19, 171.9
    table = convert(table.astype(np.float32))
    (finding,) = CellDetector().fit(table).findings(table)[5]
    assert finding.reason.startswith("x1 is 171.9, ")
    assert finding.suggested == "17.19"


@pytest.mark.parametrize(("gaps", "is_equation"), [([2], True), ([2, 3], True), ([1, 2, 3], False)])
def test_a_gap_that_varies_by_more_than_rounding_is_no_equation(gaps, is_equation):
    rng = np.random.default_rng(0)
    ordered = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 700, N_ROWS), "D")
    shipped = ordered + pd.to_timedelta(rng.choice(gaps, N_ROWS), "D")
    table = pd.DataFrame({"ordered": ordered, "shipped": shipped})
    table.loc[5, "shipped"] += pd.Timedelta(days=40)
    detector = CellDetector().fit(table)
    assert any("=" in relation for relation in detector.relations_) == is_equation
    assert np.flatnonzero(detector.predict(table) == -1).tolist() == [5]


@pytest.mark.parametrize(
    ("dtype", "right"), [(np.float32, "112345.67"), (float, "2012345678901.23")]
)
def test_a_suggestion_keeps_every_digit(dtype, right):
    values = (float(right) * np.random.default_rng(0).normal(1, 0.05, (N_ROWS, 1))).round(2)
    values[5] = -float(right)
    table = values.astype(dtype)
    assert CellDetector().fit(table).findings(table)[5][0].suggested == right


@pytest.mark.parametrize(
    ("typed", "suggested"), [("2093-05-15", "1993-05-15"), ("2493-05-15", None)]
)
def test_a_year_is_suggested_only_if_it_is_known(typed, suggested):
    days = np.random.default_rng(0).integers(0, 35 * 365, N_ROWS)
    born = (np.datetime64("1970-01-01") + days).astype(str)
    born[5] = typed
    table = {"start": born.tolist()}
    (finding,) = CellDetector().fit(table).findings(table)[5]
    assert (finding.kind, finding.suggested) == ("error", suggested)


def test_a_cell_is_not_blamed_for_disagreeing_with_a_wrong_category():
    wrong_state = Finding(0, "error", "state", 0.9)
    rate = Finding(0, "error", "rate", 0.99, given=("state",))
    assert leading_findings(0, [rate, wrong_state]) == [wrong_state]
    assert leading_findings(0, [rate]) == [rate]
