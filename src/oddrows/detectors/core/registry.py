"""Every detector, by its `--method` name. Ours are imported only when they are asked for."""

from collections.abc import Callable
from importlib import import_module
from typing import Any, NamedTuple, TypeVar

from oddrows.errors import InputError, did_you_mean

D = TypeVar("D", bound=type)


class Method(NamedTuple):
    module: str
    class_name: str
    #: Ends the headline: "3 of 200 rows stand out, by ...".
    title: str
    registered: type | None = None

    def load(self) -> Any:
        return self.registered or getattr(import_module(self.module), self.class_name)


METHODS = {
    name: Method(f"oddrows.detectors.{name.replace('-', '_')}", class_name, title)
    for name, class_name, title in (
        ("auto", "AutoDetector", "the default detector"),
        ("cells", "CellDetector", "the cell check"),
        ("rarity", "RarityDetector", "rarity"),
        ("label", "LabelDetector", "the label and cell check"),
        ("proximity", "ProximityDetector", "forest proximity"),
        ("gamma", "GammaDetector", "a gamma fit"),
        ("noisy-normal", "NoisyNormalDetector", "a normal fit amid noise"),
        ("hotelling", "HotellingDetector", "Hotelling's T-squared"),
        ("isolation", "IsolationDetector", "an isolation forest"),
        ("knn", "KNNDetector", "nearest neighbours"),
        ("lof", "LOFDetector", "the local outlier factor"),
        ("kde", "KDEDetector", "kernel density"),
        ("mixture", "MixtureDetector", "a Gaussian mixture"),
        ("svdd", "SVDDDetector", "support vector data description"),
    )
}


def register(name: str, title: str | None = None) -> Callable[[D], D]:
    """Name a detector class of your own, so that `scan`, `save` and `load` know it.

    Parameters
    ----------
    name
        What `method=` takes, and what a model file records.
    title
        How the headline names the method; by default, `name`.

    Returns
    -------
    A class decorator.

    Examples
    --------
    >>> import oddrows
    >>> @oddrows.register("five-nearest")
    ... class FiveNearest(oddrows.KNNDetector): ...
    >>> oddrows.scan([[1], [2], [3]], method="five-nearest", n_neighbors=1).headline
    'None of 3 rows stands out, by five-nearest.'
    """
    if not isinstance(name, str):
        raise InputError('register takes a name first, as in @oddrows.register("my-method").')
    key = _key(name)
    if key in METHODS and METHODS[key].registered is None:
        raise InputError(f"{name!r} is one of oddrows' own methods. Choose another name.")

    def add(detector: D) -> D:
        METHODS[key] = Method(detector.__module__, detector.__name__, title or name, detector)
        return detector

    return add


def detector_class(method: str, labelled: bool = False) -> Any:
    """The class behind a method's name. With labels, "auto" is the label check."""
    if (name := _key(method)) not in METHODS:
        raise InputError(f"There is no method {method!r}. {did_you_mean(name, METHODS)}")
    return METHODS["label" if labelled and name == "auto" else name].load()


def method_name(detector: object) -> str | None:
    """The name of a detector's method, or of the nearest one that its class extends."""
    names = {(method.module, method.class_name): name for name, method in METHODS.items()}
    ancestors = ((cls.__module__, cls.__name__) for cls in type(detector).__mro__)
    return next(filter(None, map(names.get, ancestors)), None)


def method_title(detector: object) -> str:
    name = method_name(detector)
    return METHODS[name].title if name else type(detector).__name__


def _key(name: object) -> str:
    return str(name).lower().replace("_", "-")
