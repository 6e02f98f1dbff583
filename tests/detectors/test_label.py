import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from scipy.stats import multivariate_t
from sklearn.datasets import load_iris, load_wine

from oddrows import LabelDetector, load, save, scan
from oddrows.methods.labels.class_densities import ClassDensities
from oddrows.methods.labels.residuals import medians_and_spreads
from oddrows.methods.labels.training_rows import duplicated_rows


def three_classes(rng, n_rows=600):
    labels = np.arange(n_rows) % 3
    return 20 + rng.normal(size=(n_rows, 5)) + 5 * np.eye(3, 5)[labels], labels


def test_both_faults_lead_one_ranking_and_each_has_its_reason():
    iris = load_iris(as_frame=True)
    frame, labels = iris.data, iris.target_names[iris.target]
    labels[120], frame.iloc[10, 1] = "versicolor", 37
    detector = LabelDetector().fit(frame, labels)
    assert np.flatnonzero(detector.is_outlier_).tolist() == [10, 120]
    assert np.flatnonzero(detector.is_mislabelled_).tolist() == [120]
    assert detector.suggested_labels_[[10, 120]].tolist() == ["setosa", "virginica"]

    damaged, mislabelled = detector.explain(frame.iloc[[10, 120]], labels[[10, 120]])
    assert damaged.reason.startswith("sepal width (cm) is 37, 10 times")
    assert damaged.findings[0].suggested == "3.7"
    assert 3 < damaged.expected["sepal width (cm)"] < 4.2
    assert set(labels[list(damaged.similar_rows)]) == {"setosa"}
    assert 10 not in damaged.similar_rows
    assert mislabelled.reason == "labelled versicolor, but all of its 10 closest rows are virginica"


@pytest.mark.parametrize("noise", [0.01, 0.05, 0.2, 0.35])
def test_the_flags_follow_the_share_of_wrong_labels(noise, rng):
    rows, truth = three_classes(rng)
    wrong = np.arange(600) < noise * 600
    detector = LabelDetector().fit(rows, (truth + wrong * rng.integers(1, 3, 600)) % 3)
    flagged = detector.is_mislabelled_
    assert 2 * (flagged & wrong).sum() / (flagged.sum() + wrong.sum()) > 0.9
    assert detector.label_noise_ == pytest.approx(noise, rel=0.3)
    assert (detector.suggested_labels_ == truth)[wrong].mean() > 0.9


def test_a_model_of_clean_rows_flags_a_later_wrong_label_and_little_else(rng):
    detector = LabelDetector().fit(*three_classes(rng))
    assert detector.is_outlier_.sum() <= 1
    rows, labels = three_classes(rng)
    labels[0] = 2
    flagged = detector.predict(rows, labels) == -1
    assert flagged[0]
    assert flagged.sum() <= 4


def test_labels_that_the_columns_cannot_predict_are_not_called_wrong(rng):
    detector = LabelDetector().fit(rng.normal(size=(500, 8)), rng.integers(2, size=500))
    assert not detector.is_mislabelled_.any()
    assert "better than chance" in " ".join(detector.notes_)


@pytest.mark.parametrize("size", [1, 3, 9])
@pytest.mark.parametrize("distance", [7, 100])
def test_a_tiny_but_distinct_class_is_not_flagged(size, distance, rng):
    rows, labels = three_classes(rng, 300)
    rows[:size, 4] += distance
    labels[:size] = 3
    assert not LabelDetector().fit(rows, labels).is_outlier_[:size].any()


@pytest.mark.parametrize(
    "typos", [{70: "whtie"}, {3: "rde", 70: "whtie", 140: "rsoe"}, {3: "rde", 9: "rde", 20: "rde"}]
)
def test_a_misspelt_label_amid_its_class_is_flagged(typos):
    rows, codes = load_wine(return_X_y=True)
    truth = np.array(["red", "white", "rose"])[codes]
    labels = [typos.get(row, label) for row, label in enumerate(truth)]
    detector = LabelDetector().fit(rows, labels)
    assert np.flatnonzero(detector.is_mislabelled_).tolist() == list(typos)
    assert_array_equal(detector.suggested_labels_[list(typos)], truth[list(typos)])


