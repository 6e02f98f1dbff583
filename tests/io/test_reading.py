import csv
import gzip
import io
import sys
import zipfile
from datetime import date, time

import numpy as np
import openpyxl
import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from oddrows.errors import InputError, TooLargeError
from oddrows.io.read.reading import ReadOptions, read_batches, read_table
from oddrows.io.read.sources import estimated_bytes
from oddrows.io.read.workbook import archive as workbook_archive
from oddrows.preprocess.encoder import Encoder
from oddrows.preprocess.labels import NO_LABEL, learn_classes
from oddrows.table.adapters import as_table
from oddrows.table.table import Table

DATE, WEIGHT, TOTAL = 2, 5, 6


def as_csv(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return text.getvalue()


def as_workbook(*sheets):
    book, content = openpyxl.Workbook(write_only=True), io.BytesIO()
    for number, rows in enumerate(sheets):
        sheet = book.create_sheet(f"Tab {'ABC'[number]}")
        for row in rows:
            sheet.append(row)
    book.save(content)
    return content.getvalue()


def respelt(rows, columns, spell):
    body = [[spell(c) if c and j in columns else c for j, c in enumerate(row)] for row in rows[1:]]
    return [rows[0], *body]


def grouped(rows, marks):
    table = str.maketrans(",.", marks)
    return respelt(rows, [WEIGHT, TOTAL], lambda cell: f"{float(cell):,}".translate(table))


def dated(rows, form):
    return respelt(rows, [DATE], lambda cell: date.fromisoformat(cell).strftime(form))


def sums(rows):
    return [f"{sum(float(row[j] or 0) for row in rows[1:]):.2f}" for j in (4, WEIGHT, TOTAL)]


def with_gap_as(rows, marker):
    return [[cell or marker for cell in row] for row in rows]


def typed(rows):
    numbers = respelt(rows, [4, WEIGHT, TOTAL], float)
    return respelt(numbers, [DATE], date.fromisoformat)


def japanese(rows):
    return respelt(rows, [1], lambda cell: f"商品の名前 {cell.replace('é', 'e')}")


SILENT_FORMS = {
    "tabs": lambda rows: as_csv(rows, delimiter="\t"),
    "pipes": lambda rows: as_csv(rows, delimiter="|"),
    "decimal commas": lambda rows: as_csv(grouped(rows, ".,"), delimiter=";"),
    "quoted decimal commas": lambda rows: as_csv(grouped(rows, "\u202f,")),
    "thousands": lambda rows: as_csv(grouped(rows, ",.")),
    "currency": lambda rows: as_csv(respelt(rows, [TOTAL], "${}".format)),
    "units in cells": lambda rows: as_csv(respelt(rows, [WEIGHT], "{} kg".format)),
    "all quoted": lambda rows: as_csv(rows, quoting=csv.QUOTE_ALL),
    "padded": lambda rows: "".join(", ".join(f'"{c}"' for c in row) + "\n" for row in rows),
    "inch marks": lambda rows: as_csv(rows).replace(" lamp", ' lamp 5"'),
    "BOM": lambda rows: as_csv(rows).encode("utf-8-sig"),
    "CRLF": lambda rows: as_csv(rows, lineterminator="\r\n"),
    "CR": lambda rows: as_csv(rows, lineterminator="\r"),
    "no last line end": lambda rows: as_csv(rows).rstrip(),
    "gzip": lambda rows: gzip.compress(as_csv(rows).encode()),
    "sep line": lambda rows: "sep=;\n" + as_csv(rows, delimiter=";"),
    "trailing separator": lambda rows: as_csv([[*row, ""] for row in rows]),
    "trailing separator in rows": lambda rows: as_csv([rows[0], *([*r, ""] for r in rows[1:])]),
    "NA": lambda rows: as_csv(with_gap_as(rows, "NA")),
    "#DIV/0!": lambda rows: as_csv(with_gap_as(rows, "#DIV/0!")),
    "day first": lambda rows: as_csv(dated(rows, "%d/%m/%Y")),
    "month first": lambda rows: as_csv(dated(rows, "%m/%d/%y")),
    "month names": lambda rows: as_csv(dated(rows, "%b %d, %Y")),
    "Excel": lambda rows: as_workbook(typed(rows)),
    "Excel text": lambda rows: as_workbook(grouped(rows, ".,")),
}
NOTED_FORMS = {
    "utf-16": lambda rows: as_csv(rows, delimiter="\t").encode("utf-16"),
    "utf-16-le": lambda rows: as_csv(rows).encode("utf-16-le"),
    "Read as cp125": lambda rows: as_csv(rows).encode("cp1252"),
    "cp932": lambda rows: as_csv(japanese(rows)).encode("shift_jis"),
    "Orders, 2024": lambda rows: as_csv([["Orders, 2024"], ["Rows", "120"], [], *rows]),
    "Details": lambda rows: as_csv([["Details", "", "", "", "Values", "", ""], *rows]),
    "2 blank lines": lambda rows: as_csv([*rows[:9], [], *rows[9:], []]),
    "30 empty rows": lambda rows: as_csv([*rows, *[[""] * 7] * 30]),
    "looks like data": lambda rows: as_csv(rows[1:]),
    "units": lambda rows: as_csv([rows[0], ["", "", "", "", "-", "kg", "EUR"], *rows[1:]]),
    "Total": lambda rows: as_csv([*rows, [], ["Total", "", "", "", *sums(rows)]]),
    "totals": lambda rows: as_csv([*rows, ["", "All orders", "", "", *sums(rows)]]),
    "Source": lambda rows: as_csv([*rows, ["Source: the shop"]]),
    "repeat the header": lambda rows: as_csv([*rows[:50], rows[0], *rows[50:]]),
    "Tab B": lambda rows: as_workbook(
        [["Read me"]], [["Orders"], [], *([None, *row] for row in typed(rows)), [None, "Total"]]
    ),
}


@pytest.mark.parametrize("form", [*SILENT_FORMS, *NOTED_FORMS])
def test_each_way_of_saving_a_table_gives_the_same_matrix(form, order_rows, orders, saved):
    clean_encoder, (clean, _, _) = Encoder.fit(as_table(orders))
    table = read_table(saved((SILENT_FORMS | NOTED_FORMS)[form](order_rows)))
    encoder, (values, invalid, _) = Encoder.fit(table)
    assert_array_equal(values, clean)
    assert invalid is None
    assert form in " ".join(table.notes) if form in NOTED_FORMS else not table.notes
    assert table.cell(6, table.names[0]) == "007"
    if form != "units in cells":
        assert_array_equal(clean_encoder.encode(table).values, clean)
    assert_array_equal(encoder.encode(read_table(saved(as_csv(order_rows)))).values, clean)


@pytest.mark.parametrize("write", ["write_parquet", "write_ndjson"])
def test_typed_files_give_the_same_matrix_whole_or_in_batches(write, orders, tmp_path):
    encoder, (clean, _, _) = Encoder.fit(as_table(orders))
    getattr(orders, write)(path := tmp_path / "orders [1]")
    assert_array_equal(Encoder.fit(read_table(path))[1].values, clean)
    batches = [encoder.encode(batch).values for batch in read_batches(path, rows=50)]
    assert_array_equal(np.vstack(batches), clean)


def test_cells_stay_as_typed(saved):
    table = read_table(saved("id;class;a;b;\n007;NA;1,5;2,5;\n008;EU;1,0;3;\n"))
    assert table.text_rows([0]) == [["007", "NA", "1,5", "2,5"]]
    assert learn_classes(table.column("class"))[0].tolist() == ["EU", "NA"]
    assert Encoder.fit(table, columns=["a", "b"])[1].values.tolist() == [[1.5, 2.5], [1, 3]]


def test_only_bare_na_is_missing_in_a_file_from_r(saved):
    text = '"y","x"\n"a,NA,b",1\nNA,2\n'
    assert learn_classes(read_table(saved(text)).column("y"))[1].tolist() == [0, NO_LABEL]
    classes, codes = learn_classes(read_table(saved(text + '"NA",3\n')).column("y"))
    assert (classes.tolist(), codes.tolist()) == (["NA", "a,NA,b"], [1, NO_LABEL, 0])


@pytest.mark.parametrize(
    ("text", "names", "rows"),
    [
        ("1,5;2,5\n3,5;4,5\n", "x0 x1", [["1,5", "2,5"], ["3,5", "4,5"]]),
        ("x\n1,5\n2,25\n", "x", [["1,5"], ["2,25"]]),
        ("x\n1\n\n3\n", "x", [["1"], [""], ["3"]]),
        ("*,^a$\np,1\nq,2\n", "*  ^a$ ", [["p", "1"], ["q", "2"]]),
        ("1\n2\n", "x0", [["1"], ["2"]]),
        (",a\n0,1.5\n1,2.5\n", "x0 a", [["0", "1.5"], ["1", "2.5"]]),
        ('"a","b"\n"r1",1,2\n"r2",3,4\n', "x0 a b", [["r1", "1", "2"], ["r2", "3", "4"]]),
        ("a,a,\n1,2,x\n3,4,\n", "a a_2 x2", [["1", "2", "x"], ["3", "4", ""]]),
        ("k,2023,2024\np,5,7\nq,6,1\n", "k 2023 2024", [["p", "5", "7"], ["q", "6", "1"]]),
        ("0,1\n0.5,1.5\n2.5,1.0\n", "0 1", [["0.5", "1.5"], ["2.5", "1.0"]]),
        ("a,b\nx,y\nx,z\n", "a b", [["x", "y"], ["x", "z"]]),
        ("x,y\nx,z\nw,y\n", "x0 x1", [["x", "y"], ["x", "z"], ["w", "y"]]),
        ("k,v\np,oops\nq,2\nr,3\n", "k v", [["p", "oops"], ["q", "2"], ["r", "3"]]),
        ("p,1\nq,oops\nr,3\ns,4\n", "x0 x1", [["p", "1"], ["q", "oops"], ["r", "3"], ["s", "4"]]),
        ("k,v\n,\np,1\nold lamp,\n", "k v", [["", ""], ["p", "1"], ["old lamp", ""]]),
        ("k,v\nTotal,3\nMen,1\nTotal,4\n", "k v", [["Total", "3"], ["Men", "1"], ["Total", "4"]]),
        ("Site:,Leeds\nk,v\np,1\nq,2\nr,3\n", "k v", [["p", "1"], ["q", "2"], ["r", "3"]]),
    ],
)
def test_small_and_awkward_layouts(text, names, rows, saved):
    table = read_table(saved(text))
    assert (" ".join(table.names), table.text_rows(range(len(table)))) == (names, rows)


@pytest.mark.parametrize("text", ["€", "男", "Dië Dôlé-Voçmîté", "a\0"])
def test_odd_text_in_utf8_is_not_taken_for_another_encoding(text, saved):
    assert read_table(saved(f"name,x\nplain,1\n{text},2\n")).cell(1, "name") == text


@pytest.mark.parametrize("cell", ["£°£°", "ééüàà", "€€€"])
def test_utf8_that_is_mostly_symbols_is_still_utf8(cell, saved):
    rows = [[cell, str(i)] for i in range(30)]
    table = read_table(saved(as_csv([["sign", "n"], *rows])))
    assert table.text_rows(range(len(table))) == rows


def test_a_late_change_of_encoding_is_refused(saved):
    path = saved(("a,b\n" + "x,1\n" * 300_000 + "café,2\n").encode("cp1252"))
    with pytest.raises(InputError, match=r"not all utf-8 text.*--encoding"):
        list(read_batches(path, rows=100))


def test_options_override_each_guess(saved):
    content = "junk\n1~2\n1.234~Łódź\n".encode("cp1250")
    options = ReadOptions(separator="~", decimal=",", header=True, skip_rows=1, encoding="cp1250")
    table = read_table(saved(content), options)
    assert (table.names, table.cell(0, "2"), table.notes) == (("1", "2"), "Łódź", ())
    assert Encoder.fit(table, columns=["1"])[1].values.tolist() == [[1234]]
    assert len(read_table(saved("a,b\n1,2\n"), ReadOptions(header=False))) == 2


def test_ambiguous_dates_are_refused_until_the_order_is_given(saved):
    path = saved("d\n01/02/1970\n01/03/1970\n")
    with pytest.raises(InputError, match="--day-first"):
        Encoder.fit(read_table(path))
    assert Encoder.fit(read_table(path, ReadOptions(day_first=False)))[1].values.tolist() == [
        [1],
        [2],
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no rows"),
        ("a,b\n", "no rows"),
        ("a,b\n1,2\n3,4,5\n", "line 3 has 3 cells"),
        ("a,b,\n1,2,\n3,4,5,\n", "line 3 has 3 cells"),
        ('a,b\n1,"2\n3,4\n', "quote is never closed"),
        ("a;b\n1,234;1\n950;2\n", '"1,234" could have decimals or thousands.*--decimal'),
        ('{"a": 1}\n{"a": \n', "line 2 is not one JSON object"),
        (gzip.compress(b"a,b\n1,2\n", mtime=0)[:-9], "cut short"),
        (b"PAR1" + bytes(40), "damaged"),
        (b"PK\x03\x04" + bytes(40), "not a workbook"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 4, "image/png"),
    ],
)
def test_a_file_that_cannot_be_read_is_refused_with_the_cause(content, message, saved):
    with pytest.raises(InputError, match=rf"Cannot read .*table\.csv: .*{message}"):
        read_table(saved(content))


