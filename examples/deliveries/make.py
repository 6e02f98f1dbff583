"""Rebuild the made-up deliveries in this folder: two months of history, and two later weeks."""

from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl

# Each depot's usual distance, in miles.
DEPOTS = {"Leeds": 18, "Bristol": 26, "Glasgow": 40}
# What each service charges for a kilogram.
RATES = {"standard": 0.8, "express": 1.5}


def deliveries(n_rows: int, start: date, n_days: int, seed: int = 0) -> pl.DataFrame:
    """Deliveries that were ordered over `n_days`, in order."""
    rng = np.random.default_rng(seed)
    days = np.sort(rng.integers(n_days, size=n_rows))
    ordered = [start + timedelta(int(day)) for day in days]
    depots = rng.choice(list(DEPOTS), n_rows, p=[0.5, 0.3, 0.2])
    services = rng.choice(list(RATES), n_rows, p=[0.7, 0.3])
    kilograms = rng.lognormal(2, 0.5, n_rows).round(1)
    miles = (np.array([DEPOTS[d] for d in depots]) * rng.lognormal(0, 0.3, n_rows)).round(1)
    fees = (3 + kilograms * [RATES[s] for s in services] * rng.lognormal(0, 0.05, n_rows)).round(2)
    waits = np.where(services == "express", 1, rng.integers(2, 5, n_rows))
    return pl.DataFrame(
        {
            "parcel": [f"P{start:%m%d}-{k:04}" for k in range(n_rows)],
            "month": [day.month for day in ordered],
            "ordered": ordered,
            "delivered": [day + timedelta(int(w)) for day, w in zip(ordered, waits, strict=True)],
            "depot": depots,
            "service": services,
            "weight_kg": kilograms,
            "distance": miles,
            "fee": fees,
            "currency": "GBP",
        }
    )


def main(folder: Path) -> None:
    deliveries(800, date(2025, 1, 1), 59, seed=1).write_csv(folder / "history.csv")
    deliveries(120, date(2025, 3, 3), 7, seed=2).write_csv(folder / "week10.csv")
    # A new router reports kilometres, and one depot's scales have stopped sending.
    deliveries(120, date(2025, 3, 10), 7, seed=3).with_columns(
        distance=(pl.col("distance") * 1.609344).round(1),
        weight_kg=pl.when(pl.col("depot") == "Bristol").then(-999).otherwise("weight_kg"),
    ).write_csv(folder / "week11.csv")


if __name__ == "__main__":
    main(Path(__file__).parent)
