import io
import json
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import oddrows
from oddrows.detectors.core.registry import METHODS
from oddrows.persistence import model_file
from tests.detectors.samples import ALL, each, mixed_frame

RELEASED = Path(__file__).parent / "released_models"


def fitted(detector_type):
    frame = mixed_frame(60)
    return detector_type(contamination=0.1).fit(frame.drop(columns="grade"), frame["grade"])


def fresh_rows():
    frame = mixed_frame(12, seed=1)
    frame.loc[0, "colour"] = "mauve"
    return frame


@each(ALL)
def test_a_loaded_model_is_whole(detector_type, tmp_path):
    detector, fresh = fitted(detector_type), fresh_rows()
    oddrows.save(detector, tmp_path / "model")
    loaded = oddrows.load(tmp_path / "model")

    assert type(loaded) is detector_type
    assert loaded.get_params() == detector.get_params()
    assert loaded.explain(fresh, fresh["grade"]) == detector.explain(fresh, fresh["grade"])
    np.testing.assert_array_equal(loaded.p_values(fresh), detector.p_values(fresh))
    public = [name for name in dir(detector) if name.endswith("_") and name[0] != "_"]
    # A library's own forest would need pickle, and a result for each cell would copy the table.
    by_cell = {"cell_scores_", "expected_", "assessment_"} if "expected_" in public else set()
    # These have no equality, and show in the reasons above and in the verdicts of `check`.
    parts = {"checks_", "background_", "table_history_"}
    for name in set(public) - {"forest_", *by_cell, *parts}:
        if hasattr(detector, name):
            np.testing.assert_equal(getattr(loaded, name), getattr(detector, name), err_msg=name)


def test_a_new_process_gets_identical_scores(tmp_path):
    fresh = fresh_rows()
    fresh.to_parquet(tmp_path / "fresh.parquet")
    detectors = {name: fitted(getattr(oddrows, name)) for name in ALL}
    for name, detector in detectors.items():
        oddrows.save(detector, tmp_path / f"{name}.model")
    script = (
        "import glob, numpy, oddrows, polars\n"
        "rows = polars.read_parquet('fresh.parquet')\n"
        "for path in glob.glob('*.model'):\n"
        "    numpy.save(path, oddrows.load(path).outlier_score(rows))"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    for name, detector in detectors.items():
        scores = np.load(tmp_path / f"{name}.model.npy")
        np.testing.assert_array_equal(scores, detector.outlier_score(fresh), err_msg=name)


@pytest.mark.parametrize(
    "path", sorted(RELEASED.glob("*/*.model")), ids=lambda path: f"{path.parent.name}-{path.stem}"
)
def test_files_of_each_released_format_still_open(path, tmp_path):
    """Never write these files again: they stand for the models that users have saved."""
    folder, method = path.parent, path.stem
    rows, expected = pd.read_csv(folder / "rows.csv"), pd.read_csv(folder / "scores.csv")
    detector = oddrows.load(path)
    scores = detector.outlier_score(rows, rows["grade"])
    if (folder.name, method) == ("version-1", "label"):  # which is fitted again
        assert scores[expected[method] > 1].min() > max(1, *scores[expected[method] <= 1])
        assert "fitted again" in detector.notes_[-1]
    else:
        np.testing.assert_allclose(scores, expected[method], rtol=1e-9, atol=1e-12)
    assert all(detector.reasons(rows, rows["grade"]))
    oddrows.save(detector, tmp_path / "again")
    again = oddrows.load(tmp_path / "again").outlier_score(rows, rows["grade"])
    np.testing.assert_array_equal(again, scores)


def test_a_file_of_each_method_is_kept_for_the_current_format():
    kept = RELEASED.glob(f"version-{model_file.VERSION}/*.model")
    assert {path.stem for path in kept} == set(METHODS)


def members_of(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def write_members(path, members):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)


def npy(array):
    buffer = io.BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()


def damaged_arrays(array, rng):
    yield from (array[:-1], array[..., :0], array[..., None], array.astype("U3"))
    for value in (-7, 0, 1, 2**30) if array.dtype.kind in "iu" else (np.nan, 0, -1, 1e300):
        changed = array.astype(np.int64 if array.dtype.kind in "iu" else np.float64)
        changed.flat[rng.integers(0, max(1, array.size), min(array.size, 3))] = value
        yield changed


def damaged_headers(header, rng):
    for _ in range(40):
        changed = json.loads(header)
        parent, key = None, None
        node = changed
        while isinstance(node, dict | list) and node and (parent is None or rng.random() < 0.8):
            keys = list(node) if isinstance(node, dict) else range(len(node))
            parent, key = node, keys[rng.integers(len(keys))]
            node = parent[key]
        parent[key] = [None, -1, 10**9, 0.5, "x", [], {}, True][rng.integers(8)]
        yield json.dumps(changed)


def opens_and_scores(path, rows):
    """Whether the file is accepted. If it is, then scoring must neither crash nor hang."""
    try:
        detector = oddrows.load(path)
        detector.outlier_score(rows, rows["grade"])
        detector.reasons(rows[:2], rows["grade"][:2])
    except oddrows.InputError:
        return False
    return True


@each(ALL)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_inconsistent_files_get_only_clear_errors(detector_type, rng, tmp_path):
    path, rows = tmp_path / "model", fresh_rows()
    oddrows.save(fitted(detector_type), path)
    members = members_of(path)
    changes = [("model.json", text) for text in damaged_headers(members["model.json"], rng)]
    state = json.loads(members["model.json"])["state"]
    shared = json.dumps([state[name.strip("_")] for name in oddrows.Detector.saved])
    for name, content in members.items():
        # Every method has the same shared arrays, so one method's turn covers them.
        if name.endswith(".npy") and (name not in shared or detector_type is oddrows.KNNDetector):
            changes += [(name, npy(a)) for a in damaged_arrays(np.load(io.BytesIO(content)), rng)]
    accepted = []
    for name, content in changes:
        write_members(path, members | {name: content})
        accepted.append(opens_and_scores(path, rows))
    assert np.mean(accepted) < 0.6


def test_truncated_and_flipped_files_never_give_wrong_scores(rng, tmp_path):
    path, rows, detector = tmp_path / "model", fresh_rows(), fitted(oddrows.KNNDetector)
    oddrows.save(detector, path)
    whole = path.read_bytes()
    for place in rng.integers(0, len(whole), 100):
        path.write_bytes(whole[:place])
        assert not opens_and_scores(path, rows)
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 0x10]) + whole[place + 1 :])
        if opens_and_scores(path, rows):
            scores = oddrows.load(path).outlier_score(rows)
            np.testing.assert_array_equal(scores, detector.outlier_score(rows))


