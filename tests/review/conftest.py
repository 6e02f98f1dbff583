import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def parcels():
    """Rows 3, 20 and 41 have a weight that is far too large."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "id": [f"{number:04}" for number in range(200)],
            "sent": pd.Timestamp("2024-01-02") + pd.to_timedelta(rng.integers(0, 300, 200), "D"),
            "size": rng.choice(["small", "large"], 200),
            "insured": rng.random(200) < 0.5,
            "count": rng.integers(10, 60, 200),
            "kg": rng.uniform(20, 40, 200).round(2),
        }
    )
    frame.loc[[3, 20, 41], "kg"] = [31250.0, 900.5, 2500.25]
    return frame


@pytest.fixture
def review_of():
    """A review with a line for each (row, verdict, column, value)."""

    def review(frame, *lines):
        rows, verdicts, columns, values = zip(
            *((*line, None, None)[:4] for line in lines), strict=True
        )
        marks = {"suspect_column": columns, "suggested_value": values, "verdict": verdicts}
        return frame.iloc[list(rows)].assign(**marks)

    return review
