"""Finds the text, id, name and score columns of a user's table."""

import logging
import re
import statistics
from collections.abc import Sequence

from skipflow_tf.data.scores import is_known_label
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.readers import Table, cell_text, parse_number, parse_score
from skipflow_tf.readers.cells import is_missing
from skipflow_tf.readers.documents import ESSAY_SUFFIXES
from skipflow_tf.readers.gradebook import (
    BLACKBOARD_ASSIGNMENT,
    BRIGHTSPACE_ASSIGNMENT,
    CANVAS_ASSIGNMENT,
)
from skipflow_tf.readers.names import (
    ID_WORDS,
    SCORE_WORDS,
    TEXT_WORDS,
    column_key,
    is_called,
    is_id_name,
    is_usual_name,
    list_columns,
    name_parts,
    name_words,
    require_column,
    word_set,
)
from skipflow_tf.readers.sheet import is_scored_output

_SAMPLE_ROWS = 200
_SHORTEST_PROSE = 30  # Characters in a column's median cell.
_NOT_THE_ESSAY = word_set(
    "prompt question task topic title source passage assignment instructions",
    "feedback comment comments notes remarks rationale file filename path url",
)
_NOT_THE_STUDENTS = re.compile(
    r"(model|right|correct|sample|reference|expected|ideal)answer|exemplar"
)
_TIME_OF_DAY = re.compile(r".{0,45}\d:\d\d.{0,15}")
_NOT_AN_ESSAY_ID = word_set("prompt question task topic set item rater marker school class")
_NOT_A_SCORE = word_set(
    "prompt question task topic set item fold split age year class school group sheet",
    "words word length count number no nr index row max maximum",
)
# Names that settle it when several columns hold scores.
_THE_SCORE = word_set("score finalscore humanscore resolvedscore domain1score overall holistic")
_TASK_NAMES = frozenset(
    word + ending
    for word in word_set("prompt task question topic assignment essayset essayprompt essaytopic")
    for ending in ("", "id", "name", "number", "text")
)
_NOT_A_QUESTION = word_set("timestamp score name surname email username id class input sheet")
# A column of names is headed by some of these words, such as `Your name`, `Pupil` or `Nom complet`.
_NAME_WORDS = word_set(
    "name names fullname studentname nom nombre nome naam navn namn nimi имя фио 姓名 氏名",
    "student pupil learner candidate author writer child",
    "schuler schulerin eleve etudiant alumno estudiante aluno studente leerling",
)
_BESIDE_NAME_WORDS = word_set(
    "what is your please enter write type the s of and full whole first last surname",
    "vollstandiger complet completo volledige in dein ihr votre ton tu su de del l",
)

logger = logging.getLogger(__name__)


def find_text_column(table: Table, given: str | None) -> str:
    if given:
        return require_column(table, given, "text_column")
    if len(table.columns) == 1:
        return table.columns[0]
    if table.text_column and set(table.columns) <= {"id", "student", "file", table.text_column}:
        return table.text_column  # Documents, in which the user sees no columns.
    if table.text_column in table.columns:
        return _only(table, [str(table.text_column)], "the essays", "text_column")
    sample = _sample(table)
    files = [column for column, cells in sample.items() if _mostly(list(map(_is_file, cells)))]
    parents = {_parent(table, column) for column in sample}
    possible = [c for c in sample if c not in (*files, *parents) and not is_id_name(c)]
    prose = [column for column in possible if _is_prose(sample[column])]
    unrelated = [c for c in possible if is_called(c, _NOT_THE_ESSAY) and c != "file_text"]
    # A form's export heads the essays with the question, which may have any words in it.
    asked = [column for column in prose if len(name_words(column)) > 3]
    # Each student writes something else, unlike the author of a model answer or a passage.
    varied = [c for c in prose if len(set(sample[c])) > len(sample[c]) / 2]
    rivals = [c for c in varied if c in asked or c not in unrelated]
    rivals = [column for column in rivals if not _NOT_THE_STUDENTS.search(column_key(column))]
    prose = [c for c in prose if c in rivals or not rivals]
    named = [
        column
        for column in possible
        if is_called(column, TEXT_WORDS)
        and column not in unrelated
        and not _NOT_THE_STUDENTS.search(column_key(column))
        and not _mostly([parse_score(c) is not None or _is_time(c) for c in sample[column]])
    ]
    for candidates in (  # From the surest sign to the weakest.
        [c for c in named if c in prose and c in ("text", "file_text") and "file" in files],
        [column for column in named if column in prose],
        [c for c in prose if c not in unrelated and (c in varied or not named)],
        named,
        [column for column in prose if column in asked],
    ):
        if candidates:
            longest = max(_usual_length(sample[column]) for column in candidates)
            far_longer = [c for c in rivals if _usual_length(sample[c]) > 3 * longest]
            return _only(table, candidates + far_longer, "the essays", "text_column")
    if files:
        raise SkipFlowError(
            f"{table.name}: has file names in {files[0]!r}, but no essays. "
            "Put it in the folder with those files, and give the folder."
        )
    return _only(table, [], "the essays", "text_column")