def test_pickles_newer_versions_and_huge_files_are_refused(tmp_path, monkeypatch):
    path = tmp_path / "model"
    oddrows.save(fitted(oddrows.GammaDetector), path)
    members = members_of(path)
    assert all(name == "model.json" or name.endswith(".npy") for name in members)

    write_members(path, members | {"arrays/0.npy": npy(np.array([{}]))})
    with pytest.raises(oddrows.InputError, match="pickle"):
        oddrows.load(path)
    newer = json.dumps(json.loads(members["model.json"]) | {"version": 99})
    write_members(path, members | {"model.json": newer})
    with pytest.raises(oddrows.InputError, match="version 99"):
        oddrows.load(path)
    monkeypatch.setattr(model_file, "MOST_UNPACKED_BYTES", 100)
    with pytest.raises(oddrows.TooLargeError, match="limit"):
        oddrows.load(path)


def test_a_file_cannot_name_code_to_import(tmp_path):
    path = tmp_path / "model"
    oddrows.save(fitted(oddrows.GammaDetector), path)
    members = members_of(path)
    for name, message in (
        (b'"gamma"', "register its detector"),
        (b'"InvalidCells"', "known class"),
    ):
        write_members(
            path, members | {"model.json": members["model.json"].replace(name, b'"this"')}
        )
        with pytest.raises(oddrows.InputError, match=message):
            oddrows.load(path)
    assert "this" not in sys.modules


def test_what_could_not_be_loaded_is_not_saved(tmp_path):
    class WithMore(oddrows.GammaDetector):
        saved = {"n_features_in_": int}  # noqa: RUF012

    with pytest.raises(oddrows.InputError, match="register"):
        oddrows.save(fitted(WithMore), tmp_path / "model")
    detector = fitted(oddrows.GammaDetector)
    detector.shape_[0] = -1
    with pytest.raises(oddrows.InputError, match=r"cannot be saved.*gammas\.shape is above 0"):
        oddrows.save(detector, tmp_path / "model")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("suffix", ["ods", "feather", "dta", "csv.zst", "json", "zip", "sav"])
def test_a_model_never_replaces_a_table(tmp_path, suffix):
    (path := tmp_path / f"sales.{suffix}").write_text("a table")
    with pytest.raises(oddrows.InputError, match="named like a table"):
        oddrows.save(oddrows.GammaDetector().fit([[1], [2], [4]]), path)
    assert path.read_text() == "a table"


def test_a_model_may_replace_one_that_is_named_zip(tmp_path):
    for last in (4, 9):
        oddrows.save(
            detector := oddrows.GammaDetector().fit([[1], [2], [last]]), tmp_path / "m.zip"
        )
    assert oddrows.load(tmp_path / "m.zip").threshold_ == detector.threshold_
