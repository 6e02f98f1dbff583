"""Records and fields of delimited text, and the mending of quotes that break the rules.

Once every quote opens, closes or doubles, a line break ends a record exactly when an even number
of quotes comes before it. That is what lets a stream be cut into blocks that parse on their own.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

import numpy as np

from oddrows.errors import InputError
from oddrows.io.read.decoding import check_row_length

_QUOTE = ord('"')
_RECORD = re.compile(rb'(?:[^"\n]++|"[^"]*+")*+\n')


def whole_records(blocks: Iterable[bytes], separator: str) -> Iterator[bytes]:
    """Blocks of whole lines, cut again so that no quoted cell spans two."""
    rest = b""
    for lines in blocks:
        block, rest = rest + lines, b""
        if b'"' in block:
            if not _is_regular(block, separator):
                block = _mended(block, separator)
            end = _end_of_records(block)
            block, rest = block[:end], block[end:]
            check_row_length(len(rest))
        if block:
            yield block
    if rest:
        start = rest[:40].decode(errors="ignore").splitlines()[0]
        raise InputError(f"a quote is never closed in the row that starts {start!r}. Close it.")


def split_records(block: bytes) -> Iterator[bytes]:
    return (found[0] for found in _RECORD.finditer(block))


def split_fields(record: bytes, separator: str) -> list[str]:
    text = record.decode(errors="replace").rstrip("\r\n")
    if '"' not in text:
        return text.split(separator)
    mark = re.escape(separator)
    fields = re.findall(f'(?:"((?:[^"]|"")*+)"|([^{mark}]*)){mark}', text + separator)
    return [quoted.replace('""', '"') or bare for quoted, bare in fields]


def without_blank_lines(block: bytes, separator: str) -> bytes:
    padding = b" \t\r\n".replace(separator.encode(), b"")
    records = split_records(block) if b'"' in block else block.splitlines(keepends=True)
    return b"".join(record for record in records if record.strip(padding))


def with_bare_na_blank(block: bytes, separator: str) -> bytes:
    """R writes the text NA in quotes, and a missing cell as NA without them."""
    mark = re.escape(separator.encode())
    return re.sub(rb'("[^"]*")|(?<![^%b\n])NA(?=[%b\r\n])' % (mark, mark), rb"\1", block)


def _is_regular(block: bytes, separator: str) -> bool:
    codes = np.frombuffer(block, np.uint8)
    quotes = np.flatnonzero(codes == _QUOTE)
    may_adjoin = np.zeros(256, dtype=bool)
    may_adjoin[list(f'{separator}"\r\n'.encode())] = True
    # The block ends with a line break, which is thus also what precedes position 0.
    before, after = codes[quotes[::2] - 1], codes[quotes[1::2] + 1]
    return bool(may_adjoin[before].all() and may_adjoin[after].all())


def _mended(block: bytes, separator: str) -> bytes:
    """Drop the spaces around quoted cells, and quote cells such as 5" pipe."""
    mark = re.escape(separator.encode())
    padding = b"" if separator == " " else b" *"
    quoted = rb'%b("(?:[^"]++|"")*+(?:"|\Z))%b(?=[%b\r\n]|\Z)' % (padding, padding, mark)
    bare = rb'[^%b\r\n"]*+"[^%b\r\n]*' % (mark, mark)
    cell = re.compile(rb"(?<![^%b\r\n])(?:%b|%b)" % (mark, quoted, bare))
    return cell.sub(lambda found: found[1] or b'"%b"' % found[0].replace(b'"', b'""'), block)


def _end_of_records(block: bytes) -> int:
    end = len(block)
    n_quotes = block.count(b'"')
    while n_quotes % 2:
        start = block.rfind(b"\n", 0, block.rfind(b'"', 0, end)) + 1
        n_quotes -= block.count(b'"', start, end)
        end = start
    return end
