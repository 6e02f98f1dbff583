import numpy as np
import pandas as pd
import pytest

import oddrows
from oddrows import RarityDetector


def rank_of_last(X):
    scores = RarityDetector().fit(X).outlier_scores_
    return (scores >= scores[-1]).sum()


def last_explained(X):
    return RarityDetector().fit(X).explain(X[-1:])[0]


def beside_a_tight_cluster(rng):
    tight, loose = rng.normal(0, 0.1, (500, 2)), rng.normal(10, 2, (500, 2))
    return np.vstack([tight, loose, [1, 1]])


def between_two_clusters(rng, width=2):
    left, right = rng.normal(-4, 1, (500, width)), rng.normal(4, 1, (500, width))
    return np.vstack([left, right, np.zeros(width)])


def between_two_clusters_in_five_columns(rng):
    return between_two_clusters(rng, 5)


def off_a_parabola(rng):
    x = rng.uniform(-2, 2, 1000)
    return np.vstack([np.column_stack([x, x**2 + rng.normal(0, 0.1, 1000)]), [0, 2]])


def off_a_parabola_beside_unrelated_columns(rng):
    return np.hstack(
        [rng.normal(size=(1001, 3)), off_a_parabola(rng), rng.lognormal(size=(1001, 3))]
    )


def far_in_one_of_fifty_columns(rng):
    X = rng.normal(size=(1001, 50))
    X[-1, 7] = 8
    return X


def an_impossible_pair(rng):
    sex = rng.choice(["f", "m"], 1000)
    pregnant = (sex == "f") & (rng.random(1000) < 0.2)
    frame = pd.DataFrame(rng.normal(size=(1001, 5)), columns=list("abcde"))
    return frame.assign(sex=[*sex, "m"], pregnant=[*pregnant, True])


def a_rare_category(rng):
    colours = [*rng.choice(["red", "green", "blue"], 1000), "mauve"]
    return pd.DataFrame({"size": rng.normal(size=1001), "colour": colours})


def a_price_unlike_its_products(rng):
    prices = {"cable": 3.5, "mouse": 20.0, "screen": 150.0, "laptop": 900.0}
    products = [*rng.choice(list(prices), 1000), "cable"]
    frame = pd.DataFrame({"product": products, "hour": rng.uniform(8, 18, 1001)})
    return frame.assign(price=[*map(prices.get, products[:-1]), 35.0])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "make",
    [
        beside_a_tight_cluster,
        between_two_clusters,
        between_two_clusters_in_five_columns,
        off_a_parabola,
        off_a_parabola_beside_unrelated_columns,
        far_in_one_of_fifty_columns,
        an_impossible_pair,
        a_rare_category,
        a_price_unlike_its_products,
    ],
)
def test_one_odd_row_among_a_thousand_is_in_the_top_five(make, seed):
    assert rank_of_last(make(np.random.default_rng(seed))) <= 5


@pytest.mark.parametrize(("width", "spread"), [(2, 0), (2, 0.1), (5, 0.3), (20, 1)])
def test_a_clump_of_far_rows_takes_the_top_places_and_is_flagged(rng, width, spread):
    X = np.vstack([rng.normal(size=(1000, width)), rng.normal(8, spread, (50, width))])
    detector = RarityDetector().fit(X)
    assert detector.outlier_scores_[1000:].min() > detector.outlier_scores_[:1000].max()
    assert detector.is_outlier_[1000:].all()


@pytest.mark.parametrize("columns", [None, ["weight", "height"]])
def test_the_swapped_row_of_davis_is_first_and_its_reason_says_why(davis_path, columns):
    people = pd.read_csv(davis_path)
    detector = RarityDetector(columns=columns).fit(people)
    assert detector.outlier_scores_.argmax() == 11
    assert detector.is_outlier_[11]
    assert detector.is_outlier_.sum() <= (1 if columns else 3)
    assert detector.reasons(people[11:12])[0].startswith(("height is 57", "weight is 166"))


