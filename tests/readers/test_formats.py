import datetime
import io
import json
import subprocess
import sys
import zipfile

import docx
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from skipflow_tf.errors import SkipFlowError
from skipflow_tf.readers import advisories_of, open_table, workbook


def cells(path):
    return [row.cells for row in open_table(path)]


def zipped(name, content, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", method) as archive:
        archive.writestr(name, content)
    return buffer.getvalue()


def test_a_workbook_that_unpacks_too_large_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(workbook, "MOST_WORKBOOK_BYTES", 2**20)
    (path := tmp_path / "a.xlsx").write_bytes(zipped("xl/workbook.xml", " " * 2**21))
    with pytest.raises(SkipFlowError, match="over 1 MB unpacked"):
        open_table(path)


def test_workbook(tmp_path, caplog):
    with xlsxwriter.Workbook(path := tmp_path / "book.xlsx") as book:
        book.add_worksheet("Notes").write_column("A1", ["Read me", "Scores are final."])
        sheet = book.add_worksheet("Essays")
        sheet.write("B1", "Spring term")
        sheet.write_row("B3", ["id", "essay", "score", "day"])
        sheet.write("B4", 7, book.add_format({"num_format": "000"}))
        sheet.write("C4", "One.\r\nTwo 😀")
        sheet.write_formula("D4", "=1+2.5", None, 3.5)
        sheet.write("E4", datetime.date(2024, 5, 1), book.add_format({"num_format": "d/m/yy"}))
        sheet.write_row("B6", ["1E5", None, 4, True])
        sheet.write_rich_string("C6", "In ", book.add_format({"bold": True}), "bold", ".")
    assert list(open_table(path)) == [
        (4, {"id": "007", "essay": "One.\r\nTwo 😀", "score": 3.5, "day": "2024-05-01"}),
        (6, {"id": "1E5", "essay": "In bold.", "score": 4, "day": True}),
    ]
    assert "reading sheet 'Essays' and not 'Notes'" in caplog.text
    assert cells(f"{path}#Notes") == [{"Read me": "Scores are final."}]
    with pytest.raises(SkipFlowError, match="Its sheets are Notes, Essays"):
        open_table(f"{path}#Other")


OBJECTS = [{"id": 1, "text": "a\u2028b" * 40_000}, {"text": "None", "tags": ["x"], "id": "007"}]


@pytest.mark.parametrize(
    "content",
    [
        "\n\n".join(json.dumps(row, ensure_ascii=False) for row in OBJECTS),
        json.dumps(OBJECTS),
        json.dumps(OBJECTS, indent=2),
        json.dumps({"term": "spring", "essays": OBJECTS}),
    ],
    ids=["lines", "array", "indented", "wrapped"],
)
def test_json(tmp_path, content):
    (path := tmp_path / "a.jsonl").write_text(content, encoding="utf-8")
    assert cells(path) == [{**OBJECTS[0], "tags": None}, {**OBJECTS[1], "tags": '["x"]'}]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.jsonl", b'{"text": "a"}\n\n{"text": "b\n{"text": "c"}\n', "line 3: is not valid JSON"),
        ("a.json", b'[{"text": "a"},', "cut short"),
        ("a.jsonl", b'{"text": "a"}\n5\n', "row 2: is not an object"),
        ("a.xls", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "Save it as .xlsx"),
        ("a.pdf", b"%PDF-1.7", "is a PDF"),
        ("a.xlsx", b"PK\x03\x04cut", "damaged"),
        ("a.csv", bytes(range(32)) * 9 + b"\x01\x00" * 9, "not a text file"),
        ("a.csv", b"\n\n", "is empty"),
        ("a.csv", b"\x1f\x8b\x08", "is compressed"),
        ("a.json", b'{"a": ' * 50_000 + b"1" + b"}" * 50_000, "too large|too deeply"),
        ("a.docx", zipped("word/document.xml", "<p>" * 5000 + "</p>" * 5000), "damaged"),
        ("a.docx", zipped("word/document.xml", '<?xml version="1.0" encoding="x"?>'), "damaged"),
        ("a.docx", zipped("word/document.xml", " " * (20 * 2**20 + 1)), "over 20 MB unpacked"),
        ("a.docx", zipped("word/document.xml", "<p/>", zipfile.ZIP_BZIP2), "unusual kind"),
        ("a.csv", None, "No such file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unreadable_files_get_a_clear_line(tmp_path, name, content, cause):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(SkipFlowError, match=f"{name}.*({cause})"):
        cells(tmp_path / name)


@pytest.mark.parametrize(
    ("piped", "texts"),
    [
        ('id,text\n1,"a, b"\n', ["a, b"]),
        ("id\ttext\n1\ta, b\n", ["a, b"]),
        ("text\na, b\n", ["a, b"]),
        ('{"text": "a"}\n', ["a"]),
        ("Dear editor, computers help.\n", ["Dear editor, computers help."]),
        ("Yes, they help.\nNo, they do not.\n", ["Yes, they help.", "No, they do not."]),
        ("Dear editor,\n\nThey help, I think.\n", ["Dear editor,\n\nThey help, I think."]),
        ("My essay\n\nThey help, I think.\n", ["My essay\n\nThey help, I think."]),
    ],
)
def test_standard_input(monkeypatch, piped, texts):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(piped.encode())))
    assert [row["text"] for row in cells("-")] == texts


