"""`scan`, `check` and `fix`: one call for each job."""

from __future__ import annotations

import os
import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal

from oddrows.detectors.core.detector import Detector
from oddrows.errors import InputError, OddrowsWarning
from oddrows.persistence.model_file import fitted_detector
from oddrows.redaction import redacted
from oddrows.review.verdicts import read_reviews
from oddrows.scanning.fixing import Fixed
from oddrows.scanning.job import Job
from oddrows.scanning.local import ThisProcess
from oddrows.scanning.scan import Scan
from oddrows.table.inputs import is_dask_frame
from oddrows.table.options import ReadOptions

if TYPE_CHECKING:
    from oddrows.cluster import Cluster
    from oddrows.scanning.verdict import Verdict


def scan(
    table_or_path: Any,
    label: Any = None,
    method: str | Detector = "auto",
    contamination: float | Literal["auto"] = "auto",
    *,
    threshold: float | None = None,
    top: int | None = None,
    columns: Sequence[str | int] | None = None,
    ignore: Sequence[str | int] | None = None,
    rules: str | Sequence[str] | None = None,
    target: str | int | None = None,
    by: str | int | Sequence[str | int] | None = None,
    time: str | int | None = None,
    explain_all: bool = False,
    reviewed: Any = None,
    cluster: Any = None,
    **options: Any,
) -> Scan:
    """Find the rows of a table that do not belong, and say why.

    Parameters
    ----------
    table_or_path
        A NumPy array or a sparse matrix; a pandas, Polars, Arrow or Dask frame; the path or URL of
        a file, such as CSV, Excel, Parquet or JSON; a folder, glob or list of them; an open file;
        or a database's URL, with `query=`.
    label
        The name of a column of classes, or the classes themselves. Each row is then judged
        against its own class.
    method
        "auto", "cells", "rarity", "label", "proximity", "isolation", "hotelling", "gamma",
        "noisy-normal", "knn", "lof", "kde", "mixture" or "svdd"; a registered name; or a detector
        whose parameters to use.
    contamination, threshold, top
        At most one of: the share of rows to flag, the score above which to flag, and the number
        of rows to flag. With none, the threshold is automatic and may flag nothing.
    columns, ignore
        The columns to score, or to leave out, in place of the automatic choice.
    rules
        Conditions in SQL that each row must meet, such as "dropoff > pickup".
    target
        One numeric column to judge, from the others. The table then gains `expected`.
    by, time
        The columns that name each row's group, and the one that orders its rows in time. Each
        number is then also judged against its own group, and against its neighbours.
    explain_all
        Give every row a reason, not only the flagged ones.
    reviewed
        An earlier output, or some of its rows, with a `verdict` column: a path, a frame, or a
        list of them. A row marked `fine` is not flagged again unless its cells change.
    cluster
        "local", or a Dask scheduler's address or client, to work through the table in parts, as
        is always done for a Dask frame. `oddrows.cluster.scan` lists the further options.
    **options
        The detector's parameters, such as `n_neighbors=10`, and the reader's, such as `sheet=`.

    Returns
    -------
    Scan
        The table with its results, the findings, their causes and the fitted detector.

    Examples
    --------
    >>> found = scan({"height": [170, 182, 165, 174, 1.68, 177, 169, 180, 172, 175, 168, 173]})
    >>> found.findings.select("row", "column", "value").rows()
    [(4, 'height', '1.68')]
    """
    given = {"threshold": threshold, "top": top, "columns": columns, "ignore": ignore}
    given |= {"rules": rules, "target": target, "by": by, "time": time}
    options |= {name: value for name, value in given.items() if value is not None}
    if contamination != "auto":
        options["contamination"] = contamination
    shown: dict[str, Any] = {"explain_all": True} if explain_all else {}
    shown |= {"cluster": cluster} if isinstance(cluster, str) else {}
    command = _call_text(table_or_path, label, method, reviewed, options | shown)
    output, sample_rows = options.pop("output", None), options.pop("sample_rows", None)
    runner = runner_for(table_or_path, cluster, sample_rows)
    found = runner.scan(
        table_or_path,
        Job.from_options(label, method, reviewed=reviewed, **options),
        output,
        explain_all,
    )
    found.command = command
    return found


