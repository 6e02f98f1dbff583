"""Each single detector at its defaults, and PyOD's slow KDE, beside the default."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from pyod.models.kde import KDE

import oddrows
from benchmarks import unlabelled
from benchmarks.harness import Result
from training.folds import fold_networks

SINGLES = ("KNN", "LOF", "KDE", "Mixture", "SVDD", "NoisyNormal", "Gamma")


def run(data: Path) -> Iterator[Result]:
    default = unlabelled.accuracy(unlabelled.ours(oddrows.AutoDetector), data, fold_networks(data))
    names = [f"{name}Detector" for name in SINGLES]
    methods = {name: unlabelled.ours(getattr(oddrows, name)) for name in names}
    for name, method in (methods | {"PyOD's KDE": unlabelled.pyod(KDE)}).items():
        found = unlabelled.accuracy(method, data)
        accepted = ~np.isnan(found[:, 0])
        for k, figure in enumerate(unlabelled.FIGURES):
            lead = unlabelled.lead(found[accepted, k], default[accepted, k])
            detail = f"{lead} against the default, on {accepted.sum()} tables"
            yield Result(f"{name}, {figure}", found[accepted, k].mean(), "", detail)