def test_reasons_name_the_far_cell_the_gap_and_the_pair(rng):
    assert last_explained(far_in_one_of_fifty_columns(rng)).reason.startswith("x7 is 8;")
    assert "is 0; similar rows have up to -" in last_explained(between_two_clusters(rng)).reason
    assert "colour is mauve" in last_explained(a_rare_category(rng)).reason
    price = last_explained(a_price_unlike_its_products(rng))
    assert price.reason == "price is 35; where product is cable, it is typically 3.5"
    pair = last_explained(an_impossible_pair(rng))
    assert pair.reason == (
        "sex is m and pregnant is true; these seldom go together: "
        "508 rows have the first, 103 the second and 1 both"
    )
    assert {cell.column for cell in pair.cells[:2]} == {"sex", "pregnant"}


def test_reasons_name_a_damaged_column(rng):
    X = 10 + rng.normal(size=(1000, 8)) @ rng.normal(0, 0.5, (8, 8))
    damaged = rng.integers(8, size=40)
    X[np.arange(40), damaged] *= 10
    detector = RarityDetector().fit(X)
    assert detector.is_outlier_[:40].all()
    assert [reason.split()[0] for reason in detector.reasons(X[:40])] == [f"x{j}" for j in damaged]


CLEAN = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "uniform": lambda rng, shape: rng.random(shape),
    "clustered": lambda rng, shape: rng.normal(6 * rng.integers(3, size=(shape[0], 1)), 1, shape),
    "lognormal": lambda rng, shape: rng.lognormal(size=shape),
    "counts": lambda rng, shape: rng.poisson(2, shape),
    "sparse": lambda rng, shape: 1.0 * (rng.random((shape[0], 20)) < 0.05),
    "duplicated": lambda rng, shape: rng.normal(size=shape) * (rng.random((shape[0], 1)) < 0.1),
}


@pytest.mark.parametrize("shape", [(500, 5), (3000, 2), (1000, 30)])
@pytest.mark.parametrize("kind", CLEAN)
def test_the_automatic_threshold_is_quiet_on_clean_rows(rng, kind, shape):
    assert RarityDetector().fit(CLEAN[kind](rng, shape)).is_outlier_.mean() <= 0.003


@pytest.mark.parametrize("n_rows", [5, 12, 30])
def test_few_of_a_handful_of_clean_rows_are_flagged(rng, n_rows):
    tables = rng.normal(size=(10, n_rows, 3))
    assert np.mean([RarityDetector().fit(X).is_outlier_ for X in tables]) <= 0.01


@pytest.mark.parametrize("distance", [10, 1e3, 1e6])
@pytest.mark.parametrize("n_far", [80, 150])
def test_a_sizeable_cluster_is_no_outlier_however_far(rng, n_far, distance):
    X = rng.normal(size=(1000, 3))
    X[:n_far] += distance
    assert RarityDetector().fit(X).is_outlier_.sum() <= 3


def test_the_long_tail_of_a_long_table_has_no_gap_where_only_the_sample_has(rng):
    assert RarityDetector().fit(rng.pareto(1.5, (40_000, 2))).is_outlier_.mean() <= 0.001


def test_ordinary_values_of_a_zero_inflated_column_rank_below_a_sentinel(rng):
    rain = rng.exponential(size=2000) * (rng.random(2000) < 0.05)
    X = np.column_stack([rng.normal(size=(2000, 2)), rain])
    assert RarityDetector().fit(X).is_outlier_.mean() <= 0.01
    X[:60, 0] = -500
    assert set(np.argsort(-RarityDetector().fit(X).outlier_scores_)[:60]) == set(range(60))


def test_a_rare_category_is_no_evidence_where_rare_ones_are_common(rng):
    customers = [f"c{number}" for number in rng.zipf(1.3, 2000) % 300]
    frame = pd.DataFrame({"customer": customers, "total": rng.normal(size=2000)})
    assert RarityDetector(columns=["customer", "total"]).fit(frame).is_outlier_.mean() <= 0.005


def test_a_tied_group_is_flagged_whole_when_that_is_nearer_the_stated_share():
    X = np.append(np.zeros(92), np.full(8, 50.0))[:, None]
    assert RarityDetector(contamination=0.05).fit(X).is_outlier_.tolist() == (X[:, 0] > 0).tolist()


@pytest.mark.parametrize("shape", [(5, 2), (12, 2), (200, 1), (300, 50), (100, 1500)])
@pytest.mark.parametrize("draw", ["normal", "lognormal", "poisson"])
def test_one_very_far_cell_is_first_and_flagged(rng, shape, draw):
    X = getattr(rng, draw)(size=shape).astype(float)
    X[-1, 0] = 1e4
    detector = RarityDetector().fit(X)
    assert detector.outlier_scores_.argmax() == len(X) - 1
    assert detector.is_outlier_[-1]


