"""The plots that show the rows themselves."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from scipy import stats

import oddrows
from oddrows import InputError, plots
from tests.conftest import ROOT
from tests.plots.reading import line, words
from tests.reference.projection import mds_plot


@pytest.fixture
def people(davis):
    return pl.DataFrame(davis, ["weight", "height"])


@pytest.fixture
def noisy(rng):
    values = np.append(rng.normal(3, 0.5, 600), rng.normal(0, 3, 400))[:, None]
    start = {"weights_init": [0.5, 0.5], "means_init": [5, -5], "sds_init": [1, 5]}
    return oddrows.scan(values, method="noisy-normal", **start)


def test_the_gamma_curve_is_the_fitted_density_over_bars_of_area_one(people, ax):
    detector = oddrows.GammaDetector(columns=["weight"], contamination=0.01).fit(people)
    plots.column_fit(detector, people, ax=ax)
    x, density = line(ax, "gamma").get_data()
    np.testing.assert_allclose(density, stats.gamma.pdf(x, *detector.shape_, 0, *detector.scale_))
    heights, edges, _ = ax.patches[-1].get_data()
    assert heights @ np.diff(edges) == pytest.approx(1)
    assert {"weight", "row 11"} <= set(words(ax))


@pytest.mark.parametrize(("method", "curve"), [("kde", "kernel density"), ("mixture", "mixture")])
def test_a_density_is_in_the_users_units(rng, ax, method, curve):
    plots.column_fit(oddrows.scan(rng.normal(5e4, 900, (500, 1)), method=method), ax=ax)
    x, density = line(ax, curve).get_data()
    assert np.trapezoid(density, x) == pytest.approx(1, abs=0.01)


def test_the_column_is_the_one_asked_for_or_the_worst_rows(rng):
    table = pl.DataFrame({"a": rng.gamma(9, size=90), "b": np.append(rng.gamma(9, size=89), 90)})
    scan = oddrows.scan(table.with_columns(same=1), method="gamma")
    assert plots.column_fit(scan).get_xlabel().startswith("b")
    assert plots.column_fit(scan, column="a").get_xlabel() == "a"
    with pytest.raises(InputError, match="'same' was not scored"):
        plots.column_fit(scan, column="same")


def test_iterations_run_from_the_start_to_the_fit(noisy, ax):
    assert plots.em_iterations(noisy, ax=ax) is ax
    peaks = [line(panel, "signal").get_xydata() for panel in ax.child_axes]
    first, *_, last = (curve[curve[:, 1].argmax(), 0] for curve in peaks)
    assert len(peaks) == 6
    assert (first, last) == pytest.approx((5, noisy.detector.means_[0, 0]), abs=0.03)
    assert "Start" in words(ax)


@pytest.mark.parametrize(
    ("method", "key"),
    [
        ("auto", "flagged"),
        ("gamma", "flagged"),
        ("noisy-normal", "flagged"),
        ("knn", "flagged"),
        ("kde", "flagged"),
        ("proximity", "flagged"),
        ("lof", "circle grows"),
        ("mixture", "cluster 0"),
        ("svdd", "support vectors"),
    ],
)
def test_any_detector_has_contours(people, ax, method, key):
    shown = words(plots.score_contours(oddrows.scan(people, method=method, top=3), ax=ax))
    assert {"weight", "height", "Outlier score"} <= set(shown)
    assert any(key in text for text in shown)


def test_the_boundary_runs_where_the_score_meets_the_threshold(people, ax):
    scan = oddrows.scan(people, method="mixture")
    plots.score_contours(scan, ax=ax)
    _, boundary = ax.collections
    scores = scan.detector.score_encoded(boundary.get_paths()[0].vertices)
    np.testing.assert_allclose(scores, scan.threshold, rtol=0.01)
    np.testing.assert_array_equal(line(ax, "cluster 0").get_xydata()[0], scan.detector.means_[0])


def test_dates_and_categories_label_their_axes_and_missing_cells_are_reported(rng, ax):
    days = [date(2024, 1, 1) + timedelta(int(day)) for day in rng.integers(0, 300, 197)]
    table = {"day": [*days, date(1999, 5, 12), None, None], "city": ["Oslo", "Lima"] * 100}
    shown = words(plots.score_contours(oddrows.scan(pl.DataFrame(table), method="knn"), ax=ax))
    assert {"Oslo", "Lima", "1999-05-12", "Not drawn, for a missing cell: 2 rows."} <= set(shown)


def test_the_chosen_bandwidth_is_the_lowest_point(people, ax):
    detector = oddrows.KDEDetector(candidates=[8, 1, 3, 20], scaling=None).fit(people)
    plots.bandwidth_criterion(detector, ax=ax)
    assert line(ax, "tried").get_xdata().tolist() == [1, 3, 8, 20]
    assert line(ax, "chosen").get_xydata().tolist() == [[3, detector.lscv_criterion_.min()]]
    assert "Bandwidth, in the columns' units" in words(ax)


def test_a_matrix_is_drawn_at_the_width_of_the_same_volume(people, ax):
    detector = oddrows.KDEDetector(candidates=[np.diag([4, 16]), 5], scaling=None).fit(people)
    plots.bandwidth_criterion(detector, ax=ax)
    assert line(ax, "tried").get_xdata() == pytest.approx([8**0.5, 5])


def test_the_map_of_a_forest_is_the_classical_scaling_of_its_proximities(ax):
    scan = oddrows.scan(ROOT / "examples" / "iris.csv", "species", "proximity")
    plots.row_map(scan, ax=ax)
    drawn = np.vstack([line(ax, name).get_xydata() for name in scan.detector.classes_])
    wanted = mds_plot(scan.detector.leaves_)
    np.testing.assert_allclose(np.sort(abs(drawn), 0), np.sort(abs(wanted), 0), atol=1e-6)
    assert "Forest proximity, dimension 1" in words(ax)


def test_components_are_named_for_their_columns(rng, ax):
    size = rng.normal(size=200)
    table = {"width": size, "depth": size + rng.normal(0, 0.1, 200), "age": rng.normal(size=200)}
    plots.row_map(oddrows.scan(pl.DataFrame(table), method="knn"), ax=ax)
    assert ax.get_xlabel() in ("Component 1 (width, depth)", "Component 1 (depth, width)")
    assert ax.get_ylabel() == "Component 2 (age)"


def test_a_row_is_explained_column_by_column(ax):
    scan = oddrows.scan(ROOT / "examples" / "orders.csv", method="knn")
    shown = words(plots.explain_row(scan, row=17, ax=ax))
    assert {"weight_kg", "ordered", "2024-02-18", "pallet"} <= set(shown)
    assert any(text.startswith("Row 17 (order_id 018) is flagged") for text in shown)
    assert any(text.startswith("41840 (expected") for text in shown)


def test_a_faulty_cell_is_drawn_with_the_expected_value_that_its_reason_states(ax):
    scan = oddrows.scan(ROOT / "examples" / "invoices" / "invoices.csv")
    (finding,) = scan.explain(41).findings
    shown = words(plots.explain_row(scan, row=41, ax=ax))
    assert f"expected {finding.expected};" in finding.reason
    assert f"29900 (expected {finding.expected})" in shown
    assert not any("share" in text for text in shown)


def test_a_wide_row_shows_its_leading_columns(rng):
    values = rng.normal(size=(100, 30))
    values[4, 21] = 50
    shown = words(plots.explain_row(oddrows.scan(values, method="knn")))
    assert {"x21", "Not drawn: 22 other columns."} <= set(shown)


def test_stray_and_unscored_rows_are_explained(rng):
    cells = [*map(str, rng.normal(size=98)), "broken", None]
    scan = oddrows.scan(
        pl.DataFrame({"reading": cells, "age": [*rng.normal(size=99), None]}), method="knn"
    )
    assert any(text.startswith("broken") for text in words(plots.explain_row(scan, row=98)))
    assert "Row 99 is not flagged." in words(plots.explain_row(scan, row=99))


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (plots.score_contours, "two scored columns, and there are 3"),
        (plots.em_iterations, "Only the method 'noisy-normal'"),
        (plots.bandwidth_criterion, "chose its bandwidth"),
        (lambda scan: plots.explain_row(scan, row=30), "no row 30"),
        (lambda scan: plots.row_map(scan.detector), "then the table"),
        (lambda scan: plots.row_map(scan.detector, scan.rows, ["a"]), "30 rows but 1 labels"),
    ],
)
def test_a_plot_that_does_not_fit_is_refused(rng, draw, message):
    with pytest.raises(InputError, match=message):
        draw(oddrows.scan(rng.normal(size=(30, 3)), method="knn"))


def test_a_components_ellipse_lies_at_two_standard_deviations(people, ax):
    detector = oddrows.MixtureDetector(n_components=1).fit(people)
    plots.score_contours(detector, people, ax=ax)
    offsets = ax.lines[-2].get_xydata() - detector.means_[0]
    squares = (offsets @ np.linalg.inv(detector.covariances_[0]) * offsets).sum(axis=1)
    np.testing.assert_allclose(squares, 4)
