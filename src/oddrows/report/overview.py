"""The findings counted by kind, cause, column and pair of classes. Each count filters the table."""

from collections import Counter, defaultdict
from collections.abc import Hashable
from functools import cache
from typing import NamedTuple

from oddrows.conventions.output_names import FINDING_KINDS, FindingKind
from oddrows.explain.findings import Finding
from oddrows.parsing.words import cell_text
from oddrows.preprocess.labels import match_classes
from oddrows.results import Results
from oddrows.text import printable

_MOST_GROUPS = 200
_LONGEST_NAME = 300


class KindWords(NamedTuple):
    name: str
    meaning: str


_WORDS = {
    "error": KindWords("probable error", "A value looks wrong. Start with these."),
    "label": KindWords("doubtful label", "The row looks like another class."),
    "rare": KindWords("rare row", "Unusual, with no cell at fault. It may well be right."),
}
KINDS = {kind: _WORDS[kind] for kind in FINDING_KINDS}


class Group(NamedTuple):
    """Findings that share something."""

    #: What the page's script knows it by.
    number: int
    name: str
    #: In the whole table.
    n_findings: int
    #: The gravest kind among them.
    kind: str
    #: How many of them are only rare, if others are not.
    n_rare: int = 0

    @property
    def n_of_kind(self) -> int:
        return self.n_findings - self.n_rare


class Overview:
    """A scan's groups of findings.

    Attributes
    ----------
    kinds, causes, columns, mix_ups
        The groups by what their findings share, in the order in which they are shown. A mix-up's
        key is its given and its suggested class.
    is_estimate
        Whether the counts by column and mix-up come from a sample. The others never do.
    """

    def __init__(self, results: Results) -> None:
        self._results, self._n_groups = results, 0
        self._class_name = cache(self._uncached_class_name)
        self.kinds: dict[Hashable, Group] = {}
        self.causes: dict[Hashable, Group] = {}
        self.columns: dict[Hashable, Group] = {}
        self.mix_ups: dict[Hashable, Group] = {}

        causes, order = results.tally.causes, list(KINDS)
        self.n_causes, self.n_rows_with_errors = len(causes), results.tally.n_rows["error"]
        for kind, words in KINDS.items():
            # A row may have several faults. Of a streamed table's rare rows, only some have causes.
            count = sum(cause.n_rows for cause in causes if cause.worst.kind == kind)
            if count := max(count, results.tally.n_rows[kind]):
                self.kinds[kind] = self._group(f"{words.name.capitalize()}s", count, kind)
        by_size = sorted(causes, key=lambda cause: (order.index(cause.worst.kind), -cause.n_rows))
        for cause in by_size[:_MOST_GROUPS]:
            kind, name = cause.worst.kind, cause.worst.cause
            self.causes[kind, name] = self._group(name, cause.n_rows, kind)
        self._count_columns_and_mix_ups()

    def groups_of(self, index: int, finding: Finding) -> list[int]:
        """The numbers of the groups that hold a finding of the row at this index."""
        found = (
            self.kinds.get(finding.kind),
            self.causes.get((finding.kind, finding.cause)),
            self.columns.get(finding.column),
            self.mix_ups.get(self._classes(index, finding)),
        )
        return [group.number for group in found if group]

    def _count_columns_and_mix_ups(self) -> None:
        results, flagged = self._results, self._results.flagged
        self.is_estimate = len(flagged) < results.n_flagged
        by_column: dict[str, Counter[FindingKind]] = defaultdict(Counter)
        by_classes: Counter[tuple[str, str]] = Counter()
        for index, findings in zip(flagged.tolist(), results.findings_for(flagged), strict=True):
            weight = results.weights[index]
            for finding in findings:
                if finding.column is not None:
                    by_column[finding.column][finding.kind] += weight
                if classes := self._classes(index, finding):
                    by_classes[classes] += weight
        by_faults = sorted(
            by_column.items(), key=lambda c: (c[1]["rare"] - c[1].total(), -c[1].total())
        )
        for name, counts in by_faults[:_MOST_GROUPS]:
            group = self._group(name, counts.total(), min(counts, key=list(KINDS).index))
            self.columns[name] = group._replace(n_rare=round(counts["rare"]) * (len(counts) > 1))
        for classes, count in by_classes.most_common(_MOST_GROUPS):
            name = "labelled {}, looks like {}".format(*classes)
            self.mix_ups[classes] = self._group(name, count, "label")

    def _classes(self, index: int, finding: Finding) -> tuple[str, str] | None:
        labels = self._results.labels
        if finding.kind != "label" or finding.suggested is None or labels is None:
            return None
        return self._class_name(labels[index]), finding.suggested

    def _uncached_class_name(self, label: object) -> str:
        """One name for all the spellings of a class."""
        classes = self._results.detector.classes_
        (code,) = match_classes([label], classes)
        return cell_text(classes[code] if code >= 0 else label) or "(no label)"

    def _group(self, name: str, count: float, kind: str) -> Group:
        self._n_groups += 1
        return Group(self._n_groups, printable(name, _LONGEST_NAME), round(count), kind)
