"""Which columns of text files hold only numbers, settled once for all the partitions."""

from dataclasses import replace
from typing import NamedTuple

from oddrows.cluster.dataset import Dataset
from oddrows.cluster.workers import Workers
from oddrows.io.write.number_types import (
    PREVIEW_ROWS,
    NumberTypes,
    find_number_types,
    widest_types,
    with_numbers,
)
from oddrows.table.table import Table


class _BatchTypes(NamedTuple):
    types: NumberTypes
    #: The table's first rows, which may span files, decide whether 1.10 is a number or a code.
    head: Table


def settle_number_types(dataset: Dataset, workers: Workers) -> NumberTypes:
    if not dataset.layout.is_text:
        return {}
    types, head = dataset.fold(workers, _types_of_batch, _merge, "Reading")
    return widest_types([types, find_number_types(head)])


def with_number_types(number_types: NumberTypes, table: Table) -> Table:
    """A batch, in types that do not depend on what this batch happens to hold."""
    return replace(table, cells=with_numbers(table.frame, number_types), style=None)


def _types_of_batch(batch: Table, first: int) -> _BatchTypes:
    return _BatchTypes(find_number_types(batch), batch.slice(0, max(PREVIEW_ROWS - first, 0)))


def _merge(parts: list[_BatchTypes]) -> _BatchTypes:
    types, heads = zip(*parts, strict=True)
    return _BatchTypes(widest_types(types), Table.concat(heads))
