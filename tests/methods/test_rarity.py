import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from oddrows.methods.rarity.categories import Categories
from oddrows.methods.rarity.marginals import Marginals
from oddrows.methods.rarity.measures import MEASURES
from oddrows.methods.rarity.network import InputScaler, trained_network
from oddrows.methods.rarity.predictors import BestPredictors
from oddrows.methods.rarity.ranks import N_RANK_LEVELS, ColumnRanks
from oddrows.methods.rarity.references import LARGEST_COORDINATE, References
from oddrows.methods.rarity.threshold import automatic_threshold
from oddrows.methods.rarity.whitening import central_rows, remoteness, whitening_matrix
from tests.reference import rarity as reference

seeds = st.integers(0, 10_000)


@given(seeds, st.integers(2, 40), st.integers(1, 9), st.integers(1, 30), st.booleans())
def test_nearest_references_match_a_plain_search(seed, size, n_samples, width, new):
    rng = np.random.default_rng(seed)
    references = rng.normal(size=(size, n_samples, width)).round(rng.choice([0, 3]))
    flat = references.reshape(-1, width)
    points = np.vstack([flat[:20], rng.normal(size=(200, width))])
    distances, chosen = References(references).nearest(points.T, new)
    wanted = reference.nearest_in_each_sample(references, points, new)
    np.testing.assert_allclose(distances, wanted, atol=2e-4)
    np.testing.assert_allclose(np.linalg.norm(flat[chosen] - points, axis=2), wanted, atol=4e-4)


@pytest.mark.parametrize("width", [1, 7, 255, 1500])
def test_keys_stay_exact_at_the_largest_coordinates(rng, width):
    points = LARGEST_COORDINATE * rng.uniform(0.99, 1, (256, width)) * rng.choice([-1, 1], (256, 1))
    references = References(points.reshape(128, 2, width))
    distances, _ = references.nearest(points.T, new=True)
    assert not distances.min(axis=0).any()
    for row in range(5):
        alone = references.nearest(-points[[row]].T, new=True)[0]
        assert (alone == references.nearest(-points.T, new=True)[0][:, [row]]).all()


@given(seeds)
def test_boundary_masses_match_counting(seed):
    rng = np.random.default_rng(seed)
    training, fresh = rng.normal(size=(2, 40, 3)).round(rng.integers(0, 2))
    training[rng.random(training.shape) < 0.1] = fresh[0, 0] = np.nan
    marginals, _ = Marginals.fit(training, n_jobs=1)
    masses = marginals.measure(marginals.scaler.apply(fresh), new=True).boundary_mass
    np.testing.assert_allclose(masses, [reference.boundary_mass(training, row) for row in fresh])


def test_the_row_that_set_a_limit_overshoots_the_others_unless_it_is_new():
    column = np.append(np.arange(20.0), 40)[:, None]
    marginals, _ = Marginals.fit(column, n_jobs=1)
    scaled = marginals.scaler.apply(np.array([[10.0], [40], [50]]))
    inside, at_limit, beyond = marginals.measure(scaled, new=False).overshoot
    assert inside == 0
    assert at_limit == pytest.approx(np.log1p(21 / 5), abs=0.01)
    assert beyond == pytest.approx(np.log1p(10 / 5), abs=0.01)
    assert marginals.measure(scaled, new=True).overshoot[1] == 0


def test_a_dip_lies_between_groups_and_not_in_a_tail(rng):
    column = rng.normal(size=(1000, 1)) + rng.choice([-6, 6], (1000, 1))
    marginals, _ = Marginals.fit(column, n_jobs=1)
    cells = marginals.scaler.apply(np.array([[0], [6], [12], [np.nan]]))
    between, within, tail, missing = marginals.measure(cells, new=True).dip_depths[:, 0]
    assert between > 3
    assert within < 0.5
    assert tail == missing == 0


@given(seeds)
def test_worst_pairs_match_counting(seed):
    codes = np.random.default_rng(seed).integers(0, 4, (60, 3))
    none = np.zeros(codes.shape, bool)
    categories = Categories.fit(codes, none, [np.bincount(column) for column in codes.T])
    wanted = [reference.worst_pair(codes, row) for row in codes]
    np.testing.assert_allclose(categories.worst_pairs(codes, none)[0], wanted, atol=1e-12)
    assert not categories.worst_pairs(codes, ~none)[0].any()


def test_a_value_across_a_gap_is_more_remote_than_one_at_the_end_of_an_unbroken_tail():
    column = np.concatenate([[-3], np.linspace(-1, 1, 1001), np.linspace(1, 3, 200)])
    remote = remoteness((column - np.median(column))[:, None])
    assert remote[0] > 1.5 * remote[-1]


