import csv
import io
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skipflow_tf.errors import SkipFlowError
from skipflow_tf.readers import open_table

HEADER = ["id", "essay", "score"]
ROWS = [
    ["007", 'She said “no”, then "maybe"; the café was shut.', "3,5"],
    ["1E5", "They don’t know.\r\n\r\nNor do I, naïve as I am.", "4"],
    ["x", "NA", ""],
]


def as_text(rows, separator=","):
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=separator).writerows(rows)
    return buffer.getvalue()


@pytest.fixture
def read(tmp_path):
    def read(content, name="essays.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        table = open_table(path)
        return [table.columns, *(list(row.cells.values()) for row in table)]

    return read


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252", "mac_roman"]
)
def test_usual_encodings_and_separators(read, encoding, separator):
    assert read(as_text([HEADER, *ROWS], separator).encode(encoding)) == [HEADER, *ROWS]


@pytest.mark.parametrize(
    ("encoding", "essay"),
    [
        ("cp1252", "It isn’t so"),
        ("mac_roman", "It isn’t so"),
        ("cp1252", "El niño comió más, ¿por qué?"),
        ("cp1252", "Die Schüler können größere Aufsätze schreiben"),
        ("cp1250", "Uczniowie piszą długie wypracowania o książkach i przyjaźni"),
        ("cp1251", "Компьютеры помогают людям учиться и общаться с друзьями каждый день"),
        ("cp932", "コンピューターは私たちの生活をとても便利にしていると思います。"),
    ],
)
def test_legacy_encodings(read, encoding, essay):
    assert read(as_text([HEADER, ["1", essay, "2"]]).encode(encoding))[1][1] == essay


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_first_accent_may_be_on_the_last_line(read, encoding):
    content = "id,essay\n" + f"1,{'plain words ' * 100}\n" * 400 + "3,The café isn’t open.\n"
    assert read(content.encode(encoding))[-1] == ["3", "The café isn’t open."]


def test_curly_quotes_may_come_long_after_the_first_accent(read):
    essay = "We met at the café, and talked about the plain words of our long essays."
    content = "id,essay\n" + f"1,{essay.replace(',', '')}\n" * 5000 + "3,It isn’t “open”.\n"
    assert read(content.encode("cp1252"))[-1] == ["3", "It isn’t “open”."]


def test_a_late_legacy_byte_is_reported_and_leaves_the_utf8_before_it_alone(read, caplog):
    content = ("id,essay\n1,naïve\n" + f"2,{'plain words ' * 100}\n" * 400).encode()
    assert read(content + b"3,caf\xe9\n")[1] == ["1", "naïve"]
    assert "line 403: some characters are lost when read as utf-8" in caplog.text


@pytest.mark.parametrize(
    "above",
    ["sep=,\n", "Essays\n\n", "Spring term,,\n,,\n", "Exported,2024-05-01\nBy, the office\n"],
)
def test_lines_above_the_header(read, above):
    assert read(above + as_text([HEADER, *ROWS])) == [HEADER, *ROWS]


def test_rows_are_numbered_as_a_spreadsheet_shows_them(tmp_path):
    (path := tmp_path / "a.csv").write_text('Title\n\nid,essay\n1,"a\nb"\n,\n2,c\n')
    table = open_table(path)
    assert [row.number for row in table.head(1)] == [4]
    assert [row.number for row in table] == [4, 6]


def test_empty_and_repeated_names(read):
    assert read(",essay,score,score,\n0,a,1,2,\n")[0] == ["column_1", "essay", "score", "score_2"]


def test_a_question_for_a_name_is_still_a_header(read):
    header = ["Timestamp", "Write a letter to your local paper about how computers affect people."]
    rows = [["2024-05-01", "Dear editor, they help."], ["2024-05-02", "They do not."]]
    assert read(as_text([header, *rows])) == [header, *rows]


def test_without_a_header_no_row_is_lost(read):
    rows = [["1", "Computers help, I think.", "3"], ["2", "They do not.", "4"]]
    assert read(as_text(rows)) == [["column_1", "column_2", "column_3"], *rows]


@pytest.mark.parametrize(
    ("cell", "essay"),
    [
        ('"Never closed, and more', '"Never closed, and more'),
        ('"No" he said', '"No" he said'),
        ('"No," he said "never"', '"No," he said "never"'),
        ('"He said "no", and left"', 'He said "no", and left'),
        (
            '"He said "no", and left,\nthen, later,\n\nhid"',
            'He said "no", and left,\nthen, later,\n\nhid',
        ),
        ('A 5" nail', 'A 5" nail'),
    ],
)
@pytest.mark.parametrize("after", ["plain", '"quoted"', 'ends in 5"'])
def test_stray_quotes_stay_in_their_row(read, cell, essay, after):
    rows = read(f"id,essay,score\n1,first,1\n2,{cell},2\n3,third,3\n4,{after},4\n")
    assert rows[2:4] == [["2", essay, "2"], ["3", "third", "3"]]
    assert (len(rows), rows[4][2]) == (5, "4")


def test_cells_beyond_the_header_are_an_error_and_too_few_a_warning(read, caplog):
    with pytest.raises(SkipFlowError, match="row 3: '4' lies beyond the 3 named columns"):
        read("id,essay,score\n1,fine,3\n2,not, quoted,4\n")
    assert read("id,essay,score\n1,fine,3\n2,short\n")[2] == ["2", "short", ""]
    assert "row 3: has 2 of 3 cells" in caplog.text


def test_one_column_keeps_commas_and_blank_essays(read):
    rows = read("text\nYes, it is\n\nNo, never\nWell, maybe\n\n\n")
    assert rows == [["text"], ["Yes, it is"], [""], ["No, never"], ["Well, maybe"]]
    assert read("text\r\r\na\r\r\nb\r\r\nc\r\r\n") == [["text"], ["a"], ["b"], ["c"]]


def test_an_apostrophe_is_the_writers_where_formulas_are_unguarded(read):
    assert read("id,essay\n1,'@CAPS1' he said\n2,@CAPS2 left\n")[1][1] == "'@CAPS1' he said"


def test_a_huge_cell_is_delivered_and_the_next_row_too(read):
    essay = 'Words, "quoted" words.\n' * 20_000 + "x" * 3_000_000
    rows = [HEADER, ["1", essay, "2"], ["2", "Short.", "3"]]
    assert read(as_text(rows)) == rows


def test_memory_does_not_grow_with_the_file(tmp_path):
    (path := tmp_path / "a.csv").write_text(as_text([HEADER, *[["1", "a, " * 1500, "2"]] * 3000]))
    tracemalloc.start()
    count = sum(1 for _ in open_table(path))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert count == 3000
    assert peak < path.stat().st_size / 3


@given(st.lists(st.text('ab ,;\t"\n\ré', max_size=20), min_size=1), st.sampled_from(",;\t"))
def test_valid_csv_reads_as_it_was_written(tmp_path_factory, essays, separator):
    rows = [[str(number), essay, "3"] for number, essay in enumerate(essays)]
    path = tmp_path_factory.getbasetemp() / "valid.csv"
    path.write_bytes(as_text([HEADER, *rows], separator).encode())
    assert [list(row.cells.values()) for row in open_table(path)] == rows


@pytest.mark.asap
def test_asap_has_all_its_rows(asap_dir):
    table = open_table(asap_dir / "training_set_rel3.tsv")
    scores = {row.cells["essay_id"]: row.cells["domain1_score"] for row in table}
    assert (len(scores), scores["10534"]) == (12_978, "1")
