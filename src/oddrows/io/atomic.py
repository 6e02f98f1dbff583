"""Writing a file so that an earlier one is replaced whole, or not at all."""

import os
import re
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from oddrows.errors import InputError, first_line
from oddrows.redaction import redacted


def check_destination(path: Path, inputs: Sequence[str | Path] = ()) -> None:
    """Refuse, before any work is done, a path that cannot or must not be written."""
    if re.match(r"[a-zA-Z][\w+.-]+:[/\\]", str(path)):
        raise InputError(f"Cannot write to the URL {redacted(path.as_posix())}. Give a path.")
    with _writing_errors(path):
        if path.is_dir():
            raise InputError(f"{path} is a folder. Give the name of a file in it.")
        if not path.parent.is_dir():
            raise InputError(f"Cannot write {path}: there is no folder {path.parent}.")
        if path.exists() and any(_is_same_file(path, other) for other in inputs):
            raise InputError(f"{path} is an input, and would be overwritten. Choose another name.")
        if not os.access(path if path.exists() else path.parent, os.W_OK):
            raise InputError(f"Cannot write {path}: permission denied. Choose another place.")


def _is_same_file(path: Path, other: str | Path) -> bool:
    """Standard input, "-", is a file too if the shell opened one for it."""
    try:
        status = os.fstat(sys.stdin.fileno()) if str(other) == "-" else Path(other).stat()
    except (OSError, ValueError, AttributeError):
        return False
    return path.is_file() and os.path.samestat(path.stat(), status)


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a temporary path with the same extension, which becomes `path` if all goes well."""
    check_destination(path)
    with _writing_errors(path):
        if path.exists() and not path.is_file():
            yield path  # a pipe or a device has no earlier content to protect
            return
        target = Path(os.path.realpath(path))
        temporary = target.with_name(f".oddrows-{os.urandom(6).hex()}{path.suffix}")
        temporary.touch(exist_ok=False)
        try:
            if target.exists():
                shutil.copymode(target, temporary)
            yield temporary
            with temporary.open("rb+") as written:
                os.fsync(written.fileno())
            temporary.replace(target)
        finally:
            temporary.unlink(missing_ok=True)


@contextmanager
def _writing_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        cause = error.strerror or first_line(error)
        raise InputError(f"Cannot write {path}: {cause}. Any earlier file is unchanged.") from error
