"""A summary, drawn in the terminal."""

from collections.abc import Iterable

from rich.box import SIMPLE_HEAD
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from oddrows.scanning.summary import Summary
from oddrows.text import printable

_RIGHT_ALIGNED = {"row", "line", "sheet row", "score"}


class Terminal:
    """Prints only `Text`, so that Rich never reads a user's cell as markup."""

    def __init__(self, stderr: bool) -> None:
        self._console = Console(stderr=stderr, highlight=False)

    def summary(self, summary: Summary) -> None:
        if not self._console.is_terminal:
            self._console.print(Text(str(summary)), soft_wrap=True)
            return
        columns = [
            Column(
                Text(name), justify="right" if name in _RIGHT_ALIGNED else "left", overflow="fold"
            )
            for name in summary.header
        ]
        for column in columns[:-1]:
            column.no_wrap = True
        table = Table(*columns, box=SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
        for row, flagged in zip(summary.rows, summary.flagged, strict=True):
            table.add_row(*map(Text, row), style=None if flagged else "dim")
        self._console.print(Text(summary.headline, "bold"))
        self.lines(["", *summary.causes] if summary.causes else [])
        self._console.print(table)
        self.lines([summary.caption, *summary.notes])

    def lines(self, lines: Iterable[str]) -> None:
        for line in lines:
            self._console.print(Text(printable(line)), soft_wrap=not self._console.is_terminal)
