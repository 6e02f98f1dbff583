"""The code and the commands in the README and the docs run, and their links lead somewhere."""

import re
import shlex
import shutil

import pytest

from oddrows.cli import main
from tests.conftest import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@each_page
def test_code_runs(page, tmp_path, monkeypatch):
    """Python blocks share a namespace. Commands are run where they read the examples."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "docs"}
    for language, code in re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.M | re.S):
        if language == "python":
            exec(compile(code, str(page), "exec"), namespace)
        elif language == "sh":
            for line in re.findall(r"^oddrows ([^|\n]*examples/[^|\n]*)$", code, re.M):
                status = main(shlex.split(line, comments=True))
                assert status == ("--fail-on-outliers" in line or "# status 1" in line), line


@each_page
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
