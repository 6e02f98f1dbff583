"""Counts and shares of rows, in words."""

from typing import NamedTuple

from oddrows.text import percent


class RowCounts(NamedTuple):
    """How many rows a table has, and how many of them were looked at."""

    n_rows: int
    n_sampled: int

    def rows(self, count: int) -> str:
        """Such as "40 of 200 rows", for a count among the sampled rows."""
        if self.n_sampled < self.n_rows:
            if count == self.n_sampled:
                return f"all of {count:,} sampled rows"
            return f"{_about(count / self.n_sampled)} of rows"
        if count == self.n_rows:
            return f"all {count:,} rows" if count > 1 else "the only row"
        return f"{count:,} of {self.n_rows:,} rows"

    def in_history(self, count: int) -> str:
        """Such as "2% of the history"."""
        is_whole = self.n_sampled == self.n_rows
        if not count:
            return "none of the history" if is_whole else "next to none of the history"
        return f"{(percent if is_whole else _about)(count / self.n_sampled)} of the history"


def _about(share: float) -> str:
    text = percent(share)
    return f"about {text}" if text[0].isdigit() else text
