"""Entry errors planted in real tables, and how well a method finds them.

The protocol is `protocols/plant.py`, beside the data folder: one wrong cell in 1% of the rows.
"""

import runpy
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.ensemble import IsolationForest, RandomForestRegressor
from sklearn.metrics import average_precision_score

import oddrows


class Table(NamedTuple):
    name: str
    #: Every third table was set aside while the cell model was made.
    is_set_aside: bool
    clean: pd.DataFrame
    dirty: pd.DataFrame
    #: Indexed by row: the column, the kind of slip, and the true value.
    faults: pd.DataFrame


class Answer(NamedTuple):
    scores: np.ndarray
    flags: np.ndarray
    #: Indexed by flagged row: the column that is blamed, and perhaps more. None if none is.
    findings: pd.DataFrame | None = None


Method = Callable[[pd.DataFrame], Answer]


def tables(data: Path, seed: int = 0) -> Iterator[Table]:
    plant = runpy.run_path(str(data.parent / "protocols" / "plant.py"))["plant"]
    for position, path in enumerate(sorted((data / "real").glob("*.csv.gz"))):
        clean = pd.read_csv(path)
        dirty, faults = plant(clean, seed)
        name = path.name.removesuffix(".csv.gz")
        yield Table(name, position % 3 == 2, clean, dirty, faults.set_index("row"))


def figures(table: Table, answer: Answer) -> dict[str, float]:
    """By row: average precision, the flags' F1 and precision, and the share rightly blamed."""
    truth = np.isin(np.arange(len(table.dirty)), table.faults.index)
    caught = np.flatnonzero(truth & answer.flags)
    blame = np.nan
    if answer.findings is not None and len(caught):
        blame = (answer.findings["column"][caught] == table.faults["column"][caught]).mean()
    return {
        "average precision": average_precision_score(truth, answer.scores),
        "F1": 2 * len(caught) / (truth.sum() + answer.flags.sum()),
        "precision": len(caught) / max(answer.flags.sum(), 1),
        "right column": blame,
    }


def ours(method: str) -> Method:
    def answer(table: pd.DataFrame) -> Answer:
        scan = oddrows.scan(table, method=method)
        scores = np.empty(len(table))
        scores[scan.ranking] = -np.arange(len(table))
        return Answer(
            scores, scan.is_outlier, scan.findings.drop_duplicates("row").set_index("row")
        )

    return answer


def isolation_forest(table: pd.DataFrame) -> Answer:
    """It is told the true share of errors, since its own threshold flags far too many."""
    X = _as_numbers(table)
    scores = -IsolationForest(random_state=0).fit(X).score_samples(X)
    return Answer(scores, scores > np.quantile(scores, 0.99))


def outliertree(table: pd.DataFrame) -> Answer:
    from outliertree import OutlierTree

    # It refuses, or takes minutes over, columns of text that hardly repeats.
    usable = [
        c for c in table if table[c].dtype.kind in "if" or table[c].nunique() <= len(table) / 20
    ]
    frame = table[usable].astype({c: "category" for c in usable if table[c].dtype.kind not in "if"})
    found = OutlierTree().fit(frame, outliers_print=None, return_outliers=True)
    flags = found["outlier_score"].notna().to_numpy()
    columns = [value["column"] for value in found["suspicious_value"][flags]]
    findings = pd.DataFrame({"column": columns}, index=np.flatnonzero(flags))
    return Answer(-found["outlier_score"].fillna(2).to_numpy(), flags, findings)


def outforest(table: pd.DataFrame, n_trees: int = 50) -> Answer:
    """outForest's recipe: each number's out-of-bag miss by a random forest, flagged from 3 RMSE."""
    X = _as_numbers(table)
    misses = pd.DataFrame(
        0.0, table.index, [c for c in table.select_dtypes("number") if table[c].nunique() > 1]
    )
    for name in misses:
        known = table[name].notna()
        forest = RandomForestRegressor(
            n_trees,
            max_features="sqrt",
            min_samples_leaf=5,
            oob_score=True,
            n_jobs=-1,
            random_state=0,
        )
        forest.fit(X[known].drop(columns=name), X[name][known])
        miss = np.abs(X[name][known] - forest.oob_prediction_)
        misses.loc[known, name] = miss / (np.sqrt((miss**2).mean()) or 1)
    scores = misses.max(axis=1).to_numpy()
    return Answer(scores, scores > 3, pd.DataFrame({"column": misses.idxmax(axis=1)}))


def _as_numbers(table: pd.DataFrame) -> pd.DataFrame:
    coded = table.apply(lambda c: c if c.dtype.kind in "if" else c.astype("category").cat.codes)
    return coded.fillna(coded.median()).fillna(0)
