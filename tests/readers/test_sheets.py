"""Which sheets and rows of a workbook are read, and which workbooks are refused."""

import subprocess
import sys
import zipfile
from pathlib import Path

import odfdo
import openpyxl
import pytest

from skipflow_tf.errors import SkipFlowError
from skipflow_tf.readers import open_table

TABLES = Path(__file__).parents[1] / "inputs/tables"
ESSAY = "The town should keep its library open in the evening, says {}."


def essays(*names, header=("name", "essay", "score")):
    return [header, *([name, ESSAY.format(name), 3] for name in names)]


@pytest.fixture(params=["xlsx", "ods"])
def book(request, tmp_path):
    def write(**sheets):
        path = tmp_path / f"book.{request.param}"
        if request.param == "xlsx":
            document = openpyxl.Workbook()
            for title, rows in sheets.items():
                sheet = document.create_sheet(title)
                for row in rows:
                    sheet.append(row)
        else:
            document = odfdo.Document("spreadsheet")
            for title, rows in sheets.items():
                document.body.append(table := odfdo.Table(title))
                for y, row in enumerate(rows):
                    for x, value in enumerate(row):
                        is_formula = str(value).startswith("=")
                        cell = odfdo.Cell(formula=value) if is_formula else odfdo.Cell(value)
                        table.set_cell((x, y), cell)
        document.save(path)
        return path

    return write


def column(source, name):
    return [row.cells[name] for row in open_table(source)]


def test_a_tab_for_each_class_is_one_table(book):
    path = book(
        Notes=[["Read me"], [ESSAY * 9]],
        A=[*essays("Ana", "Bo"), ["Average", None, 3]],
        B=essays("Cy", header=["Name", "Essay", "Score", "comment"]),
        Marks=[["name", "score"], ["Ana", 3]],
    )
    assert column(path, "name") == ["Ana", "Bo", "Cy"]
    assert column(path, "sheet") == ["A", "A", "B"]
    assert column(f"{path}#B", "Name") == ["Cy"]


def test_tabs_of_essays_with_other_columns_are_not_chosen_between(book):
    path = book(A=essays("Ana", "Bo"), B=essays("Cy", header=["Pupil", "Work", "Mark"]))
    with pytest.raises(SkipFlowError, match=r"sheet 'A' or 'B'.*book\.\w+#A"):
        open_table(path)


def test_a_formula_with_no_saved_result_is_named_if_its_sheet_is_read(book):
    summary = [["class", "count"], ["A", "=1+1"]]
    assert column(book(A=essays("Ana"), Summary=summary), "name") == ["Ana"]
    with pytest.raises(SkipFlowError, match="'A', cell C3: is a formula with no saved result"):
        open_table(book(A=[*essays("Ana"), ["Bo", ESSAY, "=1+2"]]))


def rewritten(path, part, old, new):
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    assert old in parts[part]
    return parts | {part: parts[part].replace(old, new)}


def test_a_saved_empty_result_and_a_far_empty_cell_are_no_faults(make, save):
    far = b'<c r="XFD1048576" t="inlineStr"><is><t>x</t></is></c>'
    parts = rewritten(
        TABLES / "corner.xlsx", "xl/worksheets/sheet1.xml", far, b'<c r="XFD1048576"/>'
    )
    parts["xl/worksheets/sheet1.xml"] = parts["xl/worksheets/sheet1.xml"].replace(
        b'<c r="C2" t="n"><v>0</v></c>', b'<c r="C2" t="str"><f>""</f><v></v></c>'
    )
    assert column(save("a.xlsx", make.zip(parts)), "score") == [None, 1, 2, 3, 4]


@pytest.mark.skipif(sys.platform != "linux", reason="caps a process's memory")
def test_small_files_that_would_expand_are_refused_within_a_cap(make, save):
    once = b'rows-repeated="1000000"', b'rows-repeated="1"'
    spaces = rewritten(TABLES / "repeat.ods", "content.xml", *once)
    spaces["content.xml"] = spaces["content.xml"].replace(b"An ", b'<text:s text:c="2000000000"/>')
    long = rewritten(TABLES / "repeat.ods", "content.xml", b'"1000000"', b'"1000"')
    long["content.xml"] = long["content.xml"].replace(b"An ", b"An " * 20_000)
    with zipfile.ZipFile(TABLES / "corner.xlsx") as archive:
        odd = {name.replace("/", "\\"): archive.read(name) for name in archive.namelist()}
    made = {"spaces.ods": spaces, "long.ods": long, "odd.xlsx": odd}
    paths = [TABLES / "repeat.ods", TABLES / "corner.xlsx"]
    paths += [save(name, make.zip(parts)) for name, parts in made.items()]
    program = """
import resource, sys
from skipflow_tf.readers import open_table, workbook
resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
for path in sys.argv[1:]:
    try:
        list(open_table(path))
    except ValueError as error:
        print(error)
"""
    done = subprocess.run([sys.executable, "-c", program, *paths], capture_output=True, text=True)
    assert done.stdout.count("which is over the limit") == len(paths), done.stderr


@pytest.mark.parametrize(
    "summary",
    ["Average,,3.5", ",Class average:,3", "Mean score,#DIV/0!,-", "Total,,7", "Durchschnitt,,3"],
)
def test_a_row_of_averages_is_no_student(save, summary):
    path = save("a.csv", f"name,essay,score\nAna,Yes.,3\n{summary}\nMax,,4\nMean,No.,2\n{summary}")
    assert column(path, "name") == ["Ana", "Max", "Mean"]


def test_an_answer_that_names_a_statistic_is_kept(save):
    path = save("a.csv", "answer,score\nmean,1\ntotal,0\nmode,0\nTotal,1")
    assert column(path, "answer") == ["mean", "total", "mode"]
