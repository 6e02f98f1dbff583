"""Each format and packing gives the same table, and one that we do not read is named."""

import bz2
import gzip
import io
import json
import lzma
import pickle
import sys
import tarfile
import zipfile
from datetime import UTC, date, datetime
from decimal import Decimal

import deltalake
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
from numpy.testing import assert_array_equal

import oddrows
from oddrows.errors import InputError, TooLargeError
from oddrows.io.opening import zstd
from oddrows.io.read.reading import read_batches, read_table
from oddrows.io.read.sources import read_whole
from oddrows.preprocess.encoder import Encoder
from oddrows.table import limits
from oddrows.table.adapters import as_table
from oddrows.table.options import ReadOptions
from oddrows.table.table import Table

FRAME = pd.DataFrame(
    {"kind": list("abc") * 10, "size": np.arange(30) + 0.25, "n": np.arange(30) % 4}
)
CSV = FRAME.to_csv(index=False).encode()


def zipped(**members):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name.replace("_", "."), data)
    return content.getvalue()


def written(write, **options):
    write(content := io.BytesIO(), **options)
    return content.getvalue()


def whole(source, **options):
    return read_whole(source, ReadOptions(**options))


CONTENTS = {
    "bz2": lambda: bz2.compress(CSV),
    "xz": lambda: lzma.compress(CSV),
    "zst": lambda: zstd.compress(CSV),
    "zip": lambda: zipped(t_csv=CSV, readme_txt="About", **{"__MACOSX/._t_csv": "x"}),
    "zipped workbook": lambda: zipped(t_xlsx=written(FRAME.to_excel, index=False)),
    "packed Parquet": lambda: gzip.compress(FRAME.to_parquet()),
    "Feather": lambda: written(FRAME.to_feather),
    "Arrow stream": lambda: written(pl.DataFrame(FRAME).write_ipc_stream),
    "Stata 114": lambda: written(FRAME.to_stata, write_index=False),
    "Stata 118": lambda: written(FRAME.to_stata, write_index=False, version=118),
    "indented JSON": lambda: FRAME.to_json(orient="records", indent=2),
    "JSON of lists": lambda: json.dumps(FRAME.to_dict("list")),
    "wrapped JSON": lambda: json.dumps({"n": 30, "results": FRAME.to_dict("records")}, indent=1),
    **{
        f"JSON {orient}": lambda orient=orient: FRAME.to_json(orient=orient)
        for orient in ("records", "columns", "index", "split")
    },
}


@pytest.mark.parametrize("form", CONTENTS)
def test_each_format_is_known_by_its_content(form, saved, monkeypatch):
    path = saved(CONTENTS[form](), "table")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(path.read_bytes())))
    expected = as_table(FRAME).text_rows(range(30))
    for table in (read_table(path), Table.concat(list(read_batches("-", rows=7)))):
        assert (table.names, table.text_rows(range(len(table)))) == (tuple(FRAME), expected)


@pytest.mark.parametrize("kind", ["sav", "por", "xport"])
def test_spss_and_sas_files(kind, tmp_path):
    getattr(pyreadstat, f"write_{kind}")(FRAME, path := tmp_path / f"t.{kind}")
    assert read_table(path).text_rows(range(30)) == as_table(FRAME).text_rows(range(30))


def test_spss_labels_dates_and_declared_gaps(tmp_path):
    frame = pd.DataFrame({"sex": [1, 2, 1], "age": [30, 99, 41], "on": [date(2024, 1, 2)] * 3})
    labels = {"sex": {1: "male", 2: "female"}, "age": {30: "the youngest"}}
    path = tmp_path / "t.sav"
    pyreadstat.write_sav(frame, path, variable_value_labels=labels, missing_ranges={"age": [99]})
    table = read_table(path)
    assert table.text_rows([0, 1]) == [["male", "30", "2024-01-02"], ["female", "", "2024-01-02"]]
    assert [note.split(": ")[1] for note in table.notes] == ["sex.", "age."]


@pytest.mark.parametrize(
    ("module", "extra", "form"),
    [("pyreadstat", "stats", "Stata 118"), ("pyarrow.ipc", "arrow", "Arrow stream")],
)
def test_a_missing_package_is_named_with_its_command(module, extra, form, saved, monkeypatch):
    path = saved(CONTENTS[form]())
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(InputError, match=rf'pip install "oddrows\[{extra}\]"'):
        read_table(path)


