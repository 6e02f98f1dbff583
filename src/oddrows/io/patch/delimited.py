"""Replacing cells in the text of a CSV file."""

import re
from collections.abc import Iterator

from oddrows.io.patch.change import Change, Replacement, UnpatchableError
from oddrows.io.read.quoting import escapes_quotes
from oddrows.table.table import FileStyle


def delimited_edits(
    text: str, changes: dict[tuple[int, int], Change], style: FileStyle
) -> Iterator[Replacement]:
    starts = [0, *(match.end() for match in re.finditer(style.line_break, text))]
    separator = style.separator
    mark, padding = re.escape(separator), "" if separator == " " else " *"
    has_escapes = escapes_quotes(b"", f"{text}\n".encode(), separator)
    inside = r'(?:[^"\\]|\\[\s\S]|"")*' if has_escapes else '(?:[^"]|"")*'
    field = re.compile(
        rf'{padding}(?:(?P<quoted>"{inside}")|(?P<bare>[^{mark}\r\n]*?)){padding}(?={mark}|\r|\n|$)'
    )
    for (line, place), change in changes.items():
        found = next(field.finditer(text, starts[line]))
        for _ in range(place):
            if text[found.end() : found.end() + 1] != separator:
                raise UnpatchableError
            found = next(field.finditer(text, found.end() + 1))
        is_quoted = found["quoted"] is not None
        old = found["quoted"][1:-1].replace('""', '"') if is_quoted else found["bare"]
        old = re.sub(r'\\(["\\])', r"\1", old) if has_escapes else old
        if old.strip() != change.old.strip():
            raise UnpatchableError
        new = (
            re.sub(r'["\\]', r"\\\g<0>", change.text)
            if has_escapes
            else change.text.replace('"', '""')
        )
        needs_quotes = is_quoted or re.search(rf'["\r\n{mark}]', new)
        yield *found.span("quoted" if is_quoted else "bare"), f'"{new}"' if needs_quotes else new
