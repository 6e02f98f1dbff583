"""What a model keeps of its training table, so that a new file can be compared with it."""

from typing import Annotated, NamedTuple, Self

import numpy as np

from oddrows.arrays import Bools, Floats, Ints
from oddrows.checks.named_cells import NamedCells
from oddrows.methods.sampling import split_mix
from oddrows.methods.subsets import present
from oddrows.monitoring.repeats import HashCounts, Repeats
from oddrows.preprocess.encoded import Encoded
from oddrows.preprocess.encoder import Encoder
from oddrows.preprocess.left_out import CONSTANT, IDENTIFIER, UNWANTED
from oddrows.schema import Allow, Range, Shape, require
from oddrows.table.table import Table

#: Rows are sampled in runs of this length, which show how alike neighbouring rows are.
RUN_LENGTH = 16
#: Names for the repeats of whole rows, and of rows without their keys. No column is named so.
WHOLE_ROWS, ROWS_BUT_KEYS = "*", "^keys$"

_FEWEST_RUNS, _MOST_RUNS, _MOST_CELLS = 32, 128, 500_000
_MOST_KEYS = 5


class LeftOutColumn(NamedTuple):
    """A column that is not scored, such as free text. None of its text is kept."""

    #: For each sampled row, a number that equal cells share; NaN for a blank.
    codes: Annotated[Floats, Shape("history rows"), Allow.NAN]
    #: The `fingerprint` of its one value, if it is constant.
    constant: str | None = None
    #: The share of its cells that end in 000.
    round_share: Annotated[float, Range(0, 1)] = 1.0

    @classmethod
    def of(cls, sample: NamedCells, name: str, is_constant: bool) -> Self:
        cells = sample.distinct(name)
        is_filled = cells.codes >= 0
        codes = np.where(is_filled, cells.codes, np.nan)
        if not cells.texts:
            return cls(codes)
        constant = sample.fingerprints(name).texts[0] if is_constant else None
        return cls(codes, constant, float(cells.where(ends_in_zeros)[is_filled].mean()))


class History(NamedTuple):
    """A sample of the training rows, and counts over all of them."""

    n_rows: Annotated[int, Range(1)]
    positions: Annotated[Ints, Shape("history rows"), Range(0)]
    #: The scored columns of the sampled rows, with NaN for a blank or invalid cell.
    values: Annotated[Floats, Shape("history rows", "columns"), Allow.NAN]
    invalid: Annotated[Bools, Shape("history rows", "columns")]
    #: For each scored column, the share of the table's last quarter in categories new by then.
    new_category_share: Annotated[Floats, Shape("columns"), Range(0, 1)]
    left_out: dict[str, LeftOutColumn]
    #: By key column, or under `WHOLE_ROWS` and `ROWS_BUT_KEYS`.
    repeats: dict[str, Repeats]

    @classmethod
    def fit(cls, table: Table, encoder: Encoder, encoded: Encoded) -> Self:
        positions = _runs(len(table), len(encoder.columns))
        sample = NamedCells(table.take(positions), encoder)
        read = encoder.read(sample.table)
        left_out = {
            name: LeftOutColumn.of(sample, name, reason == CONSTANT)
            for name, reason in encoder.left_out.items()
            if reason not in UNWANTED
        }
        new_category_share = [
            _new_category_share(codes) if column.is_categorical else 0.0
            for column, codes in zip(encoder.columns, encoded.values.T, strict=True)
        ]
        repeats, sampled = _repeats(table, sample.table, encoder), (read.values, read.invalid_mask)
        return cls(len(table), positions, *sampled, np.array(new_category_share), left_out, repeats)

    @classmethod
    def of_sample(cls, n_rows: int, positions: Ints, values: Floats) -> Self:
        """As much as can be known from some encoded rows, for a model that kept no history."""
        new_category_share = np.array(
            [_new_category_share(codes) for codes in values[np.argsort(positions)].T]
        )
        return cls(
            n_rows, positions, values, np.zeros(values.shape, bool), new_category_share, {}, {}
        )

    def validate(self) -> None:
        require(self.positions.max() < self.n_rows, "the history's rows lie within its table")
        counts = self.repeats.values()
        require(all(r.n_even <= r.n_distinct <= r.n_values for r in counts), "repeats add up")


def count_hashes(table: Table, encoder: Encoder) -> dict[str, HashCounts]:
    """For whole rows, for each identifier, and for rows without their identifiers."""
    everything = range(len(table.names))
    counts = {WHOLE_ROWS: HashCounts.of(table, everything)}
    named = [name for name, reason in encoder.left_out.items() if reason == IDENTIFIER]
    keys = {name: j for name in named if (j := table.position(name)) is not None}
    if 0 < len(keys) < len(everything):
        others = [j for j in everything if j not in keys.values()]
        counts[ROWS_BUT_KEYS] = HashCounts.of(table, others)
    return counts | {name: HashCounts.of(table, [keys[name]]) for name in list(keys)[:_MOST_KEYS]}


def _repeats(table: Table, sample: Table, encoder: Encoder) -> dict[str, Repeats]:
    counts = count_hashes(table, encoder)
    repeats = {name: found.repeats for name, found in counts.items()}
    if not all(found.is_whole for found in counts.values()):
        # A sample of the values may miss one very common row, which a sample of the rows shows.
        for name, found in count_hashes(sample, encoder).items():
            repeats[name] = max(repeats[name], found.repeats, key=lambda each: each.share)
    return repeats


def ends_in_zeros(text: str) -> bool:
    return text.isdigit() and text.endswith("000")


def _runs(n_rows: int, width: int) -> Ints:
    """A run from each of many equal parts. Its place is irregular, so as to follow no cycle."""
    n_runs = min(max(_MOST_CELLS // (width * RUN_LENGTH), _FEWEST_RUNS), _MOST_RUNS)
    if n_rows <= n_runs * RUN_LENGTH:
        return np.arange(n_rows)
    edges = np.arange(n_runs + 1) * n_rows // n_runs
    room = (np.diff(edges) - RUN_LENGTH + 1).astype(np.uint64)
    starts = edges[:-1] + (split_mix(np.arange(n_runs)) % room).astype(np.int64)
    return (starts[:, None] + np.arange(RUN_LENGTH)).ravel()


def _new_category_share(codes: Floats) -> float:
    earlier, last = np.split(present(codes), [-(len(codes) // 4) or -1])
    return float(np.mean(~np.isin(last, np.unique(earlier)))) if len(last) else 0.0
