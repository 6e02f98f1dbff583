"""The report in Chromium and Firefox. `show` fails a test whose page logs or requests anything."""

import re
import shutil
import subprocess
from functools import cache

import numpy as np
import polars as pl
import pytest

import oddrows
from oddrows import report
from oddrows.text import printable
from tests.report.bidi import until
from tests.report.conftest import read_csv, require

pytestmark = pytest.mark.usefixtures("no_pictures")

ON_PALLETS = list(range(10, 600, 20))
AWKWARD = [
    "<b>bold</b> &amp; <img src=x.png>",
    "</script><!-- <script>",
    "$x^$ {{ 7 * 7 }}",
    "\x1b[31mred\x1b[0m",
    "東京都の注文",
]


def listed(page):
    return [int(text) for text in page.texts("#listing .position button")]


def overflows(page, selector="html"):
    return any(page.each(selector, "e.scrollWidth > e.clientWidth + 1"))


def is_open(page):
    return page.value("document.querySelector('#panel').open")


def wait_until_closed(page):
    """The panel closes first, and then its step of the history is undone."""
    until(lambda: not is_open(page) and page.value("history.state") is None)


def focused(page):
    return page.value("document.activeElement.ariaLabel ?? document.activeElement.id")


@pytest.fixture
def page(show, parcels_html):
    return show(parcels_html)


def test_opens_on_the_causes_and_lists_errors_before_rare_rows(page, parcels):
    assert page.text("h1") == parcels.headline
    assert page.texts(".tile strong") == ["31 probable errors", "2 rare rows"]
    assert page.texts("#causes .name")[0] == "weight includes the pallet"
    assert page.texts("#causes .count")[:2] == ["30", "1"]
    assert page.texts("#suspect-columns .name")[0] == "weight"
    assert page.texts("#suspect-columns .count")[0] == "30"
    assert set(page.each("figure img", "e.naturalWidth > 0")) == {True}
    first = listed(page)
    assert page.texts(".position small") == [f"line {row + 2}" for row in first]
    page.click("#next-page")
    assert page.texts("#listing .tag")[-3:] == ["probable error", "rare row", "rare row"]
    assert sorted(first + listed(page)) == sorted([3, 7, 9, *ON_PALLETS])


def test_a_kind_a_cause_or_a_column_filters_the_table(page):
    page.click(".tile.rare")
    assert sorted(listed(page)) == [3, 9]
    page.click("#suspect-columns button", "items")
    assert 7 in listed(page)
    page.click("#causes [data-group]", "pallet")
    assert page.text("#filter strong") == "weight includes the pallet: 30 findings"
    saved = page.download("#download-rows")
    assert saved.name == "parcels.2024.q1-odd-rows.csv"
    assert sorted(int(line["outlier_row"]) for line in read_csv(saved)) == ON_PALLETS
    page.click("#clear-filter")
    assert page.text("#page-text") == "1–20 of 33"  # noqa: RUF001


def test_marks_survive_a_reload_and_download_as_a_review(page, parcels):
    page.click("#causes .fix")
    page.click("#suspect-columns button", "items")
    page.fill("#listing .new-value", "12")
    page.click(".tile.rare")
    page.click("#listing .fine")
    fine = listed(page)[0]
    page.reload()
    assert page.text("#progress") == "32 of 33 marked · 1 fine · 31 to fix"
    assert page.each("#causes .fix", "e.ariaPressed")[0] == "true"
    page.choose("#show", "not yet marked")
    assert listed(page) == [12 - fine]

    saved = page.download("#download-review")
    review = {int(line["outlier_row"]): line for line in read_csv(saved)}
    assert saved.name == "parcels.2024.q1-review.csv"
    assert sorted(review) == sorted([7, fine, *ON_PALLETS])
    wanted = {
        "items": "twelve",
        "suspect_column": "items",
        "suggested_value": "12",
        "verdict": "fix",
    }
    assert review[7].items() >= wanted.items()
    assert float(review[10]["suggested_value"]) + 60 == pytest.approx(float(review[10]["weight"]))
    assert (review[fine]["verdict"], review[fine]["outlier_kind"]) == ("fine", "rare")
    assert "owner" not in review[7]


