"""Generated tables that nothing was tuned to, by shape."""

from collections.abc import Callable

import numpy as np
import polars as pl


def clustered(n_rows: int, n_columns: int = 8, n_classes: int = 5) -> tuple[np.ndarray, np.ndarray]:
    """Positive, skewed, correlated columns driven by three hidden factors; and each row's class."""
    rng = np.random.default_rng(7)
    loadings = rng.normal(size=(3, n_columns))
    centres = 2 * rng.normal(size=(n_classes, 3))
    labels = rng.integers(n_classes, size=n_rows)
    hidden = centres[labels] + rng.normal(size=(n_rows, 3))
    rows = hidden @ loadings + 0.3 * rng.normal(size=(n_rows, n_columns))
    return np.exp(3 + 0.1 * rows), labels


def duplicated(n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    rows, labels = clustered(n_rows // 20)
    copies = np.random.default_rng(7).integers(len(rows), size=n_rows)
    return rows[copies], labels[copies]


def tied(n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    rows, labels = clustered(n_rows)
    return np.ceil(rows / 8), labels


def daily_sales(n_rows: int, n_numbers: int = 8, n_shops: int = 20) -> pl.DataFrame:
    """A raw table: a row for each shop and day, with a class, and numbers to two places."""
    numbers, classes = clustered(n_rows, n_numbers)
    shops, days = np.arange(n_rows) % n_shops, np.arange(n_rows) // n_shops
    return pl.DataFrame(numbers.round(2), [f"x{j}" for j in range(n_numbers)]).with_columns(
        shop=pl.Series(np.char.add("shop ", shops.astype(str))),
        day=pl.Series(np.datetime64("2020-01-01") - days[::-1]),
        grade=pl.Series(np.array(list("ABCDE"))[classes]),
    )


AWKWARD: dict[str, Callable[[int], tuple[np.ndarray, np.ndarray]]] = {
    "1 column": lambda n_rows: clustered(n_rows, 1),
    "1,500 columns": lambda n_rows: clustered(n_rows, 1500),
    "95% duplicates": duplicated,
    "integers with ties": tied,
}
