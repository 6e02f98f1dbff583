"""The names of the columns that a scan adds to a table, and the words of a review."""

from typing import Literal, get_args

FindingKind = Literal["error", "label", "rare"]
#: In the order in which people should look at them.
FINDING_KINDS: tuple[FindingKind, ...] = get_args(FindingKind)

SCORE, IS_OUTLIER, REASON = "outlier_score", "is_outlier", "reason"
#: Of a row's leading finding.
KIND, SUSPECT_COLUMN, SUGGESTED_VALUE = "outlier_kind", "suspect_column", "suggested_value"
#: Where a row stood in the scanned table, and in its file.
ROW, LINE = "outlier_row", "outlier_line"
VERDICT = "verdict"
FINE, FIX = "fine", "fix"

#: What a reviewer reads or fills in.
REVIEW_COLUMNS = (KIND, SUSPECT_COLUMN, SUGGESTED_VALUE, VERDICT)
#: Added for a target, and by the label check.
EXPECTED = "expected"
SUGGESTED_LABEL, LABEL_SCORE, CELL_SCORE = "suggested_label", "label_score", "cell_score"
#: The columns that are results, and so are not scored when an output is scanned again.
RESULT_COLUMNS = {
    SCORE,
    IS_OUTLIER,
    REASON,
    KIND,
    SUSPECT_COLUMN,
    SUGGESTED_VALUE,
    EXPECTED,
    SUGGESTED_LABEL,
    LABEL_SCORE,
    CELL_SCORE,
}
