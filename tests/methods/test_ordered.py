import numpy as np
import pytest
from numpy.testing import assert_array_equal

from oddrows.methods.ordered import (
    between,
    find_sorted,
    interpolated_quantile,
    nearest_sorted,
    sorted_median,
)
from oddrows.methods.subsets import true_cells


@pytest.mark.parametrize("keys", [[], [3], [1, 3, 8]])
def test_find_sorted_agrees_with_a_list_in_any_shape(keys):
    wanted = np.arange(10).reshape(2, 5)
    expected = [[keys.index(x) if x in keys else -1 for x in row] for row in wanted]
    assert_array_equal(find_sorted(np.array(keys), wanted), expected, strict=True)


def test_nearest_and_between():
    ordered = np.array([1.0, 3, 3, 8])
    assert ordered[nearest_sorted(ordered, np.array([-5, 2.1, 5, 99]))].tolist() == [1, 3, 3, 8]
    assert between(ordered, 3, 8).tolist() == [3, 3, 8]


@pytest.mark.parametrize("size", [1, 2, 11, 500])
def test_quick_versions_agree_with_numpy(size):
    values = np.random.default_rng(size).normal(size=size).round(1)
    for share in (0, 0.5, 0.9, 1):
        assert interpolated_quantile(values, share) == pytest.approx(np.quantile(values, share))
    assert sorted_median(np.sort(values)) == np.median(values)
    mask = np.outer(values, values[:7]) > 0.5
    assert_array_equal(true_cells(mask), np.nonzero(mask))