def find_id_column(table: Table, given: str | None) -> str | None:
    """None where no column is clearly the id; rows then go by their numbers."""
    if given:
        return require_column(table, given, "id_column")
    words = {column: set(name_words(column)) for column in table.columns}
    ids = id_like_columns(table)
    of_essays = [column for column in ids if words[column] <= ID_WORDS | TEXT_WORDS]
    candidates = [column for column in ids if words[column] <= ID_WORDS] or of_essays or ids
    if len(candidates) > 1:
        sample = _sample(table)
        distinct = [c for c in candidates if len(set(sample[c])) == len(sample[c]) > 0]
        if len(distinct) != 1:
            logger.info(
                "%s: the ids could be in %s. Row numbers are used; --id_column chooses.",
                *(table.name, list_columns(candidates)),
            )
            return None
        candidates = distinct
    return _only(table, candidates, "the ids", "id_column") if candidates else None


def id_like_columns(table: Table) -> list[str]:
    ids = [c for c in table.columns if is_id_name(c) and not is_called(c, _NOT_AN_ESSAY_ID)]
    return [column for column in ids if not _parent(table, column)]


def find_name_columns(table: Table, given: str | None = None) -> list[str]:
    """One for whole names, or two for first and last names, or none."""
    if given:
        return [require_column(table, given, "name_column")]
    sample = _sample(table)

    def holds_names(column: str) -> bool:
        words = set(name_words(table.questions.get(column, column)))
        is_headed = words & _NAME_WORDS and words <= _NAME_WORDS | _BESIDE_NAME_WORDS
        cells = sample[column]
        return bool(is_headed) and _mostly([parse_number(c) is None and not c[80:] for c in cells])

    parts = name_parts(table.columns)
    whole = [column for column in table.columns if column not in parts and holds_names(column)]
    if all(parts) and set(whole) <= {"student"}:
        return list(filter(None, parts))
    if whole[:1] == ["Name"] and not parts[0] and parts[1]:  # With a `Surname`.
        return ["Name", parts[1]]
    if whole[:1] == ["Name"] and parts[0]:  # With a `Vorname`.
        return [parts[0], "Name"]
    return whole[:1] or list(filter(None, parts))


def find_task_column(table: Table, likely: str | None) -> str | None:
    """The column that puts the essays under a few tasks. Titles of students' own are too many."""
    named = [c for c in table.columns if c == likely or column_key(c) in _TASK_NAMES]
    for column in named:
        cells = [cell_text(row.cells[column]).strip() for row in table]
        if 1 < len(set(cells) - {""}) <= (len(cells) if column == likely else len(cells) / 4):
            return column
    return None


def find_score_column(table: Table, given: str | None, taken: Sequence[str | None] = ()) -> str:
    """`taken` are the columns that have another use, that of the essays first."""
    if given:
        return require_column(table, given, "score_column")
    essays = [column for column in dict.fromkeys(taken) if column and column in table.columns]
    if (own := question_score(table, essays, "score_column")) and own not in taken:
        return _only(table, [own], "the scores", "score_column")
    # A gradebook's `Final Score` is for the whole course.
    is_canvas = {"Student", "ID"} <= set(table.columns)
    headers = [CANVAS_ASSIGNMENT] if is_canvas else [BLACKBOARD_ASSIGNMENT, BRIGHTSPACE_ASSIGNMENT]
    free = [column for column in table.columns if column not in taken]
    if assignments := [c for c in free if any(header.fullmatch(c) for header in headers)]:
        return _only(table, assignments, "the scores", "score_column")
    sample = {
        column: [cell for cell in cells if not is_missing(cell)]
        for column, cells in _sample(table).items()
        if column not in taken and not is_id_name(column) and not _is_prose(cells)
    }
    scored = [
        column
        for column, cells in sample.items()
        if _mostly([parse_number(cell) is not None or is_known_label(cell) for cell in cells])
    ]
    possible = [
        column
        for column in sample
        if not is_called(column, _NOT_A_SCORE) and column_key(column) != "gradelevel"
    ]
    written = [c for c in possible if _mostly([parse_score(x) is not None for x in sample[c]])]
    named = [column for column in possible if is_called(column, SCORE_WORDS)]
    named += [c for c in written if is_usual_name(table.questions.get(c, "")) and c not in named]
    # A column of numbers that never repeat is a count or an index.
    repeating = [column for column in possible if len(set(sample[column])) < len(sample[column])]
    for candidates in (  # From the surest sign to the weakest.
        named if is_scored_output(table) else [],  # Whose `score` is not a person's.
        [column for column in named if column_key(column) in _THE_SCORE],
        [column for column in named if column in scored],
        [column for column in named if column in written],
        [column for column in named if sample[column]],
        # A named column that is empty in the first rows may have scores further down.
        named + ([c for c in repeating if c in scored] or [c for c in repeating if c in written]),
    ):
        if candidates:
            return _only(table, candidates, "the scores", "score_column")
    return _only(table, [], "the scores", "score_column")


