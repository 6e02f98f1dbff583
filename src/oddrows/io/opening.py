"""Opening a source as a stream of unpacked bytes."""

from __future__ import annotations

import bz2
import gzip
import io
import lzma
import re
import shutil
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

from oddrows.errors import InputError, TooLargeError, first_line
from oddrows.forking import check_polars_usable
from oddrows.io import storage
from oddrows.io.signatures import PACKED_SUFFIXES, named_format, unknown_format
from oddrows.io.storage import InMemoryFile
from oddrows.redaction import redacted
from oddrows.table import limits
from oddrows.table.frames import POLARS_ERRORS
from oddrows.text import listed, printable

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_UNPACKERS: dict[bytes, Callable[[Any], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9](1AY&SY|\x17rE8P)": bz2.open,
    rb"\xfd7zXZ\0": lzma.open,
    rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18": zstd.open,
}
_FOREIGN_ARCHIVES = {
    "workbook.bin": "a binary Excel workbook (.xlsb)",
    "word/document.xml": "a Word document",
    "ppt/presentation.xml": "a PowerPoint file",
    ".iwa": "an Apple Numbers file",
    ".npy": "a NumPy archive",
}
_DAMAGE = (
    EOFError,
    zlib.error,
    gzip.BadGzipFile,
    lzma.LZMAError,
    zstd.ZstdError,
    zipfile.BadZipFile,
)


class _CountingReader(io.RawIOBase):
    """Counts the bytes that are read from a stream. It fills each buffer, and closes nothing."""

    def __init__(self, stream: Any, packed: _CountingReader | None = None) -> None:
        self._stream, self._packed = stream, packed
        self.n_bytes = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        size = 0
        while size < len(buffer) and (more := self._stream.read(len(buffer) - size)):
            buffer[size : size + len(more)] = more
            size += len(more)
        self.n_bytes += size
        if self._packed:
            limits.check_unpacked(self._packed.n_bytes, self.n_bytes)
        return size


@dataclass
class OpenedFile:
    stream: io.BufferedReader[Any]
    #: The name that tells its format, which in an archive is the member's.
    name: str
    #: The file itself, if it is not packed: a path, or a remote file that can seek.
    file: Path | IO[bytes] | None
    #: The bytes unpacked so far for each that was read.
    unpacked_ratio: Callable[[], float]
    #: Whether it was given as text, so that it is now UTF-8.
    is_decoded: bool = False

    def whole(self, limit: int = limits.LARGEST_HELD) -> bytes:
        return _whole(self.stream, limit)

    @contextmanager
    def on_disk(self) -> Iterator[Path]:
        """For a library that takes only a path."""
        if isinstance(self.file, Path):
            yield self.file
            return
        with TemporaryDirectory(prefix="oddrows-") as folder:
            with (path := Path(folder, "table")).open("wb") as copy:
                shutil.copyfileobj(self.stream, copy)
            yield path


def read_into_memory(source: Any) -> InMemoryFile:
    with opened(source) as file:
        return InMemoryFile(file.whole(), storage.shown(source), file.name)


def damaged(error: BaseException) -> InputError:
    return InputError(f"it is damaged or cut short ({printable(first_line(error), 200)}).")


@contextmanager
def reading_errors(source: Any) -> Iterator[None]:
    """Turn whatever goes wrong in reading into one line that names the source."""
    check_polars_usable()
    opening = f"Cannot read {storage.shown(source)}"
    try:
        with storage.remote_errors(source):
            try:
                yield
            except (*_DAMAGE, *POLARS_ERRORS) as error:
                raise damaged(error) from None
    except InputError as error:
        cause = redacted(error, source)
        raise type(error)(f"{opening}: {cause[0].lower()}{cause[1:]}") from None
    except OSError as error:
        raise InputError(f"{opening}: {error.strerror or error}.") from None


@contextmanager
def opened(source: Any) -> Iterator[OpenedFile]:
    with reading_errors(source), ExitStack() as stack:
        file: Any = None
        given: Any
        is_decoded = False
        if isinstance(source, InMemoryFile):
            given = io.BytesIO(source.content)
        elif storage.is_open_file(source):
            given, is_decoded = _bytes_of(source)
        elif str(source) == "-":
            given = sys.stdin.buffer
        else:
            path = storage.local_path(source)
            given = stack.enter_context(storage.open_bytes(source))
            file = given if path is None else path if path.is_file() else None
            file = file if given.seekable() else None
        packed = plain = _CountingReader(given)
        stream, name = io.BufferedReader(packed), storage.short_name(source)
        start = stream.peek()
        if unpack := next((u for magic, u in _UNPACKERS.items() if re.match(magic, start)), None):
            plain, file = _CountingReader(stack.enter_context(unpack(stream)), packed), None
            stream = io.BufferedReader(plain)
        if stream.peek().startswith(b"PK\x03\x04"):
            content = file or io.BytesIO(_whole(stream, limits.LARGEST_HELD))
            archive = stack.enter_context(_archive(content))
            if member := _only_table(archive):
                packed.n_bytes, name, file = member.compress_size, member.filename, None
                plain = _CountingReader(stack.enter_context(_member(archive, member)), packed)
            elif not isinstance(content, Path):
                content.seek(0)
                plain = _CountingReader(content)
            stream = stream if plain is packed else io.BufferedReader(plain)
        yield OpenedFile(
            stream, name, file, lambda: plain.n_bytes / max(packed.n_bytes, 1), is_decoded
        )


def _bytes_of(file: Any) -> tuple[Any, bool]:
    try:
        if isinstance(file.read(0), str):
            return io.BytesIO(file.read().encode(errors="replace")), True
    except ValueError as error:
        raise InputError(f'{error}. Open it with mode "rb", or give its path.') from None
    return file, False


def _whole(stream: IO[bytes], limit: int) -> bytes:
    content = io.BytesIO()
    while block := stream.read(2**22):
        content.write(block)
        if content.tell() > limit:
            raise TooLargeError(
                f"it must be read whole, and is past the limit of {limit:,} bytes for that. "
                "Save it as a plain CSV, JSON Lines or Parquet file."
            )
    return content.getvalue()


def _archive(content: Any) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(content)
    except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
        raise InputError(f"it is damaged, or not a workbook or an archive ({error}).") from None


def _member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> IO[bytes]:
    try:
        return archive.open(member)
    except (RuntimeError, ValueError):
        raise InputError(
            "it is locked by a password, or packed in a rare way. Unpack it."
        ) from None


def _only_table(archive: zipfile.ZipFile) -> zipfile.ZipInfo | None:
    """The one table in an archive; None if the archive is itself a workbook."""
    names = [name.lower() for name in archive.namelist()]
    if "content.xml" in names or any(name.endswith("workbook.xml") for name in names):
        return None
    for ending, description in _FOREIGN_ARCHIVES.items():
        if any(name.endswith(ending) for name in names):
            raise unknown_format(description)
    files = [m for m in archive.infolist() if not re.search(r"(^|/)(\.|__MACOSX)|/$", m.filename)]
    tables = [member for member in files if named_format(member.filename)] or files
    if len(tables) != 1:
        held = listed([member.filename for member in tables], 5) or "nothing"
        raise InputError(f"it is an archive of {held}, not of one table. Unpack it, and name one.")
    if tables[0].filename.lower().endswith(PACKED_SUFFIXES):
        raise InputError(f"it is an archive of {printable(tables[0].filename)}. Unpack it first.")
    return tables[0]
