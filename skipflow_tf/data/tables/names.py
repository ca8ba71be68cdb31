"""What people call the columns of a table of essays."""

import re
import unicodedata
from collections.abc import Sequence


def word_set(*lines: str) -> frozenset[str]:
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


def is_id_name(name: str) -> bool:
    return not ID_WORDS.isdisjoint(name_words(name))
