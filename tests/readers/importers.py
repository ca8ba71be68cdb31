"""Plain models of what the platforms' importers do with a file. Each gives what it would store."""

import csv
import io
import re


def php_rows(text):
    """As PHP's fgetcsv, for which a backslash within quotes hides the character after it."""
    rows, cells, place = [], [], 0
    while place < len(text):
        found = re.compile(r'(?s)(?:"((?:\\.|""|[^"\\])*)"|([^",\r\n]*))(,|\r\n)').match(
            text, place
        )
        assert found, "Moodle would reject the file."
        cells.append(found[2] if found[1] is None else found[1].replace('""', '"'))
        if found[3] != ",":
            rows.append(cells)
            cells = []
        place = found.end()
    return rows


def moodle(content, most=100, labels=(), german=False):
    names = ["Identifier", "Grade", "Last modified (grade)", "Feedback comments"]
    if german:
        names = ["ID", "Bewertung", "Zuletzt geändert (Bewertung)", "Feedback als Kommentar"]
    header, *rows = php_rows(content.decode("utf-8-sig"))
    assert set(names[:3]) <= set(header)
    stored = {}
    for row in rows:
        cells = dict(zip(header, row, strict=True))
        grade = cells[names[1]]
        if labels:
            assert grade in labels, "Moodle would skip it in silence."
        else:
            assert re.fullmatch(r"\d+(,\d+)?" if german else r"\d+(\.\d+)?", grade)
            assert 0 <= (grade := float(grade.replace(",", "."))) <= most
        assert cells[names[2]]
        stored[re.fullmatch(r"\D+(\d+)", cells[names[0]])[1]] = grade, cells.get(names[3])
    return stored


def rows_of(content):
    return list(csv.reader(io.StringIO(content.decode("utf-8-sig"), newline="")))


def canvas(content):
    header, *rows = rows_of(content)
    assert re.fullmatch(r"Student,ID,(SIS User ID,SIS Login ID,)?Section", ",".join(header[:-1]))
    assignment = re.fullmatch(r".+ \((\d+)\)", header[-1])[1]  # Any other would be a new one.
    assert all(row[0].strip() != "Points Possible" for row in rows)
    return assignment, {row[1]: float(row[-1].replace(",", ".")) for row in rows}


def blackboard(content):
    lines = content.decode("utf-8-sig").removesuffix("\r\n").split("\r\n")
    assert all(re.fullmatch(r'("([^"\r\n]|"")*"(,|$))+', line) for line in lines)
    header, *rows = rows_of(content)
    (column,) = [name for name in header if re.search(r"\|\d+$", name)]
    known = (
        "Last Name,First Name,Username,Student ID,Grading Notes,Notes Format,Feedback to Learner"
    )
    assert set(header) - {column, "Feedback Format"} <= set(known.split(","))
    stored = {}
    for cells in (dict(zip(header, row, strict=True)) for row in rows):
        comment = cells.get("Feedback to Learner")
        assert not comment or cells["Feedback Format"] == "SMART_TEXT"
        stored[cells["Username"]] = float(cells[column]), comment
    return stored


def brightspace(content):
    header, *rows = rows_of(content)
    assert header[0] in ("OrgDefinedId", "Username") and header[-1] == "End-of-Line Indicator"
    assert sum(" Points Grade" in name for name in header) == 1 and " Points Grade" in header[-2]
    assert all(row[-1] == "#" and len(row) == len(header) for row in rows)
    return {row[0].removeprefix("#"): float(row[-2]) for row in rows}
