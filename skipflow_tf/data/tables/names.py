"""What people call the columns of a table of essays."""

import re
import unicodedata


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


def is_id_name(name: str) -> bool:
    return not ID_WORDS.isdisjoint(name_words(name))
