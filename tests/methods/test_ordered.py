import numpy as np
import pytest
from numpy.testing import assert_array_equal

from oddrows.methods.ordered import between, find_sorted, nearest_sorted


@pytest.mark.parametrize("keys", [[], [3], [1, 3, 8]])
def test_find_sorted_agrees_with_a_list_in_any_shape(keys):
    wanted = np.arange(10).reshape(2, 5)
    expected = [[keys.index(x) if x in keys else -1 for x in row] for row in wanted]
    assert_array_equal(find_sorted(np.array(keys), wanted), expected, strict=True)


def test_nearest_and_between():
    ordered = np.array([1.0, 3, 3, 8])
    assert ordered[nearest_sorted(ordered, np.array([-5, 2.1, 5, 99]))].tolist() == [1, 3, 3, 8]
    assert between(ordered, 3, 8).tolist() == [3, 3, 8]
