"""Real tables split into a history and a new file, and ways in which a pipeline breaks the file."""

import importlib.util
from collections.abc import Callable, Iterator
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

import numpy as np
import pandas as pd

CLEAN = "clean"
# The column that puts each table in order of time.
TIME_COLUMNS = {
    "real/ISLR-OJ": "WeekofPurchase",
    "real/ISLR-Smarket": "Year",
    "real/ISLR-Wage": "year",
    "real/ISLR-Weekly": "Year",
    "real/causaldata-abortion": "year",
    "real/causaldata-scorecard": "year",
    "real/crch-RainIbk": None,
    "real/dplyr-storms": "year",
    "real/dslabs-polls_us_election_2016": "enddate",
    "real/dslabs-trump_tweets": "created_at",
    "real/fpp3-aus_accommodation": "Date",
    "real/mstate-ebmt1": "yrel",
    "real/plyr-baseball": "year",
    "real/reshape2-french_fries": "time",
    "real/sampleSelection-nlswork": "year",
    "real/sandwich-InstInnovation": "year",
    "real/stevedata-Arca": "date",
    "real/stevedata-CFT15": "year",
    "real/stevedata-fakeTSCS": "year",
    "real/stevedata-gss_wages": "year",
    "known/ames": "Yr.Sold",
    "known/txhousing": "date",
    "known/weather": "time_hour",
    "known/flights_feb": None,
    "known/flights_jan": None,
}


class Case(NamedTuple):
    kind: str
    table: pd.DataFrame
    #: A right answer names one of these, if there are any.
    columns: list[str]


def protocol(data: Path) -> ModuleType:
    """`protocols/break_file.py`, which stands beside the data folder."""
    spec = importlib.util.spec_from_file_location(
        "break_file", data.parent / "protocols/break_file.py"
    )
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def read(data: Path, name: str) -> pd.DataFrame:
    return pd.read_csv(data / f"{name}.csv.gz", low_memory=False, lineterminator="\n")


def real_tables(data: Path) -> list[str]:
    return sorted(f"real/{path.name.removesuffix('.csv.gz')}" for path in data.glob("real/*.gz"))


def is_held_out(data: Path, name: str) -> bool:
    """Every third table had no part in the design of the tests."""
    names = real_tables(data) if name.startswith("real/") else list(TIME_COLUMNS)
    return names.index(name) % 3 == 2


def split_in_time(table: pd.DataFrame, by: str | None, share: float) -> tuple[pd.DataFrame, ...]:
    """The first `share` of the rows, and up to a tenth of the table or 1,000 rows that follow."""
    ordered = (table.sort_values(by, kind="stable") if by else table).reset_index(drop=True)
    start = int(share * len(table))
    return ordered[:start], ordered[start : start + min(1000, len(table) // 10)].reset_index(
        drop=True
    )


def protocol_cases(data: Path, new: pd.DataFrame, seed: int) -> Iterator[Case]:
    rules = protocol(data)
    yield Case(CLEAN, new, [])
    for kind in rules.KINDS:
        broken, columns = rules.damage(new, kind, seed)
        if broken is not None:
            yield Case(kind, broken, list(map(str, columns)))


_NUMBER_FAULTS: dict[str, Callable[[pd.Series, np.ndarray], pd.Series]] = {
    "pounds, rounded": lambda cells, _: (cells * 2.20462).round(_decimals(cells)),
    "hundredths": lambda cells, _: cells / 100,
    "a fifth in thousands": lambda cells, some: cells.mask(some < 0.2, cells * 1000),
    "words for numbers": lambda cells, some: cells.astype(str).mask(some < 0.2, "error"),
    "zero for missing": lambda cells, some: cells.mask(some < 0.4, 0),
    "one cell in thousands": lambda cells, _: cells.mask(
        cells.index == cells[cells.abs() > 0].index[0], cells * 1000
    ),
    "a tenth blank": lambda cells, some: cells.mask(some < 0.1),
}
_CATEGORY_FAULTS: dict[str, Callable[[pd.Series, np.ndarray], pd.Series]] = {
    "renamed category": lambda cells, _: cells.replace(cells.mode()[0], f"{cells.mode()[0]}_v2"),
    "placeholder": lambda cells, some: cells.mask(some < 0.3, "unknown"),
    "stuck category": lambda cells, _: cells.where(cells.isna(), cells.mode()[0]),
}


def further_cases(new: pd.DataFrame, seed: int) -> Iterator[Case]:
    """Faults that the protocol lacks."""
    rng = np.random.default_rng(seed)
    full = new.loc[:, new.notna().mean() > 0.8]
    numbers = [c for c in full.select_dtypes("number") if full[c].nunique() > 20]
    words = [
        c for c in full.select_dtypes(exclude=["number", "bool"]) if 1 < full[c].nunique() <= 20
    ]
    for faults, names in ((_NUMBER_FAULTS, numbers), (_CATEGORY_FAULTS, words)):
        for kind, fault in faults.items() if names else ():
            name = str(rng.choice(names))
            cells = new[name].astype(float) if names is numbers else new[name]
            yield Case(kind, new.assign(**{name: fault(cells, rng.random(len(new)))}), [name])
    name = str(rng.choice(new.columns))
    yield Case("missing column", new.drop(columns=name), [name])
    yield Case("no rows", new[:0], [])
    yield Case(
        "a fifth loaded twice", pd.concat([new, new[: len(new) // 5]], ignore_index=True), []
    )
    ties = new[numbers].corr("spearman").abs().where(lambda r: r < 1).max() if numbers else []
    if len(ties) and ties.max() > 0.9:
        name = ties.idxmax()
        yield Case("rows out of step", new.assign(**{name: rng.permutation(new[name])}), [name])


def _decimals(cells: pd.Series) -> int:
    return next((k for k in range(6) if cells.round(k).equals(cells)), 6)


def is_right(case: Case, named: list[tuple[str, ...]]) -> bool:
    """`named` has the columns of each problem that was found."""
    if case.kind == CLEAN:
        return not named
    return any(not case.columns or set(case.columns) & set(columns) for columns in named)


def shortened(case: Case, n_rows: int = 20) -> Case:
    rows = list(range(n_rows // 2)) * 2 if case.kind == "loaded twice" else range(n_rows)
    return case._replace(table=case.table.iloc[rows].reset_index(drop=True))