def test_a_missing_file_or_sheet_suggests_the_nearest(saved, tmp_path):
    path = saved(as_workbook([["a"], [1]], [["b"], [2]]), "book.xlsx")
    assert read_table(path, ReadOptions(sheet="tab b")).names == ("b",)
    assert read_table(path, ReadOptions(sheet="2")).names == ("b",)
    with pytest.raises(InputError, match="Did you mean 'Tab B'"):
        read_table(path, ReadOptions(sheet="TabB"))
    with pytest.raises(InputError, match=r"no such file. Did you mean 'book.xlsx'"):
        read_table(tmp_path / "books.xlsx")


def test_words_that_go_on_down_a_column_are_not_units(saved):
    assert len(read_table(saved("size,k\nS,a\nM,b\nL,a\nS,b\n" + "38,a\n" * 20))) == 24


def test_a_short_line_is_noted(saved):
    (note,) = read_table(saved("a,b,c\n1,2,3\n\n4,5\n6,7,8\n")).notes[:1]
    assert note.startswith("Line 4 has only 2 of 3 cells")


def test_workbook_cells_lose_nothing(saved):
    row = [1 / 3, 1e-12, "007", True, time(3, 4), date(2024, 1, 2)]
    table = read_table(saved(as_workbook([list("abcdef"), row])))
    assert table.text_rows([0]) == [[str(1 / 3), "1e-12", "007", "True", "03:04:00", "2024-01-02"]]


