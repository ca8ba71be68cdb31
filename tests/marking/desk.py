"""What a teacher does with files, without a scorer."""

import csv
import io
from pathlib import Path

import pandas as pd

from skipflow_tf.data.scores import parse_scale
from skipflow_tf.marking.doubts import Asking
from skipflow_tf.marking.opening import ClassFiles
from skipflow_tf.marking.predictions import Predictions
from skipflow_tf.marking.sheet import as_sheet, marked_columns
from skipflow_tf.marking.students import Columns
from skipflow_tf.readers import advisories_of, table_writer

INPUTS = Path(__file__).parents[1] / "inputs"
MOODLE = [INPUTS / "class/moodle.zip", INPUTS / "class/moodle_worksheet.csv"]


def download(folder):
    """The zip first."""
    return sorted((INPUTS / folder).iterdir(), key=lambda path: path.suffix != ".zip")


def opened(inputs, answers=None, **columns):
    return ClassFiles(inputs).markbook(Columns(**columns), Asking(answers))


def marked(inputs, given=(), accepted=(), comments=(), scale="1:5"):
    """Each list goes from the first student down. For traits, give a list for each by name."""
    book = opened(inputs)
    book.scale = parse_scale(scale)
    given, accepted = ({"": own} if not isinstance(own, dict) else own for own in (given, accepted))
    book.traits = [t for t in {**given, **accepted} if t] or [""]
    for decide, lists in ((book.give, given), (book.accept, accepted)):
        for trait, marks in lists.items():
            for student, mark in zip(book.students, marks, strict=False):
                decide(student, trait, mark)
    for student, comment in zip(book.students, comments, strict=False):
        book.comment(student, comment or "")
    return book


def saved(book, path):
    """As a sheet in which every prediction is 3."""
    raised = [";".join(advisories_of(student.essay)) for student in book.students]
    numbers = {"score": 3, "raw_score": 3.1, "low": 2, "high": 4}
    scores = pd.DataFrame(numbers | {"advisories": raised, "needs_review": False})
    sheet = as_sheet(book, marked_columns(Predictions(book, scores)))
    with table_writer(path, sheet.columns) as writer:
        for row in sheet:
            writer.write(list(row.cells.values()))
    return path


def edited(path, change, target=None):
    """As in a spreadsheet. `change` is given the rows of a CSV file, as a list of dicts."""
    rows = list(csv.DictReader(io.StringIO(path.read_bytes().decode("utf-8-sig"), newline="")))
    change(rows)
    with (target or path).open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return target or path


def typed(path, row, target=None, **cells):
    return edited(path, lambda rows: rows[row].update(cells), target)


def finals(book, trait=""):
    return [final and final.value for final in book.finals(trait)]


def comments(book):
    return [book.entry(student).value("comment") for student in book.students]


def column(book, name):
    return [student.row.cells[name] for student in book.students]