def test_home_and_open_files(saved, tmp_path, monkeypatch):
    path = saved(CSV.replace(b"a,", "é,".encode("cp1252")))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    with path.open("rb") as binary, path.open(encoding="cp1252") as text:
        for source in ("~/table.csv", "~/*.csv", "~", binary, text, io.BytesIO(path.read_bytes())):
            assert whole(source, encoding="cp1252").text_rows([0]) == [["é", "0.25", "0"]]
        assert not binary.closed
        binary.seek(0)
        with pytest.raises(InputError, match="is an input"):
            oddrows.scan(binary, output=path)


def tarred():
    with tarfile.open(fileobj=(content := io.BytesIO()), mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("t.csv"))
    return content.getvalue()


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (pickle.dumps(FRAME), "pickle"),
        (written(np.save, arr=np.eye(2)), "NumPy file"),
        (written(np.savez, a=np.eye(2)), "NumPy archive"),
        (b"Obj\x01\x04\x14avro.codec", "Avro"),
        (gzip.compress(b"X\n\0\0\0\x03\0\x04"), "R data"),
        (b"%PDF-1.7\n1 0 obj\n", "PDF"),
        (FRAME.to_html(), "web page"),
        (tarred(), "tar archive"),
        (zipped(**{"xl/workbook_bin": "x"}), "xlsb"),
        (zipped(a_csv=CSV, b_csv=CSV), "a.csv, b.csv"),
        (np.random.default_rng(0).bytes(2_000), "no format that oddrows reads"),
    ],
    ids=lambda value: value if len(value) < 20 and isinstance(value, str) else "",
)
def test_an_unknown_format_is_named(content, name, saved):
    with pytest.raises(InputError, match=name) as error:
        read_table(saved(content))
    assert "--encoding" not in str(error.value)


@pytest.mark.parametrize("first", ["ORC", "PAR1", "FEA1", "PARENT", "BZh9", "PK", "[id]"])
def test_a_first_name_like_a_signature_is_still_text(first, saved):
    assert read_table(saved(f"{first},b\n1,2\n3,4\n")).names == (first, "b")


