import numpy as np
import pytest

from oddrows.methods import points
from oddrows.methods.sampling import row_hashes


@pytest.mark.parametrize("n_hashes", [3, 2**63])
def test_rows_are_recognised_even_where_their_hashes_collide(monkeypatch, n_hashes):
    monkeypatch.setattr(points, "row_hashes", lambda rows: row_hashes(rows) % np.uint64(n_hashes))
    rng = np.random.default_rng(0)
    known, asked = rng.choice([0, 1, 2, np.nan], size=(2, 60, 3))
    known_labels, asked_labels = rng.integers(3, size=(2, 60))

    def slow(row, label):
        equal = [i for i in range(60) if np.array_equal(known[i], row, equal_nan=True)]
        return ([i for i in equal if known_labels[i] == label] + equal + [-1])[0]

    found = points.RowLookup(known, known_labels).find(asked, asked_labels)
    assert found.tolist() == list(map(slow, asked, asked_labels))
    distinct, places = points.distinct_rows(known)
    np.testing.assert_array_equal(distinct[places], known)
    assert len(distinct) == len(np.unique(np.nan_to_num(known, nan=9), axis=0))


def test_copies_merge_whatever_the_sign_of_zero():
    X = np.array([[0.0, 1], [2, 3], [-0.0, 1], [1, 0]])
    distinct, places = points.distinct_rows(X)
    assert len(distinct) == 3
    np.testing.assert_array_equal(distinct[places], X)
