import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from oddrows.methods.sampling import row_hashes, sample_rows, shuffled


@given(st.integers(0, 10_000), st.integers(1, 300))
def test_a_sample_does_not_depend_on_row_order(seed, size):
    rng = np.random.default_rng(seed)
    values = rng.choice([0.0, 1, 2.5, np.nan], (200, 3))
    mixed = rng.permutation(values)
    drawn = values[sample_rows(values, size, seed)]
    np.testing.assert_array_equal(drawn, mixed[sample_rows(mixed, size, seed)])
    np.testing.assert_array_equal(drawn, mixed[shuffled(mixed, seed)[:size]])


def test_copies_are_drawn_in_proportion():
    values = np.repeat([[0.0], [1.0]], [9_000, 1_000], axis=0)
    assert 70 < values[sample_rows(values, 1_000)].sum() < 130


def test_only_equal_rows_share_a_hash():
    grid = np.indices((40, 40, 40)).reshape(3, -1).T - 20.0
    assert len(set(row_hashes(grid))) == len(grid)
    assert len(set(row_hashes(np.array([[0.0, np.nan], [-0.0, -np.nan]])))) == 1