def test_a_cause_takes_one_value_and_a_row_keeps_its_unmarked_findings(show, rng):
    frame = pl.DataFrame({name: rng.normal(size=200).round(2).astype(str) for name in "ab"})
    frame[[4, 5], "a"], frame[5, "b"] = "twelve", "soon"
    page = show(oddrows.scan(frame, method="knn", threshold=1e9).to_html())
    page.click("#causes [data-group]")
    page.fill("#for-all .new-value", "12")
    lines = read_csv(page.download("#download-review"))
    found = {
        (x["outlier_row"], x["suspect_column"], x["suggested_value"], x["verdict"]) for x in lines
    }
    assert found == {("4", "a", "12", "fix"), ("5", "a", "12", "fix"), ("5", "b", "", "")}


def test_an_opened_row_blames_its_faulty_cell_and_lets_another_be_chosen(page):
    page.click("#causes [data-group]", nth=1)
    page.click("#listing .reason", "twelve")
    assert page.text("#about-row").startswith("line 9 · parcel P-0007")
    assert page.texts("#comparison .suspect") == page.texts("#cells .suspect") == ["twelve"]
    assert "%" not in page.text("#comparison td")
    assert re.fullmatch(r"\d+", page.texts("#comparison tbody td")[1])
    assert len(page.texts("#similar tbody tr")) == 6
    page.choose("#panel select", "weight")
    page.fill("#panel .new-value", "=5")
    page.click_at(5, 5)
    wait_until_closed(page)
    (line,) = read_csv(page.download("#download-review"))
    assert (line["suspect_column"], line["suggested_value"]) == ("weight", "'=5")


def test_back_closes_a_row_and_a_double_click_leaves_it_open(page):
    page.click(".tile.rare")
    for target in ("#listing .position button", "#listing .cell.suspect"):
        page.click(target, times=2)
        assert is_open(page)
        page.back()
        wait_until_closed(page)
        assert sorted(listed(page)) == [3, 9]
    assert page.text("#progress") == "0 of 33 marked"
    page.click("#listing .reason")
    page.click("#close")
    wait_until_closed(page)


def test_closing_the_panel_leaves_the_last_row_that_it_showed_in_sight(page):
    page.click("#listing .reason")
    page.press("Shift+Tab", *["Enter"] * 15, "Escape")
    wait_until_closed(page)
    until(lambda: focused(page) == f"Open row {listed(page)[15]}")
    assert 0 < page.value("document.activeElement.getBoundingClientRect().top / innerHeight") < 1


def test_search_says_how_few_rows_it_has(page, parcels):
    page.fill("#search", "p-0030")
    assert listed(page) == [30]
    page.fill("#search", f"P-{parcels.ranking[-1]:04}")
    assert listed(page) == []
    assert "Only 53 of 600 rows are here" in page.text("#notice")
    page.fill("#search", f"P-{parcels.ranking[33]:04}")
    assert "1 more result" in page.text("#notice")
    page.choose("#show", "unflagged rows too")
    assert listed(page) == [parcels.ranking[33]]


def test_the_slider_moves_the_threshold_and_can_be_reset(page, parcels):
    page.click("#sensitivity summary")
    page.press("Tab", "ArrowRight", "ArrowRight")
    assert ": 35 of 600 rows" in page.text("#threshold-text")
    lines = read_csv(page.download("#download-rows"))
    assert {int(line["outlier_row"]) for line in lines} == set(parcels.ranking[:35])
    page.click("#reset")
    page.press("Home")
    assert listed(page) == [7]


