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


class Moodle:
    """An assignment, over several uploads. A grade's time is the count of changes before it."""

    NAMES = "Identifier,Full name,Grade,Maximum Grade,Grade can be changed,Last modified (grade)"

    def __init__(self, most=100, labels=(), german=False):
        self.most, self.labels, self.german = most, labels, german
        self.grades, self.comments, self.times, self.locked = {}, {}, {}, set()

    def grade(self, who, grade):
        self.grades[who], self.times[who] = grade, 1 + max(self.times.values(), default=0)

    def worksheet(self, names):
        """Its comments have lost their markup."""
        writer = csv.writer(text := io.StringIO())
        writer.writerow([*self.NAMES.split(","), "Feedback comments"])
        for who, name in names.items():
            grade = f"{self.grades[who]:.2f}" if who in self.grades else ""
            about = [f"{self.most:.2f}", "No" if who in self.locked else "Yes"]
            time = f"Day {self.times[who]}" if who in self.times else "-"
            comment = re.sub(r"<\w+[^<>]*>|</\w+>", "", self.comments.get(who, ""))
            writer.writerow([f"Participant {who}", name, grade, *about, time, comment])
        return text.getvalue()

    def upload(self, content, is_ticked=False):
        """The box allows updating records that are newer than the worksheet's."""
        names = ["Identifier", "Grade", "Last modified (grade)", "Feedback comments"]
        if self.german:
            names = ["ID", "Bewertung", "Zuletzt geändert (Bewertung)", "Feedback als Kommentar"]
        header, *rows = php_rows(content.decode("utf-8-sig"))
        assert set(names[:3]) <= set(header)
        for row in rows:
            cells = dict(zip(header, row, strict=True))
            who, grade = re.fullmatch(r"\D+(\d+)", cells[names[0]])[1], cells[names[1]]
            if self.labels:
                assert grade in self.labels, "Moodle would skip it in silence."
            else:
                assert re.fullmatch(r"\d+(,\d+)?" if self.german else r"\d+(\.\d+)?", grade)
                assert 0 <= (grade := float(grade.replace(",", "."))) <= self.most
            day = re.fullmatch(r"Day (\d+)", cells[names[2]])  # Other dates cannot be read.
            is_stale = self.times.get(who, 0) > (int(day[1]) if day else 0)
            if who not in self.locked and (is_ticked or not is_stale):
                self.grade(who, grade)
                if names[3] in cells:
                    self.comments[who] = cells[names[3]]


def moodle(content, *arguments, **options):
    (assignment := Moodle(*arguments, **options)).upload(content)
    return {who: (own, assignment.comments.get(who)) for who, own in assignment.grades.items()}


def rows_of(content):
    return list(csv.reader(io.StringIO(content.decode("utf-8-sig"), newline="")))


def canvas(content):
    header, *rows = rows_of(content)
    who = r"(Student|LastName,FirstName),ID,(SIS User ID,)?(SIS Login ID,)?Section"
    assert re.fullmatch(who, ",".join(header[:-1]))
    assert not content.startswith("\ufeffLastName".encode())
    dropped = r"(Current|Final).*(Score|Points|Grade)|Override.*(Score|Grade|Status)"
    assert not re.search(dropped, header[-1])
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
