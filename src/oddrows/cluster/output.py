"""A folder of Parquet parts, which appears only once it is whole."""

import os
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from oddrows.errors import InputError
from oddrows.io.write.writing import EXTENSIONS

Output = str | os.PathLike[str] | None

_PART_NAME = re.compile(r"oddrows-\d+\.parquet")
_OTHER_FORMATS = tuple(extension for extension in EXTENSIONS if extension != ".parquet")


def part_name(index: int) -> str:
    return f"oddrows-{index:06}.parquet"


def _check_folder(output: str | os.PathLike[str], inputs: Sequence[Path]) -> None:
    """Refuse, before any work is done, a folder that cannot or must not be written."""
    folder = Path(output)
    if output == "-" or folder.name.lower().endswith(_OTHER_FORMATS) or folder.is_file():
        raise InputError(f"A cluster writes a folder of Parquet files, which {output} cannot be.")
    place = folder.resolve()
    if any(path.resolve().is_relative_to(place) for path in inputs):
        raise InputError(f"{folder} holds an input, which would be lost. Choose another name.")
    if folder.is_dir() and not all(_PART_NAME.fullmatch(path.name) for path in folder.iterdir()):
        raise InputError(f"{folder} holds files that oddrows did not write. Choose another name.")
    if not (place.parent.is_dir() and os.access(place.parent, os.W_OK)):
        raise InputError(f"Cannot write {folder}: {place.parent} is no folder that can be written.")


@contextmanager
def staged(output: Output, inputs: Sequence[Path]) -> Iterator[Path | None]:
    """Yield a hidden folder for the parts, which replaces `output` if all goes well."""
    if output is None:
        yield None
        return
    _check_folder(output, inputs)
    folder = Path(output).resolve()
    scratch = folder.with_name(f".oddrows-unfinished-{os.urandom(6).hex()}")
    parts = scratch / "parts"
    parts.mkdir(parents=True)
    try:
        yield parts
        _check_folder(output, inputs)
        # A worker that died leaves its temporary files behind.
        for path in [path for path in parts.iterdir() if not _PART_NAME.fullmatch(path.name)]:
            path.rename(scratch / path.name)
        if folder.exists():
            folder.rename(scratch / "replaced")
        parts.rename(folder)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