def test_wide_sparse_binary_columns_find_flips_and_no_damage(rng):
    truth = np.arange(600) % 3
    rates = rng.beta(0.4, 8, 200) * np.exp(rng.normal(size=(3, 200)))
    rows, labels = rng.random((600, 200)) < rates[truth], truth.copy()
    labels[:30] = (labels[:30] + 1) % 3
    detector = LabelDetector().fit(rows.astype(float), labels)
    assert detector.is_mislabelled_[:30].mean() > 0.8
    assert detector.is_outlier_[30:].mean() < 0.02


def test_a_row_that_breaks_a_sum_is_flagged(rng):
    parts = 1e6 * rng.normal(size=(500, 2))
    rows = np.column_stack([parts, parts.sum(axis=1)])
    rows[7, 2] += 1e6
    detector = LabelDetector().fit(rows, parts[:, 0] > 0)
    assert detector.outlier_scores_.argmax() == 7
    assert detector.is_outlier_[7]


def test_a_tied_group_is_flagged_whole():
    rows = np.repeat([0.0, 50.0], [92, 8])[:, None]
    detector = LabelDetector(contamination=0.05).fit(rows, np.arange(100) % 2)
    assert_array_equal(detector.is_outlier_, rows[:, 0] == 50)


def test_scores_keep_rising_far_out(rng):
    detector = LabelDetector().fit(*three_classes(rng, 150))
    far = 20 + np.outer([12, 100, 1e6, 1e300], [0, 0, 0, 0, 1])
    scores = detector.outlier_score(far)
    assert np.isfinite(scores).all()
    assert (np.diff(scores, prepend=detector.threshold_) > 0).all()


def test_cell_scores_cover_every_row_and_categories_are_judged(rng):
    rows, labels = three_classes(rng, 300)
    frame = pd.DataFrame(rows, columns=list("abcde")).assign(kind=np.array(list("xyz"))[labels])
    frame.iloc[0], frame.iloc[1, 0] = None, np.nan
    detector = LabelDetector().fit(frame, labels)
    cells = detector.cell_scores_
    assert cells.shape == (300, 6)
    assert np.isnan(cells[0]).all()
    assert cells[1, 0] == 0
    assert_array_equal(cells.max(axis=1), detector.assessment_.details["cell_score"])
    assert detector.suggested_labels_[0] is None

    fresh = frame.iloc[[6]].assign(kind="w")
    assert detector.predict(fresh, [0]) == [-1]
    assert detector.reasons(fresh, [0])[0].startswith('kind is "w", which no training row has')


def test_a_table_larger_than_the_fitted_sample_keeps_its_rare_class(rng):
    rows, labels = three_classes(rng, 9_000)
    rows[:12, 4] += 9
    labels[:12], labels[100:190] = 3, (labels[100:190] + 1) % 3
    detector = LabelDetector().fit(rows, labels)
    assert not detector.is_outlier_[:12].any()
    assert detector.is_mislabelled_[100:190].mean() > 0.9
    assert_array_equal(
        detector.outlier_score(rows[::-7], labels[::-7]), detector.outlier_scores_[::-7]
    )


def test_class_densities_are_student_t_up_to_a_constant(rng):
    points, labels = rng.normal(size=(60, 3)), np.arange(60) % 2
    shapes = ClassDensities.fit(points, np.eye(3), labels, np.ones(60), 2)
    logs, _ = shapes.log_densities(points, np.indices((2, 60))[0], labels, np.zeros(60))
    scatters = [30 * np.cov(points[labels == c].T, bias=True) for c in (0, 1)]
    shared, ridge = sum(scatters) / 60, 0.003 * np.eye(3)
    own = [(scatter + 1.5 * shared) / 31.5 for scatter in scatters]
    for found, covariances in zip(logs, [own, [shared, shared]], strict=True):
        wanted = [
            multivariate_t(points[labels == c].mean(axis=0), shape + ridge, df=8).logpdf(points)
            for c, shape in enumerate(covariances)
        ]
        assert np.ptp(found - wanted) < 1e-9


