"""Made-up exports of Moodle, Canvas, Blackboard, Google Forms and Qualtrics."""

import csv
import gc
import io
import tempfile
import zipfile

import pytest
import xlsxwriter

from skipflow_tf.data.columns import find_id_column, find_score_column, find_text_column
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.readers import advisories_of, archives, open_table, table_writer


def essay(n):
    return f"Essay {n} says that the town should keep its library open."


def as_csv(*rows):
    csv.writer(buffer := io.StringIO()).writerows(rows)
    return buffer.getvalue()


def essays_of(table):
    column = find_text_column(table, None)
    return [(row.cells[column], *advisories_of(row.cells[column])) for row in table]


@pytest.fixture
def moodle(make):
    """27 submissions, and what each should be read as."""
    typed = "../onlinetext.html"
    kinds = [
        ({"Essay.pdf": make.pdf(essay(0))}, ()),
        ({"Essay.odt": make.odt(essay(1))}, ()),
        ({"Essay.rtf": rf"{{\rtf1 {essay(2)}}}"}, ()),
        ({typed: f"<!DOCTYPE html><html><body><p>{essay(3)}</p></body></html>"}, ()),
        ({"Essay.docx": make.docx(essay(4)), "Essay.pdf": make.pdf(essay(4)), typed: ""}, ()),
        ({"Essay.txt": essay(5), typed: "<p>See my file.</p>"}, ()),
        ({"Essay.txt": essay(6), "page 2.jpg": b"\xff\xd8"}, ("content_lost",)),
        ({"work.zip": make.zip({"a/Essay.txt": essay(7)})}, ()),
        ({"Essay.pdf": make.scan()}, None),
        ({"Essay.pdf": make.locked_pdf()}, None),
        ({"Essay.doc": b"\xd0\xcf\x11\xe0"}, None),
        ({"Essay.pages": make.zip({"Index/Document.iwa": "x"})}, None),
        ({"1.png": b"\x89PNG", "2.png": b"\x89PNG"}, None),
        ({"work.zip": b"PK\x03\x04cut"}, None),
        ({"marks.csv": "a,b"}, None),
        *[({"Essay.docx": make.docx(essay(n))}, ()) for n in range(15, 27)],
    ]
    files = {}
    for n, (own, _) in enumerate(kinds):
        for name, content in own.items():
            folder = "onlinetext_/onlinetext.html" if name == typed else f"file_/{name}"
            files[f"Zoë {n}_{4100 + n}_assignsubmission_{folder}"] = content
    read = [("", "unreadable") if a is None else (essay(n), *a) for n, (_, a) in enumerate(kinds)]
    return files, read


WORKSHEET = [
    ["Identifier", "Full name", "Grade", "Maximum Grade", "Online text", "Last modified (grade)"],
    *([f"Participant {4100 + n}", f"Zoë {n}", "", "5.00", "", "-"] for n in range(28)),
    ["Participant 4128", "Typed", "2.00", "5.00", f"<p>{essay(28)}</p>", "-"],
]


def test_27_submissions_give_27_rows_zipped_or_not(moodle, make, save, tmp_path):
    files, expected = moodle
    paths = [save(f"folders/{name}", content) for name, content in files.items()]
    archive = save("all.zip", make.zip({**files, "__MACOSX/._x.pdf": "x"}))
    for source in (archive, tmp_path / "folders", list((tmp_path / "folders").iterdir())):
        table = open_table(source)
        assert essays_of(table) == expected
        assert [row.cells["id"] for row in table] == [str(4100 + n) for n in range(27)]
    assert essays_of(open_table(paths[:7]))[:5] == expected[:5]


def test_the_worksheet_comes_out_with_its_own_columns_unchanged(moodle, make, save, tmp_path):
    files, expected = moodle
    sheet = as_csv(*WORKSHEET)
    beside = [save("grades.csv", sheet), save("all.zip", make.zip(files))]
    for source in (beside, save("both.zip", make.zip({**files, "grades.csv": sheet}))):
        table = open_table(source)
        assert essays_of(table) == [*expected, ("", "no_submission"), (essay(28),)]
        assert find_id_column(table, None) == "Identifier"
        assert find_score_column(table, None, ["text"]) == "Grade"
        with table_writer(tmp_path / "out.csv", table.columns) as writer:
            for row in table:
                writer.write(list(row.cells.values()))
        with (tmp_path / "out.csv").open(encoding="utf-8-sig") as file:
            assert [row[:6] for row in csv.reader(file)] == WORKSHEET


