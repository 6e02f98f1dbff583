"""Every training example, and a network for each fold that has seen none of its tables."""

from collections.abc import Collection
from functools import cache
from pathlib import Path

from joblib import Parallel, delayed

from benchmarks import unlabelled
from oddrows.methods.rarity.network import Network
from training.descent import fit_network
from training.examples import Examples, labelled_examples, made_up_examples
from training.made_up import FAULTS

N_MADE_UP = 100 * len(FAULTS)


@cache
def all_examples(data: Path) -> list[Examples]:
    jobs = [delayed(labelled_examples)(path) for path in unlabelled.table_paths(data)]
    jobs += [delayed(made_up_examples)(seed) for seed in range(N_MADE_UP)]
    return [examples for table in Parallel(n_jobs=-1)(jobs) for examples in table]


def fold_networks(data: Path, without: Collection[str] = ()) -> list[Network]:
    tables = all_examples(data)
    return [
        fit_network([table for table in tables if table.fold != fold], without)
        for fold in range(unlabelled.N_FOLDS)
    ]
