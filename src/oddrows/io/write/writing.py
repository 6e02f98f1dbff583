"""The user's rows with our results beside them, as a frame or in a file."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Self

import polars as pl

from oddrows.errors import InputError
from oddrows.io.atomic import atomic_path, check_destination
from oddrows.io.write import flattening, sinks
from oddrows.io.write.number_types import find_number_types, with_numbers
from oddrows.parsing.words import distinct_names
from oddrows.table import frames
from oddrows.table.inputs import is_pandas
from oddrows.table.table import Table
from oddrows.text import counted, listed


def _workbook(path: Path) -> AbstractContextManager[sinks.Write]:
    from oddrows.io.write.workbook.book import workbook

    return workbook(path)


_json_lines = partial(sinks.typed, sink=pl.LazyFrame.sink_ndjson, prepare=flattening.for_json)
_SINKS: dict[str, Callable[[Path], AbstractContextManager[sinks.Write]]] = {
    ".csv": sinks.delimited,
    ".csv.gz": sinks.delimited,
    ".tsv": partial(sinks.delimited, separator="\t"),
    ".tsv.gz": partial(sinks.delimited, separator="\t"),
    ".xlsx": _workbook,
    ".parquet": partial(sinks.typed, sink=pl.LazyFrame.sink_parquet),
    ".jsonl": _json_lines,
    ".ndjson": _json_lines,
}


def result_names(table: Table, names: Iterable[str]) -> tuple[str, ...]:
    """What our columns are called beside the table's own: `reason_2` if it has a `reason`."""
    return distinct_names(list(names), taken=table.names)


def with_results(table: Table, results: Mapping[str, Any]) -> Table:
    """The table with a further column for each result."""
    names = result_names(table, results)
    notes = [
        f"The table has a column {wanted!r} already, so ours is {name!r}."
        for wanted, name in zip(results, names, strict=True)
        if name != wanted
    ]
    ours = frames.from_columns(dict(zip(names, results.values(), strict=True))).fill_nan(None)
    return replace(
        table,
        cells=table.frame.hstack(ours),
        names=table.names + names,
        notes=(*table.notes, *notes),
    )


def with_index(table: Table) -> Table:
    """The table after its pandas index, unless that only counts the rows."""
    if not is_pandas(table.native):
        return table
    index, count = table.native.index, table.native.iloc[:, :0].reset_index(drop=True).index
    if index.names == [None] and index.equals(count):
        return table
    names = result_names(table, ("index" if name is None else str(name) for name in index.names))
    levels = frames.from_pandas(index.set_names(list(names)).to_frame(index=False), names)
    return replace(table, cells=levels.hstack(table.frame), names=names + table.names, native=None)


def to_native(table: Table) -> Any:
    """The same kind of frame as the user gave; a Polars frame for a file or an array."""
    if table.native is None:
        return with_numbers(table.frame, find_number_types(table))
    native = table.native.copy(deep=False) if is_pandas(table.native) else table.native
    for ours in table.frame.get_columns()[native.shape[1] :]:
        if is_pandas(native):
            native[ours.name] = ours.to_numpy(writable=True)
        else:
            native = native.append_column(ours.name, ours.to_arrow())
    return native


def native_like(table: Table, frame: pl.DataFrame) -> Any:
    """A frame of ours, as the same kind of frame as `to_native` gives for the table."""
    if table.native is None:
        return frame
    if not is_pandas(table.native):
        return frame.to_arrow()
    import pandas as pd

    return pd.DataFrame({column.name: column.to_numpy(writable=True) for column in frame})


def check_output(path: str | Path, inputs: Sequence[str | Path] = ()) -> None:
    """Refuse, before any work is done, an output that cannot or must not be written."""
    if path != "-":
        check_destination(Path(path), inputs)
        _sink_for(Path(path))


def _sink_for(path: Path) -> Callable[[Path], AbstractContextManager[sinks.Write]]:
    for extension, sink in _SINKS.items():
        if path.name.lower().endswith(extension):
            return sink
    raise InputError(
        f"Cannot tell what format {path} should have. End its name with one of "
        f"{listed(list(_SINKS))}, or give - for standard output."
    )


class TableWriter:
    """Writes batches to a file, which appears only once it is whole, or to "-", standard output."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._path = None if path == "-" else Path(path)
        self._names: tuple[str, ...] | None = None
        self._n_guarded = 0
        self._write: Callable[..., int]

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            if self._path is None:
                self._write = stack.enter_context(sinks.delimited(None))
            else:
                sink = _sink_for(self._path)
                temporary = stack.enter_context(atomic_path(self._path))
                self._write = stack.enter_context(sink(temporary))
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *error: Any) -> None:
        self._stack.__exit__(*error)

    def write(self, table: Table, findings: Callable[[], pl.DataFrame] | None = None) -> None:
        """Add a batch. Only a workbook asks for the batch's `findings`, which it marks."""
        self._names = self._names or table.names
        if table.names != self._names:
            late = [repr(name) for name in table.names if name not in self._names]
            raise InputError(
                f"Later rows have columns that the first rows lack: {listed(late)}. "
                "Give the first row every key, with null for its value."
            )
        is_workbook = self._path is not None and _sink_for(self._path) is _workbook
        self._n_guarded += self._write(table, *([findings()] if findings and is_workbook else []))

    @property
    def notes(self) -> list[str]:
        if not self._n_guarded:
            return []
        return [
            f"Put an apostrophe before {counted(self._n_guarded, 'cell')} that a spreadsheet "
            "would run as a formula."
        ]
