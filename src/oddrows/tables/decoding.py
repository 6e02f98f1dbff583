"""A stream of bytes in any encoding, as blocks of whole lines in UTF-8."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterator
from typing import IO

from oddrows.errors import InputError, TooLargeError
from oddrows.tables.limits import LONGEST_ROW

# With every encoding to choose from, a few accents are often taken for another alphabet.
_NARROW = ["cp1252", "cp932", "cp1251", "gb18030", "cp949"]
_WIDE = ["utf_16", "utf_16_le", "utf_16_be", "utf_32"]
# Without these, text is Western: the library would take a lone £ or °C for Japanese or Korean.
_NOT_WESTERN = re.compile(rb"[\x81-\x83\x86-\x89\x8d\x8f\x90\x98\x9d]|[\x80-\xff]{4}")
_SAMPLE_BYTES = 65_536


class Lines:
    """Iterate for the blocks. The encoding is settled by the first one that is not plain ASCII."""

    def __init__(self, stream: IO[bytes], encoding: str | None, block_bytes: int) -> None:
        self._stream = stream
        self._is_given = encoding is not None
        self.encoding = encoding and codecs.lookup(encoding).name
        #: May be changed between blocks.
        self.block_bytes = block_bytes
        self.had_bom = False

    @property
    def notes(self) -> list[str]:
        if self._is_given or self.encoding in (None, "utf-8"):
            return []
        return [f"Read as {self.encoding} text. If letters look wrong, give --encoding."]

    def __iter__(self) -> Iterator[bytes]:
        rest, ends_with_cr = b"", None
        for block in self._utf8_blocks():
            if ends_with_cr is None:
                self.had_bom = block.startswith(codecs.BOM_UTF8)
                block = block.removeprefix(codecs.BOM_UTF8)
                start = block[:_SAMPLE_BYTES]
                ends_with_cr = 2 * start.count(b"\r\n") + start.count(b"\n") < 2 * start.count(
                    b"\r"
                )
            block = rest + (block.replace(b"\r", b"\n") if ends_with_cr else block)
            end = block.rfind(b"\n") + 1
            rest = block[end:]
            check_row_length(len(rest))
            if end:
                yield block[:end]
        # DOS programs end a file with Ctrl-Z.
        if rest := rest.removesuffix(b"\x1a"):
            yield rest + b"\n"

    def _utf8_blocks(self) -> Iterator[bytes]:
        decoder = None
        try:
            while block := self._stream.read(self.block_bytes) + self._stream.readline(LONGEST_ROW):
                is_plain = block.isascii() and b"\0" not in block[:_SAMPLE_BYTES]
                if is_plain and self.encoding in (None, "utf-8"):
                    yield block
                    continue
                self.encoding = self.encoding or _find_encoding(block)
                decoder = decoder or codecs.getincrementaldecoder(self.encoding)()
                yield decoder.decode(block).encode()
            if decoder:
                decoder.decode(b"", final=True)
        except UnicodeError as error:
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
    sample = block[: min(_SAMPLE_BYTES, len(block) // 4 * 4)]
    is_wide = sample.count(0) > len(sample) / 20
    if not is_wide:
        if block.decode(errors="ignore").encode() == block:
            return "utf-8"
        lines = [line for line in block.splitlines() if not line.isascii()]
        sample = b"\n".join(lines[:500])
        if not _NOT_WESTERN.search(sample):
            return "cp1252"
    from charset_normalizer import from_bytes

    best = from_bytes(sample, cp_isolation=_WIDE if is_wide else _NARROW, threshold=0.5).best()
    if best is None:
        raise InputError(
            "it is not CSV, Excel, Parquet or JSON Lines, or its encoding is unusual. "
            "If it is text, give --encoding."
        )
    return codecs.lookup(best.encoding).name
