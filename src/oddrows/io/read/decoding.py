"""A stream of bytes in any encoding, as blocks of whole lines in UTF-8."""

import codecs
import re
from collections.abc import Iterator
from io import BufferedReader
from itertools import chain

import chardet

from oddrows.errors import InputError, TooLargeError
from oddrows.io.signatures import unknown_format
from oddrows.table.limits import LONGEST_ROW

_SAMPLE_BYTES = 65_536
_UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_CONTROL = re.compile(rb"[\x00-\x08]")


class Lines:
    """Iterate for the blocks. Unless an encoding is given, the text must be Unicode."""

    def __init__(self, stream: BufferedReader, encoding: str | None, block_bytes: int) -> None:
        self._stream = stream
        self.encoding = encoding and codecs.lookup(encoding).name
        self._block_bytes = block_bytes
        self.had_bom = False

    def __iter__(self) -> Iterator[bytes]:
        rest, ends_with_cr = b"", None
        for block in self._utf8_blocks():
            if ends_with_cr is None:
                self.had_bom = block.startswith(codecs.BOM_UTF8)
                block = block.removeprefix(codecs.BOM_UTF8)
                start = block[:_SAMPLE_BYTES]
                n_lone_cr = start.count(b"\r") - start.count(b"\r\n")
                ends_with_cr = 2 * n_lone_cr > start.count(b"\n")
            block = rest + (block.replace(b"\r", b"\n") if ends_with_cr else block)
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
        self.encoding = self.encoding or _unicode_form(first)
        blocks = chain([first], iter(self._read_block, b""))
        try:
            yield from map(str.encode, codecs.iterdecode(blocks, self.encoding))
        except UnicodeError:
            if self.encoding == "utf-8" and _CONTROL.search(first, 0, _SAMPLE_BYTES):
                raise unknown_format() from None
            raise InputError(
                f'it is not all {self.encoding} text. Save it as UTF-8 ("CSV UTF-8" in Excel), or '
                "give the table's --encoding: cp1252 for Western Europe and the Americas, cp1250, "
                "cp1251, shift_jis, gbk, big5 and so on."
            ) from None


def check_row_length(n_bytes: int) -> None:
    if n_bytes > LONGEST_ROW:
        raise TooLargeError(
            f"a row is longer than the limit of {LONGEST_ROW:,} bytes. Is a quote left open?"
        )


def _unicode_form(block: bytes) -> str:
    """UTF-8 or UTF-16, say. No older encoding is guessed, since a table has too few words."""
    found = chardet.detect(block, include_encodings=_UNICODE, no_match_encoding="utf-8")
    if not found["encoding"] and found["mime_type"] != "application/octet-stream":
        raise unknown_format(found["mime_type"])
    return codecs.lookup(found["encoding"] or "utf-8").name.removesuffix("-sig")
