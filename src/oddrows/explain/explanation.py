"""Why a row got its score, cell by cell."""

from dataclasses import dataclass

from oddrows.explain.findings import Finding


@dataclass(frozen=True)
class CellExplanation:
    """One cell beside what similar rows hold. Values are in the user's units; None is missing."""

    column: str
    value: object
    expected: object
    #: This column's part in the row's oddness. A row's shares sum to 1, or to 0 if nothing is odd.
    share: float
    #: The similar rows' values, in the order of `Explanation.similar_rows`.
    similar: tuple[object, ...]
    #: Whether the reason names this cell.
    suspect: bool


@dataclass(frozen=True)
class Explanation:
    """Why a row got its score.

    Attributes
    ----------
    reason
        What is wrong or unusual, in a sentence.
    cells
        A `CellExplanation` for each scored column: the suspects, then the others by share.
    similar_rows
        Positions in the training table of the most similar ordinary rows, most similar first.
    findings
        What the reason says, as data, with the leading finding first.
    shares, expected
        By column: its part in the row's oddness, and the value that was expected.

    Examples
    --------
    >>> import oddrows
    >>> heights = [170, 182, 165, 174, 1.68, 177, 169, 180, 172, 175, 168, 173]
    >>> oddrows.scan({"height": heights}).explain(4).shares
    {'height': 1.0}
    """

    reason: str
    cells: tuple[CellExplanation, ...]
    similar_rows: tuple[int, ...]
    findings: tuple[Finding, ...] = ()

    @property
    def shares(self) -> dict[str, float]:
        return {cell.column: cell.share for cell in self.cells}

    @property
    def is_rare(self) -> bool:
        """Whether no cell or label is at fault. If one is, shares among the others mean little."""
        return all(finding.kind == "rare" for finding in self.findings)

    @property
    def expected(self) -> dict[str, object]:
        return {cell.column: cell.expected for cell in self.cells}
