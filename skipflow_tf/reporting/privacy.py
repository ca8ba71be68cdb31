"""Which groups and prompts are single students, and so must not be named in a report."""

import collections
import dataclasses
import re
import zlib
from collections.abc import Iterable, Mapping, Sequence

from skipflow_tf.evaluation.subgroups import SMALLEST_GROUP
from skipflow_tf.readers.names import ID_WORDS, name_words, word_set
from skipflow_tf.reporting.report_data import ReportData

# A header names students if it has only these words: `Your name` does, and `school name` does not.
_STUDENT_WORDS = ID_WORDS | word_set(
    "student students pupil learner child writer author candidate participant respondent user",
    "name names surname forename firstname lastname fullname username studentid userid login",
    "email mail schuler eleve alumno estudiante aluno studente leerling nom nombre nome naam",
)
_FILLERS = word_set("s e of your first last full given family address number no nr code sis input")
_ADDRESS = re.compile(r"[^@\s]+@[^@\s]+\.\w+")


def with_students_unnamed(data: ReportData) -> ReportData:
    """Groups that are single students are still compared, but go by aliases."""
    unnamed, real_names = dict(data.groups), dict(data.real_names)
    for column, values in data.groups.items():
        if names_students(column, {**data.other_columns, **data.groups}, data.ids):
            aliases, sizes = aliases_of(values), collections.Counter(values)
            unnamed[column] = [aliases.get(name, name) for name in values]
            shown = (name for name in aliases if sizes[name] >= SMALLEST_GROUP)
            real_names |= {f"{column}: {aliases[name]}": name for name in shown}
    return dataclasses.replace(data, groups=unnamed, real_names=real_names)


def names_students(column: str, table: Mapping[str, Sequence[str]], ids: Sequence[str]) -> bool:
    """By its header, by its addresses, or because it goes one for one with a column that does."""
    values = table[column]
    distinct = set(values)
    if _is_students_header(column) or any(map(_ADDRESS.fullmatch, distinct)):
        return True
    known = [ids, *(each for name, each in table.items() if _is_students_header(name))]
    return any(
        1 < len(distinct) == len(set(each)) == len(set(zip(values, each, strict=True)))
        for each in known
    )


def _is_students_header(column: str) -> bool:
    words = set(name_words(column)) - _FILLERS
    return bool(words) and words <= _STUDENT_WORDS


def aliases_of(names: Iterable[str]) -> dict[str, str]:
    """They are shuffled, since a table's order is often that of the class list."""
    shuffled = sorted(set(names) - {""}, key=lambda name: (zlib.crc32(ascii(name).encode()), name))
    return {name: f"unnamed {number}" for number, name in enumerate(shuffled, 1)}
