"""What a check of a file found: the one object that its text, JSON and report are made from."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from oddrows.monitoring.problems.problem import Problem
from oddrows.text import counted, printable

if TYPE_CHECKING:
    from oddrows.monitoring.comparison import FileComparison


@dataclass(eq=False, repr=False, kw_only=True)
class FileResults:
    problems: list[Problem]
    notes: list[str]
    #: The file's name, or what kind of frame it was.
    source: str
    n_rows: int = 0
    n_flagged: int = 0
    #: The samples behind the pictures; None if the file had no rows to compare.
    comparison: FileComparison | None = None
    #: The command or call that gives this result again.
    command: str = ""
    #: The files that were read, which are never written over.
    inputs: tuple[Path, ...] = ()

    @property
    def passed(self) -> bool:
        return not self.problems

    @property
    def headline(self) -> str:
        """The answer, in one sentence."""
        rows = counted(self.n_rows, "row")
        if self.passed:
            return f"Passed: no problem in {rows}."
        return f"Failed: {counted(len(self.problems), 'problem')} in {rows}."

    def to_dict(self) -> dict[str, Any]:
        """Plain data, as `--json` writes it."""
        problems = [p._asdict() | {"columns": list(p.columns)} for p in self.problems]
        counts = {"n_rows": self.n_rows, "n_flagged": self.n_flagged}
        return {"passed": self.passed, **counts, "problems": problems, "notes": self.notes}

    def problem_lines(self) -> list[str]:
        return [printable(f"Problem: {problem.message}") for problem in self.problems]

    def lines(self) -> list[str]:
        """The problems and notes, safe for a terminal."""
        return [*self.problem_lines(), *(printable(f"Note: {note}") for note in self.notes)]

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return "\n".join([self.headline, *self.lines()])