def test_json_from_python_may_hold_nan_and_invalid_words(saved):
    lines = ['{"a": 1.234, "b": "NaN x"}', '{"a": NaN}', '{"a": Infinity}', '{"a": "oops"}']
    table = read_table(saved("\n".join(lines + ['{"a": 2}'] * 3)))
    _, (values, invalid, _) = Encoder.fit(table)
    assert (values[0, 0], table.cell(0, "b")) == (1.234, "NaN x")
    assert np.flatnonzero(invalid).tolist() == [2, 3]


def test_input_past_a_limit_is_refused(saved, monkeypatch):
    far_cell = openpyxl.Workbook()
    far_cell.active["A1"] = far_cell.active["XFD1048576"] = 1
    far_cell.save(content := io.BytesIO())
    for text, message in [
        (content.getvalue(), "50,000,000 cells"),
        ('{"a": ' + "[" * 1_000 + "]" * 1_000 + "}", "nested"),
        ("".join(f'{{"key {i}": 1}}\n' for i in range(20_000)), "20,000 short rows"),
        (",".join(map("c{}".format, range(5_000))) + "\n1,1" * 50_000, "out to 5,000 columns"),
        ("," * 50_000 + "a\n", "50,001 columns"),
        ("a,b\n1," + "x" * 1_000_001, "column 'b' is longer"),
        (gzip.compress(b"x" * 40_000_000, 1), "row is longer"),
    ]:
        with pytest.raises(TooLargeError, match=message):
            read_table(saved(text))
    monkeypatch.setattr(workbook_archive, "LARGEST_WORKBOOK", 100_000)
    with zipfile.ZipFile(content, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("padding", bytes(200_000))
    with pytest.raises(TooLargeError, match="unpacks"):
        read_table(saved(content.getvalue()))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_batches_from_standard_input_are_the_whole_table(encoding, saved, monkeypatch):
    rows = [[i, f'two\n"lines" {i}' if i % 7 else "café", f"{i},5"] for i in range(5_000)]
    text = as_csv([["Title"], ["n", "text", "x"], *rows, ["Total", "", "1"]], delimiter=";")
    content = gzip.compress(text.encode(encoding))
    whole = read_table(saved(content))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    batches = list(read_batches("-", rows=700))
    assert max(map(len, batches)) <= 700
    assert Table.concat(batches).cells.rows() == [tuple(map(str, row)) for row in rows]
    assert sorted(note for batch in batches for note in batch.notes) == sorted(whole.notes)


def test_a_later_batch_settles_what_no_earlier_one_needed(saved):
    path = saved("a;b\n" + "1;2\n" * 20_000 + "1.5;1.234\n" + "1;2\n" * 50)
    encoder, _ = Encoder.fit(as_table({"a": ["1,5", "2"], "b": ["1,5", "2"]}))
    values = np.vstack([encoder.encode(batch).values for batch in read_batches(path, rows=3_000)])
    assert values[20_000].tolist() == [1.5, 1.234]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow])
