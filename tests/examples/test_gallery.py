import re
import runpy

from tests.conftest import ROOT


def test_the_gallery_rebuilds_every_picture_in_the_manual_and_keeps_them_small(tmp_path):
    runpy.run_path(str(ROOT / "examples" / "gallery.py"))["main"](tmp_path)
    pages = "".join(page.read_text(encoding="utf-8") for page in (ROOT / "docs").rglob("*.md"))
    shown = set(re.findall(r"images/(.+?)\)", pages)) - {"report.png", "check.png"}  # screenshots
    assert sorted(picture.name for picture in tmp_path.iterdir()) == sorted(shown)
    assert max(picture.stat().st_size for picture in tmp_path.iterdir()) < 120_000