def test_whitening_makes_the_core_round_whatever_the_far_rows_do(rng):
    core = rng.normal(size=(800, 2)) @ [[1, 0.9], [0, 0.3]]
    rows = np.vstack([core, rng.normal(size=(199, 2)) + np.array([50, -50])])
    white = core @ whitening_matrix(central_rows(rows, remoteness(rows)), np.zeros(2))
    np.testing.assert_allclose(np.cov(white.T), np.eye(2), atol=0.1)


@given(seeds, st.integers(2, 70), st.booleans())
def test_ranks_and_value_rarities_match_counting(seed, n_rows, own):
    rng = np.random.default_rng(seed)
    training = rng.normal(size=(2, n_rows)).round(rng.integers(0, 3))
    cells = training[:, :2].copy() if own else 2 * rng.normal(size=(2, 2)).round(1)
    training[0, 2::5] = np.nan
    found = ColumnRanks.fit(training).look_up(cells, np.zeros((2, 2), bool), np.full(2, own))
    lines = list(zip(training, cells, strict=True))
    scores = [[reference.normal_score(column, cell) for cell in line] for column, line in lines]
    rarities = [[reference.value_rarity(column, v, own) for v in line] for column, line in lines]
    np.testing.assert_allclose(found.normal_scores, scores, atol=1e-3)
    np.testing.assert_allclose(found.mean_rarity, np.mean(rarities, axis=0), atol=1e-12)
    np.testing.assert_allclose(found.largest_rarity, np.max(rarities, axis=0), atol=1e-12)


@given(seeds)
def test_gaps_match_a_walk_outwards(seed):
    rng = np.random.default_rng(seed)
    column = rng.standard_t(2, (90, 1)).round(rng.integers(0, 3))
    marginals, _ = Marginals.fit(column, n_jobs=1)
    training = marginals.scaler.apply(column)
    cells = np.vstack([training, 10 * rng.standard_cauchy((20, 1))])
    wanted = [reference.widest_gap(training[:, 0], cell) for cell in cells[:, 0]]
    np.testing.assert_allclose(marginals.measure(cells, new=True).gap, wanted, atol=1e-12)


@given(seeds)
def test_predictor_measures_match_leaving_the_row_out(seed):
    rng = np.random.default_rng(seed)
    levels = rng.integers(4, size=(2, 80))
    values, none = levels[::-1] + rng.normal(size=(2, 80)), np.zeros((2, 80), bool)
    predictors = BestPredictors.fit(values, levels, none)
    residuals, *mismatches = predictors.look_up(values, levels, none, sampled=np.ones(80, bool))
    for row in range(5):
        wanted = max(reference.curve_residual(values[j], levels[1 - j], row) for j in (0, 1))
        assert residuals[row] == pytest.approx(wanted, abs=1e-6)
        wanted = reference.pair_mismatch(*levels, row)
        assert [found[row] for found in mismatches] == pytest.approx([wanted, wanted])


def test_a_column_is_paired_with_the_one_that_bends_it(rng):
    levels = rng.integers(N_RANK_LEVELS, size=(6, 500))
    levels[4] = np.abs(2 * levels[1] - 15)
    predictors = BestPredictors.fit(1.0 * levels, levels, np.zeros(levels.shape, bool))
    assert predictors.predictors[[1, 4]].tolist() == [4, 1]
    assert predictors.explained[4] > 0.99 > 0.1 > predictors.explained[0]


@given(seeds, st.integers(0, len(MEASURES) - 1))
def test_the_packaged_network_is_its_formula_and_rises_where_it_must(seed, k):
    network, rng = trained_network(), np.random.default_rng(seed)
    scaler, measures = (
        InputScaler.fit(rng.random((len(MEASURES), 99))),
        rng.random((len(MEASURES), 2)),
    )
    measures[:, 1] = measures[:, 0]
    measures[k, 1] += rng.lognormal()
    inputs = scaler.inputs(measures).T
    units = np.maximum(inputs @ network.hidden + network.biases, 0)
    before, after = scores = network.apply(inputs.T)
    np.testing.assert_allclose(scores, inputs @ network.linear + units @ network.output)
    assert after > before or MEASURES[k] not in (
        "extremity",
        "overshoot",
        "gap",
        "category_mismatch",
    )


@pytest.mark.parametrize("n_rows", [200, 100_000])
@pytest.mark.parametrize(("share", "is_rare"), [(0.005, True), (0.04, True), (0.08, False)])
def test_rows_clear_of_the_tail_are_flagged_unless_they_are_many(rng, n_rows, share, is_rare):
    scores = rng.exponential(0.5, n_rows)
    assert scores.max() < automatic_threshold(scores)
    far = np.arange(n_rows) < share * n_rows
    scores[far] += 20
    np.testing.assert_array_equal(scores > automatic_threshold(scores), far & is_rare)


def test_an_unbroken_trail_of_far_scores_does_not_hide_itself(rng):
    scores = np.append(rng.exponential(1, 10_000), np.linspace(3, 30, 100))
    assert automatic_threshold(scores) == pytest.approx(np.log(10_000) + 3, rel=0.1)