@given(st.lists(st.lists(st.text('ab ,;"\né'), min_size=2, max_size=2), min_size=1, max_size=6))
def test_quoted_text_is_read_as_the_csv_module_wrote_it(saved, cells):
    rows = [[str(i), *row] for i, row in enumerate(cells)]
    path = saved(as_csv([["n", "p", "q"], *rows]))
    table = read_table(path, ReadOptions(separator=",", skip_rows=0, header=True))
    assert table.text_rows(range(len(table))) == rows


def test_the_memory_estimate_is_of_the_right_size(rng, tmp_path):
    frame = pl.DataFrame(rng.normal(size=(5_000, 4)))
    frame.write_csv(tmp_path / "a.csv")
    frame.write_csv(tmp_path / "a.csv.gz", compression="gzip")
    frame.write_parquet(tmp_path / "a.parquet")
    as_text = (tmp_path / "a.csv").stat().st_size + 16 * 20_000
    for name, size in {"a.csv": as_text, "a.csv.gz": as_text, "a.parquet": 8 * 20_000}.items():
        assert estimated_bytes(tmp_path / name) == pytest.approx(size, rel=0.3)


def test_a_file_separated_by_spaces_is_told_the_option(saved):
    path = saved("a b\n" + "".join(f"{i}.5 {i}.25\n" for i in range(9)))
    with pytest.raises(InputError, match="--separator space"):
        Encoder.fit(read_table(path))


def test_a_short_header_leaves_room_for_row_numbers_but_not_for_decimal_commas(saved):
    body = "1,50,6\n2,49,3\n3,53,2\n"
    assert read_table(saved("a,b\n" + body)).names == ("x0", "a", "b")
    with pytest.raises(InputError, match="line 2 has 3 cells"):
        read_table(saved("id,price\n" + body))
