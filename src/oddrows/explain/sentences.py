"""A row's odd cells beside its similar rows', in the user's own column names and units."""

from collections.abc import Callable

import numpy as np

from oddrows.arrays import Floats
from oddrows.explain.evidence import Evidence
from oddrows.explain.findings import MOST_CELLS_NAMED, Finding
from oddrows.methods.ordered import typical_values
from oddrows.preprocess.columns import UNSEEN, Column
from oddrows.text import quoted

# A further cell is named if it has this much of the leading cell's share.
_WORTH_NAMING = 0.3
_RARE_SHARE = 0.01  # a category's count is quoted if it is in no more of the rows than this


class SimilarRowSentences:
    """Puts encoded rows' evidence in words. `as_typed(i, j)` gives a cell that has no code."""

    def __init__(
        self,
        columns: tuple[Column, ...],
        values: Floats,
        evidence: Evidence,
        as_typed: Callable[[int, int], object],
    ) -> None:
        self._columns, self._values = columns, values
        self.evidence, self._as_typed = evidence, as_typed
        similar = evidence.similar_values
        self._low, self._high = np.fmin.reduce(similar, axis=1), np.fmax.reduce(similar, axis=1)
        categorical = np.array([column.is_categorical for column in columns])
        self._typical = typical_values(similar, categorical)
        self._apart = np.where(
            categorical,
            (similar == values[:, None]).sum(axis=1) <= 0.1 * similar.shape[1],
            (values < self._low) | (values > self._high),
        )
        shares = np.where(np.isnan(values), 0, evidence.shares)
        totals = shares.sum(axis=1, keepdims=True)
        self.shares = shares / np.where(totals > 0, totals, 1)
        self._leading = np.argsort(-self.shares, axis=1, kind="stable")[:, :MOST_CELLS_NAMED]

    def complete(self, i: int, findings: list[Finding]) -> list[Finding]:
        """Row i's findings, each with a reason."""
        worded = (f if f.reason else self._from_odd_cells(i, f) for f in findings)
        plain = findings[0]._replace(cause="an unusual row", reason="no single cell stands out")
        return [finding for finding in worded if finding.reason] or [plain]

    def _from_odd_cells(self, i: int, finding: Finding) -> Finding:
        """The finding with row i's odd cells for its reason; unchanged if no cell is odd."""
        shares, (first, *others) = self.shares[i], self._leading[i].tolist()
        worthy = [j for j in (first, *others) if shares[j] > _WORTH_NAMING * shares[first]]
        named = [j for j in worthy if self._apart[i, j]]
        usual = {self._typical[i, first], self.evidence.expected[i, first]}
        if not named and worthy and usual != {self._values[i, first]}:
            named = [first]
        if not named:
            return finding
        column, *related = (self._columns[j].name for j in named)
        return finding._replace(
            column=column,
            related=tuple(related),
            cause=finding.cause or f"{column} is unusual",
            reason=". ".join(self._clause(i, j, with_context=j == first) for j in named),
        )

    def _clause(self, i: int, j: int, with_context: bool) -> str:
        """Quotes the similar rows' range only if the cell is outside it."""
        column, value, typical = self._columns[j], self._values[i, j], self._typical[i, j]
        stated = self._category(i, j) if column.is_categorical else column.format(value)
        if not self._apart[i, j] and value == typical:
            expected = column.format(self.evidence.expected[i, j])
            return f"{column.name} is {stated}, where the model expects {expected}"
        if not self._apart[i, j] and not np.isnan(typical):
            usual = f"typically have {column.format(typical)}"
        elif column.is_categorical:
            usual = f"have {_commonest(column, self.evidence.similar_values[i, :, j], value)}"
        else:
            usual = f"have {span(column, self._low[i, j], self._high[i, j])}"
        context = self._context(i) if with_context else ""
        return f"{column.name} is {stated}; similar rows{context} {usual}"

    def _context(self, i: int) -> str:
        """What the similar rows have in common with this one, if that makes its cell odd."""
        context = self.evidence.context
        if context is None or (j := context[i]) < 0 or self._apart[i, j]:
            return ""
        column, value = self._columns[j], self._values[i, j]
        if not column.is_categorical:
            return f" ({column.name} near {column.format(value)})"
        return f" ({column.name} {column.format(value)})" if value == self._typical[i, j] else ""

    def _category(self, i: int, j: int) -> str:
        column, code = self._columns[j], self._values[i, j]
        if code == UNSEEN:
            return f"{quoted(self._as_typed(i, j))}, which no training row has"
        name, count, total = column.format(code), column.counts[int(code)], sum(column.counts)
        is_rare = count <= _RARE_SHARE * total
        return f"{name}, found in only {count:,} of {total:,} rows" if is_rare else name


def span(column: Column, low: float, high: float) -> str:
    if np.isnan(low):
        return "no value"
    return " to ".join(dict.fromkeys([column.format(low), column.format(high)]))


def _commonest(column: Column, codes: Floats, own: float) -> str:
    seen, counts = np.unique(codes[codes >= 0], return_counts=True)
    commonest = [code for code in seen[np.argsort(-counts, kind="stable")] if code != own][:2]
    names = " or ".join(map(column.format, commonest)) or "no value"
    return f"mostly {names}" if len(seen) > len(commonest) > 0 else names
