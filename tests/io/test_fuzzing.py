"""Damaged files give a table or a one-line `InputError`, and nothing else."""

import gzip
import io
import lzma
import random
import zipfile

import pytest

from oddrows.errors import InputError
from oddrows.io.read.reading import read_batches, read_table
from oddrows.preprocess.encoder import Encoder
from tests.io.test_formats import written, zipped

TRIALS = 100
TOKENS = [
    b'"',
    b",",
    b";",
    b"\n",
    b"\r",
    b"\0",
    b"\xff",
    b"{",
    b"[",
    b"-",
    b"9" * 30,
    b"NA",
    b"^.*$",
]


def damaged(content, draw):
    content = bytearray(content)
    for _ in range(draw.choice([1, 1, 2, 10])):
        at = draw.randrange(len(content) + 1)
        match draw.randrange(5):
            case 0:
                del content[at:]
            case 1:
                del content[at : at + draw.randrange(1, 40)]
            case 2:
                content[at:at] = draw.choice(TOKENS)
            case _:
                content[at : at + 1] = draw.randbytes(1)
    return bytes(content)


def damaged_inside(workbook, draw):
    """A sound archive around damaged XML."""
    with (
        zipfile.ZipFile(io.BytesIO(workbook)) as old,
        zipfile.ZipFile(out := io.BytesIO(), "w") as new,
    ):
        victim = draw.choice(["sheet1.xml", "sheet1.xml", "Strings.xml", "book.xml", "styles.xml"])
        for name in old.namelist():
            part = old.read(name)
            new.writestr(name, damaged(part, draw) if name.endswith(victim) else part)
    return out.getvalue()


FORMS = {
    "csv": (lambda frame: written(frame.write_csv), damaged),
    "quoted": (lambda f: f.write_csv(quote_style="always", separator=";").encode(), damaged),
    "utf-16": (lambda frame: frame.write_csv().encode("utf-16"), damaged),
    "gzip": (lambda frame: gzip.compress(written(frame.write_csv), mtime=0), damaged),
    "jsonl": (lambda frame: written(frame.write_ndjson), damaged),
    "parquet": (lambda frame: written(frame.write_parquet), damaged),
    "xlsx": (lambda frame: written(frame.write_excel), damaged),
    "json": (lambda frame: written(frame.write_json), damaged),
    "arrow": (lambda frame: written(frame.write_ipc), damaged),
    "zip": (lambda frame: zipped(t_csv=frame.write_csv()), damaged),
    "xz": (lambda frame: lzma.compress(written(frame.write_csv)), damaged),
    "xml": (lambda frame: written(frame.write_excel), damaged_inside),
}


def read_and_encode(path):
    table = read_table(path)
    encoder, (values, _, _) = Encoder.fit(table)
    assert values.shape == (len(table), len(encoder.columns))
    assert sum(len(encoder.encode(part).values) for part in read_batches(path)) == len(table)


@pytest.mark.parametrize("form", FORMS)
def test_a_damaged_file_is_read_or_refused_in_one_line(form, orders, saved):
    save, damage = FORMS[form]
    sound, draw, messages = save(orders.head(8)), random.Random(0), []
    for _ in range(TRIALS):
        try:
            read_and_encode(saved(damage(sound, draw)))
        except InputError as error:
            messages.append(str(error))
    assert messages
    assert not any("\n" in message for message in messages)
