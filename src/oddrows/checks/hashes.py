"""Hashes of texts and of keys, as floats, which a model file can keep in place of the cells."""

from __future__ import annotations

from contextlib import suppress
from hashlib import blake2b
from typing import TYPE_CHECKING

import numpy as np

from oddrows.arrays import Floats
from oddrows.methods.sampling import Hashes, row_hashes, split_mix
from oddrows.parsing.words import category_key, cell_text

if TYPE_CHECKING:
    import polars as pl

_BYTES_AT_ONCE = 1_000_000


def text_hashes(texts: pl.Series) -> Floats:
    """A whole number below 2**53 for each text, and NaN for a null.

    Polars' own hashes change between its versions, so a model file could not keep them.
    """
    filled = texts.fill_null("") + "\0"
    ends = np.cumsum(filled.str.len_bytes().to_numpy(), dtype=np.int64)
    sums, start = np.empty(len(texts), np.uint64), 0
    while start < len(texts):
        before = ends[start - 1] if start else 0
        stop = max(start + 1, int(ends.searchsorted(before + _BYTES_AT_ONCE)))
        joined = np.frombuffer(filled[start:stop].str.join().item().encode(), np.uint8)
        lengths = np.diff(ends[start:stop], prepend=before)
        firsts = np.cumsum(lengths) - lengths
        places = np.arange(len(joined)) - np.repeat(firsts, lengths)
        weights = split_mix(np.arange(lengths.max()))
        sums[start:stop] = np.add.reduceat(weights[places] * joined, firsts)
        start = stop
    hashes = _as_floats(split_mix(sums))
    return np.where(texts.is_null().to_numpy(), np.nan, hashes) if texts.has_nulls() else hashes


def sample_texts(texts: pl.Series, most: int) -> pl.Series:
    """The positions of a sample that does not depend on the order of the texts.

    Polars' hash is the quickest. Another version of it may draw another sample, which is as good.
    """
    return texts.hash().arg_sort().head(most)


def fingerprint(text: str) -> str:
    """A hash that all spellings of one category, or of one number with a decimal point, share."""
    with suppress(ValueError):
        number = float(text)
        # Long whole numbers would lose digits as floats. Others may have been held in 32 bits.
        if not text.isdigit():
            text = cell_text(number) if number.is_integer() else f"{number:.6g}"
    return blake2b(category_key(text).encode(errors="replace"), digest_size=8).hexdigest()


def key_hashes(values: Floats) -> Floats:
    """A whole number below 2**53 for each row of a matrix."""
    return _as_floats(row_hashes(values))


def _as_floats(hashes: Hashes) -> Floats:
    return (hashes >> np.uint64(11)).astype(np.float64)
