"""Telling a file's format by its first bytes, or by its name where they leave that open."""

import re
from pathlib import PurePosixPath

from oddrows.errors import InputError

#: The usual endings of each format's files.
SUFFIXES = {
    "text": (".csv", ".tsv"),
    "json lines": (".jsonl", ".ndjson"),
    "json": (".json",),
    "workbook": (".xlsx", ".xlsm", ".xltx", ".xltm", ".xls", ".ods"),
    "parquet": (".parquet", ".parq", ".pq"),
    "arrow": (".arrow", ".arrows", ".feather", ".ipc"),
    "dta": (".dta",),
    "sav": (".sav", ".zsav"),
    "por": (".por",),
    "sas7bdat": (".sas7bdat",),
    "xport": (".xpt",),
}
PACKED_SUFFIXES = (".gz", ".bz2", ".xz", ".zst", ".zip")

_READABLE = {
    "workbook": rb"PK\x03\x04|\xd0\xcf\x11\xe0",
    "parquet": rb"PAR1[\x00-\x08\x15]",
    "arrow": rb"ARROW1\0\0|\xff\xff\xff\xff..\0\0|..\0\0\x10\0\0\0\0\0\x0a\0",
    "sqlite": rb"SQLite format 3\0",
    "dta": rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01\0",
    "sav": rb"\$FL[23]@",
    "sas7bdat": rb"\0{12}\xc2\xea\x81\x60",
    "xport": rb"HEADER RECORD\*{7}LIB",
    "json": rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*("|\})|\s*\[\s*\[',
}
_FOREIGN = {
    "an ORC file": rb"ORC[\x00-\x08\x0a\x11\x80-\xff]",
    "an Avro file": rb"Obj\x01",
    "an HDF5 or NetCDF file": rb"\x89HDF|CDF[\x01\x02\x05]",
    "a MATLAB file": rb"MATLAB \d\.\d MAT",
    "a NumPy file": rb"\x93NUMPY",
    "a Python pickle": rb"\x80[\x02-\x05]",
    "an R data file": rb"RD[XAB][23]\n|X\n\0\0\0[\x02\x03]",
    "a DuckDB database": rb".{8}DUCK[\x00-\x7f]\0\0\0",
    "an Access database": rb"\0\x01\0\0Standard (Jet|ACE)",
    "a Feather file of version 1": rb"FEA1\0|FEA1.*[\x00-\x08]",
    "an encrypted Parquet file": rb"PARE.*[\x00-\x08]",
    "a PDF document": rb"%PDF-",
    "a tar archive": rb".{257}ustar",
    "a web page": rb"(?i:(\xef\xbb\xbf)?\s*<(!doctype html|html|table)\b)",
    "an XML file": rb"(\xef\xbb\xbf)?\s*<\?xml ",
}


def suffix_of(name: str) -> str:
    """Such as ".csv" for data.CSV.gz."""
    suffixes = PurePosixPath(name.lower()).suffixes
    return next((s for s in reversed(suffixes) if s not in PACKED_SUFFIXES), "")


def named_format(name: str) -> str | None:
    return next((kind for kind, ends in SUFFIXES.items() if suffix_of(name) in ends), None)


def format_of(start: bytes, name: str) -> str:
    """A key of `SUFFIXES`, or "sqlite"."""
    named = named_format(name)
    for kind, signature in _READABLE.items():
        if re.match(signature, start, re.DOTALL):
            return kind
    for description, signature in _FOREIGN.items():
        if re.match(signature, start, re.DOTALL):
            raise unknown_format(description)
    # Many a file that is called .xls holds text.
    return named if named in ("json", "json lines", "parquet", "por") else "text"


def unknown_format(description: str | None = None) -> InputError:
    """`description` is in words, or a MIME type."""
    if description and " " not in description:
        description = f"a file of type {description}"
    named = description and f"{description}, which oddrows does not read"
    what = named or "in no format that oddrows reads"
    return InputError(f"it is {what}. Save the table as CSV, Excel or Parquet.")
