"""Planted and known errors: the default and CellDetector, beside three peers."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import oddrows
from benchmarks import planted
from benchmarks.harness import Result

METHODS = {
    "CellDetector": planted.ours("cells"),
    "The default": planted.ours("auto"),
    "IsolationForest": planted.isolation_forest,
    "outliertree": planted.outliertree,
    "outForest's recipe": planted.outforest,
}
TARGETS = {
    ("CellDetector", "average precision"): 0.69,
    ("The default", "average precision"): 0.66,
    ("The default", "F1"): 0.62,
    ("The default", "precision"): 0.75,
    ("The default", "right column"): 0.92,
}


def on_planted(tables: list[planted.Table], name: str) -> Iterator[Result]:
    answers = [METHODS[name](table.dirty) for table in tables]
    figures = pd.DataFrame(map(planted.figures, tables, answers)).dropna(axis=1, how="all")
    aside = np.array([table.is_set_aside for table in tables])
    for figure, values in figures.items():
        detail = f"{values[aside].mean():.3f} on the {aside.sum()} tables that were set aside"
        yield Result(f"{name}: {figure}", values.mean(), "", detail, TARGETS.get((name, figure)))
    if name == "The default":
        pairs = zip(tables, answers, strict=True)
        found = pd.concat(a.findings.join(t.faults[["truth"]]) for t, a in pairs)
        yield from _calibration(found[found.kind == "error"])


def _calibration(errors: pd.DataFrame) -> Iterator[Result]:
    for band, group in errors.groupby(pd.cut(errors.probability, [0.5, 0.7, 0.9, 0.99, 1])):
        detail = f"{len(group):,} findings, of mean probability {group.probability.mean():.2f}"
        yield Result(
            f"Planted, among probabilities in {band}", group.truth.notna().mean(), "", detail
        )
    offered = errors.dropna(subset=["suggested", "truth"])
    truth, suggested = (pd.to_numeric(offered[c], errors="coerce") for c in ("truth", "suggested"))
    is_right = np.isclose(suggested, truth, rtol=0.05) | (offered.suggested == offered.truth)
    detail = f"of {len(offered):,} for planted errors"
    yield Result("Suggestions within 5% of the truth", is_right.mean(), "", detail)


def on_known(data: Path) -> Iterator[Result]:
    diamonds, ames = (pd.read_csv(data / "known" / f"{n}.csv.gz") for n in ("diamonds", "ames"))
    sizes = diamonds[["x", "y", "z"]]
    is_wrong = ((sizes == 0) | (sizes > 20)).any(axis=1).to_numpy()
    found = is_wrong[oddrows.scan(diamonds).ranking[:30]].sum()
    yield Result("diamonds: of 23 errors, in the top 30", found, "", at_least=23)

    rank = oddrows.scan(ames).ranking.tolist().index(ames["Garage.Yr.Blt"].idxmax()) + 1
    yield Result("ames: the rank of the garage of 2207", rank, "", at_most=10)

    counts = []
    for seed in range(5):
        rows = np.random.default_rng(seed).choice(len(ames), 30, replace=False)
        changed = ames.astype({"price": float})
        changed.loc[rows, "price"] *= np.tile([10, 0.1, 3], 10)
        counts.append(np.isin(oddrows.scan(changed, target="price").ranking[:30], rows).sum())
    job = "ames, --target price: of 30 changed prices, in the top 30"
    yield Result(job, np.mean(counts), "", f"{min(counts)} to {max(counts)} in five draws", 27)


def run(data: Path) -> Iterator[Result]:
    tables = list(planted.tables(data))
    yield from on_known(data)
    for name in ("CellDetector", "The default"):
        yield from on_planted(tables, name)
    shares = [oddrows.scan(table.clean, method="cells").is_outlier.mean() for table in tables]
    yield Result("CellDetector: rows flagged in the unmodified tables", 100 * np.mean(shares), "%")
    for name in list(METHODS)[2:]:
        yield from on_planted(tables, name)
