"""All that the report says, as plain data. Users' text in it is printable, and not yet escaped."""

from __future__ import annotations

from base64 import b64encode
from collections import defaultdict
from typing import NamedTuple

from oddrows import plots
from oddrows.report.labels import LabelTable, label_table
from oddrows.report.listing import Listing, list_rows
from oddrows.results import Results
from oddrows.text import printable

_MOST_NAMES_IN_GROUP = 60
_LONGEST_NAME = 60
_LONGEST_NOTE = 1_000
_LONGEST_COMMAND = 50_000


class Figure(NamedTuple):
    title: str
    description: str
    #: The image itself, as a data: address.
    address: str


class ColumnGroup(NamedTuple):
    """Columns that were used in one way, or left out for one reason."""

    use: str
    names: list[str]
    n_more: int


class Summary(NamedTuple):
    source: str
    headline: str
    notes: list[str]
    listing: Listing
    figures: list[Figure]
    labels: LabelTable | None
    column_groups: list[ColumnGroup]
    command: str


def summarise(results: Results, most_rows: int) -> Summary:
    return Summary(
        source=printable(results.source, _LONGEST_NOTE),
        headline=results.headline,
        notes=[printable(note, _LONGEST_NOTE) for note in results.notes],
        listing=list_rows(results, most_rows),
        figures=[
            Figure(title, printable(alt), f"data:{media_type};base64,{b64encode(image).decode()}")
            for title, alt, image, media_type in plots.report_figures(results)
        ],
        labels=label_table(results),
        column_groups=_column_groups(results),
        command=printable(results.command, _LONGEST_COMMAND),
    )


def _column_groups(results: Results) -> list[ColumnGroup]:
    names_by_use = defaultdict(list)
    if results.label is not None:
        names_by_use["Label"].append(results.label)
    for column in results.detector.columns_:
        names_by_use[f"Scored as {column.kind.plural}"].append(column.name)
    for name, reason in results.detector.left_out_.items():
        names_by_use[f"Left out ({printable(reason, _LONGEST_NOTE)})"].append(name)
    return [
        ColumnGroup(
            use,
            [printable(name, _LONGEST_NAME) for name in names[:_MOST_NAMES_IN_GROUP]],
            n_more=max(0, len(names) - _MOST_NAMES_IN_GROUP),
        )
        for use, names in names_by_use.items()
    ]