def question_score(table: Table, among: Sequence[str], flag: str) -> str | None:
    """In a quiz's export, the points for the question that asks for the essay, not the total."""
    points: dict[str, str | None] = {}
    called = {column.lower(): column for column in table.columns}
    questions = [c for c in table.columns if len(c) > 30 or not is_called(c, _NOT_A_QUESTION)]
    is_google_sheet = {"Timestamp", "Score"} <= set(table.columns[:3])  # It has only the total.
    for column, following in zip(table.columns, [*table.columns[1:], ""], strict=True):
        is_canvas = re.match(r"\d+: ", column) and re.fullmatch(r"[\d.]+(_\d+)?", following)
        if is_canvas:
            points[column] = following
        elif forms := {f"{column} [score]".lower(), f"points - {column}".lower()} & called.keys():
            points[column] = called[min(forms)]
        elif (moodle := re.fullmatch(r"Response (\d+)", column)) and "Response 2" in table.columns:
            points[column] = next(
                (c for c in table.columns if c.startswith(f"Q. {moodle[1]} /")), None
            )
        elif is_google_sheet and questions[1:]:
            points[column] = None
    sample = _sample(table) if points else {}
    essays = [column for column in among if column in points and _is_prose(sample[column])]
    essays = essays or [column for column in among[:1] if column in points]  # Short answers.
    if not essays:
        return None
    if essays[1:]:
        return _only(table, essays, "the essays", "text_column")
    totals = ["Score"] if is_google_sheet else [c for c in sample if c.startswith("Grade/")]
    if points[essays[0]] is None and totals:
        raise SkipFlowError(
            f"{table.name}: {totals[0]!r} is for the whole quiz, not {essays[0]!r} alone. Add that "
            f"question's marks, or use the total with --{flag}={totals[0]}."
        )
    return points[essays[0]]


def _parent(table: Table, column: str) -> str | None:
    """`ratings` for `ratings.first`, where that is a part of its JSON."""
    parent, _, part = column.partition(".")
    return parent if part[:1].isalpha() and parent in table.columns else None


def _only(table: Table, candidates: list[str], role: str, flag: str) -> str:
    """The one candidate, which is announced. With more or none, the user must choose."""
    candidates = [column for column in candidates if not _parent(table, column)] or candidates
    if len(candidates) == 1:
        logger.info("%s: %s are in column %r.", table.name, role, candidates[0])
        return candidates[0]
    if candidates:
        cause = f"{role} could be in {list_columns(candidates)}"
    else:
        columns = list_columns(table.columns)
        cause = f"cannot tell which column holds {role}. Its columns are {columns}"
    raise SkipFlowError(f"{table.name}: {cause}. Choose with --{flag}.")


def _sample(table: Table) -> dict[str, list[str]]:
    """Each column's cells in the first rows, less the blank ones."""
    rows = table.head(_SAMPLE_ROWS)
    return {
        column: [text for row in rows if (text := cell_text(row.cells[column])[:2000].strip())]
        for column in table.columns
    }


def _is_prose(cells: list[str]) -> bool:
    """Long cells with words in them: not addresses or hashes. Some scripts have no spaces."""
    has_words = _mostly([" " in cell or not cell.isascii() for cell in cells])
    is_long = _usual_length(cells) >= _SHORTEST_PROSE
    return has_words and is_long and not _mostly(list(map(_is_time, cells)))


def _usual_length(cells: list[str]) -> float:
    return statistics.median(map(len, cells or [""]))


def _is_time(cell: str) -> bool:
    return bool(_TIME_OF_DAY.fullmatch(cell))


def _is_file(cell: str) -> bool:
    return len(cell) < 260 and cell.lower().endswith(tuple(ESSAY_SUFFIXES))


def _mostly(flags: list[bool]) -> bool:
    return sum(flags) > len(flags) / 2
