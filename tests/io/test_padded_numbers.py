import openpyxl

from oddrows.io.read.reading import read_table
from oddrows.io.write.writing import TableWriter


def test_a_workbook_shows_the_last_zeros_that_were_typed(saved, tmp_path):
    with TableWriter(tmp_path / "out.xlsx") as writer:
        writer.write(read_table(saved(b"group,n\n250.00,1\n401.90,2\n428.22,3\n")))
    cells = openpyxl.load_workbook(tmp_path / "out.xlsx").active["A"][1:]
    shown = [(250, "0.00"), (401.9, "0.00"), (428.22, "General")]
    assert [(cell.value, cell.number_format) for cell in cells] == shown
