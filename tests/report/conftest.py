import csv
import os
import shutil
from itertools import count

import pytest
from playwright.sync_api import sync_playwright

import oddrows
from tests.conftest import ROOT

BROWSER_NAMES = ["chromium", "chromium-browser", "google-chrome"]
QUIET = ["--disable-gpu", "--disable-quic"]


@pytest.fixture(scope="package")
def browser():
    path = next(filter(None, map(shutil.which, BROWSER_NAMES)), None)
    if path is None:
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up("Chromium is not on PATH. On Debian: apt-get install chromium")
    with sync_playwright() as playwright:
        # Playwright itself turns off background networking and component updates.
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture(scope="package")
def context(browser):
    context = browser.new_context(offline=True)
    context.set_default_timeout(15_000)
    return context


@pytest.fixture
def show(context, tmp_path):
    """Open HTML from a file. The test fails if the page logs an error or asks for anything."""
    page, problems, numbers = context.new_page(), [], count()

    def check_request(request):
        if not request.url.startswith((tmp_path.as_uri(), "data:", "blob:")):
            problems.append(request.url)

    page.on("request", check_request)
    page.on("console", lambda message: problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(error))
    page.on("dialog", lambda dialog: (problems.append(dialog.message), dialog.dismiss()))

    def show(html, width=1280):
        path = tmp_path / f"report-{next(numbers)}.html"
        path.write_text(html, encoding="utf-8")
        page.set_viewport_size({"width": width, "height": 800})
        page.goto(path.as_uri())
        return page

    yield show
    page.close()
    assert not problems


@pytest.fixture(scope="package")
def orders():
    return oddrows.scan(ROOT / "examples" / "orders.csv", top=20)


@pytest.fixture(scope="package")
def orders_html(orders):
    return orders.to_html()


@pytest.fixture
def no_pictures(monkeypatch):
    """Drawing takes most of a small report's time."""
    monkeypatch.setattr("oddrows.plots.report_figures", lambda results: [])


@pytest.fixture
def download():
    """Press the download button, and read the file."""

    def download(page):
        with page.expect_download() as event:
            page.locator("#download").press("Enter")
        with event.value.path().open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))

    return download
