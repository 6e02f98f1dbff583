"""The same job over partitions, on Dask. docs/cluster.md describes it."""

from importlib.util import find_spec

from oddrows.errors import InputError

if not find_spec("distributed"):
    raise InputError("A cluster needs Dask: pip install 'dask[dataframe,distributed]'.")

from oddrows.cluster.api import fit, scan, score
from oddrows.cluster.result import ClusterScan
from oddrows.cluster.runner import Cluster

__all__ = ["Cluster", "ClusterScan", "fit", "scan", "score"]
