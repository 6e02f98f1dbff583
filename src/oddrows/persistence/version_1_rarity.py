"""A version 1 `auto` model, as a rarity model whose network is that version's sum of hinges."""

import numpy as np

from oddrows.methods.rarity.categories import N_LEVELS
from oddrows.methods.rarity.marginals import N_GAPS
from oddrows.methods.rarity.measures import MEASURES
from oddrows.methods.rarity.network import INPUT_MEASURES, N_ABSOLUTE
from oddrows.persistence.version_1_forests import Plain, entries

_N_HINGES = 9  # one for each of the first measures


def rarity(old: Plain, columns: list[Plain]) -> Plain:
    gaps_shape = len(old["centre"]), 2, N_GAPS
    marginals = entries(old, "", "limits", "runners_up", "tail_scales") | {
        "scaler": entries(old, "", "centre", "scale"),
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
    statistics = entries(old, "", "whitening") | {
        "marginals": marginals,
        "central_mean": np.zeros(len(old["centre"])),
        "categories": categories,
        "by_category": entries(old, "", "group_centres", "group_spreads")
        | {"grouping_columns": old["guides"]},
        "neighbourhoods": references | entries(old, "", "spacings", "finest"),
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
