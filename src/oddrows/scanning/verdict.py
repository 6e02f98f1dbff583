"""The result of `check`, as a user holds and saves it."""

import json
import os
from dataclasses import dataclass
from pathlib import Path

from oddrows.io.atomic import atomic_path, check_destination
from oddrows.monitoring.results import FileResults


@dataclass(eq=False, repr=False, kw_only=True)
class Verdict(FileResults):
    """The result of `check`. It is true if the file passed, and prints as the command does.

    Attributes
    ----------
    passed
        Whether there is no problem.
    problems
        Each has `kind`, `columns` and `message`, and `factor` if a column is rescaled.
    notes
        Sentences on ordinary drift, and on whatever could not be checked.
    n_rows, n_flagged
        The file's rows, and how many of them `score` would flag.

    Examples
    --------
    >>> import oddrows
    >>> detector = oddrows.KNNDetector().fit({"kg": range(100, 200, 3), "cm": range(0, 68, 2)})
    >>> verdict = oddrows.check(detector, {"kg": [120, 150, 180]})
    >>> bool(verdict), verdict.headline
    (False, 'Failed: 1 problem in 3 rows.')
    """

    @property
    def lost_columns(self) -> list[str]:
        """The scored columns that used to have values, and now have none."""
        empty = self.comparison.without_values() if self.comparison else []
        return [name for name in empty if any(name in p.columns for p in self.problems)]

    def to_json(self, path: str | os.PathLike[str] | None = None) -> str:
        """`to_dict` as JSON. It is saved too if a path is given."""
        text = json.dumps(self.to_dict(), indent=2) + "\n"
        if path is not None:
            check_destination(Path(path), self.inputs)
            with atomic_path(Path(path)) as temporary:
                temporary.write_text(text, encoding="utf-8")
        return text

    def to_html(self, path: str | os.PathLike[str] | None = None) -> str:
        """The report as one page that works offline. It is saved too if a path is given."""
        from oddrows.report import check_page, save_page

        page = check_page.render_check(self)
        if path is not None:
            save_page(page, Path(path), self.inputs)
        return page
