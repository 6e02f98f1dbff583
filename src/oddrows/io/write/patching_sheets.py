"""A workbook's sheet with a few cells replaced, by editing only its XML."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from datetime import datetime, time, timedelta
from html import escape

from xlsxwriter.utility import xl_cell_to_rowcol, xl_col_to_name

from oddrows.parsing.words import cell_text
from oddrows.text import printable

_ROW = re.compile(r'(<(\w+:|)row\s(?=[^>]*\br="(\d+)")[^>]*(?<!/)>)(.*?)(?=</\2row>)', re.S)
_CELL = re.compile(r'<(\w+:|)c((?=[^>]*\sr="([A-Z]+\d+)")\s[^>]*?)(?:/>|>(.*?)</\1c>)', re.S)
_STYLE, _TYPE = re.compile(r'\ss="\d+"'), re.compile(r'\st="(\w+)"')
_PREVIEW_ROWS = 200


def patched_sheet(
    xml: str, cells: Mapping[tuple[int, int], tuple[str, object]], first_row: int, epoch: datetime
) -> str:
    """`cells` gives the new text and value by row and column, from 0. Data start at `first_row`.

    `ValueError` is raised for a formula, and for a row that the sheet lacks.
    """
    by_row: dict[int, dict[int, tuple[str, object]]] = defaultdict(dict)
    for (row, column), new in cells.items():
        by_row[row][column] = new
    styles = _styles_of_values(xml, first_row)

    def patched(row: re.Match[str]) -> str:
        if not (wanted := by_row.pop(int(row[3]) - 1, None)):
            return row[0]
        ns, own = row[2], _cells_in(row[4])
        if _CELL.sub("", row[4]).strip():
            raise ValueError("a cell has no address")
        written = {column: cell[0] for column, cell in own.items()}
        for column, (text, value) in wanted.items():
            old = own.get(column)
            if old and f"<{ns}f" in (old[4] or ""):
                raise ValueError("a cell holds a formula")
            # A date is a number with a style, which a word or a blank in its place may lack.
            keeps_style = old and (_holds_value(old) or column not in styles)
            style = _style_of(old) if old and keeps_style else styles.get(column, "")
            is_text = value is not None and column not in styles
            kind, inner = _content(ns, text if is_text else value, epoch)
            address = f"{xl_col_to_name(column)}{row[3]}"
            written[column] = f'<{ns}c r="{address}"{style}{kind}>{inner}</{ns}c>'
        return row[1] + "".join(cell for _, cell in sorted(written.items()))

    xml = _ROW.sub(patched, xml)
    if by_row:
        raise ValueError("a row is missing")
    return xml


def _cells_in(row: str) -> dict[int, re.Match[str]]:
    return {xl_cell_to_rowcol(cell[3])[1]: cell for cell in _CELL.finditer(row)}


def _style_of(cell: re.Match[str]) -> str:
    return found[0] if (found := _STYLE.search(cell[2])) else ""


def _holds_value(cell: re.Match[str]) -> bool:
    """Whether it is a number, a date or a truth, and not text or a blank."""
    kind = _TYPE.search(cell[2])
    return bool(cell[4]) and (not kind or kind[1] in ("n", "d", "b"))


def _styles_of_values(xml: str, first_row: int) -> dict[int, str]:
    """The usual style in each column that holds more values than text."""
    styles: dict[int, Counter[str]] = defaultdict(Counter)
    n_texts: Counter[int] = Counter()
    for row in _ROW.finditer(xml):
        if int(row[3]) > first_row + _PREVIEW_ROWS:
            break
        for column, cell in _cells_in(row[4]).items() if int(row[3]) > first_row else ():
            if _holds_value(cell):
                styles[column][_style_of(cell)] += 1
            else:
                n_texts[column] += bool(cell[4])
    return {
        j: seen.most_common(1)[0][0] for j, seen in styles.items() if seen.total() >= n_texts[j]
    }


def _content(ns: str, value: object, epoch: datetime) -> tuple[str, str]:
    """A cell's type attribute, and what it holds."""
    if isinstance(value, time):
        value = datetime.combine(epoch, value)
    if isinstance(value, datetime):
        value = value.replace(tzinfo=None) - epoch
    if isinstance(value, timedelta):
        value = value / timedelta(days=1)
    if value is None:
        return "", ""
    if isinstance(value, int | float):
        kind = ' t="b"' if isinstance(value, bool) else ""
        return kind, f"<{ns}v>{cell_text(float(value))}</{ns}v>"
    text = escape(printable(value))
    return ' t="inlineStr"', f'<{ns}is><{ns}t xml:space="preserve">{text}</{ns}t></{ns}is>'