def check(
    detector: Detector | str | os.PathLike[str],
    table_or_path: Any,
    *,
    rules: str | Sequence[str] | None = None,
    reviewed: Any = None,
    cluster: Any = None,
    **reading: Any,
) -> Verdict:
    """Say whether a new table is like the one that a detector was fitted on, and if not, why.

    Parameters
    ----------
    detector
        A fitted detector of any method, or the path of a model file.
    table_or_path, reviewed, cluster
        As for `scan`. A file is read in batches, in bounded memory.
    rules
        Conditions in SQL that each row must meet, besides those that the detector keeps.
    **reading
        The reader's options, such as `sheet=`.

    Returns
    -------
    Verdict
        `passed`; `problems`, each with its `kind`, `columns` and `message`; and `notes`.

    Examples
    --------
    >>> import numpy as np
    >>> kg, days = np.random.default_rng(0).lognormal([3, 1], 0.3, (600, 2)).round(1).T
    >>> detector = scan({"kg": kg[:500], "days": days[:500]}).detector
    >>> check(detector, {"kg": kg[500:], "days": days[500:]}).passed
    True
    >>> (problem,) = check(detector, {"kg": 1000 * kg[500:], "days": days[500:]}).problems
    >>> problem.kind, problem.columns, problem.factor
    ('rescaled', ('kg',), 1000.0)
    """
    from oddrows.scanning.checking import check_file

    fitted, options = fitted_detector(detector, "check"), ReadOptions(**reading)
    rules = [rules] if isinstance(rules, str) else list(rules or ())
    runner, reviews = runner_for(table_or_path, cluster), read_reviews(reviewed, options)
    return check_file(runner, table_or_path, fitted, rules, options, reviews)


def fix(table_or_path: Any, reviewed: Any, **reading: Any) -> Fixed:
    """Apply the values and labels that a review has accepted, and change nothing else.

    Parameters
    ----------
    table_or_path
        As for `scan`. It is left as it is.
    reviewed
        A scan's output, or some of its rows, as a path or a frame; or a list or a folder of those.
        Where `verdict` is `fix`, the cell in `suspect_column` becomes `suggested_value`.
    **reading
        The reader's options, such as `sheet=`.

    Returns
    -------
    Fixed
        It unpacks as the mended table and a log of each change. Each verdict that cannot be
        placed is named in a warning, and in its `unplaced`.

    Examples
    --------
    >>> review = {"kg": 41840, "suspect_column": "kg", "suggested_value": 41.84, "verdict": "fix"}
    >>> mended, log = fix({"kg": [40.1, 41840.0, 39.5]}, review)
    >>> mended["kg"].to_list(), log.rows()
    ([40.1, 41.84, 39.5], [(1, 'kg', '41840', '41.84')])
    """
    fixed = Fixed.of(table_or_path, reviewed, ReadOptions(**reading))
    if fixed.unplaced:
        warnings.warn(" ".join(fixed.unplaced), OddrowsWarning, stacklevel=2)
    return fixed


def runner_for(data: Any, cluster: Any, sample_rows: int | None = None) -> ThisProcess | Cluster:
    """The one place that chooses between this process and a cluster."""
    if cluster is not None or is_dask_frame(data):
        from oddrows.cluster import Cluster

        return Cluster(cluster, sample_rows)
    if sample_rows is not None:
        raise InputError("--sample-rows needs --cluster. Without it, every row is fitted.")
    return ThisProcess()


def _call_text(
    data: Any, label: Any, method: str | Detector, reviewed: Any, options: dict[str, Any]
) -> str:
    def path_or(name: str, given: Any) -> str:
        return repr(redacted(os.fspath(given))) if isinstance(given, str | os.PathLike) else name

    arguments = [path_or("table", data)]
    if label is not None:
        arguments.append(f"label={label!r}" if isinstance(label, str | int) else "label=labels")
    if method != "auto":
        arguments.append(f"method={method!r}")
    if reviewed is not None:
        arguments.append(f"reviewed={path_or('review', reviewed)}")
    arguments += [f"{name}={redacted(repr(value))}" for name, value in options.items()]
    return f"oddrows.scan({', '.join(arguments)})"
