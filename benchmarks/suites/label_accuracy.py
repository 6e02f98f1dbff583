"""Finding planted faults in labelled tables, beside cleanlab and Breiman's measure.

Each figure is a mean over tables of a mean over seeds. cleanlab gets its best setting for each
figure, and a lead over a peer comes with its standard error, paired by table.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.metrics import average_precision_score, f1_score
from sklearn.preprocessing import scale

from benchmarks import labelled
from benchmarks.harness import Result
from benchmarks.labelled import Labelled, damage, flip_at_random, flip_to_confusable, flip_to_next
from benchmarks.unlabelled import lead
from oddrows import LabelDetector, ProximityDetector

#: Each method's figure; a peer's settings follow its name after a colon.
Figures = dict[str, float]
Trial = Callable[[Labelled, np.random.Generator], Iterator[tuple[str, Figures]]]

FLIPS = {
    "random": flip_at_random,
    "confusable": flip_to_confusable,
    "next-class": flip_to_next,
    "block": labelled.flip_a_block,
}
NAMING = "Flagged damaged rows whose reason names a damaged column"
AT_LEAST = {
    "Average precision, random flips": 0.89,
    "Average precision, confusable flips": 0.80,
    "Average precision, damage": 0.83,
    "Average precision, flips and damage together": 0.75,
    NAMING: 0.9,
}
AT_MOST = {"Share flagged in unmodified tables": 0.03}


def precisions(faulty: np.ndarray, scores: dict[str, np.ndarray]) -> Figures:
    return {name: average_precision_score(faulty, score) for name, score in scores.items()}


def breiman(table: Labelled) -> dict[str, np.ndarray]:
    return {"Breiman's measure": ProximityDetector().fit(table.X, table.y).outlier_scores_}


def flips(
    table: Labelled, rng: np.random.Generator, share: float, kind: str = "random"
) -> Iterator[tuple[str, Figures]]:
    from cleanlab.rank import get_label_quality_scores

    table = FLIPS[kind](table, share, rng)
    ours, chances = LabelDetector().fit(table.X, table.y), labelled.forest_chances(table.X, table.y)
    if share == 0.05:
        scores = {"oddrows": ours.label_scores_} | breiman(table)
        for method in ("self_confidence", "normalized_margin"):
            scores[f"cleanlab:{method}"] = -get_label_quality_scores(
                table.y, chances, method=method
            )
        yield f"Average precision, {kind} flips", precisions(table.flipped, scores)
    flags = {"oddrows": ours.is_mislabelled_}
    for rule in ("prune_by_noise_rate", "confident_learning", "both"):
        flags[f"cleanlab:{rule}"] = labelled.cleanlab_flags(table.y, chances, filter_by=rule)
    figures = {name: f1_score(table.flipped, flagged) for name, flagged in flags.items()}
    yield f"F1 of label flags, {share:.0%} {kind} flips", figures


def damaged_cells(table: Labelled, rng: np.random.Generator) -> Iterator[tuple[str, Figures]]:
    from cleanlab.outlier import OutOfDistribution

    table = damage(table, 0.05, rng)
    ours = LabelDetector().fit(table.X, table.y)
    scores = {"oddrows": ours.cell_scores_.max(axis=1)} | breiman(table)
    scores["cleanlab"] = -OutOfDistribution().fit_score(features=scale(table.X), verbose=False)
    yield "Average precision, damage", precisions(table.faulty, scores)

    found = np.flatnonzero(ours.is_outlier_ & table.damaged.any(axis=1))
    named = [
        any(table.damaged[row, int(cell.column[1:])] for cell in explanation.cells if cell.suspect)
        for row, explanation in zip(
            found, ours.explain(table.X[found], table.y[found]), strict=True
        )
    ]
    if named:
        yield NAMING, {"oddrows": np.mean(named)}


def both_faults(table: Labelled, rng: np.random.Generator) -> Iterator[tuple[str, Figures]]:
    table = damage(flip_at_random(table, 0.025, rng), 0.025, rng)
    scores = {"oddrows": LabelDetector().fit(table.X, table.y).outlier_scores_}
    yield "Average precision, flips and damage together", precisions(table.faulty, scores)


def no_faults(table: Labelled, _: np.random.Generator) -> Iterator[tuple[str, Figures]]:
    flagged = LabelDetector().fit(table.X, table.y).is_outlier_
    yield "Share flagged in unmodified tables", {"oddrows": flagged.mean()}


TRIALS: list[Trial] = [
    *(partial(flips, share=share) for share in (0.05, 0.01, 0.2)),
    *(partial(flips, share=0.05, kind=kind) for kind in ("confusable", "next-class")),
    partial(flips, share=0.3, kind="block"),
    damaged_cells,
    both_faults,
    no_faults,
]


def summary(job: str, by_method: dict[str, dict[str, list[float]]]) -> Result:
    means = {name: np.array([*map(np.mean, runs.values())]) for name, runs in by_method.items()}
    ours = means.pop("oddrows")
    ascending = sorted(means.items(), key=lambda item: item[1].mean())
    best = {name.partition(":")[0]: figures for name, figures in ascending}
    detail = "; ".join(
        f"{name} {theirs.mean():.3f} (lead {lead(ours, theirs)})" for name, theirs in best.items()
    )
    at_least = round(best["cleanlab"].mean(), 3) if job.startswith("F1") else AT_LEAST.get(job)
    return Result(job, ours.mean(), "", detail, at_least, AT_MOST.get(job))


def run(data: Path) -> Iterator[Result]:
    tables = {name: labelled.labelled_table(data, name) for name in labelled.table_names(data)}
    for trial in TRIALS:
        results: dict = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
        for name, (X, y) in tables.items():
            # A small table has few faults, so its figures vary more.
            for seed in range(100, 105 if len(X) < 1000 else 101):
                rng = np.random.default_rng(seed)
                for job, figures in trial(labelled.sample(X, y, rng), rng):
                    for method, figure in figures.items():
                        results[job][method][name].append(figure)
        yield from (summary(job, by_method) for job, by_method in results.items())
