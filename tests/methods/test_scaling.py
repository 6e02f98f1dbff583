import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from oddrows.methods.scaling import Scaler, median_and_scale

seeds = st.integers(0, 10_000).map(np.random.default_rng)


@given(seeds)
def test_the_robust_scale_is_from_a_capped_mean_distance(rng):
    values = rng.standard_cauchy(rng.integers(2, 400)) * (rng.random() + 0.1)
    distances = np.abs(values - np.median(values))
    cap = np.quantile(distances[distances > 0], 0.99, method="lower")
    assert median_and_scale(values) == pytest.approx(
        (np.median(values), 1.25 * distances.clip(0, cap).mean())
    )


def test_robust_scaling_gives_normal_data_a_unit_sd(rng):
    values = np.column_stack([rng.normal(5, 3, 20_000), np.ones(20_000)])
    scaler = Scaler.fit(values)
    assert scaler.apply(values).std(axis=0) == pytest.approx([1, 0], abs=0.03)
    np.testing.assert_allclose(scaler.undo(scaler.apply(values)), values)
