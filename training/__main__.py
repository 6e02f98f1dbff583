"""Fit the weights to every table and write them into the package; then cross-validate them."""

import argparse
from collections.abc import Collection
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks import unlabelled
from oddrows.methods.rarity import network
from training.descent import fit_network
from training.examples import made_up_examples
from training.folds import N_MADE_UP, all_examples, fold_networks

GROUPS = {
    "distance and isolation": ("distance", "isolation"),
    "far cells": ("extremity", "overshoot", "gap"),
    "dips": ("dip",),
    "boundary mass": ("boundary_mass",),
    "categories": ("category_rarity", "category_mismatch", "category_residual"),
    "best predictors": ("curve_residual", "mean_pair_mismatch", "largest_pair_mismatch"),
    "value frequencies": (
        *("mean_value_rarity", "largest_value_rarity", "mean_surprisal", "least_surprisal"),
    ),
    "shape of the ranks": ("mahalanobis", "skew_projection"),
    "neighbours by rank": ("rank_distance", "least_rank_distance", "rank_spacing"),
}


def cross_validate(data: Path, without: Collection[str], checks: list) -> tuple[np.ndarray, float]:
    """`unlabelled.FIGURES` for each labelled table; and the share of `checks` whose faults lead."""
    networks, figures = fold_networks(data, without), []
    for table in all_examples(data):
        if table.protocol in ("dirty", "clean"):
            scores = _scores(networks[table.fold], table.inputs)
            figures += unlabelled.ranking_figures(table.is_outlier, scores)
    scored = ((_scores(networks[0], table.inputs), table.is_outlier) for table in checks)
    leading = np.mean([scores[odd].min() > scores[~odd].max() for scores, odd in scored])
    return np.reshape(figures, (-1, len(unlabelled.FIGURES))), float(leading)


def _scores(weights: network.Network, inputs: np.ndarray) -> np.ndarray:
    return network.Network._make(map(np.float64, weights)).apply(np.float64(inputs.T))


def _print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training", description=__doc__)
    parser.add_argument("data", type=Path, help=f"folder with {'/, '.join(unlabelled.SOURCES)}/")
    data = parser.parse_args().data
    if absent := [source for source in unlabelled.SOURCES if not any(data.glob(f"{source}/*.npz"))]:
        parser.error(f"{data} has no tables in {', '.join(absent)}")

    target = Path(network.__file__).with_name(network.WEIGHTS_FILE)
    np.savez(target, **fit_network(all_examples(data))._asdict())
    print(f"Wrote {target}. The figures below are for tables that their weights did not see.\n")

    checks = [made_up_examples(N_MADE_UP + seed)[0] for seed in range(N_MADE_UP // 2)]
    full, leading = cross_validate(data, (), checks)
    _print_row("Tables", *unlabelled.FIGURES)
    for name, chosen in unlabelled.subsets(data).items():
        _print_row(name, *(f"{figure:.3f}" for figure in full[chosen].mean(axis=0)))
    print(f"\nThe fault comes first in {leading:.1%} of fresh made-up tables.\n")
    _print_row("What each group earns", *unlabelled.FIGURES, "made-up faults first")
    for name, measures in GROUPS.items():
        figures, left = cross_validate(data, measures, checks)
        gains = (unlabelled.lead(*pair, digits=4) for pair in zip(full.T, figures.T, strict=True))
        _print_row(name, *gains, f"{leading - left:+.1%}")


if __name__ == "__main__":
    # The products are too small to gain from threads, and their sums would depend on the number.
    with threadpool_limits(1):
        main()