@pytest.mark.parametrize(
    "essay",
    [
        "Dear editor,\nThey help, I think.",
        "Title\tName\n\tThey help.\n\tThey do.",
        "\tThey help.\n\tThey do.",
        "Jo Smith, English essay\n\nThey help, I think.\nThey do.",
        '["Sic"] is what they wrote.',
        "",
    ],
)
def test_a_txt_file_is_an_essay(tmp_path, essay):
    (path := tmp_path / "one.txt").write_text(essay)
    assert cells(path) == [{"id": "one", "file": "one.txt", "text": essay.strip()}]


def test_excels_unicode_text_is_a_table(tmp_path):
    (path := tmp_path / "a.txt").write_text("id\tessay\n1\tHello\n", encoding="utf-16")
    assert cells(path) == [{"id": "1", "essay": "Hello"}]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "10.txt").write_bytes("Café.".encode("cp1252"))
    (tmp_path / "007.txt").write_text("Seven.")
    (tmp_path / "~$9.docx").write_text("Word's lock file")
    document = docx.Document()
    document.add_paragraph("One\ttwo.")
    document.add_table(1, 1).cell(0, 0).text = "Boxed."
    document.save(tmp_path / "9.docx")
    return tmp_path


def test_folder(folder, caplog):
    (folder / "scan.pdf").write_text("%PDF-")
    (folder / "scores.csv").write_text("id,file,text,score,raw_score\n10,10.txt,Old,3,3.1\n")
    assert cells(folder) == [
        {"id": "007", "file": "007.txt", "text": "Seven."},
        {"id": "9", "file": "9.docx", "text": "One\ttwo.\nBoxed."},
        {"id": "10", "file": "10.txt", "text": "Café."},
        {"id": "scan", "file": "scan.pdf", "text": ""},
    ]
    assert "scan.pdf" in caplog.text


def test_folder_with_scores_loses_neither_rows_nor_files(folder, caplog):
    (folder / "marks.csv").write_text("id,score\n10.TXT,3\n7,4\n55,1\n")
    assert [(row["id"], row["score"], row["text"]) for row in cells(folder)] == [
        ("10.TXT", "3", "Café."),
        ("7", "4", "Seven."),
        ("55", "1", None),
        ("9.docx", None, "One\ttwo.\nBoxed."),
    ]
    assert "row 4: no such essay file" in caplog.text
    assert "from row 5: 9.docx" in caplog.text


def test_a_bad_file_keeps_its_row_and_is_named_once(folder, caplog):
    (folder / "8.docx").write_bytes(b"PK\x03\x04cut")
    (folder / "notes.json").write_text("{")
    table = open_table(folder)
    for _ in range(2):
        assert [advisories_of(row.cells["text"]) for row in table] == [(), ("unreadable",), (), ()]
    assert caplog.text.count("8.docx: is damaged") == 1
    assert "notes.json, line 1: is not valid JSON" in caplog.text
    assert [row["text"] for row in cells([folder / "8.docx", folder / "007.txt"])] == ["", "Seven."]


def test_several_inputs_are_one_table(tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "~a.csv").write_text("id,essay\n1,First.\n")
    (tmp_path / "[b]*.jsonl").write_text('{"Essay": "Second.", "id": 1, "class": "7b"}')
    assert list(open_table(["~a.csv", "[b]*.jsonl"])) == [
        (2, {"id": "1", "essay": "First.", "class": None, "input_file": "~a.csv"}),
        (1001, {"id": 1, "essay": "Second.", "class": "7b", "input_file": "[b]*.jsonl"}),
    ]
    assert "~a.csv: has no column 'class'" in caplog.text
    with pytest.raises(SkipFlowError, match="given twice"):
        open_table(["~a.csv", "~a.csv"])


def test_a_given_encoding_overrules_the_guess(tmp_path):
    (tmp_path / "a.txt").write_text("Да", encoding="cp1251")
    assert open_table(tmp_path, "cp1251").head(1)[0].cells["text"] == "Да"
    for encoding, cause in {"utf-16": "is not in utf-16", "hex": "not a known encoding"}.items():
        with pytest.raises(SkipFlowError, match=cause):
            open_table(tmp_path / "a.txt", encoding)


@given(st.lists(st.dictionaries(st.sampled_from("abc"), st.text(), min_size=1), min_size=1))
def test_json_lines_and_an_array_read_alike(tmp_path_factory, objects):
    path = tmp_path_factory.getbasetemp() / "alike.json"
    lines = [json.dumps(row, ensure_ascii=False) for row in objects]
    for content in ("\n".join(lines), "[" + ",\n".join(lines) + "]"):
        path.write_text(content, encoding="utf-8")
        assert [{k: v for k, v in row.items() if v is not None} for row in cells(path)] == objects


def test_reading_a_csv_file_imports_no_heavy_library(tmp_path):
    (path := tmp_path / "a.csv").write_text("id,essay\n1,Yes.\n")
    program = (
        "import sys; from skipflow_tf.readers import open_table; "
        "list(open_table(sys.argv[1])); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", program, path], text=True).split()
    assert "chardet" in loaded
    assert not {"joblib", "lxml", "numpy", "openpyxl", "pandas"} & set(loaded)
