import csv
import gc
import json
import resource

import numpy as np
import openpyxl
import pytest
from hypothesis import assume, example, given
from hypothesis import strategies as st

from skipflow_tf.errors import SkipFlowError
from skipflow_tf.readers import cell_text, open_table, table_writer, writing
from skipflow_tf.readers.names import is_usual_name

SUFFIXES = ["csv", "tsv", "xlsx", "jsonl"]
CELLS = ["=1+1", "@x", "-a1", "+44", "-3.5", "007", "1E5", np.float32(0.1), np.nan, np.True_]
COLUMNS = [f"c{index}" for index in range(len(CELLS))]


def write(path, columns, rows):
    with table_writer(path, columns) as writer:
        for row in rows:
            writer.write(row)
    return path


def test_csv_guards_formulas_but_not_numbers(tmp_path):
    text = write(tmp_path / "a.csv", COLUMNS, [CELLS]).read_text("utf-8-sig")
    expected = ["'=1+1", "'@x", "'-a1", "'+44", "-3.5", "007", "1E5", "0.1", "", "true"]
    assert list(csv.reader(text.splitlines())) == [COLUMNS, expected]


def test_xlsx_has_text_and_numbers_and_no_formulas(tmp_path):
    path = write(tmp_path / "a.xlsx", [*COLUMNS, "id", "big"], [[*CELLS, "1.10", 10**17 + 1]])
    row = openpyxl.load_workbook(path).active[2]
    expected = [*CELLS[:4], -3.5, "007", "1E5", 0.1, None, True, "1.10", str(10**17 + 1)]
    assert [cell.value for cell in row] == expected
    assert row[0].data_type == "s"


def test_json_lines(tmp_path):
    row = json.loads(write(tmp_path / "a.jsonl", COLUMNS, [CELLS]).read_text())
    assert list(row.values()) == [*CELLS[:7], 0.1, None, True]


def test_standard_output(capsysbinary):
    write("-", ["id", "text"], [[1, "é, ü"]])
    assert capsysbinary.readouterr().out.decode() == 'id,text\n1,"é, ü"\n'


@pytest.mark.parametrize("suffix", SUFFIXES)
@given(texts=st.lists(st.text() | st.text("'=-@\t\r\n\" ,;a\x00\x0b"), min_size=1, max_size=5))
@example(texts=["-a1", "'@x", "<r>&</r>", "_x0041_", " padded ", "\uffff", "a\n\ufeffb"])
def test_what_is_written_reads_back(tmp_path_factory, suffix, texts):
    path = tmp_path_factory.getbasetemp() / f"round_trip.{suffix}"
    assume(not any(map(is_usual_name, texts)))  # Such a row could be the header below a title.
    table = open_table(write(path, ["id", "=n"], [[text, "x"] for text in texts]))
    assert table.columns == ["id", "=n"]
    assert [cell_text(row.cells["id"]) for row in table] == texts


def test_an_overlong_xlsx_cell_is_marked_and_reported(tmp_path, caplog):
    path = write(tmp_path / "a.xlsx", ["id", "text"], [[1, "😀" * 20_000], [2, "a" * 32_767]])
    cut, whole = (row.cells["text"] for row in open_table(path))
    assert (cut, whole) == ("😀" * 16_377 + " [cut short]", "a" * 32_767)
    assert "row 2: 'text' is cut" in caplog.text


def test_too_many_rows_for_xlsx_leave_the_old_file(tmp_path, monkeypatch):
    monkeypatch.setattr(writing, "XLSX_ROWS", 3)
    (path := tmp_path / "a.xlsx").write_text("old")
    with pytest.raises(SkipFlowError, match="holds 3 rows"):
        write(path, ["id"], [[1], [2], [3]])
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")


def test_an_unknown_suffix_is_refused(tmp_path):
    with pytest.raises(SkipFlowError, match=r"name a \.csv"):
        write(tmp_path / "a.xls", ["id"], [])


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize(("suffix", "rows"), [*((s, 500) for s in SUFFIXES), ("xlsx", 1)])
def test_a_full_disk_gives_one_line_and_leaves_the_old_file(tmp_path, suffix, rows):
    (path := tmp_path / f"a.{suffix}").write_text("old")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(SkipFlowError, match=f"a.{suffix}: cannot be written: File too large"):
        try:
            resource.setrlimit(resource.RLIMIT_FSIZE, (2000, limits[1]))
            write(path, ["text"], [["Some words. " * 9]] * rows)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    gc.collect(1)
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")
