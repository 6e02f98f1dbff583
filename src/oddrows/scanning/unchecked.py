"""Notes on the parts of a file that could not be checked."""

from collections.abc import Iterator

from oddrows.monitoring.comparison import FileComparison
from oddrows.preprocess.left_out import UNUSABLE
from oddrows.results import Results
from oddrows.text import counted, listed

_NO_HISTORY = (
    "This model is from version 1, and keeps only a sample of its scored columns. Not checked: "
    "constant columns, blanks in identifiers and free text, repeated keys, rows repeated in part "
    "of the file, and gaps between later dates. It may flag rows merely for a later month or "
    "year. Fit it again to mend all this."
)


def added_columns(results: Results) -> list[str]:
    encoder, rows = results.detector.encoder_, results.rows
    known = {encoder.position_in(rows, name) for name in encoder.names}
    names = (name for j, name in enumerate(rows.names) if j not in known)
    return [name for name in names if name != results.label]


def unchecked_notes(results: Results, comparison: FileComparison) -> Iterator[str]:
    summary = results.file_summary
    if (added := added_columns(results)) and not (summary and summary.absent):
        yield f"Not checked, since the history lacks them: {listed(added)}."
    left_out = results.detector.left_out_.items()
    if unused := [name for name, reason in left_out if reason.startswith(UNUSABLE)]:
        yield f"Checked only for blanks, since this method cannot use them: {listed(unused)}."
    if empty := [name for name in comparison.without_values() if name not in comparison.faulty]:
        yield f"No value to check was found in: {listed(empty)}."
    if results.n_unscored and comparison.columns and not comparison.faulty:
        yield results.unscored_note
    if (label := results.detector.label_column_) and results.labels is None:
        yield f"No label was checked, since the file lacks {listed([label])}."
    if results.n_unlabelled:
        yield f"Without a label: {counted(results.n_unlabelled, 'row')}."
    if results.n_marked_fine:
        yield f"Marked fine, and so not checked: {counted(results.n_marked_fine, 'flagged row')}."
    if results.detector.table_history_ is None:
        yield _NO_HISTORY