def test_scores_keep_rising_even_short_of_a_farther_training_cell(rng):
    X = rng.normal(size=(300, 3))
    queries = np.outer([2, 3, 4, 6, 12, 100, 1e4, 1e6, 1e8], [1, 0, 0])
    for X[0, 0] in (0, 1e9):
        assert (np.diff(RarityDetector().fit(X).outlier_score(queries)) > 0).all()


def test_a_row_that_breaks_a_sum_of_columns_is_flagged(rng):
    parts = rng.normal(0, 1e6, (500, 2))
    X = np.column_stack([parts, parts.sum(axis=1)])
    X[-1, 2] += 1e5
    detector = RarityDetector().fit(X)
    assert detector.outlier_scores_.argmax() == 499
    assert detector.is_outlier_[-1]


def test_a_row_that_breaks_a_sum_of_skewed_columns_is_in_the_top_five(rng):
    parts = 1e6 * rng.lognormal(size=(1000, 3))
    X = np.column_stack([parts, parts[:, 0] + parts[:, 1]])
    X[-1, 3] *= 1.1
    assert rank_of_last(X) <= 5


def test_an_unseen_category_is_flagged(rng):
    frame = a_rare_category(rng)
    assert RarityDetector().fit(frame[:-1]).predict(frame[-1:]) == [-1]


def test_a_table_of_categories_alone_is_scored_and_explained(rng):
    frame = an_impossible_pair(rng)[["sex", "pregnant"]]
    assert RarityDetector().fit(frame).is_outlier_.nonzero()[0].tolist() == [1000]
    assert "go together" in last_explained(frame).reason


def test_missing_cells_are_no_evidence(rng):
    X = rng.normal(size=(1000, 4)) @ rng.normal(size=(4, 4))
    X[:100, 0] = X[50:150, 1] = np.nan
    detector = RarityDetector().fit(X)
    assert detector.outlier_scores_[:150].mean() <= detector.outlier_scores_[150:].mean() + 0.2
    assert detector.is_outlier_[:150].sum() <= 1


def test_a_table_large_enough_for_threads_scores_alike_in_any_batch_and_after_loading(
    rng, tmp_path
):
    X = rng.lognormal(size=(12_000, 9)).round(1)
    detector = RarityDetector(n_jobs=2).fit(X)
    np.testing.assert_array_equal(
        RarityDetector(n_jobs=1).fit(X).outlier_scores_, detector.outlier_scores_
    )
    oddrows.save(detector, tmp_path / "model")
    loaded = oddrows.load(tmp_path / "model")
    alone = [loaded.outlier_score(X[[row]])[0] for row in range(30)]
    np.testing.assert_array_equal(alone, detector.outlier_scores_[:30])


@pytest.mark.parametrize("share", [0.04, 0.1, 0.2])
def test_a_common_flag_stored_as_numbers_is_no_fault(share, rng):
    X = np.column_stack([rng.normal(size=(3000, 3)), rng.random(3000) < share])
    X[0] = [6, 0, 0, 0]
    detector = RarityDetector().fit(X)
    assert detector.is_outlier_.mean() <= 0.02
    assert detector.outlier_scores_.argmax() == 0


def test_fresh_coin_tosses_are_flagged_near_the_stated_share(rng):
    X, fresh = rng.integers(0, 2, (2, 1000, 9))
    assert np.mean(RarityDetector(contamination=0.1).fit(X).predict(fresh) == -1) <= 0.15


def test_an_impossible_pair_is_found_among_many_categories(rng):
    cities = rng.integers(0, 20, 1000)
    countries = np.append((cities[0] + 1) % 20, cities[1:])
    frame = pd.DataFrame(rng.normal(size=(1000, 3)), columns=list("abc"))
    frame = frame.assign(city=[f"c{i}" for i in cities], land=[f"l{i}" for i in countries])
    assert RarityDetector().fit(frame).outlier_scores_.argmax() == 0


def test_a_pair_that_always_goes_together_is_not_called_rare(rng):
    """The rarest products share a level, and most of those have another brand than `niche`."""
    products = [(f"p{i}", f"b{i % 6}") for i in range(23)] * 60
    products += [("tail a", "b0"), ("tail b", "b0")] * 50 + [("niche", "b1")] * 2
    frame = pd.DataFrame(products, columns=["product", "brand"])
    frame["quantity"] = rng.normal(50, 5, len(frame))
    assert not any("together" in reason for reason in RarityDetector().fit(frame).reasons(frame))


