"""Where a table is kept: a path, a URL of object storage or of a database, or an open file."""

import glob
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from oddrows.errors import InputError, close_match
from oddrows.io.extras import missing_extra
from oddrows.redaction import redacted
from oddrows.text import printable

_SCHEME = re.compile(r"([a-zA-Z][\w+.-]+)://")
#: The extra that installs fsspec's package for each scheme. Any other scheme is a database's.
_EXTRAS = {
    **dict.fromkeys(["s3", "s3a"], "s3"),
    **dict.fromkeys(["gs", "gcs"], "gcs"),
    **dict.fromkeys(["az", "abfs", "abfss"], "azure"),
    **dict.fromkeys(["http", "https"], "http"),
}


@dataclass(frozen=True, repr=False)
class InMemoryFile:
    """A source's unpacked bytes and its names, kept in memory so that it can be read twice."""

    content: bytes
    shown: str
    short_name: str


def scheme_of(source: Any) -> str | None:
    found = _SCHEME.match(source) if isinstance(source, str) else None
    return found[1].lower() if found else None


def is_remote(source: Any) -> bool:
    return scheme_of(source) in _EXTRAS


def is_database_url(source: Any) -> bool:
    return scheme_of(source) not in (None, "file", *_EXTRAS)


def is_open_file(source: Any) -> bool:
    return hasattr(type(source), "read") or (
        hasattr(type(source), "__enter__") and hasattr(source, "read")
    )


def local_path(source: Any) -> Path | None:
    """The file on this machine, if there is one. "-" stands for standard input."""
    if is_open_file(source):
        name = getattr(source, "name", None)
        return Path(name) if isinstance(name, str) and os.path.isfile(name) else None  # noqa: PTH113
    if scheme_of(source) in ("sqlite", "file"):
        source = re.sub(r"(?i)^(sqlite:///?|file://)|\?.*", "", source)
    elif scheme_of(source):
        return None
    return Path(source if os.path.lexists(source) else os.path.expanduser(source))  # noqa: PTH111


def shown(source: Any) -> str:
    """What to call it in a message."""
    if isinstance(source, InMemoryFile):
        return source.shown
    if is_open_file(source):
        return printable(local_path(source) or "the open file")
    return "standard input" if str(source) == "-" else printable(redacted(source))


def short_name(source: Any) -> str:
    """What to call it in a summary: a file's own name."""
    if isinstance(source, InMemoryFile):
        return source.short_name
    return Path(shown(source).partition("?")[0] if scheme_of(source) else shown(source)).name


def open_bytes(source: Any) -> IO[bytes]:
    if (path := local_path(source)) is None:
        with _remote(source) as (system, key):
            return system.open(key, "rb")
    if path.is_dir():
        raise InputError("it is a folder. Name a file in it.")
    if not path.exists():
        hint = close_match(path.name, os.listdir(path.parent)) if path.parent.is_dir() else ""  # noqa: PTH208
        raise InputError(f"there is no such file. {hint}".strip())
    return path.open("rb")


def is_folder(source: str) -> bool:
    if (path := local_path(source)) is not None:
        return path.is_dir()
    if not _can_list(source):
        return False
    with _remote(source) as (system, key):
        try:
            return bool(system.isdir(key))
        except PermissionError:  # a user who may read one file may still be unable to list
            return False


def is_glob(source: str) -> bool:
    is_listable = _can_list(source) or not (scheme_of(source) or os.path.lexists(source))
    return is_listable and glob.escape(source) != source


def matches(pattern: str) -> list[str]:
    if not is_remote(pattern):
        # Unlike Path.glob, this takes absolute patterns and skips hidden names.
        return glob.glob(str(local_path(pattern)), recursive=True)  # noqa: PTH207
    with _remote(pattern) as (system, key):
        return [_sibling_url(pattern, key, found) for found in system.glob(key)]


def files_under(folder: str) -> list[str]:
    """Their paths from the folder on, with / between the parts."""

    def refuse(error: OSError) -> None:
        raise error

    if (root := local_path(folder)) is not None:
        walk = os.walk(root, onerror=refuse, followlinks=True)
        return [Path(at, n).relative_to(root).as_posix() for at, _, names in walk for n in names]
    with _remote(folder) as (system, key):
        found = (name.removeprefix(key).lstrip("/") for name in system.find(key))
        return [name for name in found if name and not name.endswith("/")]


@contextmanager
def remote_errors(source: Any) -> Iterator[None]:
    """Each store's client has errors of its own, with no base class in common."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        if not is_remote(source):
            raise
        cause = "there is no such file" if isinstance(error, FileNotFoundError) else str(error)
        raise InputError(f"{printable(redacted(cause or repr(error), source), 300)}.") from None


def _can_list(source: str) -> bool:
    return is_remote(source) and not source.lower().startswith("http")


def _sibling_url(url: str, key: str, other_key: str) -> str:
    """The URL of another key in the same store, which keeps any account that the URL names."""
    start, _, place = url.split("/")[:3]
    path = f"{place}/{other_key.partition('/')[2]}" if "/" in key else other_key
    return f"{start}//{path}"


@contextmanager
def _remote(url: str) -> Iterator[tuple[Any, str]]:
    with remote_errors(url):
        try:
            from fsspec.core import url_to_fs

            # A listing that is remembered would hide the files written since.
            system, key = url_to_fs(url, use_listings_cache=False)
        except ImportError:
            scheme = scheme_of(url) or ""
            raise missing_extra(f"reading {scheme}://", _EXTRAS[scheme]) from None
        yield system, key
