"""Rebuild report.png and check.png in docs/images: the top of each report. Needs Chromium."""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image

import oddrows

EXAMPLES = Path(__file__).parent
IMAGES = EXAMPLES.parent / "docs" / "images"
CHROMIUM = [
    "chromium",
    "--headless",
    "--disable-gpu",
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--hide-scrollbars",
    *(["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
]


def photograph(html: str, target: Path, size: str) -> None:
    with TemporaryDirectory() as folder:
        page, picture = Path(folder, "report.html"), Path(folder, "report.png")
        page.write_text(html, encoding="utf-8")
        options = [f"--user-data-dir={folder}/profile", f"--screenshot={picture}"]
        options.append(f"--window-size={size}")
        subprocess.run([*CHROMIUM, *options, page.as_uri()], check=True, capture_output=True)
        # A palette makes the file a third of the size.
        Image.open(picture).convert("RGB").quantize(256).save(target, optimize=True)
    print(f"Wrote {target} ({target.stat().st_size // 1000} KB).")


def main(folder: Path) -> None:
    invoices = oddrows.scan(EXAMPLES / "invoices" / "invoices.csv")
    photograph(invoices.to_html(), folder / "report.png", "1440,1110")
    detector = oddrows.scan(EXAMPLES / "deliveries" / "history.csv").detector
    verdict = oddrows.check(detector, EXAMPLES / "deliveries" / "week11.csv")
    photograph(verdict.to_html(), folder / "check.png", "1280,600")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else IMAGES)