@pytest.mark.parametrize("seed", range(4))
def test_what_a_reason_says_of_a_pair_is_true_whatever_the_threshold(seed):
    rng = np.random.default_rng(seed)
    first = rng.zipf(1.5, 1500) % 40
    second = np.where(rng.random(1500) < 0.01, rng.integers(9, size=1500), first % 9)
    frame = pd.DataFrame({"a": [f"a{k}" for k in first], "b": [f"b{k}" for k in second]})
    reasons = RarityDetector().fit(frame).reasons(frame)
    assert RarityDetector(contamination=0.2).fit(frame).reasons(frame) == reasons
    told = [row for row, reason in enumerate(reasons) if "together" in reason]
    assert told
    for row in told:
        a, b = first == first[row], second == second[row]
        counts = f"{a.sum():,} rows have the first, {b.sum():,} the second and {(a & b).sum()} both"
        assert reasons[row].endswith(counts)
        assert (a & b).sum() <= 0.1 * min(a.sum(), b.sum())


def test_shuffled_rows_of_a_table_that_is_sampled_get_the_same_scores(rng):
    X, order = rng.lognormal(size=(30_000, 3)).round(2), rng.permutation(30_000)
    X[rng.random(len(X)) < 0.02, 1] = np.nan
    scores = RarityDetector().fit(X).outlier_scores_
    np.testing.assert_array_equal(RarityDetector().fit(X[order]).outlier_scores_, scores[order])


@pytest.mark.parametrize("detector_type", [RarityDetector, oddrows.AutoDetector])
@pytest.mark.parametrize(("width", "n_far"), [(2, 100), (5, 30), (5, 100), (20, 150)])
def test_many_scattered_outliers_do_not_mask_each_other(rng, detector_type, width, n_far):
    X = rng.normal(size=(1000, width))
    X[:n_far] = rng.uniform(-50, 50, (n_far, width))
    flags = detector_type().fit(X).is_outlier_
    assert flags[:n_far].mean() > 0.9
    assert flags[n_far:].sum() <= 2


@pytest.mark.parametrize("n_loose", [70, 120, 200, 210])
def test_a_loose_cluster_beside_a_tight_one_is_not_scattered_outliers(rng, n_loose):
    X = np.vstack([rng.normal(0, 0.1, (1000 - n_loose, 5)), rng.normal(10, 2, (n_loose, 5))])
    assert RarityDetector().fit(X).is_outlier_.sum() <= 3


def with_wholesale(rng):
    orders = pd.DataFrame(rng.normal(20, 3, (2000, 4)), columns=["qty", "total", "km", "hour"])
    orders.iloc[:60, :2] = rng.normal([300, 700], [30, 70], (60, 2))
    return orders.round()


def test_a_small_far_group_is_one_cause_also_after_loading(rng, tmp_path):
    orders = with_wholesale(rng)
    scan = oddrows.scan(orders, method="rarity")
    qty, total = (f"{c.min():g} to {c.max():g}" for c in (orders.qty[:60], orders.total[:60]))
    cause = f"a separate group of 60 like rows, with qty {qty} and total {total}"
    assert scan.causes[["cause", "n_rows"]].to_numpy().tolist() == [[cause, 60]]
    oddrows.save(RarityDetector().fit(orders), tmp_path / "model")
    reasons = oddrows.load(tmp_path / "model").reasons(orders[:1])
    assert reasons == [f"qty is {orders.qty[0]:g}, as in {cause}"]


def test_a_small_group_is_flagged_though_its_rows_mask_each_other(rng):
    X = rng.normal([20, 50], [3, 8], size=(1000, 2)).round()
    X[:30] *= 15
    assert RarityDetector().fit(X).is_outlier_.nonzero()[0].tolist() == list(range(30))


def test_a_large_far_group_is_told_of_and_not_flagged(rng):
    X = rng.normal(size=(1000, 5))
    X[:100] += 10
    detector = RarityDetector().fit(X)
    assert not detector.is_outlier_.any()
    assert "a separate group of 100 like rows, with x0" in detector.describe_columns()[-1]
