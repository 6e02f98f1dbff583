"""`oddrows.scan`: one call from a table to the rows that do not belong."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any, Literal

from oddrows.detectors.core.detector import Detector
from oddrows.scanning.job import Job
from oddrows.scanning.scan import Scan, run_scan
from oddrows.table.table import is_dask_frame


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
    explain_all: bool = False,
    cluster: Any = None,
    **options: Any,
) -> Scan:
    """Find the rows of a table that do not belong, and say why.

    Parameters
    ----------
    table_or_path
        A NumPy array; a pandas, Polars, Arrow or Dask frame; the path of a CSV, TSV, Excel,
        Parquet or JSON Lines file; or a folder, glob or list of such files.
    label
        The name of a column of classes, or the classes themselves. Each row is then judged
        against its own class.
    method
        "auto", "proximity", "gamma", "noisy-normal", "knn", "lof", "kde", "mixture" or "svdd"; or
        a detector whose parameters to use.
    contamination, threshold, top
        At most one of: the share of rows to flag, the score above which to flag, and the number
        of rows to flag. With none, the cut is automatic and may flag nothing.
    columns, ignore
        The columns to score, or to leave out, in place of the automatic choice.
    explain_all
        Give every row a reason, not only the flagged ones.
    cluster
        "local", or a Dask scheduler's address or client, to work through the table in parts, as
        is always done for a Dask frame. `oddrows.cluster.scan` lists the further options.
    **options
        The detector's parameters, such as `n_neighbors=10`, and the reader's, such as `sheet=`.
    """
    given = {"threshold": threshold, "top": top, "columns": columns, "ignore": ignore}
    options |= {name: value for name, value in given.items() if value is not None}
    if contamination != "auto":
        options["contamination"] = contamination
    if isinstance(cluster, str):
        options["cluster"] = cluster
    command = _call_text(table_or_path, label, method, options)
    if cluster is None and not is_dask_frame(table_or_path):
        job = Job.from_options(label, method, **options)
        return run_scan(table_or_path, job, explain_all=explain_all, command=command)
    from oddrows.cluster import scan as scan_in_parts

    options |= {"cluster": cluster, "explain_all": explain_all}
    found = scan_in_parts(table_or_path, label, method, **options)
    found.command = command
    return found


def _call_text(data: Any, label: Any, method: str | Detector, options: dict[str, Any]) -> str:
    arguments = [repr(os.fspath(data)) if isinstance(data, str | os.PathLike) else "table"]
    if label is not None:
        arguments.append(f"label={label!r}" if isinstance(label, str | int) else "label=labels")
    if method != "auto":
        arguments.append(f"method={method!r}")
    arguments += [f"{name}={value!r}" for name, value in options.items()]
    return f"oddrows.scan({', '.join(arguments)})"
