"""The same job over partitions, on Dask. docs/cluster.md describes it."""

from importlib.util import find_spec

from oddrows.io.extras import missing_extra

if not find_spec("distributed"):
    raise missing_extra("A cluster", "dask")

from oddrows.cluster.api import fit, scan, score
from oddrows.cluster.result import ClusterScan
from oddrows.cluster.runner import Cluster

__all__ = ["Cluster", "ClusterScan", "fit", "scan", "score"]
