"""Replacing values in the text of a JSON or JSON Lines file."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from oddrows.io.patch.change import Change, Replacement, UnpatchableError
from oddrows.parsing.words import cell_text

_BETWEEN_VALUES = re.compile(r"[\ufeff\s,:]*")


def json_edits(text: str, changes: Sequence[Change], n_rows: int) -> Iterator[Replacement]:
    """For records that follow each other, in an array or not."""
    first = _next_value(text, 0)
    records = list(_json_values(text, first + text.startswith("[", first)))
    if len(records) != n_rows or any(text[start] != "{" for start, _ in records):
        raise UnpatchableError

    def members(row: int) -> dict[str, tuple[int, int]]:
        spans = list(_json_values(text, records[row][0] + 1))
        return {
            json.loads(text[slice(*k)]): v for k, v in zip(spans[::2], spans[1::2], strict=True)
        }

    # One word among numbers makes our column text, so count the file's own strings and numbers.
    votes: dict[str, int] = defaultdict(int)
    for row in range(0, n_rows, 1 + n_rows // 100):
        for name, (start, _) in members(row).items():
            votes[name] += 0 if text[start] == "n" else 1 if text[start] == '"' else -1
    for change in changes:
        value = change.value
        if value is None or isinstance(value, bool):
            new = json.dumps(value)
        elif votes[change.column] < 0 and isinstance(value, int | float):
            new = cell_text(value)
        else:
            new = json.dumps(change.text, ensure_ascii=False)
        if span := (own := members(change.row)).get(change.column):
            yield *span, new
        else:
            start = records[change.row][0] + 1
            yield start, start, f"{json.dumps(change.column)}: {new}" + (", " if own else "")


def _json_values(text: str, start: int) -> Iterator[tuple[int, int]]:
    """Where each value or key stands, up to the end of the array or object that holds them."""
    decode = json.JSONDecoder().raw_decode
    while (start := _next_value(text, start)) < len(text) and text[start] not in "]}":
        _, end = decode(text, start)
        yield start, end
        start = end


def _next_value(text: str, start: int) -> int:
    return next(_BETWEEN_VALUES.finditer(text, start)).end()
