"""Rebuild docs/images/report.png: the report of orders.csv. Needs Playwright and Chromium."""

import io
import shutil
import sys
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

import oddrows

EXAMPLES = Path(__file__).parent
DEFAULT_TARGET = EXAMPLES.parent / "docs" / "images" / "report.png"


def main(target: Path) -> None:
    html = oddrows.scan(EXAMPLES / "orders.csv").to_html()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1280, "height": 720}, device_scale_factor=1.5)
        page.set_content(html)
        plot = page.locator("#plots figure").first
        bottom = plot.evaluate("plot => plot.getBoundingClientRect().bottom")
        clip = {"x": 0, "y": 0, "width": 1280, "height": bottom + 14}
        screenshot = page.screenshot(clip=clip, full_page=True)
    # A palette makes the file a third of the size.
    Image.open(io.BytesIO(screenshot)).quantize(256).save(target, optimize=True)
    print(f"Wrote {target} ({target.stat().st_size // 1000} KB).")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else DEFAULT_TARGET)
