"""The report, driven in Chromium. `show` fails any test whose page logs or requests anything."""

import csv

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect

import oddrows
from oddrows import report
from oddrows.scanning.digest import digest
from oddrows.text import printable

AWKWARD = [
    "<b>bold</b> &amp; <img src=x.png>",
    "</script><!-- <script>",
    "$x^$ {{ 7 * 7 }}",
    "\x1b[31mred\x1b[0m",
    "東京都の注文",
]


def listed(page):
    return [int(text) for text in page.locator("#listing td.position").all_text_contents()]


def sort_by(page, name):
    page.locator("#listing thead").get_by_role("button", name=name).click()


def overflows(page, selector="html"):
    return page.locator(selector).evaluate("node => node.scrollWidth > node.clientWidth")


@pytest.fixture
def page(show, orders_html):
    return show(orders_html)


def test_opens_with_the_answer_and_the_flagged_rows_worst_first(page, orders):
    expect(page.locator("h1")).to_have_text(orders.headline)
    first_page = listed(page)
    reasons = page.locator("#listing td.reason").all_text_contents()
    assert reasons == orders.reasons_for(np.array(first_page))
    page.get_by_role("button", name="Next", exact=True).click()
    assert first_page + listed(page) == orders.ranking[: orders.n_flagged].tolist()


def test_shows_its_pictures_columns_and_command(page, orders):
    widths = page.locator("figure img").evaluate_all("images => images.map(i => i.naturalWidth)")
    assert widths
    assert all(widths)
    names = page.locator("#columns li").all_text_contents()
    assert sorted(names) == sorted(orders.rows.names)
    expect(page.locator("#command code")).to_have_text(orders.command)


def test_suspect_cells_are_marked(page, orders):
    for line, row in zip(page.locator("#listing tbody tr").all()[:5], listed(page), strict=False):
        marked = line.locator(".suspect").evaluate_all("cells => cells.map(c => c.dataset.column)")
        assert set(marked) == {cell.column for cell in orders.explain(row).cells if cell.suspect}


def test_sorts_by_any_column_in_either_direction(page, orders, download):
    flagged = np.flatnonzero(orders.is_outlier).tolist()
    sort_by(page, "Row")
    assert listed(page) == flagged[:15]
    sort_by(page, "Row")
    assert listed(page) == flagged[::-1][:15]
    expect(page.locator("th[aria-sort=descending]")).to_have_text("Row")
    sort_by(page, "product")
    products = [row["product"].lower() for row in download(page)]
    assert products == sorted(products)


@pytest.mark.usefixtures("no_pictures")
def test_sorts_numbers_and_dates_by_value_however_spelt_with_blanks_last(show, tmp_path):
    path = tmp_path / "german.csv"
    lines = [
        "day;amount",
        "14.02.2024;1.200,5",
        "25.12.2023;-3,25",
        "30.01.2024;",
        "13.03.2024;99,5",
    ]
    path.write_text("\n".join(lines))
    page = show(oddrows.scan(path).to_html())
    page.get_by_label("Show rows below the cut").check()
    sort_by(page, "day")
    assert listed(page) == [1, 2, 0, 3]
    sort_by(page, "amount")
    assert listed(page) == [1, 3, 0, 2]
    sort_by(page, "amount")
    assert listed(page) == [0, 3, 1, 2]


def test_search_narrows_the_table_and_the_download(page, orders, download):
    worst = int(orders.ranking[0])
    order_id, product = orders.rows.text_rows([worst])[0][:2]
    page.get_by_role("searchbox").fill(f"{product.upper()} {order_id}")
    assert listed(page) == [worst]
    assert [row["order_id"] for row in download(page)] == [order_id]

    page.get_by_role("searchbox").fill("no such thing")
    assert listed(page) == []
    expect(page.locator("#notice")).to_contain_text("matches")
    expect(page.locator("#download")).to_be_disabled()


def test_search_points_to_matches_below_the_cut(page, orders):
    row = int(orders.ranking[orders.n_flagged])
    page.get_by_role("searchbox").fill(" ".join(orders.rows.text_rows([row])[0][:3]))
    expect(page.locator("#notice")).to_contain_text("1 more matching row")
    page.get_by_label("Show rows below the cut").check()
    assert listed(page) == [row]


