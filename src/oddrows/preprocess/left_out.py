"""Why a column is carried along to the output, and not scored."""

from collections.abc import Sequence

import numpy as np

from oddrows.errors import InputError
from oddrows.methods.ordered import extremes
from oddrows.preprocess.columns import Column, Kind
from oddrows.preprocess.earlier_results import result_columns
from oddrows.preprocess.encoded import Encoded
from oddrows.preprocess.identifiers import is_index
from oddrows.table.limits import MOST_CATEGORIES
from oddrows.table.table import Table
from oddrows.text import listed

NOT_CHOSEN, IGNORED, EARLIER_RESULT = "not chosen", "ignored", "an earlier result"
IDENTIFIER, FREE_TEXT, NESTED = "an identifier", "free text", "lists or objects"
MANY_CATEGORIES = f"more than {MOST_CATEGORIES:,} categories"
#: Followed by the kind of column.
UNUSABLE = "this method cannot use"
EMPTY, CONSTANT = "empty", "constant"
#: The reasons for which a column is not looked at in any way.
UNWANTED = (NOT_CHOSEN, IGNORED, EARLIER_RESULT)

_PREVIEW_ROWS = 64


def left_out_by_name(
    table: Table,
    columns: Sequence[str | int] | None,
    ignore: Sequence[str | int] | None,
    keep_all: bool,
) -> dict[str, str]:
    """Each column that need not even be read, with the reason."""
    reasons: dict[str, str] = {}
    if not keep_all:
        reasons |= dict.fromkeys(result_columns(table), EARLIER_RESULT)
        reasons |= dict.fromkeys(table.identifier_columns, IDENTIFIER)
    if columns is not None:
        reasons |= dict.fromkeys(set(table.names) - set(map(table.find, columns)), NOT_CHOSEN)
    return reasons | dict.fromkeys(() if ignore is None else map(table.find, ignore), IGNORED)


def left_out_by_values(
    table: Table, columns: list[Column], encoded: Encoded, keep_all: bool
) -> dict[str, str]:
    """A saved index, and the empty and constant columns. One with invalid cells is kept."""
    reasons = {}
    if not keep_all and _starts_with_index(table, columns, encoded):
        reasons[table.names[0]] = IDENTIFIER
    low, high = extremes(encoded.values[:_PREVIEW_ROWS])
    if not len(doubtful := np.flatnonzero(~(low < high))):
        return reasons
    for j, least, most in zip(doubtful, *extremes(encoded.values[:, doubtful]), strict=True):
        has_invalid = encoded.invalid is not None and encoded.invalid[:, j].any()
        if np.isnan(least):
            reasons[columns[j].name] = EMPTY
        elif least == most and not (keep_all or has_invalid):
            reasons[columns[j].name] = CONSTANT
    return reasons


def nothing_to_score(table: Table, left_out: dict[str, str]) -> InputError:
    sentences = ["No column can be scored.", *describe_left_out(left_out)]
    if len(table.names) == 1 and table.is_delimited:
        sentences.append("If spaces separate the file's columns, give --separator space.")
    return InputError(" ".join(sentences))


def describe_left_out(left_out: dict[str, str]) -> list[str]:
    by_reason: dict[str, list[str]] = {}
    for name, reason in left_out.items():
        by_reason.setdefault(reason, []).append(name)
    return [f"Left out ({reason}): {listed(names)}." for reason, names in by_reason.items()]


def _starts_with_index(table: Table, found: list[Column], encoded: Encoded) -> bool:
    if not (table.has_names and found and found[0].name == table.names[0]):
        return False
    return found[0].kind == Kind.NUMBER and is_index(table.names, encoded.values[:, 0])
