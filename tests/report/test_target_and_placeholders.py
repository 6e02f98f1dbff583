import numpy as np
import pytest

import oddrows
from oddrows.plots.drawing.frame import blank_axes


@pytest.mark.usefixtures("no_pictures")
def test_a_target_is_named_and_drawn_against_its_expected_value(rng):
    area = rng.uniform(40, 120, 150).round(1)
    price = (3 * area + rng.normal(0, 5, 150)).round(1)
    scan = oddrows.scan({"area": area, "price": price}, target="price", rules="area > 0")
    page = scan.to_html()
    assert page.index("<dt>Target</dt>") < page.index("<dt>Used to predict it, as numbers</dt>")
    assert "Rule: area &gt; 0 (never broken when fitted)." in page
    ax = scan.plot(ax=blank_axes())
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("Expected price", "price")
    drawn = next(line for line in ax.lines if line.get_label() == "ordinary").get_xydata()
    assert set(drawn[:, 1]) <= set(price)
    assert np.median(np.abs(drawn[:, 0] - drawn[:, 1])) < 6


@pytest.mark.usefixtures("no_pictures")
def test_the_page_offers_to_empty_a_placeholder(rng):
    weight = np.where(np.arange(300) % 30, rng.normal(70, 5, 300).round(1), -999)
    page = oddrows.scan({"weight": weight}, method="knn").to_html()
    assert page.count('"suggested":"(blank)"') == 10
