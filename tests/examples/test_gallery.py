import re
import runpy

from tests.conftest import ROOT


def test_the_gallery_rebuilds_every_picture_on_its_page_and_keeps_them_small(tmp_path):
    runpy.run_path(str(ROOT / "examples" / "gallery.py"))["main"](tmp_path)
    shown = re.findall(r"\(images/(.+?)\)", (ROOT / "docs" / "plots.md").read_text())
    assert sorted(picture.name for picture in tmp_path.iterdir()) == sorted(shown)
    assert max(picture.stat().st_size for picture in tmp_path.iterdir()) < 120_000
