"""Model files: a zip of versioned JSON and plain arrays, with no pickle.

docs/model-files.md gives the format.
"""

from __future__ import annotations

import io
import json
import os
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from oddrows.checks.invalid import InvalidCells
from oddrows.detectors.core.assessment import Assessment
from oddrows.detectors.core.detector import Detector
from oddrows.detectors.core.registry import METHODS, method_name
from oddrows.detectors.core.state import SavedState, State
from oddrows.errors import InputError, TooLargeError
from oddrows.io.atomic import atomic_path, check_destination
from oddrows.methods.background import BackgroundSample
from oddrows.preprocess.encoder import Encoder
from oddrows.preprocess.rows import Preprocessor

FORMAT = "oddrows model"
VERSION = 1
MOST_UNPACKED_BYTES = 8 * 2**30

_HEADER = "model.json"
_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".gz", ".xls", ".xlsx", ".parquet", ".jsonl", ".ndjson")
_SECTIONS = ("shared", "details", "method")
# What zipfile, json and NumPy raise on damaged bytes, and what a header of the wrong shape causes.
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    ArithmeticError,
    AttributeError,
    EOFError,
    LookupError,
    MemoryError,
    OSError,
    RuntimeError,
    TypeError,
    ValueError,
)


def save(detector: Detector, path: str | os.PathLike[str]) -> None:
    """Write a fitted detector to `path`, atomically. The file holds some training rows."""
    if not isinstance(detector, Detector):
        raise InputError(
            f"save takes a fitted detector, then a path; not {type(detector).__name__}."
        )
    detector._check_fitted()
    check_model_path(Path(path))
    sections = {
        "shared": _shared_state(detector),
        "details": detector.assessment_.details,
        "method": detector._state(),
    }
    header = {
        "format": FORMAT,
        "version": VERSION,
        "method": method_name(detector),
        "parameters": detector.get_params(deep=False),
        "encoder": detector._encoder.to_json(),
        "label_column": detector.label_column_,
        "classes": getattr(detector, "classes_", None),
        "notes": detector.notes_,
        "numbers": {
            section: {k: v for k, v in state.items() if not isinstance(v, np.ndarray)}
            for section, state in sections.items()
        },
    }
    with (
        atomic_path(Path(path)) as temporary,
        zipfile.ZipFile(temporary, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        archive.writestr(_HEADER, json.dumps(header, default=_plain, indent=1))
        for section, state in sections.items():
            for name, value in state.items():
                if isinstance(value, np.ndarray):
                    with archive.open(f"{section}/{name}.npy", "w", force_zip64=True) as member:
                        np.save(member, value, allow_pickle=False)


def check_model_path(path: Path, inputs: Sequence[Path] = ()) -> None:
    """Refuse a place that cannot be written, or a name that is probably a table's."""
    check_destination(path, inputs)
    if path.suffix.lower() in _TABLE_SUFFIXES:
        raise InputError(f"{path} is named like a table. Name a model like {path.stem}.model.")


def load(path: str | os.PathLike[str]) -> Detector:
    """Read a detector that `save` wrote. No code in the file is run, and every array is checked."""
    if not Path(path).is_file():
        raise InputError(f"There is no model file at {path}. Make one with `oddrows fit`.")
    try:
        with zipfile.ZipFile(path) as archive:
            return _rebuild(*_unpack(archive))
    except TooLargeError:
        raise
    except _DAMAGE as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise InputError(
            f"{path} is not a model file that oddrows can open: {cause}. "
            "Use a good copy, or fit the model again."
        ) from error


def _plain(value: Any) -> Any:
    """JSON for a NumPy value. A `forest` parameter becomes null: its trees are saved as arrays."""
    if hasattr(value, "get_params"):
        return None
    return value.tolist() if hasattr(value, "tolist") else list(value)


def _shared_state(detector: Detector) -> State:
    return {
        "threshold": detector.threshold_,
        "sample_positions": detector.sample_positions_,
        "scores": detector.outlier_scores_,
        "has_stray_cell": detector.assessment_.has_stray_cell,
        "calibration": detector._calibration,
        "exemplars": detector._background.values,
        "exemplar_positions": detector._background.positions,
        "fallback": detector._background.fallback,
    }


def _unpack(archive: zipfile.ZipFile) -> tuple[dict[str, Any], dict[str, State]]:
    if (size := sum(member.file_size for member in archive.infolist())) > MOST_UNPACKED_BYTES:
        raise TooLargeError(
            f"{archive.filename} unpacks to {size / 2**30:,.1f} GiB; the limit for a model is "
            f"{MOST_UNPACKED_BYTES // 2**30} GiB. Fit it on fewer rows."
        )
    header = json.loads(archive.read(_HEADER))
    if header["format"] != FORMAT:
        raise InputError(f"its format is {header['format']!r}")
    if header["version"] != VERSION:
        raise InputError(f"it has format version {header['version']}, so it needs a newer oddrows")
    sections = {section: dict(header["numbers"][section]) for section in _SECTIONS}
    for name in archive.namelist():
        section, _, file = name.partition("/")
        if file:
            array = np.load(io.BytesIO(archive.read(name)), allow_pickle=False)
            sections[section][file.removesuffix(".npy")] = array
    return header, sections


def _rebuild(header: dict[str, Any], sections: dict[str, State]) -> Detector:
    detector = METHODS[header["method"]].load()().set_params(**header["parameters"])
    encoder = Encoder.from_json(header["encoder"])
    label_column = header["label_column"]
    classes = None if header["classes"] is None else tuple(_classes(header["classes"]).tolist())
    shared = SavedState(sections["shared"])
    scores = shared.floats("scores", "rows", finite=False)
    stray = shared.bools("has_stray_cell", "rows")
    details = _details(sections["details"], len(scores), len(header["classes"] or [None]))
    is_sampled = "sample_positions" in shared
    background = _exemplars(shared, encoder.columns, len(scores))
    detector.restore(
        {
            "assessment_": Assessment(scores, stray, stray, details),
            "_preprocessor": Preprocessor(encoder, background, classes),
            "_checks": (InvalidCells(),),
            "threshold_": shared.number("threshold"),
            "_calibration": np.sort(shared.floats("calibration", "calibration rows")),
            "label_column_": None if label_column is None else str(label_column),
            "sample_positions_": shared.ints("sample_positions", "rows", below=2**53)
            if is_sampled
            else None,
            "notes_": [str(note) for note in header["notes"]],
        }
    )
    detector._restore(SavedState(sections["method"]))
    return detector


def _classes(names: list[Any]) -> np.ndarray:
    if not names or not all(isinstance(name, str | int | float) for name in names):
        raise InputError("its classes are not a list of names")
    return np.array(names, dtype=object if any(isinstance(name, str) for name in names) else None)


def _details(arrays: State, n_rows: int, n_classes: int) -> dict[str, np.ndarray]:
    saved = SavedState(arrays)
    return {
        name: saved.floats(name, n_rows, *array.shape[1:], finite=False)
        if array.dtype.kind == "f"
        else saved.ints(name, n_rows, low=-1, below=n_classes)
        for name, array in arrays.items()
    }


def _exemplars(saved: SavedState, columns: Any, n_rows: int) -> BackgroundSample:
    values = saved.floats("exemplars", "exemplars", len(columns), finite=False)
    fallback = saved.floats("fallback", len(columns))
    saved.require(not np.isinf(values).any(), "exemplars are finite")
    for j, column in enumerate(columns):
        if column.is_categorical:
            codes = np.append(values[:, j], fallback[j])
            known = np.isnan(codes) | np.isin(codes, np.arange(-1, len(column.categories)))
            saved.require(known.all(), f"exemplars hold known categories of {column.name!r}")
    positions = saved.ints("exemplar_positions", "exemplars", below=n_rows)
    return BackgroundSample(
        values, positions, np.array([c.is_categorical for c in columns]), fallback
    )
