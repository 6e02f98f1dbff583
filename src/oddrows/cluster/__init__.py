"""The same job over partitions, on Dask. docs/cluster.md describes it."""

from importlib.util import find_spec

from oddrows.errors import InputError

if not find_spec("distributed"):
    raise InputError("A cluster needs Dask: pip install 'dask[dataframe,distributed]'.")

from oddrows.cluster.jobs import fit, run_fit, run_scan, run_score, scan, score
from oddrows.cluster.scoring import ClusterScan

__all__ = ["ClusterScan", "fit", "run_fit", "run_scan", "run_score", "scan", "score"]