def test_works_from_the_keyboard_alone(page):
    first = listed(page)
    page.press("Tab", "Enter")  # the first tile
    assert focused(page) == "clear-filter"
    while focused(page) != f"Open row {first[0]}":
        page.press("Tab")
    page.press("f", "ArrowDown", "Enter")
    assert page.text("#panel-title") == f"Row {first[1]}"
    page.press("Shift+Tab", "Enter", "x", "Escape")
    until(lambda: focused(page) == f"Open row {first[2]}")
    assert page.each("#listing tbody tr", "e.dataset.verdict")[:3] == ["fine", "", "fix"]
    page.press(*["ArrowDown"] * 18)
    assert page.text("#page-text").startswith("21")


def test_on_a_phone_the_sorted_value_shows_and_a_new_page_starts_at_its_top(show, parcels_html):
    page = show(parcels_html, width=360)
    assert not overflows(page)
    page.choose("#sort", "items")
    shown = [int(text) for text in page.texts("#listing .sorted")]
    assert len(shown) == 20
    assert shown == sorted(shown)
    page.click("#next-page")
    assert 0 < page.each("#listing tbody tr", "e.getBoundingClientRect().top")[0] < 400


def test_unscored_dates_and_decimal_commas_sort_by_value_with_blanks_last(show, tmp_path):
    lines = [
        "x;day;amount",
        "1;14.02.2024;1.200,5",
        "2;25.12.2023;-3,25",
        "4;30.01.2024;",
        "9;13.03.2024;99,5",
    ]
    (path := tmp_path / "german.csv").write_text("\n".join(lines))
    page = show(oddrows.scan(path, method="knn", columns=["x"], threshold=-1).to_html())
    for name, order in [("day", [1, 2, 0, 3]), ("amount", [1, 3, 0, 2]), ("amount", [0, 3, 1, 2])]:
        page.click("#listing th button", name)
        assert listed(page) == order


@cache
def wide_html():
    rng = np.random.default_rng(0)
    names = [
        f"how_satisfied_are_you_with_the_service_that_you_received_from_us_{j}" for j in range(150)
    ]
    values = (51.5 + 1e-7 * rng.normal(size=(60, 150))).round(8)
    values[5, 149] = 51.50001234
    return names, oddrows.scan(pl.DataFrame(values, names), method="knn", top=1).to_html()


@pytest.mark.parametrize("width", [360, 1280])
def test_long_names_many_columns_and_eight_decimals_are_told_apart(show, width):
    names, html = wide_html()
    page = show(html, width)
    assert sorted(page.texts("#columns li")) == sorted(names)
    assert set(page.each("#sort", "[...e.options].map(o => o.text)")[0]) > set(names)
    assert page.texts("#listing mark") == ["51.50001234"]
    assert not overflows(page)
    assert not overflows(page, "#listing th > *, #listing td")
    page.click("#listing .reason")
    assert page.texts("#comparison tbody th")[0] == names[149]
    assert len(set(page.texts("#similar tbody td:nth-child(2)"))) > 3
    assert not overflows(page, "dialog, dialog td, dialog th")


@cache
def labelled_scan():
    rng = np.random.default_rng(0)
    classes = np.arange(200) % len(AWKWARD)
    columns = {name: rng.normal(size=200) + 9 * (classes == j) for j, name in enumerate(AWKWARD)}
    classes[[0, 5, 10]], classes[2] = 1, 4
    columns["<u>label</u>"] = [AWKWARD[code] for code in classes]
    return oddrows.scan(pl.DataFrame(columns), label="<u>label</u>")


def test_a_mix_up_leads_to_its_rows_whose_label_is_blamed(show):
    page = show(labelled_scan().to_html())
    page.click("#mix-ups td button", "3")
    assert sorted(listed(page)) == [0, 5, 10]
    page.click("#listing .reason")
    assert page.texts("#comparison tbody tr:first-child > *")[:3] == [
        "<u>label</u>",
        AWKWARD[1],
        AWKWARD[0],
    ]
    assert page.texts("#comparison .suspect") == [AWKWARD[1]]
    assert "%" not in page.text("#comparison td")


