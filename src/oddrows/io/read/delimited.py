"""Delimited text such as CSV, parsed block by block with every cell kept as text."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice

import numpy as np
import polars as pl

from oddrows.arrays import Ints
from oddrows.conventions.names import is_code_name
from oddrows.errors import InputError
from oddrows.io.read import quoting
from oddrows.io.read.decoding import Lines
from oddrows.io.read.header import HEAD_ROWS, Header, Row, extent, find_header
from oddrows.table.limits import LONGEST_ROW, check_block
from oddrows.table.options import ReadOptions
from oddrows.table.table import USUAL_SEPARATORS, FileStyle, Table
from oddrows.text import counted

_SNIFFED_LINES = 60
_SNIFFED_BYTES, _MOST_SNIFFED_BYTES = 20_000, 100_000
_SEPARATOR_LINE = re.compile(rb'"?sep=([^"\r\n\x80-\xff])"?\r?\n')
_MARKS = re.escape(USUAL_SEPARATORS).encode()
_LONG_CELL = re.compile(rb'([^%b"\n]{30})[^%b"\n]+' % (_MARKS, _MARKS))
_ONE_NAMED_COLUMN = re.compile(rb"[^%b\n]*(?:\n(?:-?[\d.]++(?:,\d++)?|NA)?\r?)*+" % _MARKS)
#: The separator for a file of one column, since no cell holds it.
_NO_SEPARATOR = "\x1f"


def read_delimited(lines: Lines, options: ReadOptions, is_tsv: bool) -> Iterator[Table]:
    """One table for each block of lines. Totals and the like are still among their rows."""
    blocks = iter(lines)
    start = _gather(blocks, HEAD_ROWS + (options.skip_rows or 0))
    declared = _SEPARATOR_LINE.match(start)
    separator = options.separator or (declared and declared[1].decode())
    separator = separator or ("\t" if is_tsv else _find_separator(start, options.skip_rows or 0))
    if declared:
        start = start[declared.end() - 1 :]
    blocks = quoting.whole_records(chain([start], blocks), separator)
    start = next(blocks, b"")
    records = list(islice(quoting.split_records(start), HEAD_ROWS + (options.skip_rows or 0)))
    head = [quoting.split_fields(record, separator) for record in records]
    header = find_header(head, options)
    is_from_r = header.names is not None and _quotes_only_text(records, header, separator)
    header = _with_row_names(header, head, is_from_r)
    parser = _Parser(separator, header, head)
    above = b"".join(records[: header.first_data])
    parser.line += above.count(b"\n")

    for block in chain([start[len(above) :]], blocks):
        has_na_text = is_from_r and b'"NA"' in block
        frame, row_lines = parser.parse(
            quoting.with_bare_na_blank(block, separator) if has_na_text else block
        )
        style = FileStyle(
            separator,
            needs_bom=lines.had_bom or lines.encoding not in (None, "utf-8"),
            na_is_missing=is_from_r and not has_na_text,
            encoding=lines.encoding or "utf-8",
            line_break=lines.line_break,
        )
        notes = (*lines.notes, *header.notes, *parser.notes)
        names, has_names = tuple(frame.columns), header.names is not None
        fields = {name: j for j, name in enumerate(names)}
        table = Table(frame, names, has_names, notes, style=style, lines=row_lines, fields=fields)
        yield table
    if parser.n_blank:
        note = f"Left out {counted(parser.n_blank, 'blank line')}."
        yield replace(table.slice(0, 0), notes=(note,))


def _gather(blocks: Iterator[bytes], n_lines: int) -> bytes:
    start = b""
    for block in blocks:
        start += block
        if len(start) > LONGEST_ROW or start.count(b"\n") >= n_lines:
            break
    return start


def _find_separator(start: bytes, skip_rows: int) -> str:
    head = b"\n".join(start.split(b"\n", skip_rows + _SNIFFED_LINES)[skip_rows:-1])
    if _ONE_NAMED_COLUMN.fullmatch(head):
        return _NO_SEPARATOR  # under a lone name, 1,5 is one number
    present = [mark for mark in USUAL_SEPARATORS if mark.encode() in head]
    if len(present) == 1 and all(present[0].encode() in line for line in head.split(b"\n")):
        return present[0]  # there is nothing to choose, and the library is slow to import
    import clevercsv

    # The library refuses NUL, and its patterns take minutes over a very long cell.
    sample = _LONG_CELL.sub(rb"\1", head.replace(b"\0", b""))
    sample = sample[: sample.find(b"\n", _SNIFFED_BYTES) + 1 or None][:_MOST_SNIFFED_BYTES]
    dialect = clevercsv.Detector().detect(
        sample.decode(errors="replace"), delimiters=USUAL_SEPARATORS
    )
    if dialect is None:
        raise InputError("its separator is not clear. Give --separator.")
    return dialect.delimiter or _NO_SEPARATOR


def _quotes_only_text(records: list[bytes], header: Header, separator: str) -> bool:
    """Whether the names are all in quotes, as R writes them, so that bare NA is not text."""
    names = records[header.row].rstrip().split(separator.encode())
    return names[0].startswith(b'"') and names[-1].endswith(b'"')


def _with_row_names(header: Header, head: list[Row], is_from_r: bool) -> Header:
    """R's write.table gives its column of row names no place in the header."""
    names, body = header.names or [], [row for row in head[header.first_data :] if any(row)]
    are_longer = bool(body) and all(len(row) == extent(row) == len(names) + 1 for row in body)
    firsts = [row[0] for row in body]
    if not (names and are_longer and len(set(firsts)) == len(firsts)):
        return header
    # Without R's quotes, the extra cell is more often a comma in a number or a name.
    counts = firsts in ([str(i + start) for i in range(len(firsts))] for start in (0, 1))
    if not is_from_r and (not counts or is_code_name(names[0])):
        return header
    note = "The header is one cell short, so the first column is taken for the rows' names."
    return header._replace(names=["", *names], notes=[*header.notes, note])


