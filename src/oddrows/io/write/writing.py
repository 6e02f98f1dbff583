"""Writing a table in the format that its file's name asks for."""

import os
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack
from functools import partial
from pathlib import Path
from typing import Any, Self

import polars as pl

from oddrows.errors import InputError
from oddrows.io.atomic import atomic_path, check_destination
from oddrows.io.write import flattening, sinks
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
#: The endings of the files that can be written.
EXTENSIONS = tuple(_SINKS)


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
