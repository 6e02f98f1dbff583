"""The forest detectors' entries in a version 1 file, as today's declared state."""

from typing import Any

import numpy as np

Plain = dict[str, Any]


def proximity(old: Plain) -> Plain:
    votes = entries(old, "vote_", "baseline", "classes", "weights")
    return _forest(old) | {
        "votes": votes | {"starts": np.append(0, old["vote_counts"].cumsum())},
        "raw": old["raw_scores"],
        "in_bag": old.get("in_bag"),
        "accuracies": old.get("oob_accuracies"),
    }


def label(old: Plain) -> Plain:
    """Without its models, the detector fits them again."""
    return _forest(old)


def _forest(old: Plain) -> Plain:
    if_missing = np.where(old["missing_goes_left"], *old["children"].T)
    trees = entries(old, "", "thresholds", "left_categories", "roots") | {
        "nodes": np.column_stack([old["children"], if_missing, old["split_columns"]]),
        "tree_starts": np.append(0, old["tree_sizes"].cumsum()),
    }
    inputs = entries(old, "forest_", "columns", "codes")
    return {
        "trees": trees,
        "inputs": None if inputs["columns"] is None else inputs,
        "training": {"values": old["rows"]} | entries(old, "", "missing", "labels"),
    }


def entries(old: Plain, prefix: str, *names: str) -> Plain:
    return {name: old.get(prefix + name) for name in names}
