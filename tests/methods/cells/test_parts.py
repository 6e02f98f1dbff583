"""The cell model's fast parts, against slow ones and against what the maths promises."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from oddrows.kernels.cells.linear import fit_stepwise
from oddrows.kernels.cells.lookup import count_edges
from oddrows.methods.cells.distinct import DistinctValues
from oddrows.methods.cells.odds import densities
from oddrows.methods.cells.odds.error_model import ErrorModel
from oddrows.methods.cells.odds.rounding import step_of
from oddrows.methods.cells.odds.slips import Slip, number_slips
from oddrows.methods.cells.prediction.features import bin_edges
from oddrows.methods.cells.prediction.groups import _left_out_error
from oddrows.methods.cells.prediction.regression import Prediction
from oddrows.methods.cells.prediction.trees import Boosting, TreeGrower
from oddrows.methods.cells.records import join_records
from oddrows.methods.cells.scales import Scales
from tests.reference import cells as reference

values = st.lists(st.integers(-50, 50).map(float), max_size=90)


def grower_for(rng, n_rows=600):
    bins = rng.integers(1, 32, (4, n_rows), dtype=np.uint8)
    folds = rng.integers(0, 5, n_rows, dtype=np.uint8)
    return TreeGrower(bins, np.arange(4), np.zeros(4, bool), folds, folds)


def test_a_tree_takes_the_best_split_first(rng):
    grower = grower_for(rng)
    targets = (grower.bins[2] > 20) + grower.bins[0] / 40 + rng.normal(0, 0.3, 600)
    targets = (targets - targets.mean()).astype(np.float32)
    column, _, highest = grower.grow(targets, 4.0)[0]
    assert (column, highest) == reference.best_split(grower.bins, targets, 4.0)


def test_trees_predict_what_boosting_left_out_of_each_fold(rng):
    grower = grower_for(rng)
    signal = 3.0 * (grower.bins[0] > 9) * (grower.bins[3] > 15)
    trees, fitted = grower.boost(signal + rng.normal(0, 0.2, 600), Boosting(12, 0.5, 4.0))
    predicted = trees.predict(grower.bins, grower.bins, grower.folds)[0]
    slow = reference.tree_sums(grower.bins, grower.folds, trees.splits, trees.values)
    assert_allclose(predicted, slow, atol=1e-5)
    assert_allclose(predicted, fitted, atol=1e-5)
    assert np.abs(fitted - signal).mean() < 0.15


def test_noise_grows_next_to_no_trees(rng):
    boosted = (
        grower_for(rng).boost(rng.normal(size=600), Boosting(12, 0.5, 4.0)) for _ in range(20)
    )
    assert np.mean([trees.n_trees[0] for trees, _ in boosted]) < 1


def test_stepwise_regression_agrees_with_least_squares(rng):
    design = np.vstack([np.ones(200), rng.normal(size=(6, 6)) @ rng.normal(size=(6, 200))])
    target, weights = rng.normal(size=7) @ design + rng.normal(size=200), rng.random(200)
    coefficients, fitted = np.empty(7), np.empty(200)
    fit_stepwise(np.vstack([design, target]), weights, 3, 0.0, coefficients, fitted)
    assert_allclose(coefficients, reference.forward_selection(design, target, weights, 3))
    assert_allclose(fitted, coefficients @ design)


def test_stepwise_regression_is_accurate_among_copies_and_near_copies(rng):
    for _ in range(50):
        base = rng.normal(size=(5, 200))
        terms = np.vstack([base, base + 1e-4 * rng.normal(size=base.shape), base])
        design = np.vstack([np.ones(200), terms])
        target = base.sum(axis=0) + 1e4 * (terms[5:10] - base).sum(axis=0)
        coefficients, fitted = np.empty(16), np.empty(200)
        fit_stepwise(np.vstack([design, target]), np.ones(200), 15, 0.0, coefficients, fitted)
        assert_allclose(fitted, target, atol=1e-4)


def test_a_keys_error_leaves_each_row_out(rng):
    levels, residuals = rng.integers(0, 25, 60), rng.normal(size=60)
    slow = min(reference.left_out_error(levels, residuals, prior) for prior in (0.1, 2.0))
    assert _left_out_error(levels, residuals, residuals**2) == pytest.approx(slow)


@given(values, values, values)
def test_values_are_found_in_their_own_run(first, second, sought):
    distinct = join_records([DistinctValues.of(np.unique(run)) for run in (first, second)])
    found = distinct.find(np.array([[*sought, np.nan]] * 2), np.array([[0], [1]]))
    for run, places in zip((first, second), found, strict=True):
        assert distinct.values[places[places >= 0]].tolist() == [x for x in sought if x in run]


@given(values.filter(len))
def test_bins_keep_order_and_set_missing_cells_apart(cells):
    ordered = np.sort(cells)
    edges, bins = bin_edges(ordered), np.empty((1, len(cells) + 1), np.uint8)
    count_edges(np.append(ordered, np.nan)[None], edges[None], bins)
    assert_array_equal(bins[0], [*np.searchsorted(edges, ordered, side="right"), 0])
    assert 1 <= bins[0, 0] <= bins[0, -2] <= 31


@pytest.mark.parametrize("degrees", [2, 4, 8])
def test_a_tail_is_recovered_though_it_holds_errors(degrees, rng):
    z = rng.standard_t(degrees, 20_000)
    z[:20] = np.geomspace(10, 300, 20)
    table, at = densities.fit_residuals(z, 0.001), np.array([-6.0, -3, 3, 6])
    assert_allclose(densities.look_up(table, 0, at), stats.t.logpdf(at, degrees), atol=0.5)


def test_few_rows_give_a_heavier_tail(rng):
    few, many = (densities.fit_residuals(rng.normal(size=n), 0.001) for n in (30, 30_000))
    assert (
        densities.look_up(few, 0, np.array([6.0])) > densities.look_up(many, 0, np.array([6.0])) + 3
    )


@pytest.mark.parametrize(
    ("cells", "step"),
    [([1500, 2300, 2400], 100), (np.float32([0.1, 0.7, 2.3]), 0.1), ([np.pi, np.e, 3**0.5], 0)],
)
def test_the_step_is_the_power_of_ten_that_values_are_rounded_to(cells, step):
    assert step_of(np.sort(np.array(cells, float))) == pytest.approx(step)


@given(st.integers(102, 987_654), st.integers(0, 1))
def test_exchanged_digits_can_be_undone(number, place):
    digits = list(str(number))
    digits[place], digits[place + 1] = digits[place + 1], digits[place]
    typed = float("".join(digits))
    found = number_slips(np.array([typed]), np.array([float(number)]))
    exchanges = [kind == Slip.EXCHANGED_DIGITS for kind, _ in found.kinds]
    assert typed == number or np.isclose(found.truths[exchanges], number).any()


def test_odds_match_the_share_of_errors_when_slips_are_as_assumed(rng):
    truth = rng.lognormal(6, 1, 40_000)
    cells = (truth * rng.lognormal(0, 0.3, len(truth))).round()
    is_wrong = rng.random(len(truth)) < 0.02
    slipped = [cells * 10, (cells / 10).round(), rng.permutation(cells), (cells * 2.54).round()]
    kinds = rng.choice(4, len(truth), p=[0.22, 0.22, 0.45, 0.11])
    cells = np.where(is_wrong, np.choose(kinds, slipped), cells)
    scale = Scales.fit(np.sort(cells))
    prediction = Prediction(scale.forward(truth, 0), np.full(len(truth), 0.3))
    # These slips are a third of all that it allows for.
    errors = ErrorModel.fit(cells, prediction, scale, rate=0.06)
    log_odds = errors.log_odds(cells[None], errors.clean.widen(prediction, 0).take(None))[0]
    probabilities = 1 / (1 + np.exp(-log_odds))
    for low, high in ((0.1, 0.5), (0.5, 0.9), (0.9, 1)):
        band = (probabilities > low) & (probabilities <= high)
        assert is_wrong[band].mean() == pytest.approx(probabilities[band].mean(), abs=0.15)
