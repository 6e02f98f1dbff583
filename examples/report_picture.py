"""Rebuild docs/images/report.png: the top of the report of orders.csv. Needs Chromium."""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image

import oddrows

EXAMPLES = Path(__file__).parent
DEFAULT_TARGET = EXAMPLES.parent / "docs" / "images" / "report.png"
CHROMIUM = [
    "chromium",
    "--headless",
    "--disable-gpu",
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--hide-scrollbars",
    "--window-size=1440,830",
    *(["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
]


def main(target: Path) -> None:
    with TemporaryDirectory() as folder:
        page, picture = Path(folder, "report.html"), Path(folder, "report.png")
        oddrows.scan(EXAMPLES / "orders.csv").to_html(page)
        options = [f"--user-data-dir={folder}/profile", f"--screenshot={picture}"]
        subprocess.run([*CHROMIUM, *options, page.as_uri()], check=True, capture_output=True)
        # A palette makes the file a third of the size.
        Image.open(picture).convert("RGB").quantize(256).save(target, optimize=True)
    print(f"Wrote {target} ({target.stat().st_size // 1000} KB).")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else DEFAULT_TARGET)
