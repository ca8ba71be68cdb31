"""What people call the columns of a table of essays, and the column that a flag names."""

import difflib
import re
import unicodedata
from collections.abc import Sequence, Set

from skipflow_tf.errors import SkipFlowError
from skipflow_tf.readers.table import Table


def word_set(*lines: str) -> frozenset[str]:
    """The words in some lines, which are easier to read than a list of strings."""
    return frozenset(" ".join(lines).split())


TEXT_WORDS = word_set(
    "text essay response answer body content writing composition submission",
    "texte texto testo tekst aufsatz ensayo redaccion redacao redaction reponse antwort",
)
SCORE_WORDS = word_set(
    "score grade mark marks rating band level cefr points holistic overall label",
    "note nota punkte punktzahl bewertung puntuacion calificacion voto punteggio cijfer",
)
ID_WORDS = word_set("id uid uuid identifier")
_GROUP_WORDS = word_set(
    "group groups team gruppe groupe grupo gruppo groep grupp grupa grup skupina ryhma csoport",
    "группа група ομαδα クルーフ 小组 群組",  # As `name_words` gives them, without accents.
)
_FIRST_NAMES = word_set("firstname givenname forename vorname prenom nombre voornaam")
_LAST_NAMES = word_set("lastname familyname surname nachname nom apellido apellidos achternaam")


def name_words(name: str) -> list[str]:
    """`EssayID`, `essay_id` and ` Essay Id ` all give essay, id. Accents are dropped."""
    plain = "".join(c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c))
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", plain).casefold())


def is_usual_name(name: str) -> bool:
    """True of `essay`, `Full text` and `student_id`; false of a title or a sentence."""
    if len(name) > 40 or name.rstrip().endswith((".", "!", "?")):
        return False
    words = [word for word in name_words(name) if not word.isdigit()]
    return 0 < len(words) <= 2 and words[-1] in TEXT_WORDS | SCORE_WORDS | ID_WORDS


def name_parts(columns: Sequence[str]) -> tuple[str | None, str | None]:
    """The columns of first names and of last names."""
    first, last = (
        next((column for column in columns if "".join(name_words(column)) in names), None)
        for names in (_FIRST_NAMES, _LAST_NAMES)
    )
    return first, last


def is_group_name(name: str) -> bool:
    """True of `Group` and `team_name`, and false of `Team leader`."""
    words = set(name_words(name)) - {"name", "id", "no", "number"}
    return bool(words) and words <= _GROUP_WORDS


def is_called(name: str, words: Set[str]) -> bool:
    """Whether any of the words is in a column's name."""
    return not words.isdisjoint(name_words(name))


def is_id_name(name: str) -> bool:
    return is_called(name, ID_WORDS)


def require_column(table: Table, name: str, flag: str) -> str:
    """The column that `name` means, whatever its case, spaces and underscores."""
    matches = columns_called(table, name)
    if len(matches) == 1:
        return matches[0]
    by_key = {column_key(column): column for column in table.columns}
    close = matches or [
        by_key[key] for key in difflib.get_close_matches(column_key(name), by_key, n=2)
    ]
    if close:
        hint = f"Did you mean {' or '.join(map(repr, close))}?"
    else:
        hint = f"Its columns are {list_columns(table.columns)}."
    raise SkipFlowError(f"{table.name}: has no column {name!r} for --{flag.lstrip('-')}. {hint}")


def columns_called(table: Table, name: str) -> list[str]:
    if table.is_sheet and name not in table.columns:  # It has its input's names back.
        name = name.removeprefix("input_")
    key = column_key(name)
    return (
        [column for column in table.columns if column == name]
        or [column for column in table.columns if column.casefold() == name.casefold()]
        or [column for column in table.columns if column_key(column) == key]
        or [column for column, asked in table.questions.items() if column_key(asked) == key]
    )


def column_key(name: str) -> str:
    return "".join(name_words(name)) or name


def list_columns(columns: Sequence[str]) -> str:
    more = f" and {len(columns) - 30} more" if len(columns) > 30 else ""
    return ", ".join(repr(column[:60]) for column in columns[:30]) + more
