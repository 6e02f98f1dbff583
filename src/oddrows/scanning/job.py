"""What the user asked for, and the steps that turn it into a fitted detector."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from oddrows.arrays import Bools
from oddrows.detectors.bases.panel import PanelDetector
from oddrows.detectors.core.detector import Detector
from oddrows.detectors.core.parameters import check_parameter, whole
from oddrows.detectors.core.registry import detector_class
from oddrows.detectors.core.thresholds import threshold_for_count
from oddrows.errors import InputError
from oddrows.preprocess.training_set import Population, TrainingSet
from oddrows.review.verdicts import Review, read_reviews
from oddrows.table.options import ReadOptions
from oddrows.table.table import Table


@dataclass(frozen=True)
class Job:
    """The choices for one scan or fit."""

    #: A column's name or position, or the labels themselves.
    label: Any = None
    #: A method's name, or a detector whose parameters to use.
    method: str | Detector = "auto"
    #: Flag this many rows, in place of `contamination` or `threshold`.
    top: int | None = None
    #: For the detector: `contamination`, `columns`, `n_neighbors` and so on.
    parameters: dict[str, Any] = field(default_factory=dict)
    reading: ReadOptions = field(default_factory=ReadOptions)
    reviews: tuple[Review, ...] = ()

    @classmethod
    def from_options(
        cls, label: Any, method: str | Detector, contamination: Any = "auto", **options: Any
    ) -> Job:
        """Sort keyword options into those for the reader and those for the detector."""
        if contamination != "auto":
            options["contamination"] = contamination
        for name in {"columns", "ignore", "rules"} & set(options):
            if isinstance(options[name], str):
                options[name] = [options[name]]
        top = options.pop("top", None)
        for_reader = [f.name for f in fields(ReadOptions) if f.name in options]
        reading = ReadOptions(**{name: options.pop(name) for name in for_reader})
        reviews = read_reviews(options.pop("reviewed", None), reading)
        return cls(label, method, top, options, reading, reviews)

    def detector(self) -> Detector:
        """The unfitted detector. Its parameters are checked here, before any file is read."""
        has_target = self.parameters.get("target") is not None
        if isinstance(self.method, Detector):
            detector = type(self.method)(**copy.deepcopy(self.method.get_params(deep=False)))
        else:
            method = "cells" if has_target and self.method == "auto" else self.method
            detector = detector_class(method, labelled=self.label is not None)()
        if has_target and (
            self.label is not None or "target" not in detector.get_params(deep=False)
        ):
            raise InputError("--target needs the method auto or cells, and no label.")
        if {"by", "time"} & set(self.parameters) - set(detector.get_params(deep=False)):
            raise InputError("--by and --time need the method auto or cells, and no label.")
        detector.set_params(**self.parameters)._check_parameters()
        check_parameter("top", self.top, None, whole(1))
        choices = [detector.contamination != "auto", detector.threshold is not None, bool(self.top)]
        if sum(choices) > 1:
            raise InputError("Give only one of contamination, threshold and top.")
        return detector

    def fit(
        self,
        detector: Detector,
        table: Table,
        population: Population | None = None,
        is_fine: Bools | None = None,
    ) -> NDArray[Any] | None:
        """Fit the detector to the table, and give each row's label, if there are labels."""
        training = TrainingSet.split(table, self.label, population)
        detector.columns = _column_names(table, detector.columns)
        detector.ignore = _column_names(table, detector.ignore)
        if isinstance(target := getattr(detector, "target", None), str | int):
            detector.set_params(target=table.find(target))
        if isinstance(detector, PanelDetector) and isinstance(detector.by, list | tuple):
            detector.by = _column_names(table, detector.by)
        for chosen in (detector.columns, detector.ignore):
            if chosen and training.label_column in chosen:
                chosen.remove(training.label_column)
        detector.fit(training)
        if self.top:
            scores = detector.outlier_scores_
            is_unreviewed = ~np.isnan(scores) & (True if is_fine is None else ~is_fine)
            if is_unreviewed.any():
                detector.move_cut(threshold_for_count(scores[is_unreviewed], self.top))
        return training.labels


def _column_names(table: Table, given: Sequence[str | int] | None) -> list[str] | None:
    """Exact names. An entry that is no column's name may list several, with commas between."""
    if given is None:
        return None
    names = []
    for entry in given:
        is_list = isinstance(entry, str) and entry not in table.names
        names += [table.find(name) for name in (str(entry).split(",") if is_list else [entry])]
    return names