def test_canvas(make, save):
    files = {
        "diazana_LATE_101_88001_Essay.pdf": make.pdf(essay(1)),
        "roerick_102_text.html": f"<html><h1>Essay 1: Rick Roe</h1><div>{essay(2)}</div></html>",
        "lijo_103_link.html": "<html><body>This submission was a url.</body></html>",
        "okafor_104_88002_work.zip": make.zip({"a.txt": "Notes.", "b.txt": essay(4)}),
    }
    gradebook = as_csv(
        ["Student", "ID", "Section", "Essay 1 (501)"],
        ["", "", "", "Manual Posting"],
        ["    Points Possible", "", "", "5.00"],
        *([f"Pupil, {n}", 101 + n, "A", ""] for n in range(4)),
    )
    table = open_table([save("submissions.zip", make.zip(files)), save("grades.csv", gradebook)])
    expected = [(essay(1),), (essay(2),), ("", "unreadable"), (essay(4), "several_files")]
    assert essays_of(table) == expected


def test_blackboard(make, save):
    def receipt(typed="There is no student submission text data for this assignment."):
        return f"Name: A (a)\nAssignment: Essay 1\n\nSubmission Field:\n{typed}\n\nComments:\nNone"

    files = {
        "Essay 1_a_diaz_attempt_2026-03-02-09-00-00.txt": receipt(),
        "Essay 1_a_diaz_attempt_2026-03-02-09-00-00_mine.txt": essay(1),
        "Essay 1_jli_attempt_2026-03-02-09-00-00.txt": receipt(f"<p>{essay(2)}</p>"),
        "Essay 1_rroe_attempt_2026-03-01-09-00-00_old.txt": essay(0) * 2,
        "Essay 1_rroe_attempt_2026-03-02-09-00-00_new.txt": essay(3),
    }
    marks = "Last Name\tUsername\nDiaz\ta_diaz\nLi\tjli\nRoe\trroe\n".encode("utf-16")
    table = open_table([save("gradebook.zip", make.zip(files)), save("gc.xls", marks)])
    assert essays_of(table) == [(essay(1),), (essay(2),), (essay(3), "several_files")]


def test_ordinary_names_are_not_taken_for_a_platforms(save, tmp_path):
    names = ["ana_2026_0302_a.txt", "ana_2026_0303_b.txt", "bo_2026_0304_a.txt", "receipt.txt"]
    save("class/ana receipt.txt", "Your submission was received.")
    for name in names:
        save(f"class/{name}", "Text.")
    assert [row.cells["file"] for row in open_table(tmp_path / "class")] == names


def test_a_file_and_its_copies_are_one_submission(make, save, tmp_path):
    save("a.txt", essay(1)), save("a.pdf", make.pdf("Copy.")), save("marks.csv", "id,score\na,3")
    save("download.zip", make.zip({"a.txt": essay(1)}))
    assert essays_of(open_table(tmp_path)) == [(essay(1), "several_files")]


def test_a_zip_keeps_to_its_limits_and_its_scratch_folder(make, save, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(scratch := tmp_path / "a/scratch"))
    scratch.mkdir(parents=True)
    nested = make.zip({"deep.txt": "Deep."})
    for _ in range(2):
        nested = make.zip({"in.zip": nested})
    archive = save("x.zip", make.zip({"../../up.txt": "Up.", "/z.txt": "Z.", "in.zip": nested}))
    assert essays_of(open_table(archive)) == [("", "unreadable"), ("Up.",), ("Z.",)]
    gc.collect()
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == [archive]
    for limit in ("MOST_MEMBERS", "MOST_ZIP_BYTES"):
        with monkeypatch.context() as patch, pytest.raises(SkipFlowError, match="the limit"):
            patch.setattr(archives, limit, 2)
            open_table(archive)


def test_a_zipped_file_with_a_false_size_or_an_odd_compression_is_unreadable(save, caplog):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.txt", "Long. " * 100_000)
        archive.getinfo("a.txt").file_size = 6
        archive.writestr("b.txt", "Odd.", zipfile.ZIP_BZIP2)
        archive.writestr("c.txt", "Fine.")
    table = open_table(save("x.zip", packed.getvalue()))
    assert essays_of(table) == [("", "unreadable"), ("", "unreadable"), ("Fine.",)]
    assert "a.txt: is damaged" in caplog.text and "unusual kind of compression" in caplog.text


