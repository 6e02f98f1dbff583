"""Find the rows of a table that do not belong, and say why.

Names are imported on first use, so that the command starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from oddrows import forking  # noqa: F401  (it must see every fork from now on)
from oddrows.detectors.core.registry import METHODS, register
from oddrows.errors import InputError, OddrowsWarning, TooLargeError

if TYPE_CHECKING:
    from oddrows import cluster as cluster
    from oddrows import plots
    from oddrows.api import check, fix, scan
    from oddrows.detectors.auto import AutoDetector
    from oddrows.detectors.cells import CellDetector
    from oddrows.detectors.core.assessment import Scored
    from oddrows.detectors.core.detector import Detector
    from oddrows.detectors.forest.from_leaves import outlier_measure, proximity
    from oddrows.detectors.forest.imputation import impute
    from oddrows.detectors.forest.prototypes import Prototype, prototypes
    from oddrows.detectors.gamma import GammaDetector
    from oddrows.detectors.hotelling import HotellingDetector
    from oddrows.detectors.isolation import IsolationDetector
    from oddrows.detectors.kde import KDEDetector
    from oddrows.detectors.knn import KNNDetector
    from oddrows.detectors.label import LabelDetector
    from oddrows.detectors.lof import LOFDetector
    from oddrows.detectors.mixture import MixtureDetector
    from oddrows.detectors.noisy_normal import NoisyNormalDetector
    from oddrows.detectors.proximity import ProximityDetector
    from oddrows.detectors.rarity import RarityDetector
    from oddrows.detectors.svdd import SVDDDetector
    from oddrows.explain.evidence import Evidence
    from oddrows.explain.explanation import Explanation
    from oddrows.explain.findings import Finding
    from oddrows.forests.leaves import forest_leaves
    from oddrows.monitoring.problems.problem import Problem
    from oddrows.persistence.model_file import load, save
    from oddrows.preprocess.rows import Rows
    from oddrows.scanning.fixing import Fixed
    from oddrows.scanning.scan import Scan
    from oddrows.scanning.verdict import Verdict

__all__ = [
    "AutoDetector",
    "CellDetector",
    "Detector",
    "Evidence",
    "Explanation",
    "Finding",
    "Fixed",
    "GammaDetector",
    "HotellingDetector",
    "InputError",
    "IsolationDetector",
    "KDEDetector",
    "KNNDetector",
    "LOFDetector",
    "LabelDetector",
    "MixtureDetector",
    "NoisyNormalDetector",
    "OddrowsWarning",
    "Problem",
    "Prototype",
    "ProximityDetector",
    "RarityDetector",
    "Rows",
    "SVDDDetector",
    "Scan",
    "Scored",
    "TooLargeError",
    "Verdict",
    "check",
    "fix",
    "forest_leaves",
    "impute",
    "load",
    "outlier_measure",
    "plots",
    "prototypes",
    "proximity",
    "register",
    "save",
    "scan",
]

_HOMES = {
    method.class_name: method.module.removeprefix("oddrows.") for method in METHODS.values()
} | {
    "Detector": "detectors.core.detector",
    "Explanation": "explain.explanation",
    "Evidence": "explain.evidence",
    "Finding": "explain.findings",
    "Rows": "preprocess.rows",
    "Scored": "detectors.core.assessment",
    "Scan": "scanning.scan",
    "forest_leaves": "forests.leaves",
    "impute": "detectors.forest.imputation",
    "Prototype": "detectors.forest.prototypes",
    "prototypes": "detectors.forest.prototypes",
    "load": "persistence.model_file",
    "outlier_measure": "detectors.forest.from_leaves",
    "proximity": "detectors.forest.from_leaves",
    "save": "persistence.model_file",
    "scan": "api",
    "fix": "api",
    "check": "api",
    "Problem": "monitoring.problems.problem",
    "Verdict": "scanning.verdict",
    "Fixed": "scanning.fixing",
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("oddrows")
    if name in ("cluster", "plots"):
        return import_module(f"oddrows.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'oddrows' has no attribute {name!r}")
    return getattr(import_module(f"oddrows.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