def test_local_medians_skip_absent_neighbours(rng):
    known, neighbours = rng.standard_cauchy((40, 3)), rng.integers(40, size=(3, 9))
    neighbours[1, 5:], neighbours[2] = -1, -1
    wanted = (
        np.median(known[neighbours[0]], 0),
        np.median(known[neighbours[1, :5]], 0),
        [np.nan] * 3,
    )
    medians, spreads = medians_and_spreads(known, neighbours, np.full((3, 3), 2.0))
    assert_array_equal(medians, wanted)
    distances = np.abs(known[neighbours[0]] - wanted[0]) / 2
    np.testing.assert_allclose(spreads[0], distances.clip(max=1).mean(axis=0))


def test_labels_that_all_go_to_one_other_class_are_flagged(rng):
    truth = np.repeat(np.arange(10), 100)
    X, wrong = rng.normal(size=(1000, 10)) + 12 * np.eye(10)[truth], np.arange(1000) % 12 == 0
    detector = LabelDetector().fit(X, (truth + wrong) % 10)
    assert detector.is_mislabelled_[wrong].mean() > 0.9
    assert not detector.is_mislabelled_[~wrong].any()
    assert detector.label_noise_ == pytest.approx(wrong.mean(), abs=0.02)


def test_a_copy_does_not_vouch_for_a_wrong_label(rng, tmp_path):
    truth = np.repeat(np.arange(3), 100)
    X, wrong = rng.normal(size=(300, 4)) + 6 * truth[:, None], np.arange(300) % 40 == 0
    twice, labels = np.tile(X, (2, 1)), np.tile((truth + wrong) % 3, 2)
    detector = LabelDetector().fit(twice, labels)
    np.testing.assert_array_equal(detector.is_mislabelled_, np.tile(wrong, 2))
    save(detector, tmp_path / "model")
    again = load(tmp_path / "model").outlier_score(twice, labels)
    np.testing.assert_allclose(again, detector.outlier_scores_, rtol=1e-12)


def test_rows_that_are_equal_by_chance_each_count(rng):
    X = rng.integers(0, 2, (3000, 7)).astype(float)
    assert not duplicated_rows(X, X[:, :3].sum(axis=1).astype(np.int64) % 2).any()


@pytest.mark.parametrize(("steepness", "offset"), [(0.5, 0), (1.5, 0), (2.5, 0), (1.5, 3)])
def test_an_outcome_is_not_taken_for_noise(steepness, offset, rng):
    X = rng.normal(size=(1500, 6))
    detector = LabelDetector().fit(X, steepness * X[:, 0] + offset > rng.logistic(size=1500))
    assert detector.is_mislabelled_.mean() < 0.01
    assert "The classes overlap" in " ".join(detector.notes_)


@pytest.mark.parametrize("n_classes", [3, 5])
def test_an_outcome_of_several_classes_is_not_taken_for_noise(n_classes, rng):
    """Most rows follow a column, and the rest a cause that the table lacks."""
    X = rng.normal(size=(1500, 5))
    by_column = np.digitize(
        2 * X[:, 0] + rng.logistic(size=1500), np.linspace(-2, 2, n_classes - 1)
    )
    labels = np.where(rng.random(1500) < 0.25, rng.integers(2, size=1500), by_column)
    detector = LabelDetector().fit(X, labels)
    assert not detector.is_mislabelled_.any()
    assert "The classes overlap" in " ".join(detector.notes_)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_a_pair_flip_is_one_cause(n_classes, rng):
    truth = np.arange(800) % n_classes
    X, wrong = (
        rng.normal(size=(800, 5)) + 5 * np.eye(5)[truth],
        (truth == 0) & (rng.random(800) < 0.35),
    )
    found = scan(X, label=np.array(list("abcd"))[np.where(wrong, 1, truth)])
    flagged = found.detector.is_mislabelled_
    assert (flagged[wrong].mean(), flagged[~wrong].mean()) == pytest.approx((1, 0), abs=0.04)
    assert found.detector.label_noise_ == pytest.approx(wrong.mean(), rel=0.3)
    assert "look like a are labelled b" in " ".join(found.detector.notes_)
    causes = pl.DataFrame(found.causes).filter(kind="label").sort("n_rows", descending=True)
    assert causes["cause"][0] == "labelled b, but like a"
    assert causes["n_rows"][0] >= (flagged & wrong).sum()