def test_a_row_opens_to_its_explanation_and_similar_rows(page, orders):
    explanation = orders.explain(int(orders.ranking[1]))
    page.locator("#listing td.reason").nth(1).click()
    expect(page.locator("#reason")).to_have_text(explanation.reason)
    expect(page.locator("#comparison tbody th")).to_have_text([*explanation.shares])
    similar = page.locator("#similar tbody tr:not(:first-child)")
    positions = explanation.similar_rows
    expect(similar.locator("td:nth-child(1)")).to_have_text([str(row) for row in positions])
    names = [orders.rows.cell(row, "order_id") for row in positions]
    expect(similar.locator("td:nth-child(2)")).to_have_text(names)
    page.mouse.click(5, 5)
    expect(page.get_by_role("dialog")).to_be_hidden()


def test_moving_the_cut_changes_the_selection_and_can_be_undone(page, orders, download):
    page.get_by_role("slider").fill("40")
    stated = page.locator("#cut-text").inner_text()
    above = np.flatnonzero(orders.scores > float(stated.split()[2].rstrip(":,")))
    flagged = {*above, *np.flatnonzero(orders.assessment.has_stray_cell)}
    assert len(flagged) > orders.n_flagged
    assert f": {len(flagged)} of {orders.n_rows:,} rows" in stated
    rows = download(page)
    assert {int(row["row"]) for row in rows} == flagged
    assert {row["is_outlier"] for row in rows} == {"true"}

    page.get_by_role("button", name="Reset").click()
    expect(page.locator("#download")).to_have_text(f"Download {orders.n_flagged} rows as CSV")


