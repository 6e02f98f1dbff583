"""The names of the columns that a scan adds to a table, and the words of a review."""

SCORE, IS_OUTLIER, REASON = "outlier_score", "is_outlier", "reason"
#: Of a row's leading finding.
KIND, SUSPECT_COLUMN, SUGGESTED_VALUE = "outlier_kind", "suspect_column", "suggested_value"
#: Where a row stood in the scanned table, and in its file.
ROW, LINE = "outlier_row", "outlier_line"
VERDICT = "verdict"
FINE, FIX = "fine", "fix"

#: What a reviewer reads or fills in.
REVIEW_COLUMNS = (KIND, SUSPECT_COLUMN, SUGGESTED_VALUE, VERDICT)
_OF_SOME_METHODS = ("expected", "suggested_label", "label_score", "cell_score")
#: The columns that are results, and so are not scored when an output is scanned again.
RESULT_COLUMNS = {
    SCORE,
    IS_OUTLIER,
    REASON,
    KIND,
    SUSPECT_COLUMN,
    SUGGESTED_VALUE,
    *_OF_SOME_METHODS,
}
