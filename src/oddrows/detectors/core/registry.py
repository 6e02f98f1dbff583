"""Every detector, by its `--method` name. Each is imported only when it is asked for."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

from oddrows.errors import InputError, did_you_mean

if TYPE_CHECKING:
    from oddrows.detectors.core.detector import Detector


class Method(NamedTuple):
    module: str
    class_name: str
    title: str

    def load(self) -> type[Detector]:
        return getattr(import_module(f"oddrows.detectors.{self.module}"), self.class_name)


METHODS = {
    "auto": Method("auto", "AutoDetector", "the default detector"),
    "label": Method("label", "LabelDetector", "the label and cell check"),
    "proximity": Method("proximity", "ProximityDetector", "forest proximity"),
    "gamma": Method("gamma", "GammaDetector", "a gamma fit"),
    "noisy-normal": Method("noisy_normal", "NoisyNormalDetector", "a normal fit amid noise"),
    "knn": Method("knn", "KNNDetector", "nearest neighbours"),
    "lof": Method("lof", "LOFDetector", "the local outlier factor"),
    "kde": Method("kde", "KDEDetector", "kernel density"),
    "mixture": Method("mixture", "MixtureDetector", "a Gaussian mixture"),
    "svdd": Method("svdd", "SVDDDetector", "support vector data description"),
}


def detector_class(method: str, labelled: bool = False) -> type[Detector]:
    """The class behind a method's name. With labels, "auto" is the label check."""
    name = str(method).lower().replace("_", "-")
    if name not in METHODS:
        raise InputError(f"There is no method {method!r}. {did_you_mean(name, METHODS)}")
    return METHODS["label" if labelled and name == "auto" else name].load()


def method_name(detector: Detector) -> str:
    """The name of a detector's method, or of the method that its class extends."""
    ancestors = {ancestor.__name__ for ancestor in type(detector).__mro__}
    for name, method in METHODS.items():
        if method.class_name in ancestors:
            return name
    raise InputError(f"{type(detector).__name__} is not one of oddrows' detectors.")