class _Parser:
    """Blocks of whole records as frames, with the place of any record that does not fit."""

    def __init__(self, separator: str, header: Header, head: list[Row]) -> None:
        self._separator = separator
        body = [row for row in head[header.first_data :] if extent(row)]
        most_fields = len(header.names or body[0])
        fitting = [row for row in body if len(row) <= most_fields]
        width = max(map(extent, [header.names or [], *fitting]))
        self._names = header.column_names(width)
        self._n_fields = max([width, *(len(row) for row in body if extent(row) <= width)])
        self.line = 1
        self.n_blank = 0
        self.notes: list[str] = []

    def parse(self, block: bytes) -> tuple[pl.DataFrame, Ints]:
        """The rows, and the line on which each starts."""
        n_lines = int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))
        check_block(n_lines, self._n_fields)
        frame = self._frame(block, block)
        lines = self.line + (
            np.arange(n_lines) if len(frame) == n_lines else quoting.record_lines(block)
        )
        width = len(self._names)
        if width > 1 and frame.to_series(width - 1).has_nulls():
            if frame.select(pl.all_horizontal(pl.nth(range(1, width)).is_null()).any()).item():
                text, is_filled = quoting.without_blank_lines(block, self._separator)
                frame, lines = self._frame(block, text), lines[is_filled]
                self.n_blank += is_filled.count(False)
            if not self.notes and block.count(self._separator.encode()) < len(frame) * (width - 1):
                self._note_short_record(block)
        self.line += n_lines
        return frame, lines

    def _frame(self, block: bytes, text: bytes) -> pl.DataFrame:
        """`text` is the part of `block` to read."""
        width = len(self._names)
        try:
            frame = self._read(text, self._n_fields, truncate=False)
            fits = all(surplus.null_count() == len(frame) for surplus in frame[:, width:])
        except (pl.exceptions.ComputeError, pl.exceptions.SchemaError):
            fits = False
        if not fits:
            self._refuse_long_record(block)
            frame = self._read(text, width, truncate=True)
        frame = frame[:, :width]
        frame.columns = list(self._names)
        return frame

    def _read(self, block: bytes, n_fields: int, truncate: bool) -> pl.DataFrame:
        return pl.read_csv(
            block,
            has_header=False,
            separator=self._separator,
            schema={f"field {j}": pl.String for j in range(n_fields)},
            missing_columns="insert",
            extra_columns="ignore" if truncate else "raise",
            truncate_ragged_lines=truncate,
            raise_if_empty=False,
        )

    def _numbered_rows(self, block: bytes) -> Iterator[tuple[int, Row]]:
        line = self.line
        for record in quoting.split_records(block):
            yield line, quoting.split_fields(record, self._separator)
            line += record.count(b"\n")

    def _refuse_long_record(self, block: bytes) -> None:
        for line, row in self._numbered_rows(block):
            if extent(row) > len(self._names):
                raise InputError(
                    f"line {line:,} has {extent(row):,} cells, and the table has "
                    f"{counted(len(self._names), 'column')}. Put quotes around any cell that holds "
                    f"{self._separator!r}, or give --separator or --skip-rows."
                )

    def _note_short_record(self, block: bytes) -> None:
        for line, row in self._numbered_rows(block):
            if 1 < len(row) < len(self._names):
                self.notes.append(
                    f"Line {line:,} has only {len(row):,} of {len(self._names):,} cells. In such "
                    "lines the last cells count as missing."
                )
                return
