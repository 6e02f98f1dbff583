"""Splitting delimited text into records and fields, however loosely it is quoted.

Once every quote opens, closes or doubles, a line break ends a record exactly when an even number
of quotes comes before it. That is what lets a stream be cut into blocks that parse on their own.
"""

import re
from collections.abc import Iterable, Iterator
from io import BytesIO
from itertools import compress

import numpy as np

from oddrows.arrays import Ints
from oddrows.errors import InputError
from oddrows.io.read.decoding import check_row_length

_QUOTE = ord('"')
_RECORD = re.compile(rb'(?:[^"\n]++|"[^"]*+")*+\n')


def whole_records(blocks: Iterable[bytes], separator: str) -> Iterator[bytes]:
    """Blocks of whole lines, cut again so that no quoted cell spans two."""
    rest, has_escapes = b"", False
    for lines in blocks:
        has_escapes = has_escapes or escapes_quotes(rest, lines, separator)
        lines = _unescaped(lines) if has_escapes else lines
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


def record_lines(block: bytes) -> Ints:
    """The line, from 0, on which each record starts."""
    codes = np.frombuffer(block, np.uint8)
    n_quotes = np.searchsorted(np.flatnonzero(codes == _QUOTE), np.flatnonzero(codes == ord("\n")))
    return np.append(0, np.flatnonzero(n_quotes % 2 == 0) + 1)[:-1]


def without_blank_lines(block: bytes, separator: str) -> tuple[bytes, list[bool]]:
    """The other records, and which they are."""
    padding = b" \t\r\n".replace(separator.encode(), b"")
    records = list(split_records(block) if b'"' in block else BytesIO(block))
    is_filled = [bool(record.strip(padding)) for record in records]
    return b"".join(compress(records, is_filled)), is_filled


def with_bare_na_blank(block: bytes, separator: str) -> bytes:
    """R writes the text NA in quotes, and a missing cell as NA without them."""
    mark = re.escape(separator.encode())
    return re.sub(rb'("[^"]*")|(?<![^%b\n])NA(?=[%b\r\n])' % (mark, mark), rb"\1", block)


def escapes_quotes(rest: bytes, lines: bytes, separator: str) -> bool:
    """Whether quotes make sense only if a backslash escapes them, as Spark and MySQL write."""
    if b"\\" not in lines or b'\\"' not in lines:  # a search for one byte is far quicker
        return False
    is_sound = _is_regular(rest + lines, separator) and not (rest + lines).count(b'"') % 2
    return not is_sound and _is_regular(rest + _unescaped(lines), separator)


def _unescaped(lines: bytes) -> bytes:
    return re.sub(rb'\\(["\\])', lambda found: b'""' if found[1] == b'"' else b"\\", lines)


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
