"""A stream of bytes in any encoding, as blocks of whole lines in UTF-8."""

import codecs
import re
from collections.abc import Iterator
from io import BufferedReader
from itertools import chain, filterfalse, islice

import chardet

from oddrows.errors import InputError, TooLargeError
from oddrows.io.signatures import unknown_format
from oddrows.table.limits import LONGEST_ROW

_SAMPLE_BYTES = 65_536
_SAMPLE_LINES = 2_000
# No older encoding uses these bytes inside a letter.
_SEPARATOR = re.compile(rb'[,;"\t\r\n]')
_CONTROL = re.compile(rb"[\x00-\x08]")


class Lines:
    """Iterate for the blocks. The first one settles the encoding."""

    def __init__(self, stream: BufferedReader, encoding: str | None, block_bytes: int) -> None:
        self._stream = stream
        self._is_given = encoding is not None
        self.encoding = encoding and codecs.lookup(encoding).name
        self._block_bytes = block_bytes
        self.had_bom = False
        #: A pattern for what ends a line, by which `fix` finds the same lines again.
        self.line_break = "\n"

    @property
    def notes(self) -> list[str]:
        if self._is_given or self.encoding == "utf-8":
            return []
        return [f"Read as {self.encoding} text. If letters look wrong, give --encoding."]

    def __iter__(self) -> Iterator[bytes]:
        rest = b""
        for number, block in enumerate(self._utf8_blocks()):
            if not number:
                self.had_bom = block.startswith(codecs.BOM_UTF8)
                block = block.removeprefix(codecs.BOM_UTF8)
                start = block[:_SAMPLE_BYTES]
                n_lone_cr = start.count(b"\r") - start.count(b"\r\n")
                if 2 * n_lone_cr > start.count(b"\n"):
                    self.line_break = "\r\n?|\n"
            if self.line_break != "\n":
                block = re.sub(self.line_break.encode(), b"\n", block)
            block = rest + block
            end = block.rfind(b"\n") + 1
            rest = block[end:]
            check_row_length(len(rest))
            if end:
                yield block[:end]
        # DOS programs end a file with Ctrl-Z.
        if rest := rest.removesuffix(b"\x1a"):
            yield rest + b"\n"

    def _read_block(self) -> bytes:
        block = self._stream.read(self._block_bytes) + self._stream.readline(LONGEST_ROW)
        # In UTF-16 the line break has a second byte.
        is_cut = len(block) % 2 and self._stream.peek().startswith(b"\0")
        return block + self._stream.read(1) if is_cut else block

    def _utf8_blocks(self) -> Iterator[bytes]:
        first = self._read_block()
        self.encoding = self.encoding or _find_encoding(first)
        blocks = chain([first], iter(self._read_block, b""))
        try:
            yield from map(str.encode, codecs.iterdecode(blocks, self.encoding))
        except UnicodeError as error:
            if self.encoding == "utf-8" and _CONTROL.search(first, 0, _SAMPLE_BYTES):
                raise unknown_format() from None
            raise InputError(
                f"it is not all {self.encoding} text ({getattr(error, 'reason', error)}). "
                "Give --encoding, or save it as UTF-8."
            ) from None


def check_row_length(n_bytes: int) -> None:
    if n_bytes > LONGEST_ROW:
        raise TooLargeError(
            f"a row is longer than the limit of {LONGEST_ROW:,} bytes. Is a quote left open?"
        )


def _find_encoding(block: bytes) -> str:
    sample = block if b"\0" in block else _cells_beyond_ascii(block)
    # Offered the code pages of DOS and old Macs, it takes a lone ° or £ for one of them.
    found = chardet.detect(
        sample,
        max_bytes=len(sample) or 1,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
    )
    if not found["encoding"] and found["mime_type"] != "application/octet-stream":
        raise unknown_format(found["mime_type"])
    name = codecs.lookup(found["encoding"] or "ascii").name
    return "utf-8" if name in ("ascii", "utf-8-sig") else name


def _cells_beyond_ascii(block: bytes) -> bytes:
    """The cells that show the encoding, once each. A table's numbers would drown them."""
    lines = islice(filterfalse(bytes.isascii, block.splitlines()), _SAMPLE_LINES)
    cells = filterfalse(bytes.isascii, _SEPARATOR.split(b"\n".join(lines)))
    return b" ".join(dict.fromkeys(cells))
