"""The files of Stata, SPSS and SAS."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from oddrows.errors import InputError
from oddrows.io.extras import optional_module
from oddrows.io.opening import OpenedFile, damaged
from oddrows.table.limits import check_memory, check_width
from oddrows.table.table import Table
from oddrows.text import listed

FORMATS = ("dta", "sav", "por", "sas7bdat", "xport")
_CELL_BYTES = 32  # the library makes a Python object of each


def read_statistical(file: OpenedFile, kind: str, encoding: str | None) -> Iterator[Table]:
    """A column in which every value has a label holds those labels, as its program shows it."""
    library = optional_module("pyreadstat", "reading Stata, SPSS and SAS files", "stats")
    read = getattr(library, f"read_{kind}")
    options: dict[str, Any] = {"output_format": "polars"}
    options |= {"encoding": encoding} if encoding and kind != "por" else {}
    with_codes = {"user_missing": True} if kind == "sav" else {}
    own_errors = library.ReadstatError, library.PyreadstatError
    with file.on_disk() as path:
        try:
            _, about = read(path, metadataonly=True, **options, **with_codes)
            check_width(about.number_columns)
            check_memory(_CELL_BYTES * about.number_columns * (about.number_rows or 0))
            frame, _ = read(path, **options)
        except InputError:
            raise
        except (*own_errors, ValueError, OverflowError, TypeError) as error:
            raise damaged(error) from None
    labelled = [
        frame[name].replace_strict(labels, default=None, return_dtype=pl.String)
        for name, labels in about.variable_value_labels.items()
        if name in frame.columns and set(frame[name].drop_nulls()) <= labels.keys()
    ]
    notes = []
    if labelled:
        notes.append(f"Read the labels of the values in: {listed([c.name for c in labelled])}.")
    if declared := list(about.missing_ranges):
        notes.append(f"Left blank the values that the file calls missing in: {listed(declared)}.")
    yield Table.of_typed(frame.with_columns(labelled), notes=tuple(notes))
