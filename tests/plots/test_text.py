import warnings

import matplotlib
import numpy as np
import polars as pl
import pytest

import oddrows
from oddrows import plots
from oddrows.plots.drawing import text as lettering
from tests.plots.reading import words

AWKWARD = ["$x^$", "</script><b>", "\x1b[31mred", "東京", "_hidden", r"a\$b"]
AS_DRAWN = [text.replace("\x1b", r"\x1b") for text in AWKWARD]


@pytest.fixture
def scan(rng):
    table = pl.DataFrame({"$y_{$": rng.normal(size=120), "売上 $a^$": AWKWARD * 20})
    return oddrows.scan(table, np.repeat(AWKWARD, 20), "knn", top=1)


@pytest.mark.filterwarnings("error")
def test_names_cells_and_labels_stay_text(scan, ax):
    shown = words(plots.score_contours(scan, ax=ax))
    assert {"$y_{$", "売上 $a^$"} <= set(shown)
    assert all(shown.count(text) == 2 for text in AS_DRAWN)  # as a tick, and in the legend


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("plot", [plots.explain_row, plots.row_map, plots.column_fit])
def test_other_plots_keep_text_too(scan, plot):
    assert any("$y_{$" in text for text in words(plot(scan)))


def test_a_machine_without_a_cjk_font_draws_quietly(scan, ax, monkeypatch, caplog):
    monkeypatch.setattr(lettering, "_CJK_FONTS", ("No Such Font",))
    monkeypatch.setattr(lettering, "_fallback_fonts", lettering._fallback_fonts.__wrapped__)
    with warnings.catch_warnings(action="error"):
        assert "東京" in words(plots.score_by_row(scan, ax=ax))
    assert not caplog.records


@pytest.mark.parametrize("setting", [{"text.usetex": True}, {"text.parse_math": False}])
def test_the_users_text_settings_do_not_change_what_is_written(scan, setting):
    with matplotlib.rc_context(setting):
        assert "$x^$" in words(plots.score_by_row(scan))


def test_long_names_keep_both_ends_and_fit(rng, ax):
    names = [f"{'a very long name ' * 9}{end}" for end in ("one", "two")]
    table = pl.DataFrame(rng.normal(1.7e9, 3, (80, 2)), names)
    shown = words(plots.score_contours(oddrows.scan(table, names * 40, "knn"), ax=ax))
    assert sum(text.startswith("a very") and text.endswith("two") for text in shown) == 2


def test_wide_characters_count_twice():
    assert lettering.literal("東京都千代田区丸の内", 11) == "東京都千…内"
