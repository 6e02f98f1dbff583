"""What the contract promises of every detector."""

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.utils.estimator_checks import check_estimator

from oddrows import AutoDetector, InputError
from tests.detectors.samples import ALL, FORESTS, each, labels_for, ordinary_rows


@each(ALL)
@pytest.mark.filterwarnings("ignore:.*does not inherit from", "ignore::oddrows.OddrowsWarning")
def test_passes_scikit_learns_checks(detector_type, monkeypatch):
    if detector_type.__name__ in FORESTS:  # ten refits for each of these many fits take minutes
        monkeypatch.setattr(detector_type, "_corrects_bias", lambda self: False)
    results = check_estimator(detector_type(contamination=0.1), on_fail=None, on_skip=None)
    failures = {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    if detector_type.__name__ == "GammaDetector":  # test_gamma repeats these on positive data
        failures = {name: error for name, error in failures.items() if not _is_about_sign(error)}
    assert len(results) > 30
    assert not failures


def _is_about_sign(error):
    return "negative" in f"{error} {error.__cause__}".lower()


@each(ALL)
def test_works_in_a_pipeline_with_clone_and_joblib(detector_type, rng, tmp_path):
    X = ordinary_rows(rng, 120)
    y = labels_for(detector_type, X)
    pipeline = make_pipeline(MinMaxScaler((1, 2)), detector_type(contamination=0.1)).fit(X, y)
    joblib.dump(pipeline, tmp_path / "pipeline")
    for twin in (clone(pipeline).fit(X, y), joblib.load(tmp_path / "pipeline")):
        np.testing.assert_array_equal(twin.score_samples(X), pipeline.score_samples(X))


@each(ALL)
def test_training_rows_get_their_training_scores_and_flags(detector_type, rng):
    X = ordinary_rows(rng, 300)
    y = labels_for(detector_type, X)
    detector = detector_type(contamination=0.1)
    flags = detector.fit_predict(X, y)
    assert_same_scores(detector.outlier_score(X, y), detector.outlier_scores_)
    np.testing.assert_array_equal(detector.predict(X, y), flags)
    assert (flags == -1).sum() == 30


@each(ALL)
def test_signs_follow_scikit_learn(detector_type, rng):
    X = ordinary_rows(rng, 100)
    detector = detector_type(contamination=0.1).fit(X)
    scores = detector.outlier_score(X)
    np.testing.assert_array_equal(detector.score_samples(X), -scores)
    np.testing.assert_allclose(detector.decision_function(X), -scores - detector.offset_)
    np.testing.assert_array_equal(detector.predict(X) == -1, scores > detector.threshold_)


@each(ALL)
def test_a_score_ignores_its_batch_its_position_and_the_thread_count(detector_type, rng):
    X, fresh = ordinary_rows(rng, 1500), ordinary_rows(rng, 700)
    fresh[0] += 9
    fresh[1, 0] = np.nan
    y = labels_for(detector_type, X)
    detector = detector_type(n_jobs=1).fit(X, y)
    scores = detector.outlier_score(fresh)

    assert_same_scores([detector.outlier_score(row[None])[0] for row in fresh[:5]], scores[:5])
    assert_same_scores(detector.outlier_score(fresh[::-1])[::-1], scores)
    assert_same_scores(detector.outlier_score(np.repeat(fresh[:1], 200, axis=0)), scores[0])
    threaded = detector_type(n_jobs=3).fit(X, y)
    assert_same_scores(threaded.outlier_scores_, detector.outlier_scores_)
    assert_same_scores(threaded.outlier_score(fresh), scores)


def test_one_job_starts_no_thread(rng, monkeypatch):
    frame = pd.DataFrame(ordinary_rows(rng, 60_000)).assign(kind="a").rename(columns=str)
    monkeypatch.delattr("threading.Thread.start")
    assert len(AutoDetector(n_jobs=1).fit(frame).outlier_score(frame)) == len(frame)


@each(ALL)
@pytest.mark.parametrize(("factor", "offset"), [(1e-9, 0), (1e6, 0), (1, 1.7e9)])
def test_units_do_not_change_the_ranking(detector_type, factor, offset, rng):
    if offset and detector_type.__name__ == "GammaDetector":
        offset, factor = 0, 1.7e9  # its origin is fixed at 0
    if offset and detector_type.__name__ in ("CellDetector", "LabelDetector"):
        offset, factor = 0, 1e9  # a slipped decimal point or sign depends on the origin
    X = ordinary_rows(rng, 300)
    y = labels_for(detector_type, X)
    other = X.copy()
    other[:, 1] = other[:, 1] * factor + offset
    scores, other_scores = (detector_type().fit(rows, y).outlier_scores_ for rows in (X, other))
    assert pd.Series(scores).corr(pd.Series(other_scores), method="spearman") > 0.999
    assert scores.argmax() == other_scores.argmax()


@each(ALL)
def test_columns_are_matched_by_name(detector_type, rng):
    frame = pd.DataFrame(ordinary_rows(rng, 100), columns=["a", "b", "c"])
    detector = detector_type().fit(frame)
    shuffled = frame[["c", "a", "b"]].assign(extra="x")
    np.testing.assert_array_equal(detector.outlier_score(shuffled), detector.outlier_score(frame))
    with pytest.raises(InputError, match="'b'"):
        detector.outlier_score(frame[["a", "c"]])


@each(ALL)
def test_a_row_is_scored_on_the_cells_that_it_has(detector_type, rng):
    X = ordinary_rows(rng, 400)
    X[0], X[1], X[2] = [10, np.nan, 10], [np.nan, 10, 40], np.nan
    detector = detector_type().fit(X)
    assert np.isnan(detector.outlier_scores_).nonzero()[0].tolist() == [2]
    assert not detector.is_outlier_[[0, 2]].any()
    assert detector.reasons(X[2:3])[0].startswith("not scored")
    if detector_type.__name__ not in FORESTS:
        assert np.nanargmax(detector.outlier_scores_) == 1


@each(ALL)
def test_an_infinite_cell_flags_its_row_with_that_reason(detector_type, rng):
    X = ordinary_rows(rng, 100)
    X[7, 1] = np.inf
    detector = detector_type().fit(X)
    assert detector.is_outlier_[7]
    assert detector.decision_function(X)[7] < 0
    assert detector.reasons(X[7:8]) == ["x1 is inf, which is not a finite number"]


@each(ALL)
def test_every_row_can_be_explained(detector_type, rng):
    X = ordinary_rows(rng, 200)
    y = labels_for(detector_type, X)
    X[3, 2] = 40
    detector = detector_type().fit(X, y)
    explanations = detector.explain(X, y)
    assert [explanation.reason for explanation in explanations] == detector.reasons(X, y)
    assert all(explanation.reason for explanation in explanations)
    odd = explanations[3]
    assert odd.reason.startswith(("x2 is 40; similar rows have", "x2 is 40, but "))
    assert (odd.cells[0].column, odd.cells[0].value) == ("x2", 40)
    assert odd.expected["x2"] == pytest.approx(10, abs=2)
    assert sum(odd.shares.values()) == pytest.approx(1)
    assert odd.similar_rows
    assert not detector.is_outlier_[list(odd.similar_rows)].any()


@each(ALL)
def test_p_values_of_clean_rows_are_uniform(detector_type, rng):
    X, fresh = ordinary_rows(rng, 1000, 6), ordinary_rows(rng, 4000, 6)
    detector = detector_type().fit(X, labels_for(detector_type, X))
    p_values = detector.p_values(fresh, labels_for(detector_type, fresh))
    assert 0.002 <= np.mean(p_values <= 0.01) <= 0.02
    assert 0.06 <= np.mean(p_values <= 0.1) <= 0.14


@each(ALL)
def test_the_input_is_left_alone(detector_type, rng):
    X = ordinary_rows(rng, 60)
    X[0, 0] = np.nan
    before = X.copy()
    detector_type().fit(X).explain(X)
    np.testing.assert_array_equal(X, before)


@each(ALL)
def test_misuse_gets_a_clear_error(detector_type, rng):
    X = ordinary_rows(rng, 30)
    with pytest.raises(NotFittedError):
        detector_type().predict(X)
    with pytest.raises(InputError, match=r"contamination must be .* not 5"):
        detector_type(contamination=5).fit(X)
    with pytest.raises(InputError, match="not both"):
        detector_type(contamination=0.1, threshold=3).fit(X)
    with pytest.raises(InputError, match="Did you mean 'contamination'"):
        detector_type().set_params(contamnation=0.1)


def assert_same_scores(actual, desired):
    np.testing.assert_allclose(actual, desired, rtol=1e-12, atol=1e-13)


@each(ALL)
def test_a_batch_with_nothing_to_score_has_the_same_details(detector_type, rng):
    X = ordinary_rows(rng, 100)
    y = labels_for(detector_type, X)
    detector = detector_type().fit(X, y)
    full, empty = (detector.assess(rows, y) for rows in (X, X * np.nan))
    assert np.isnan(empty.scores).all()
    assert {name: values.shape for name, values in empty.details.items()} == {
        name: values.shape for name, values in full.details.items()
    }
