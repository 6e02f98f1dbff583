import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from oddrows.monitoring import repeats
from oddrows.monitoring.repeats import HashCounts
from oddrows.table.adapters import as_table


@given(st.lists(st.integers(0, 60), min_size=2, max_size=80), st.integers(1, 79))
def test_repeats_of_parts_add_up_to_those_of_the_whole(values, cut):
    table, cut = as_table({"a": values, "b": ["x"] * len(values)}), min(cut, len(values) - 1)
    parts = [table.take(rows) for rows in np.split(np.arange(len(values)), [cut])]
    counts = np.unique(values, return_counts=True)[1]
    merged = HashCounts.merge([HashCounts.of(part, [0, 1]) for part in parts])
    assert merged.repeats == (len(values), len(counts), np.sum(counts % 2 == 0))


def test_a_few_hashes_give_the_whole_tables_share_of_repeats(monkeypatch, rng):
    monkeypatch.setattr(repeats, "MOST_HASHES", 2_000)
    rows = rng.random((30_000, 2))
    found = HashCounts.merge(
        [HashCounts.of(as_table(part), [0, 1]) for part in (rows, rows[:10_000])]
    )
    assert len(found.hashes) == 2_000
    assert found.repeats.n_repeats / found.repeats.n_values == pytest.approx(0.25, abs=0.02)


def test_padded_blanks_are_no_repeated_keys():
    table = as_table(pl.DataFrame({"key": ["a", "b", " ", " ", " n/a", " n/a"]}))
    assert HashCounts.of(table, [0]).repeats[:2] == (2, 2)
