"""scikit-learn's estimator protocol, for dataclasses.

Inheriting from `BaseEstimator` would import scikit-learn, which takes longer than a whole scan of a
small table. So the few methods that `clone`, `Pipeline` and the searches call are written here.
"""

from collections import ChainMap
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, ClassVar, Self

from oddrows.detectors.core.parameters import Accepted, check_parameter
from oddrows.errors import InputError, did_you_mean
from oddrows.schema import Saved


@dataclass(eq=False, repr=False)
class Estimator:
    """An object whose dataclass fields are its parameters."""

    #: Each class lists what its own parameters accept.
    _accepted: ClassVar[Accepted] = {}
    #: Each class lists its own fitted attributes that a model file keeps.
    saved: ClassVar[Saved] = {}

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The parameters by name; with `deep`, those of nested estimators too."""
        parameters = {field.name: getattr(self, field.name) for field in fields(self)}
        for name, value in list(parameters.items()):
            if deep and hasattr(value, "get_params") and not isinstance(value, type):
                parameters |= {f"{name}__{key}": inner for key, inner in value.get_params().items()}
        return parameters

    def set_params(self, **parameters: Any) -> Self:
        """Set parameters by name. `forest__max_depth` reaches into a nested estimator."""
        for key in sorted(parameters, key=lambda key: "__" in key):
            name, _, inner = key.partition("__")
            if key not in (known := self.get_params(deep=bool(inner))):
                raise InputError(
                    f"{type(self).__name__} has no parameter {key!r}. "
                    + did_you_mean(key, known, most=20)
                )
            if inner:
                getattr(self, name).set_params(**{inner: parameters[key]})
            else:
                setattr(self, name, parameters[key])
        return self

    def __repr__(self) -> str:
        changed = (
            f"{field.name}={getattr(self, field.name)!r}"
            for field in sorted(fields(self), key=lambda field: bool(field.kw_only))
            if repr(getattr(self, field.name)) != repr(field.default)
        )
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags, Tags, TargetTags

        return Tags(
            estimator_type="outlier_detector",
            target_tags=TargetTags(required=False),
            input_tags=InputTags(allow_nan=True, sparse=True),
        )

    @classmethod
    def saved_attributes(cls) -> Saved:
        """The annotation of each attribute that a model file keeps."""
        return cls._inherited("saved")

    def saved_state(self) -> dict[str, Any]:
        """The values of `saved_attributes`."""
        self._check_fitted()
        return {name: getattr(self, name) for name in self.saved_attributes()}

    @classmethod
    def _inherited(cls, attribute: str) -> dict[str, Any]:
        """The union of the dictionaries that the class and its ancestors have under this name."""
        return dict(ChainMap(*(vars(ancestor).get(attribute, {}) for ancestor in cls.__mro__)))

    def _check_parameters(self) -> None:
        for name, constraints in self._inherited("_accepted").items():
            check_parameter(name, getattr(self, name), *constraints)

    def _forget_fit(self) -> None:
        """Drop every fitted attribute, and everything that was cached from one."""
        for name in list(vars(self)):
            if name.endswith("_") or isinstance(getattr(type(self), name, None), cached_property):
                delattr(self, name)

    def _check_fitted(self) -> None:
        if not hasattr(self, "threshold_"):
            from sklearn.exceptions import NotFittedError

            raise NotFittedError(f"This {type(self).__name__} is not fitted yet: call fit first.")