def test_markup_escape_codes_and_japanese_stay_text(show):
    page = show(labelled_scan().to_html(), width=360)
    shown = {printable(text) for text in AWKWARD}
    page.click("#listing .reason")
    for place in ("#comparison th", "#cells dt", "#prototypes tbody th", "#columns li"):
        assert shown <= set(page.texts(place))
    made = "document.querySelectorAll('b, u, i:not([class]), img, script').length"
    assert page.value(made) == 2
    assert not overflows(page)


def test_a_download_guards_formulas_and_keeps_other_cells_as_typed(show, rng):
    formulas = ["=1+1", "+cmd", "-x", "@SUM(A1)", "+1 555 1234", "-1.2.3"]
    others = [
        "-5",
        "-$1,200.50",
        "+1.5e3",
        "-1:30",
        "007",
        'a "b", c',
        "two\nlines",
        " padded ",
        "\x1b[0m",
        "東京",
        "1.50",
    ]
    notes = formulas + others
    frame = pl.DataFrame({"=note": notes, "reason": notes, "x": rng.normal(size=len(notes))})
    page = show(oddrows.scan(frame, method="knn", columns=["x"], threshold=-1).to_html())
    page.choose("#sort", "Row")
    lines = read_csv(page.download("#download-rows"))
    assert [line["'=note"] for line in lines] == [f"'{text}" for text in formulas] + others
    assert [line["reason"] for line in lines[len(formulas) :]] == others


def test_a_clean_table_is_plainly_clean(show, rng):
    scan = oddrows.scan(rng.normal(size=(100, 3)), method="knn", threshold=1e9)
    page = show(scan.to_html())
    assert page.text("#clean h2") == "Nothing to review"
    assert listed(page) == []
    page.click("#look-anyway")
    assert listed(page) == scan.ranking[:5].tolist()
    page.click("#listing .reason")
    assert page.texts(".suspect") == []
    assert set(page.texts(".tag")) == {"not flagged"}


def test_says_when_it_holds_only_some_of_a_cause(show, parcels):
    page = show(report.render(parcels, most_rows=10))
    assert {3, 7, 9} < set(listed(page))
    assert "leaves out 23 flagged rows" in page.text("#contents")
    page.click("#causes [data-group]")
    assert page.text("#notice").startswith("Only 7 of these 30 findings are here")


def test_reports_in_a_notebook_disturb_neither_it_nor_each_other(show, parcels):
    page = show(f"<!doctype html><h1>Notebook</h1>{parcels._repr_html_() * 2}")
    steps = page.value("history.length")
    page.enter_frame(0)
    page.click("#listing .fine")
    assert "not kept here" in page.text("#next-step")
    page.click("#listing .reason")
    assert is_open(page)
    assert page.value("history.length") == steps
    page.enter_frame(1)
    assert (is_open(page), page.text("#progress")) == (False, "0 of 33 marked")


def test_without_its_script_the_page_lists_the_flagged_rows_with_their_ids(show, parcels_html):
    page = show(re.sub("<script.*?</script>", "", parcels_html, flags=re.DOTALL))
    assert sorted(page.texts("#plain td:nth-child(3)")) == [
        f"P-{i:04}" for i in sorted([3, 7, 9, *ON_PALLETS])
    ]
    assert "twelve" in page.texts("#plain mark")
    assert page.texts("#explorer") == []


def test_print_has_every_flagged_row_with_its_suspect_cell(page, parcels):
    require([] if shutil.which("pdftotext") else ["pdftotext"])
    command = ["pdftotext", "-layout", "-", "-"]
    text = subprocess.run(
        command, input=page.pdf(), capture_output=True, check=True
    ).stdout.decode()
    for row, value, reason in parcels.findings["row", "value", "reason"].rows():
        assert re.search(rf"P-{row:04} .* {value} .*{re.escape(reason[:12])}", text)
