import pytest

from skipflow_tf.serving.annotation import annotated
from skipflow_tf.text.english import correction, is_another_language, misspellings


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        *{"becuase": "because", "verry": "very", "docter": "doctor", "alot": "a lot"}.items(),
        *{"theyre": "they're", "wouldnt": "wouldn't"}.items(),
        *dict.fromkeys(["wich", "realy", "familys", "zxqvb", "teh", "ab" * 500]).items(),
    ],
    ids=lambda word: str(word)[:9],
)
def test_only_a_sure_correction_is_given(written, meant):
    assert correction(written) == meant


def test_each_misspelt_piece_has_its_correction():
    pieces = annotated(None, "It is verry odd, wich I beleive.")
    found = {piece["text"]: piece["correction"] for piece in pieces if piece["misspelt"]}
    assert found == {"verry": "very", "wich": None, "beleive": "believe"}
    assert not any(piece["correction"] for piece in pieces if not piece["misspelt"])


def test_no_part_of_an_address_or_a_contraction_is_judged():
    assert [m[0] for m in misspellings("jsmithx@schoolx wasnx't wrongx Namex")] == ["wrongx"]


@pytest.mark.parametrize(
    ("text", "is_foreign"),
    [
        ("Osmosis: water diffuses. Endocytosis: engulfs. Active transport: uses ATP.", False),
        ("Prophase, anaphase, interphase, metaphase, protein synthesis, amino acids", False),
        ("Les parents de mon ami ont une grande maison dans le village, avec un jardin.", True),
        ("Ich denke, dass die Schüler eine Uniform tragen sollten, weil alle gleich sind.", True),
        (
            "Sądzę, że uczniowie powinni nosić mundurki, ponieważ wtedy wszyscy wyglądają równo.",
            True,
        ),
    ],
)
def test_a_terse_answer_is_english_and_a_neighbouring_language_is_not(text, is_foreign):
    assert is_another_language(text) == is_foreign
