import numpy as np
import polars as pl
import pytest

import oddrows
from oddrows import plots
from oddrows.scanning.digest import digest
from tests.plots.reading import along, line, words


def test_every_row_is_drawn_at_its_score_with_the_threshold_and_the_worst_named(davis, ax):
    scan = oddrows.scan(davis, method="mixture", top=2)
    assert plots.score_by_row(scan, ax=ax) is ax
    drawn = np.vstack([line(ax, "ordinary").get_xydata(), line(ax, "flagged").get_xydata()])
    np.testing.assert_array_equal(drawn[drawn[:, 0].argsort(), 1], scan.scores)
    assert line(ax, "threshold").get_ydata()[0] == scan.threshold
    assert {"row 11", scan.headline, "Outlier score"} <= set(words(ax))


def test_rows_are_named_by_their_identifier(rng, ax):
    amounts = np.append(rng.normal(size=99), 40)
    table = pl.DataFrame({"order_id": [f"A-{i:03}" for i in range(100)], "amount": amounts})
    assert "A-099" in words(plots.score_by_row(oddrows.scan(table, method="mixture"), ax=ax))


@pytest.mark.parametrize("extreme", [1e3, 1e9, 1e300])
def test_one_extreme_score_does_not_flatten_the_rest(rng, ax, extreme):
    values = np.append(rng.normal(size=200), extreme)[:, None]
    plots.score_by_row(oddrows.scan(values, method="knn"), ax=ax)
    assert "(log scale where shaded)" in words(ax)
    assert np.ptp(along(ax, line(ax, "ordinary").get_xydata())[:, 1]) > 0.2
    assert 0.9 < along(ax, line(ax, "flagged").get_xydata())[:, 1].max() < 1


def test_each_of_26_classes_has_its_own_look(rng, ax):
    labels = np.array(list("ABCDEFGHIJKLMNOPQRSTUVWXYZ") * 10)
    plots.score_by_row(oddrows.scan(rng.normal(size=(260, 3)), labels, "knn", top=30), ax=ax)
    lines = {label: line(ax, label) for label in set(labels)}
    assert len({(marks.get_color(), marks.get_marker()) for marks in lines.values()}) == 26
    assert set(labels[lines["Q"].get_xdata().astype(int)]) == {"Q"}
    assert set(labels) <= set(words(ax))


def test_of_200_classes_those_with_the_worst_rows_are_told_apart(rng, ax):
    values, labels = rng.normal(size=(600, 3)), [f"kind {i % 200}" for i in range(600)]
    values[123] = 30
    shown = words(plots.score_by_row(oddrows.scan(values, labels, "knn"), ax=ax))
    assert {"kind 123", "190 other classes"} <= set(shown)


def test_unlabelled_rows_are_drawn(rng, ax):
    plots.score_by_row(oddrows.scan(rng.normal(size=(30, 3)), ["a", "b", None] * 10, "knn"), ax=ax)
    assert len(line(ax, "no label").get_xdata()) == 10


@pytest.fixture(scope="module")
def large():
    return oddrows.scan(
        np.random.default_rng(0).gamma(3, size=(60_000, 1)), method="gamma", top=500
    )


@pytest.mark.parametrize("held", [lambda scan: scan, lambda scan: digest([scan])])
def test_a_large_table_is_thinned_but_keeps_its_worst_rows(large, ax, held):
    plots.score_by_row(held(large), ax=ax)
    assert set(line(ax, "flagged").get_xdata()) == set(np.flatnonzero(large.is_outlier))
    assert len(line(ax, "ordinary").get_xdata()) < 10_000
    assert any("of 60,000 rows (the worst, and a sample)" in text for text in words(ax))


@pytest.mark.parametrize("held", [lambda scan: scan, lambda scan: digest([scan])])
def test_the_distribution_counts_every_row_on_its_side_of_the_threshold(large, ax, held):
    plots.score_distribution(held(large), ax=ax)
    bars = {patch.get_label(): patch for patch in ax.patches}
    counts, edges, _ = bars["ordinary"].get_data()
    assert counts.sum() == pytest.approx(59_500)
    assert edges[1:][counts > 1e-6].max() == large.threshold
    totals, _, ordinary = bars["flagged (500)"].get_data()
    assert (totals - ordinary).sum() == pytest.approx(500)
    assert "Rows (log scale)" in words(ax)
