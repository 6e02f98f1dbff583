import json
import runpy
import zipfile
from pathlib import Path

import numpy as np
import pytest

import oddrows
from oddrows.detectors.core.registry import METHODS
from tests.conftest import ROOT

EXAMPLE = ROOT / "examples" / "custom_detector.py"


def test_the_example_scans_explains_plots_reports_saves_and_loads():
    scan = runpy.run_path(str(EXAMPLE))["scan"]
    assert len(EXAMPLE.read_text().splitlines()) < 40
    assert scan.headline.endswith("by the largest z-score.")
    assert scan.findings["row"][0] == 11
    assert scan.explain(11).reason in repr(scan)
    assert "largest z-score" in Path("output/largest-z.html").read_text(encoding="utf-8")
    assert Path("output/largest-z.png").stat().st_size > 10_000
    loaded = oddrows.load("output/largest-z.model")
    np.testing.assert_array_equal(loaded.outlier_score(scan.table), scan.scores)


def test_a_model_of_an_unregistered_method_is_refused():
    runpy.run_path(str(EXAMPLE))
    with zipfile.ZipFile("output/largest-z.model") as archive:
        assert json.loads(archive.read("model.json"))["method"] == "largest-z"
    del METHODS["largest-z"]
    with pytest.raises(oddrows.InputError, match="largest-z"):
        oddrows.load("output/largest-z.model")


def test_an_unregistered_detector_scans_but_is_not_saved(davis):
    class First(oddrows.Detector):
        def _fit(self, rows):
            return self._score(rows, new=False)

        def _score(self, rows, new):
            return oddrows.Scored(rows.values[:, 0])

    scan = oddrows.scan(davis, method=First())
    assert "by First." in repr(scan)
    with pytest.raises(oddrows.InputError, match="register"):
        oddrows.save(scan.detector, "first.model")


def test_a_built_in_name_cannot_be_taken():
    with pytest.raises(oddrows.InputError, match="own methods"):
        oddrows.register("knn")
