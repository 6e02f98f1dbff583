"""Make up a year of invoices, and put ten kinds of entry error in them."""

import csv
from datetime import date, timedelta
from pathlib import Path

import numpy as np

# Each product's price and its weight in kilograms.
PRODUCTS = {
    "Desk lamp": (34.5, 1.2),
    "Office chair": (189.0, 14.0),
    "Monitor arm": (79.9, 3.1),
    "Whiteboard": (124.0, 8.5),
    "Filing cabinet": (265.0, 31.0),
    "Cable tray": (18.75, 0.8),
}
REGIONS = ["North", "South", "East", "West"]


def invoices(n_rows=600):
    rng = np.random.default_rng(4)
    for number, day in enumerate(np.sort(rng.integers(0, 350, n_rows)).tolist()):
        product = list(PRODUCTS)[rng.integers(len(PRODUCTS))]
        list_price, weight = PRODUCTS[product]
        ordered, quantity = date(2024, 1, 2) + timedelta(day), 1 + int(rng.gamma(2, 5))
        price = round(list_price * rng.uniform(0.9, 1.1), 2)
        discount = float(rng.choice([0, 0, 0.05, 0.1]))
        yield {
            "invoice": f"INV-{1001 + number}",
            "region": REGIONS[rng.integers(len(REGIONS))],
            "product": product,
            "ordered": ordered,
            "shipped": ordered + timedelta(int(rng.gamma(2, 2))),
            "quantity": quantity,
            "unit_price": price,
            "discount": discount,
            "total": round(quantity * price * (1 - discount), 2),
            "weight_kg": round(quantity * weight * rng.normal(1, 0.03), 1),
        }


def with_errors(rows):
    rows[41]["weight_kg"] = round(rows[41]["weight_kg"] * 1000)
    first, second, *rest = f"{rows[97]['total']:.2f}"
    rows[97]["total"] = float("".join([second, first, *rest]))
    # The total was worked out from the wrong price, so it agrees with it.
    for name in ("unit_price", "total"):
        rows[150][name] = round(rows[150][name] * 100, 2)
    rows[203]["shipped"] = rows[203]["shipped"].replace(year=2023)
    rows[262]["product"] = rows[262]["product"][:4] + rows[262]["product"][5:]
    rows[318]["invoice"] = rows[317]["invoice"]
    rows[377]["quantity"] *= -1
    rows[430]["weight_kg"] = round(rows[430]["weight_kg"] * 2.20462, 1)
    rows[488]["unit_price"] = 0
    for row in (12, 225, 540):
        rows[row]["weight_kg"] = -999
    return rows


if __name__ == "__main__":
    rows = with_errors(list(invoices()))
    with (Path(__file__).parent / "invoices.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
