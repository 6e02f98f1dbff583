"""A summary, drawn in the terminal, or as plain text for a file or a pipe."""

import sys
from collections.abc import Iterable

from oddrows.scanning.summary import Summary
from oddrows.text import printable

_RIGHT_ALIGNED = {"row", "line", "sheet row", "score"}


class Terminal:
    def __init__(self, stderr: bool) -> None:
        self._stream = sys.stderr if stderr else sys.stdout

    def summary(self, summary: Summary) -> None:
        if self._stream.isatty():
            self._draw(summary)
        else:
            print(summary, file=self._stream, flush=True)

    def lines(self, lines: Iterable[str]) -> None:
        for line in lines:
            print(printable(line), file=self._stream, flush=True)

    def _draw(self, summary: Summary) -> None:
        """Rich is given only `Text`, so that it never reads a user's cell as markup."""
        from rich.box import SIMPLE_HEAD
        from rich.console import Console
        from rich.table import Table
        from rich.text import Text

        table = Table(box=SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
        *short, reason = summary.header
        for name in short:
            is_number = name in _RIGHT_ALIGNED
            table.add_column(Text(name), justify="right" if is_number else "left", no_wrap=True)
        table.add_column(reason, overflow="fold")
        for row, flagged in zip(summary.rows, summary.flagged, strict=True):
            table.add_row(*map(Text, row), style=None if flagged else "dim")
        console = Console(file=self._stream)
        console.print(Text(summary.headline, "bold"))
        self.lines(["", *summary.causes] if summary.causes else [])
        console.print(table)
        console.print(Text("\n".join([summary.caption, *summary.notes])))
