import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from oddrows.plots.drawing.span import Span

values = st.lists(st.floats(allow_infinity=False), max_size=30).map(np.array)


@settings(max_examples=200)
@given(values)
def test_any_values_get_an_increasing_finite_axis_that_holds_them(values):
    span = Span.of(values, values)
    ends = span.evenly(2)
    assert np.isfinite(ends).all()
    assert ends[0] < ends[1]
    assert not (
        (values.clip(-1e300, 1e300) < span.low) | (values.clip(-1e300, 1e300) > span.high)
    ).any()
    assert (np.diff(span.forward(np.sort(values[~np.isnan(values)]))) >= 0).all()


def test_both_tails_are_squeezed_and_can_be_undone(rng):
    values = np.append(rng.normal(size=300), [-1e4, 50, 1e12])
    span = Span.of(values, values)
    assert -5 < span.start < span.stop < 5
    np.testing.assert_allclose(span.inverse(span.forward(values)), values, rtol=1e-9)


def test_ordinary_values_keep_a_plain_axis(rng):
    values = rng.normal(size=1_000)
    assert not Span.of(values, values, threshold=6.0).is_squeezed


def test_a_heavy_tail_is_squeezed_though_it_holds_more_than_a_few_values(rng):
    values = np.append(rng.normal(size=140), rng.uniform(100, 200, 10))
    assert Span.of(values, values).stop < 10
