import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from oddrows.methods.blockwise.blocks import MemoryBlocks, run_together
from oddrows.methods.blockwise.selection import ranked_value, scaler_from_totals


@given(st.integers(1, 3000), st.floats(0, 1), st.integers(-1, 6), st.booleans())
def test_any_rank_is_exact_however_few_values_are_gathered(n, place, decimals, is_sorted):
    values = np.random.default_rng(n).normal(0, 9, n).round(decimals)
    values, rank = np.sort(values) if is_sorted else values, int(place * (n - 1))
    data = MemoryBlocks([part[None] for part in np.array_split(values, 3)], n_jobs=1)
    assert run_together([ranked_value(np.ravel, lambda _: rank, n, most=30)], data) == [
        np.sort(values)[rank]
    ]


@pytest.mark.parametrize("scaling", ["robust", "standard", None])
def test_scaling_from_totals_equals_scaling_in_memory(scaling, rng):
    n = 5000
    sparse = rng.random(n) * (rng.random(n) < 0.01)
    X = np.column_stack([rng.lognormal(size=n), rng.poisson(2, n), sparse, np.zeros((n, 2))])
    X[rng.random(X.shape) < 0.2] = X[:, -1] = np.nan
    data = MemoryBlocks([part.T.copy() for part in np.array_split(X, 4)], n_jobs=1)
    np.testing.assert_allclose(scaler_from_totals(data, 5, scaling), data.scaler(scaling), 1e-12)