def test_the_download_agrees_with_the_written_output(page, orders, download, tmp_path):
    orders.write(tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        written = list(csv.DictReader(file))
    rows = download(page)
    assert len(rows) == orders.n_flagged
    for row in rows:
        same = written[int(row.pop("row"))]
        assert float(row.pop("outlier_score")) == pytest.approx(float(same.pop("outlier_score")))
        assert row == same


@pytest.mark.usefixtures("no_pictures")
def test_the_download_guards_formulas_and_keeps_other_cells_as_typed(show, download, rng):
    formulas = ["=1+1", "+cmd", "-x", "@SUM(A1)"]
    others = [
        "-5",
        "+1.5e3",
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
    page = show(oddrows.scan(frame, columns=["x"]).to_html())
    page.get_by_label("Show rows below the cut").check()
    sort_by(page, "Row")
    rows = download(page)
    assert [row["'=note"] for row in rows] == [f"'{text}" for text in formulas] + others
    assert [row["reason"] for row in rows[4:]] == others


def test_works_from_the_keyboard_alone(page, orders):
    keys, focused = page.keyboard, page.locator(":focus")
    keys.press("Tab")
    keys.press("ArrowLeft")
    expect(page.locator("#cut-text")).to_contain_text(f": {orders.n_flagged - 1} of")
    # Past the search field, the checkbox, the download and a button for each column.
    for _ in range(3 + page.locator("#listing th").count() + 1):
        keys.press("Tab")
    keys.press("ArrowDown")
    keys.press("Enter")
    expect(page.locator("#explanation-title")).to_contain_text(f"Row {orders.ranking[1]}")
    keys.press("Shift+Tab")
    keys.press("Enter")
    expect(page.locator("#explanation-title")).to_contain_text(f"Row {orders.ranking[2]}")
    keys.press("Escape")
    expect(focused).to_have_accessible_name(f"Explain row {orders.ranking[2]}")
    for _ in range(14):
        keys.press("ArrowDown")
    expect(focused).to_have_accessible_name(f"Explain row {orders.ranking[16]}")


def test_fits_a_phone(show, orders_html):
    page = show(orders_html, width=360)
    assert not overflows(page)
    first = page.locator("#listing tbody tr").first
    for part in (first.locator(".reason"), first.locator(".suspect").first):
        box = part.bounding_box()
        assert 0 <= box["x"] < box["x"] + box["width"] <= 360
    first.click()
    expect(page.locator("#reason")).to_be_in_viewport(ratio=1)
    assert not overflows(page, "dialog")


def test_markup_escape_codes_and_japanese_stay_text(show, rng):
    classes = np.arange(100) % len(AWKWARD)
    columns = {name: rng.normal(size=100) + 9 * (classes == j) for j, name in enumerate(AWKWARD)}
    columns["<i>kind</i>"] = [AWKWARD[code] for code in rng.permutation(classes)]
    columns["<u>label</u>"] = [AWKWARD[code] for code in classes]
    scan = oddrows.scan(pl.DataFrame(columns), label="<u>label</u>", top=100)
    page = show(scan.to_html(), width=360)
    shown = {printable(text) for text in AWKWARD}
    for place in ("#listing th", "#listing td", "#labels tbody th", "#columns li"):
        assert shown <= set(page.locator(place).all_text_contents())
    page.get_by_role("searchbox").fill("東京都")
    page.locator("#listing td.reason").first.click()
    assert shown <= set(page.locator("#comparison th").all_text_contents())
    expect(page.locator("b, u, i:not([class]), img:not(figure img)")).to_have_count(0)
    expect(page.locator("script")).to_have_count(2)
    assert not overflows(page)


@pytest.mark.usefixtures("no_pictures")
def test_shows_the_most_unusual_rows_when_nothing_is_flagged(show, rng):
    scan = oddrows.scan(rng.normal(size=(100, 3)), threshold=1e9)
    page = show(scan.to_html())
    expect(page.locator("h1")).to_contain_text("None of 100 rows")
    expect(page.locator("#notice")).to_contain_text("No row passes the cut")
    assert listed(page) == scan.ranking[:10].tolist()
    page.get_by_role("slider").press("ArrowRight")
    assert listed(page) == scan.ranking[:1].tolist()


@pytest.mark.usefixtures("no_pictures")
def test_a_row_with_an_unreadable_cell_is_flagged_at_any_cut(show, rng):
    rows = rng.normal(size=(50, 1))
    rows[7] = np.inf
    page = show(oddrows.scan(rows, top=3).to_html())
    page.get_by_role("slider").press("Home")
    assert listed(page) == [7]
    page.get_by_role("button", name="Explain row 7").click()
    expect(page.locator("#verdict")).to_have_text("not scored · flagged")


@pytest.mark.usefixtures("no_pictures")
def test_says_when_it_holds_only_some_of_the_flagged_rows(show, rng):
    scan = oddrows.scan(rng.normal(size=(10_000, 2)), top=3_000)
    page = show(report.render(digest([scan]), most_rows=50))
    expect(page.locator("#cut-text")).to_contain_text("3,000 of 10,000 rows")
    expect(page.locator("#notice")).to_contain_text("only 50 of the flagged rows")
    expect(page.locator("#holds")).to_contain_text("leaves out 2,950 flagged rows")
    expect(page.locator("#download")).to_have_text("Download 50 rows as CSV")


@pytest.mark.usefixtures("no_pictures")
def test_reports_in_a_notebook_disturb_neither_it_nor_each_other(show, orders):
    page = show(f"<h1>Notebook</h1>{orders._repr_html_() * 2}")
    first, second = (page.locator("iframe").nth(i).content_frame for i in range(2))
    first.get_by_role("searchbox").fill("no such thing")
    expect(first.locator("#listing tbody tr")).to_have_count(0)
    second.locator("#listing td.reason").first.click()
    expect(second.get_by_role("dialog")).to_be_visible()
    expect(page.locator("h1")).to_have_css("font-size", "32px")
    second.get_by_role("button", name="Close").click()
    with page.expect_download() as event:
        second.locator("#download").click()
    assert event.value.suggested_filename == "orders-odd-rows.csv"


def test_lists_the_worst_rows_without_javascript(browser, orders, orders_html):
    with browser.new_context(java_script_enabled=False, offline=True) as context:
        page = context.new_page()
        page.set_content(orders_html)
        assert orders.reasons_for(orders.ranking[:1])[0] in page.locator("body").inner_text()
        assert page.locator("#explorer").is_hidden()
