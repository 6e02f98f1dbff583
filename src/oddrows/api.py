"""`oddrows.scan`: one call from a table to the rows that do not belong."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal

from oddrows.detectors.core.detector import Detector
from oddrows.errors import InputError
from oddrows.scanning.job import Job
from oddrows.scanning.local import ThisProcess
from oddrows.scanning.scan import Scan
from oddrows.table.table import is_dask_frame

if TYPE_CHECKING:
    from oddrows.cluster import Cluster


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
    options |= {name: value for name, value in given.items() if value is not None}
    if contamination != "auto":
        options["contamination"] = contamination
    if isinstance(cluster, str):
        options["cluster"] = cluster
    command = _call_text(table_or_path, label, method, options)
    output, sample_rows = options.pop("output", None), options.pop("sample_rows", None)
    options.pop("cluster", None)
    runner = runner_for(table_or_path, cluster, sample_rows)
    found = runner.scan(
        table_or_path, Job.from_options(label, method, **options), output, explain_all
    )
    found.command = command
    return found


def runner_for(data: Any, cluster: Any, sample_rows: int | None = None) -> ThisProcess | Cluster:
    """The one place that chooses between this process and a cluster."""
    if cluster is not None or is_dask_frame(data):
        from oddrows.cluster import Cluster

        return Cluster(cluster, sample_rows)
    if sample_rows is not None:
        raise InputError("--sample-rows needs --cluster. Without it, every row is fitted.")
    return ThisProcess()


def _call_text(data: Any, label: Any, method: str | Detector, options: dict[str, Any]) -> str:
    arguments = [repr(os.fspath(data)) if isinstance(data, str | os.PathLike) else "table"]
    if label is not None:
        arguments.append(f"label={label!r}" if isinstance(label, str | int) else "label=labels")
    if method != "auto":
        arguments.append(f"method={method!r}")
    arguments += [f"{name}={value!r}" for name, value in options.items()]
    return f"oddrows.scan({', '.join(arguments)})"
