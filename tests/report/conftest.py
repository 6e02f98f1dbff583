import csv
import os
from dataclasses import dataclass
from itertools import count
from typing import ClassVar

import numpy as np
import pytest

import oddrows
from oddrows.explain.findings import Finding
from tests.report import bidi


@dataclass(eq=False, repr=False)
class Scales(oddrows.Detector):
    """Knows what a parcel weighs, so that these tests do not follow the default's judgement."""

    kinds: ClassVar = ("number",)

    def _fit(self, rows):
        return self._score(rows, new=False)

    def _score(self, rows, new):
        return oddrows.Scored(np.abs(np.log(np.abs(rows.values[:, 1] / rows.values[:, 0]) / 2)))

    def _automatic_threshold(self, scores):
        return 0.5

    def _faults(self, rows, new):
        cause = "weight includes the pallet"
        return [
            Finding(i, "error", "weight", 0.99, cause, f"weight is {w:g}", f"{w - 60:g}")
            for i, w in enumerate(rows.values[:, 1].tolist())
            if w > 60
        ]


def parcel_lines(n_rows=600):
    """Every 20th row includes a 60 kg pallet, row 7 has a word, and rows 3 and 9 are heavy."""
    rng, lines = np.random.default_rng(0), ["parcel,items,weight,owner"]
    for i in range(n_rows):
        items = int(rng.integers(3, 12))
        weight = round(items * rng.normal(2, 0.05) * (2 if i in (3, 9) else 1), 2)
        weight = round(weight + 60, 2) if i % 20 == 10 else weight
        lines.append(f"P-{i:04},{'twelve' if i == 7 else items},{weight},secret-{i}-")
    return lines


@pytest.fixture(scope="package")
def parcels(tmp_path_factory):
    path = tmp_path_factory.mktemp("private-folder") / "parcels.2024.q1.csv"
    path.write_text("\n".join(parcel_lines()))
    return oddrows.scan(path, method=Scales(), ignore=["owner"])


@pytest.fixture(scope="package")
def parcels_html(parcels):
    return parcels.to_html()


@pytest.fixture
def no_pictures(monkeypatch):
    """Drawing takes most of a small report's time."""
    monkeypatch.setattr("oddrows.report.scan_page.scan_figures", lambda results: [])


def require(programs):
    """Skip a test that lacks these programs; but in CI, where they are installed, fail it."""
    if programs:
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up(f"Not on PATH: {', '.join(programs)}. The script .ci/run installs them on Debian.")


@pytest.fixture(scope="package", params=bidi.PROGRAMS)
def browser(request, tmp_path_factory):
    require(bidi.missing_programs(request.param))
    with bidi.launch(request.param, tmp_path_factory.mktemp(request.param)) as browser:
        yield browser


@pytest.fixture
def show(browser, tmp_path):
    """Open HTML from a file. The test fails if the page logs an error or asks for anything."""
    numbers = count()

    def show(html, width=1280):
        path = tmp_path / f"report-{next(numbers)}.html"
        path.write_text(html, encoding="utf-8")
        browser.open(path, width)
        return browser

    yield show
    browser.value("(() => { try { localStorage.clear() } catch {} })()")
    problems, browser.problems = browser.problems, []
    assert not problems


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))
