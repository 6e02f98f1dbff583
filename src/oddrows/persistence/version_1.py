"""The migration from format version 1. What it gives is checked like any other file."""

from typing import Any

import numpy as np

from oddrows.methods.rarity.categories import N_LEVELS
from oddrows.methods.rarity.marginals import N_GAPS
from oddrows.methods.rarity.measures import MEASURES
from oddrows.methods.rarity.network import INPUT_MEASURES, N_ABSOLUTE

Plain = dict[str, Any]

_N_HINGES = 9  # one for each of the first measures


def migrate(header: Plain, arrays: dict[str, np.ndarray]) -> Plain:
    """Today's header, from a version 1 header and the archive's arrays by member name."""
    sections = header["numbers"]
    for name, array in arrays.items():
        section, _, file = name.partition("/")
        sections[section][file.removesuffix(".npy")] = array
    method, old = header["method"], sections["method"]
    columns = header["encoder"]["columns"]
    own = {"rarity": _rarity(old, columns)} if method == "auto" else _METHODS[method](old)
    return header | {"state": _shared(header, sections["shared"], sections["details"]) | own}


def _shared(header: Plain, old: Plain, details: Plain) -> Plain:
    encoder = header["encoder"]
    columns = [_column(column) for column in encoder["columns"]]
    return {
        "assessment": _take(old, "scores", "has_stray_cell")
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
        **_take(old, "threshold", "calibration", "sample_positions"),
        **_take(header, "label_column", "notes"),
    }


def _column(old: Plain) -> Plain:
    column = dict(old)
    in_format = column.keys() & {"decimal", "day_first", "unit", "pivot_year", "placeholders"}
    column["cell_format"] = {name: column.pop(name) for name in in_format}
    if days := column.pop("future", None):
        column["later_range"] = {"after": days[0], "until": days[-1], "seen": days[1:-1]}
    return column


def _rarity(old: Plain, columns: list[Plain]) -> Plain:
    """An `auto` model, as a rarity model whose network is version 1's sum of hinge functions."""
    gaps_shape = len(old["centre"]), 2, N_GAPS
    marginals = _take(old, "limits", "runners_up", "tail_scales") | {
        **_scaler(old),
        "boundary_rarities": old["pile_rarities"],
        "dip_depths": old["valley_depths"],
        "gaps": {"starts": np.full(gaps_shape, 1e300), "widths": np.zeros(gaps_shape)},
    }
    categories = {
        "counts": [column["counts"] for column in columns if "counts" in column],
        "pair_counts": old["pair_counts"],
        "n_paired_levels": N_LEVELS,
    }
    references = {"references": {"points": old["references"]}}
    statistics = _take(old, "whitening") | {
        "marginals": marginals,
        "central_mean": np.zeros(len(old["centre"])),
        "categories": categories,
        "by_category": _take(old, "group_centres", "group_spreads")
        | {"grouping_columns": old["guides"]},
        "neighbourhoods": references | _take(old, "spacings", "finest"),
        "penalties": old["tolls"],
    }
    one_unit_each = np.eye(len(INPUT_MEASURES), _N_HINGES)
    network = {
        "linear": one_unit_each @ old["slopes"],
        "hidden": one_unit_each,
        "biases": -old["knees"],
        "output": old["boosts"],
    }
    unused = {
        part: {"centre": np.zeros(length), "scale": np.ones(length)}
        for part, length in [("bulk", len(MEASURES)), ("tail", N_ABSOLUTE)]
    }
    offset = old["typical_sum"]
    return {"statistics": statistics, "scaler": unused, "network": network, "offset": offset}


def _proximity(old: Plain) -> Plain:
    votes = _take(old, "baseline", "classes", "weights", prefix="vote_")
    return _forest(old) | {
        "votes": votes | {"starts": np.append(0, old["vote_counts"].cumsum())},
        "raw": old["raw_scores"],
        "in_bag": old.get("in_bag"),
        "accuracies": old.get("oob_accuracies"),
    }


def _forest(old: Plain) -> Plain:
    if_missing = np.where(old["missing_goes_left"], *old["children"].T)
    trees = _take(old, "thresholds", "left_categories", "roots") | {
        "nodes": np.column_stack([old["children"], if_missing, old["split_columns"]]),
        "tree_starts": np.append(0, old["tree_sizes"].cumsum()),
    }
    inputs = _take(old, "columns", "codes", prefix="forest_")
    return {
        "trees": trees,
        "inputs": None if inputs["columns"] is None else inputs,
        "training": {"values": old["rows"]} | _take(old, "missing", "labels"),
    }


def _noisy_normal(old: Plain) -> Plain:
    names = ("weights", "means", "sds")
    by_column = np.split(old["history"], np.cumsum(old["n_iter"] + 1)[:-1], axis=1)
    history = [dict(zip(names, steps, strict=True)) for steps in by_column]
    own = {"history": history, "is_background": np.zeros(old["weights"].shape, bool)}
    return _scaler(old) | own | {"normals": _take(old, *names)}


def _neighbours(old: Plain, *own: str) -> Plain:
    whitening = _take(old, "origin", "matrix", prefix="whitening_")
    references = {
        "points": old["points"],
        "counts": old["counts"].astype(float),
        "manhattan": old["metric"] == "manhattan",
        "whitening": whitening if old["metric"] == "mahalanobis" else None,
    }
    return _scaler(old) | {"references": references} | _take(old, "n_neighbors", *own)


def _kde(old: Plain) -> Plain:
    bandwidth = old.get("width", old.get("covariance"))
    return _scaler(old) | {
        "density": _take(old, "points", "counts") | {"bandwidth": bandwidth},
        "reference_scores": old["point_scores"],
        "candidates": old["candidates"],
        "lscv_criterion": old["criterion"],
    }


def _mixture(old: Plain) -> Plain:
    mixture = {"mixture": _take(old, "weights", "means", "covariances")}
    return _scaler(old) | {"solution": mixture | _take(old, "n_iter", "converged")}


def _svdd(old: Plain) -> Plain:
    own = _take(old, "boundary", "radius_squared", "nu", "n_iter", "support", "support_vectors")
    own["largest_weight"] = 1 / len(old["support"])  # nearly all are at the greatest weight
    return _scaler(old) | own | {"centre": _take(old, "points", "weights", "gamma")}


def _scaler(old: Plain) -> Plain:
    return {"scaler": _take(old, "centre", "scale")}


def _take(old: Plain, *names: str, prefix: str = "") -> Plain:
    return {name: old.get(prefix + name) for name in names}


def _pairs(mapping: Plain) -> list[list[Any]]:
    return [list(pair) for pair in mapping.items()]


_METHODS = {
    "proximity": _proximity,
    "label": _forest,  # without its other models, which the detector fits again
    "gamma": lambda old: {"gammas": old},
    "noisy-normal": _noisy_normal,
    "knn": lambda old: _neighbours(old, "radius"),
    "lof": lambda old: _neighbours(old, "radii", "densities"),
    "kde": _kde,
    "mixture": _mixture,
    "svdd": _svdd,
}
