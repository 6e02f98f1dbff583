"""The migration from format version 1. What it gives is checked like any other file."""

from typing import Any

import numpy as np

from oddrows.persistence import version_1_forests
from oddrows.persistence.version_1_forests import Plain, entries
from oddrows.persistence.version_1_rarity import rarity


def migrate(header: Plain, arrays: dict[str, np.ndarray]) -> Plain:
    """Today's header, from a version 1 header and the archive's arrays by member name."""
    sections = header["numbers"]
    for name, array in arrays.items():
        section, _, file = name.partition("/")
        sections[section][file.removesuffix(".npy")] = array
    method, old = header["method"], sections["method"]
    if method in ("proximity", "label"):
        own = getattr(version_1_forests, method)(old)
    elif method == "auto":
        own = {"rarity": rarity(old, header["encoder"]["columns"])}
    else:
        own = _TEXTBOOK[method](old)
    return header | {"state": _shared(header, sections["shared"], sections["details"]) | own}


def _shared(header: Plain, old: Plain, details: Plain) -> Plain:
    encoder = header["encoder"]
    columns = [_column(column) for column in encoder["columns"]]
    return {
        "assessment": entries(old, "", "scores", "has_stray_cell")
        | {"is_outlier": old["has_stray_cell"], "details": _pairs(details)},
        "preprocessor": {
            "encoder": encoder | {"columns": columns, "left_out": _pairs(encoder["left_out"])},
            "background": {
                "values": old["exemplars"],
                "positions": old["exemplar_positions"],
                "categorical": np.array(["categories" in column for column in columns]),
                "fallback": old["fallback"],
            },
            "classes": header["classes"],
        },
        "checks": [{"$class": "InvalidCells"}],
        **entries(old, "", "threshold", "calibration", "sample_positions"),
        **entries(header, "", "label_column", "notes"),
    }


def _column(old: Plain) -> Plain:
    column = dict(old)
    in_format = column.keys() & {"decimal", "day_first", "unit", "pivot_year", "placeholders"}
    column["cell_format"] = {name: column.pop(name) for name in in_format}
    if days := column.get("future"):
        column["future"] = {"after": days[0], "until": days[-1], "seen": days[1:-1]}
    return column


def _noisy_normal(old: Plain) -> Plain:
    names = ("weights", "means", "sds")
    by_column = np.split(old["history"], np.cumsum(old["n_iter"] + 1)[:-1], axis=1)
    history = [dict(zip(names, steps, strict=True)) for steps in by_column]
    own = {"history": history, "is_background": np.zeros(old["weights"].shape, bool)}
    return _scaler(old) | own | {"normals": entries(old, "", *names)}


def _neighbours(old: Plain, *own: str) -> Plain:
    whitening = entries(old, "whitening_", "origin", "matrix")
    references = {
        "points": old["points"],
        "counts": old["counts"].astype(float),
        "manhattan": old["metric"] == "manhattan",
        "whitening": whitening if old["metric"] == "mahalanobis" else None,
    }
    return _scaler(old) | {"references": references} | entries(old, "", "n_neighbors", *own)


def _kde(old: Plain) -> Plain:
    bandwidth = old.get("width", old.get("covariance"))
    return _scaler(old) | {
        "density": entries(old, "", "points", "counts") | {"bandwidth": bandwidth},
        "reference_scores": old["point_scores"],
        "candidates": old["candidates"],
        "lscv_criterion": old["criterion"],
    }


def _mixture(old: Plain) -> Plain:
    mixture = {"mixture": entries(old, "", "weights", "means", "covariances")}
    return _scaler(old) | {"solution": mixture | entries(old, "", "n_iter", "converged")}


def _svdd(old: Plain) -> Plain:
    own = entries(
        old, "", "boundary", "radius_squared", "nu", "n_iter", "support", "support_vectors"
    )
    own["heaviest_row"] = 1 / len(old["support"])  # nearly all are at the greatest weight
    return _scaler(old) | own | {"centre": entries(old, "", "points", "weights", "gamma")}


def _scaler(old: Plain) -> Plain:
    return {"scaler": entries(old, "", "centre", "scale")}


def _pairs(mapping: Plain) -> list[list[Any]]:
    return [list(pair) for pair in mapping.items()]


_TEXTBOOK = {
    "gamma": lambda old: {"gammas": old},
    "noisy-normal": _noisy_normal,
    "knn": lambda old: _neighbours(old, "radius"),
    "lof": lambda old: _neighbours(old, "radii", "densities"),
    "kde": _kde,
    "mixture": _mixture,
    "svdd": _svdd,
}