def test_a_suggestion_differs_only_for_a_flagged_or_absent_label():
    rows, codes = load_iris(return_X_y=True)
    labels = np.array(["a", "b", "c"], object)[codes]
    labels[[3, 70]] = "c", None
    found = scan(pl.DataFrame(rows).with_columns(y=pl.Series(labels.tolist())), label="y")
    detector = found.detector
    assert (detector.classes_[detector.assessment_.details["suggested_class"]] != labels).sum() > 2
    assert found.table["suggested_label"].to_list() == detector.suggested_labels_.tolist()
    assert np.flatnonzero(detector.suggested_labels_ != labels).tolist() == [3, 70]
    assert np.flatnonzero(detector.move_cut(1e9).suggested_labels_ != labels).tolist() == [70]


def test_memory_does_not_grow_with_rows_times_classes(rng):
    truth = np.arange(6000) % 1500
    X, labels = 9 * rng.normal(size=(1500, 6))[truth] + rng.normal(size=(6000, 6)) / 4, truth.copy()
    labels[:30] += 700
    LabelDetector().fit(X[:50], labels[:50] % 2)  # compiles
    tracemalloc.start()
    detector = LabelDetector(n_jobs=1).fit(X, labels)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 6000 * 1500
    assert np.mean(detector.suggested_labels_[:30] == truth[:30]) > 0.8
    assert detector.is_outlier_[30:].mean() < 0.01


def test_rows_beyond_the_references_are_judged_as_well(rng, monkeypatch):
    monkeypatch.setattr("oddrows.detectors.forest.label_scoring._MOST_REFERENCES", 500)
    rows, labels = three_classes(rng, 2000)
    labels[:60] = (labels[:60] + 1) % 3
    detector = LabelDetector().fit(rows, labels)
    assert detector.is_mislabelled_[:60].mean() > 0.9
    assert_array_equal(detector.outlier_score(rows, labels), detector.outlier_scores_)


@pytest.mark.parametrize("n_labelled", [1, 12])
def test_cells_are_learnt_from_unlabelled_rows_too(n_labelled, rng):
    rows, labels = three_classes(rng, 300)
    rows[200, 3] *= 10
    detector = LabelDetector().fit(rows, [*labels[:n_labelled], *[None] * (300 - n_labelled)])
    assert detector.outlier_scores_.argmax() == 200
    assert detector.is_outlier_.sum() <= 3
    assert detector.p_values(rows[[200]]) < 0.02


def test_a_number_that_shows_a_key_to_be_wrong_is_not_blamed_too(rng, tmp_path):
    products = np.arange(1200) % 12
    table = pd.DataFrame([(f"K{k}", ["tea", "jam", "oil"][k % 3]) for k in products])
    table.columns = ["sku", "kind"]
    table["price"] = 10 * (1 + products) + rng.normal(size=1200)
    table.loc[0, "sku"], labels = "K7", rng.integers(2, size=1200)
    detector = LabelDetector().fit(table, labels)
    assert [found.column for found in detector.findings(table[:1], labels[:1])[0]] == ["sku"]
    save(detector, tmp_path / "model")
    assert_array_equal(load(tmp_path / "model").cell_scores_, detector.cell_scores_)


def test_a_shared_slip_of_units_is_found_as_it_is_without_a_label():
    rng = np.random.default_rng(0)
    length = rng.lognormal(3, 0.5, 1500)
    table = pd.DataFrame({"length": length, "weight": 3 * length * rng.lognormal(0, 0.08, 1500)})
    table.loc[:89, "weight"] *= 2.20462
    detector = LabelDetector().fit(table.round(2), length > 20)
    assert detector.is_outlier_[:90].mean() > 0.8
