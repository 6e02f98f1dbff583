"""The rows that a reviewer has passed, and that are not flagged again."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from oddrows.arrays import Bools
from oddrows.conventions.output_names import FINE, FIX, VERDICT
from oddrows.errors import InputError
from oddrows.preprocess.earlier_results import result_columns, without_suffix
from oddrows.review.changes import accepted_changes
from oddrows.review.matching import NO_MATCH, match_rows
from oddrows.review.mending import with_changes
from oddrows.review.verdicts import Review, verdicts_in
from oddrows.table.table import Table
from oddrows.text import counted, listed, printable, quoted


def apply_reviews(table: Table, reviews: Sequence[Review]) -> tuple[Table, Bools | None]:
    """The table without any earlier scan's results, and its fine rows if there is a review.

    An earlier output that has verdicts is a review of itself.
    """
    earlier, marks, notes = result_columns(table), [], []
    if VERDICT in map(without_suffix, earlier) and (own := verdicts_in(table)) is not None:
        marks.append((own == FINE).to_numpy())
    for name in earlier:
        table = table.drop(name)
    if earlier:
        notes.append(f"Replaced the results of an earlier scan: {listed(earlier)}.")
    for review in reviews:
        marks.append(_fine_rows(review, table))
        unknown = review.text(VERDICT).filter(~review.marked(FINE) & ~review.marked(FIX))
        if len(unknown):
            notes.append(
                f"Passed over {counted(len(unknown), 'verdict')}, such as {quoted(unknown[0])}, in "
                f"{printable(review.table.source)}: a verdict is fine or fix."
            )
    table = replace(table, notes=(*table.notes, *notes)) if notes else table
    return table, np.any(marks, axis=0) if marks else None


def check_reviews(reviews: Sequence[Review], scored: Collection[str], key: str | None) -> None:
    """A verdict on a few of a row's cells would pass every other row that shares them."""
    for review in reviews:
        lacking = [name for name in scored if review.table.position(name) is None]
        if lacking and (key is None or review.table.position(key) is None):
            raise InputError(
                f"The review {printable(review.table.source)} lacks {listed(lacking)}, so its rows "
                "cannot be told from others. Keep every scored column in it, or --ignore those."
            )


def _fine_rows(review: Review, table: Table) -> Bools:
    names = review.shared_columns(table)
    of_review, of_table = match_rows(review.table, table, names)
    has_fix = np.isin(of_review, of_review[review.marked(FIX)])
    is_fine = np.isin(of_table, of_review[review.marked(FINE) & ~has_fix])
    # A row with one finding that is fine and another to fix is fine once that is fixed.
    if len(mixed := np.flatnonzero(review.marked(FINE) & has_fix)):
        rows = review.table.take(mixed)
        rows = rows.select(list(map(rows.find_position, names)))
        if changes := accepted_changes([review], rows, every_copy=True)[0]:
            mended = with_changes(rows, changes).take(np.unique([c.row for c in changes]))
            is_fine |= match_rows(mended, table, names).of_table != NO_MATCH
    return is_fine
