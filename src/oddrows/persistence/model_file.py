"""Model files: a zip of versioned JSON and plain arrays, with no pickle.

docs/model-files.md gives the format.
"""

import io
import json
import os
import zipfile
import zlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from oddrows.detectors.core.detector import Detector
from oddrows.detectors.core.registry import METHODS, method_name
from oddrows.errors import InputError, TooLargeError
from oddrows.io.atomic import atomic_path, check_destination
from oddrows.io.signatures import PACKED_SUFFIXES, named_format
from oddrows.persistence import version_1
from oddrows.persistence.serialiser import restore_entries, to_entries

FORMAT = "oddrows model"
VERSION = 2
MOST_UNPACKED_BYTES = 8 * 2**30

_HEADER = "model.json"
_ARRAY = "$array"
# People give these to models too, so they are refused only where another file would be lost.
_SHARED_SUFFIXES = (".zip", ".json", ".sav")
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


class _IntactFileError(InputError):
    """A file that cannot be opened here, though a good copy would do no better."""


def save(detector: Detector, path: str | os.PathLike[str]) -> None:
    """Write a fitted detector to a file, atomically. The file holds some training rows.

    Parameters
    ----------
    detector
        A fitted detector, such as `scan.detector`. One of your own must be registered.
    path
        Where to write it. A file that is already there is replaced.

    Examples
    --------
    >>> import oddrows, tempfile
    >>> detector = oddrows.KNNDetector(n_neighbors=1, scaling=None).fit([[0], [1], [3]])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     oddrows.save(detector, f"{folder}/knn.model")
    ...     oddrows.load(f"{folder}/knn.model").outlier_score([[10]])
    array([7.])
    """
    if not isinstance(detector, Detector):
        given = type(detector).__name__
        raise InputError(f"save takes a fitted detector, then a path; not {given}.")
    fitted = detector.saved_state()
    check_model_path(Path(path))
    method, saved = method_name(detector), detector.saved_attributes()
    if method is None or saved.keys() != METHODS[method].load().saved_attributes().keys():
        raise InputError(
            f"{type(detector).__name__} cannot be saved until it has a name. Put "
            '@oddrows.register("my-method") above its class.'
        )
    try:
        parameters = json.loads(json.dumps(detector.get_params(deep=False), default=_parameter))
        state = to_entries(fitted)
        restore_entries(saved, state)  # so that no file is written that could not be opened
    except (InputError, TypeError) as error:
        raise InputError(f"This {type(detector).__name__} cannot be saved: {error}.") from error
    header = {"format": FORMAT, "version": VERSION, "method": method, "parameters": parameters}
    with (
        atomic_path(Path(path)) as temporary,
        zipfile.ZipFile(temporary, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):

        def store(array: np.ndarray) -> dict[str, str]:
            name = f"arrays/{len(archive.filelist)}.npy"
            with archive.open(name, "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)
            return {_ARRAY: name}

        archive.writestr(_HEADER, json.dumps(header | {"state": state}, default=store, indent=1))


def check_model_path(path: Path, inputs: Sequence[Path] = ()) -> None:
    """Refuse a place that cannot be written, or a name that is probably a table's."""
    check_destination(path, inputs)
    suffix = path.suffix.lower()
    if suffix in _SHARED_SUFFIXES and (not path.exists() or _is_model_file(path)):
        return
    if suffix in (".txt", *PACKED_SUFFIXES) or named_format(path.name):
        raise InputError(f"{path} is named like a table. Name a model like {path.stem}.model.")


def _is_model_file(path: Path) -> bool:
    with suppress(*_DAMAGE), zipfile.ZipFile(path) as archive:
        return _HEADER in archive.namelist()
    return False


def load(path: str | os.PathLike[str]) -> Detector:
    """Read a model file. No code in it is run or imported, and every array is checked.

    Parameters
    ----------
    path
        A file from `save` or `oddrows fit`, of this release or an earlier one.

    Returns
    -------
    Detector
        Fitted, and giving the scores that it gave when it was saved.

    Examples
    --------
    >>> import oddrows, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save(oddrows.KNNDetector(n_neighbors=1).fit([[0], [1], [3]]), f"{folder}/knn.model")
    ...     load(f"{folder}/knn.model")
    KNNDetector(n_neighbors=1)
    """
    if not Path(path).is_file():
        raise InputError(f"There is no model file at {path}. Make one with `oddrows fit`.")
    try:
        with zipfile.ZipFile(path) as archive:
            header = _read(archive)
        if (method := header["method"]) not in METHODS:
            raise _IntactFileError(
                f"{path} is a model of the method {method!r}, which is not known here. Import and "
                "register its detector first, or upgrade oddrows."
            )
        detector = METHODS[method].load()().set_params(**header["parameters"])
        return detector.restore(restore_entries(detector.saved_attributes(), header["state"]))
    except (TooLargeError, _IntactFileError):
        raise
    except _DAMAGE as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise InputError(
            f"{path} is not a model file that oddrows can open: {cause}. "
            "Use a good copy, or fit the model again."
        ) from error


def _parameter(value: Any) -> Any:
    """JSON for a NumPy value. A `forest` parameter becomes null: its trees are saved as arrays."""
    if hasattr(value, "get_params"):
        return None
    return value.tolist() if hasattr(value, "tolist") else list(value)


def _read(archive: zipfile.ZipFile) -> dict[str, Any]:
    """The header in today's version, with its arrays in place."""
    if (size := sum(member.file_size for member in archive.infolist())) > MOST_UNPACKED_BYTES:
        raise TooLargeError(
            f"{archive.filename} unpacks to {size / 2**30:,.1f} GiB; the limit for a model is "
            f"{MOST_UNPACKED_BYTES // 2**30} GiB. Fit it on fewer rows."
        )
    header = json.loads(text := archive.read(_HEADER))
    if header["format"] != FORMAT:
        raise InputError(f"its format is {header['format']!r}")
    if header["version"] > VERSION:
        raise _IntactFileError(
            f"{archive.filename} has format version {header['version']}: upgrade oddrows."
        )
    arrays = {
        name: np.load(io.BytesIO(archive.read(name)), allow_pickle=False)
        for name in archive.namelist()
        if name.endswith(".npy")
    }
    if header["version"] == 1:
        return version_1.migrate(header, arrays)
    return json.loads(text, object_hook=lambda v: arrays.pop(v[_ARRAY]) if _ARRAY in v else v)


def fitted_detector(given: Any, job: str) -> Detector:
    """`given` itself if it is a fitted detector, or else the one in that model file."""
    if isinstance(given, str | os.PathLike):
        return load(given)
    if not isinstance(given, Detector):
        raise InputError(f"{job} takes a fitted detector or a model file, and then the table.")
    given._check_fitted()
    return given