QUESTION = "Should the town library stay open in the evening? Give your reasons and an example."


def test_qualtrics(make, save):
    export = as_csv(
        ["StartDate", "Progress", "ResponseId", "Q1", "Q2"],
        ["Start Date", "Progress", "Response ID", QUESTION, "Score"],
        ['{"ImportId":"startDate"}', *['{"ImportId":"QID1"}'] * 4],
        *(["2026-03-02 09:00:00", 100, f"R_{n}", essay(n), n % 2] for n in range(4)),
    )
    table = open_table(save("survey.zip", make.zip({"survey.csv": export})))
    assert essays_of(table) == [(essay(n),) for n in range(4)]
    assert find_score_column(table, None, ["Q1"]) == find_score_column(table, "score") == "Q2"


@pytest.mark.parametrize(
    "headers",
    [
        [["ID", "Write an essay on why schools should start later.", "Score"]],
        [
            ["ResponseId", "Progress", "Q1"],
            ["Response ID", "Progress", "Write an essay on why schools should start later."],
        ],
    ],
)
def test_a_space_after_each_comma_does_not_hide_a_forms_columns(save, headers):
    rows = [*headers, *([f"R_{n}", "100", "3"] for n in range(4))]
    table = open_table(save("form.csv", "".join(", ".join(row) + "\n" for row in rows)))
    assert table.columns == headers[0]
    assert [row.cells[table.columns[0]] for row in table] == ["R_0", "R_1", "R_2", "R_3"]


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["Total score", QUESTION, f"{QUESTION} [Score]"], f"{QUESTION} [Score]"),
        (["score", f"7002: {QUESTION}", "5.0"], "5.0"),
        (["Grade/6.00", "Response 2", "Q. 2 /5.00"], "Q. 2 /5.00"),
        (["Grade/6.00", "Response 2", "Response 1"], None),
    ],
)
def test_a_quizs_total_is_not_the_essays_score(save, names, expected):
    rows = [[f"P{n}", n + 1, essay(n), n] for n in range(4)]
    table = open_table(
        save("q.csv", as_csv(["name", *names], *rows, ["Overall average", 2, "", 1]))
    )
    assert len(list(table)) == 4
    if expected:
        assert find_score_column(table, None, [find_text_column(table, None)]) == expected
    else:
        with pytest.raises(SkipFlowError, match="for the whole quiz"):
            find_score_column(table, None, ["Response 2"])


def test_merged_cells_and_oddly_named_parts(make, save):
    with xlsxwriter.Workbook(buffer := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write_row("A1", ["school", "score"])
        sheet.merge_range("A2:A3", "North")
        sheet.write_column("B2", [1, 2, 3])
    with archives.zipfile.ZipFile(buffer) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    for old, new in (("", ""), ("/", "\\"), ("sharedS", "SharedS")):
        path = save("a.xlsx", make.zip({k.replace(old, new): v for k, v in parts.items()}))
        rows = [tuple(row.cells.values()) for row in open_table(path)]
        assert rows == [("North", 1), ("North", 2), (None, 3)]


def test_nested_json_has_columns_of_its_own(save):
    table = open_table(save("a.jsonl", '{"id": 1, "ratings": {"id": 9, "h1": 2}}\n{"id": 2}'))
    assert [row.cells["ratings.h1"] for row in table] == [2, None]
    assert find_id_column(table, None) == "id"


def test_a_forms_header_of_whole_questions_is_found_below_a_title(save):
    rows = [["2026/03/02 9:00:00 AM GMT", f"{n} / 5", essay(n)] for n in range(4)]
    table = open_table(save("f.csv", as_csv(["Term 1"], ["Timestamp", "Score", QUESTION], *rows)))
    assert essays_of(table) == [(essay(n),) for n in range(4)]


def test_an_ods_sheet_with_a_row_of_totals(tmp_path):
    import odfdo

    book, sheet = odfdo.Document("spreadsheet"), odfdo.Table("Marks")
    sheet.set_values([["id", "essay", "score"], ["total", essay(1), 3], ["Total", None, 3]])
    book.body.append(sheet)
    book.save(tmp_path / "a.ods")
    assert essays_of(open_table(tmp_path / "a.ods")) == [(essay(1),)]