@pytest.mark.parametrize(
    "pack", [gzip.compress, bz2.compress, lzma.compress, zstd.compress, lambda d: zipped(t_csv=d)]
)
def test_unpacking_stops_at_its_limit(pack, saved, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_FREELY", 1_000)
    assert len(read_table(saved(pack(CSV)))) == 30
    with pytest.raises(TooLargeError, match="500 times its size"):
        read_table(saved(pack(b"a,b\n" + b"1,1\n" * 100_000)))


def test_a_small_file_of_too_many_rows_is_refused_unread(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "free_bytes", lambda: 10**7)
    frame = pl.select(a=pl.repeat(1, 3_000_000))
    frame.write_parquet(tmp_path / "t.parquet")
    frame.write_ipc(tmp_path / "t.arrow", compression="zstd")
    for path in tmp_path.iterdir():
        with pytest.raises(TooLargeError, match="--cluster local"):
            read_table(path)


@pytest.mark.parametrize(
    ("encoding", "name", "towns"),
    [
        ("gbk", "城市", ["北京", "上海"]),
        ("big5", "城市", ["臺北市", "高雄市"]),
        ("cp874", "เมือง", ["กรุงเทพ", "ภูเก็ต"]),
        ("euc-kr", "도시", ["서울", "부산"]),
        ("cp1251", "город", ["Москва", "Казань"]),
        ("cp1250", "město", ["Plzeň", "České Budějovice"]),
        ("cp1252", "Größe", ["Köln", "Bonn"]),
        ("cp1252", "temp °C", ["hot", "cold"]),
        ("utf-8", "note", ["\x1b[0m", "\x07"]),
    ],
)
def test_legacy_encodings(encoding, name, towns, saved):
    text = FRAME.assign(**{name: towns * 15}).to_csv(index=False)
    assert read_table(saved(text.encode(encoding))).cells[name].to_list() == towns * 15


@pytest.mark.parametrize(
    ("encoding", "word"), [("cp1251", "Москва"), ("cp932", "名古屋"), ("cp949", "서울")]
)
def test_one_word_among_many_numbers_shows_the_encoding(encoding, word, saved):
    text = "height,weight,town\n" + "170.5,65.25,London\n" * 500 + f"165,60,{word}\n"
    assert read_table(saved(text.encode(encoding))).cells["town"][-1] == word


def test_quotes_escaped_by_a_backslash(saved):
    cells = ['pipe "big", red', '5"', "a\\b", "plain"] * 3
    lines = (f"{json.dumps(cell)},{i}\n" for i, cell in enumerate(cells))
    assert read_table(saved("note,n\n" + "".join(lines))).cells["note"].to_list() == cells
    folders = read_table(saved('path,n\n"C:\\a\\",1\n"\\\\host\\b\\",2\n'))
    assert folders.cells["path"].to_list() == ["C:\\a\\", "\\\\host\\b\\"]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_each_row_knows_its_line(end, saved):
    block = ['1,"two', 'lines"', "", "2,x", "n,t", "3,y"]
    text = end.join(["sep=,", "A title", "", "n,t", *block * 2_000, "Total,", ""])
    expected = (np.arange(2_000)[:, None] * 6 + [5, 8, 10]).ravel()
    table = read_table(path := saved(text))
    assert_array_equal(table.lines, expected)
    assert_array_equal(Table.concat(list(read_batches(path, rows=500))).lines, expected)
    assert table.drop("n").take([2, 0]).lines.tolist() == [10, 5]
    assert read_table(saved('{"a": 1}\n\n{"a": 2}\n')).lines.tolist() == [1, 3]


@pytest.mark.parametrize("write", ["to_parquet", "to_feather"])
@pytest.mark.parametrize("name", [None, "visit"])
def test_a_saved_index_is_not_scored(write, name, tmp_path):
    frame = FRAME.set_axis(pd.Index([*range(28), 2_998, 2_999], name=name))
    getattr(frame, write)(path := tmp_path / "t")
    for table in (read_table(path), as_table(pa.table(frame))):
        assert Encoder.fit(table)[0].left_out == {name or "__index_level_0__": "an identifier"}


MOMENTS = [datetime(9999, 12, 31), datetime(1024, 3, 1), datetime(2024, 1, 1)]
INSTANTS = [datetime(2024, 1, d, tzinfo=UTC) for d in (1, 2, 3)]
DECIMALS = [Decimal("1.50"), Decimal("-2.25"), None]
SPARK = {"use_deprecated_int96_timestamps": True, "store_schema": False}


@pytest.mark.parametrize(
    ("cells", "kind", "options", "expected"),
    [
        (MOMENTS, None, SPARK, MOMENTS),
        (INSTANTS, pa.timestamp("us", "+05:30"), {}, INSTANTS),
        (DECIMALS, pa.decimal256(20, 2), {}, DECIMALS),
        (DECIMALS, pa.decimal256(50, 2), {}, ["1.50", "-2.25", None]),
        (
            DECIMALS,
            None,
            {"use_dictionary": False, "column_encoding": "BYTE_STREAM_SPLIT"},
            DECIMALS,
        ),
        (
            DECIMALS,
            None,
            {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"},
            DECIMALS,
        ),
    ],
)
def test_parquet_from_other_writers(cells, kind, options, expected, tmp_path, capfd):
    table = pa.table({"a": pa.array(cells, kind)})
    pq.write_table(table, path := tmp_path / "t.parquet", row_group_size=2, **options)
    assert read_table(path).cells["a"].to_list() == expected
    assert [b.cells["a"][0] for b in read_batches(path, rows=1, span=range(1, 3))] == expected[1:]
    assert not capfd.readouterr().err


def test_true_nanoseconds_are_kept(tmp_path):
    table = pa.table({"a": pa.array([1, 2], pa.timestamp("ns"))})
    pq.write_table(table, path := tmp_path / "t.parquet", store_schema=False)
    assert read_table(path).cells["a"].to_physical().to_list() == [1, 2]


def test_a_folder_is_read_in_every_format_and_names_what_it_skips(tmp_path):
    (tmp_path / "a.xlsm").write_bytes(written(FRAME.to_excel, index=False))
    (tmp_path / "b.csv.bz2").write_bytes(bz2.compress(CSV))
    (tmp_path / "c.feather").write_bytes(CONTENTS["Feather"]())
    for other in ("notes.txt", "about.json", "_SUCCESS"):
        (tmp_path / other).write_text("{}")
    table = whole(tmp_path)
    assert_array_equal(
        Encoder.fit(table)[1].values, Encoder.fit(as_table(pd.concat([FRAME] * 3)))[1].values
    )
    assert table.notes == ("Did not read 2 other files: about.json, notes.txt.",)


def test_sparks_json_parts(tmp_path):
    for i in range(2):
        FRAME.to_json(tmp_path / f"part-0000{i}.json", orient="records", lines=True)
    (tmp_path / "part-00002.json").touch()
    assert len(whole(tmp_path)) == 60


def test_a_delta_table_is_read_without_its_deleted_rows(tmp_path):
    deltalake.write_deltalake(folder := tmp_path / "t", FRAME, partition_by="kind")
    deltalake.DeltaTable(folder).delete("n = 0")
    kept = FRAME[FRAME.n != 0]
    assert whole(folder).cells.sort("size").rows() == list(kept.itertuples(index=False))
    for part in (tmp_path, folder / "kind=a", folder / "*" / "*.parquet"):
        with pytest.raises(InputError, match="Delta table"):
            whole(part)
