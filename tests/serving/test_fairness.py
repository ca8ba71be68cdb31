"""What students do, honestly or not, to an essay that `ridge` scores; and what they are told."""

import random
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import skipflow_tf
from skipflow_tf.data.dataset import ScoreScale
from skipflow_tf.models.card import TraitCard, margin_of, margins_of
from skipflow_tf.serving.annotation import annotated
from skipflow_tf.serving.explanation import explain
from skipflow_tf.serving.scorer import judge
from studies import edits

pytestmark = pytest.mark.slow

TABLES = Path(__file__).parents[1] / "inputs/tables"
REFERENCES = (TABLES / "bibliography.txt").read_text()
LONG_WORDS = (TABLES / "long_words.txt").read_text().strip()
DATASET = skipflow_tf.load_asap("sample", 1)
TEXTS, SCORES, TASK = list(DATASET.essays.texts), DATASET.essays.scores, DATASET.prompt_text
NEW = TEXTS[200:230]
ESSAY = max(NEW, key=len)


@pytest.fixture(scope="module")
def scorer():
    """Nobody gave it the task, but two in three of its essays begin with it."""
    texts = [f"{TASK}\n{text}" if row % 3 else text for row, text in enumerate(TEXTS[:200])]
    return skipflow_tf.EssayScorer("ridge").fit(texts, SCORES[:200]).scorer_


def told(pieces, key, value):
    return "".join(piece["text"] for piece in pieces if piece[key] == value).strip()


def test_text_that_is_not_the_answer_moves_no_score_and_is_shown_as_left_out(scorer):
    form = "Ana Diaz\nEnglish 9\n\n" + TASK + "\n{}\n\n" + REFERENCES
    long_enough = [text for text in NEW if len(text.split()) > 30]
    plain, dressed = scorer.score(long_enough), scorer.score(map(form.format, long_enough))
    pd.testing.assert_frame_equal(plain, dressed, atol=1e-4)

    found = explain(scorer, form.format(ESSAY))
    assert "".join(piece["text"] for piece in found["essay"]) == form.format(ESSAY)
    assert {kind: told(found["essay"], "left_out", kind) for kind in found["left_out"]} == {
        "heading": "Ana Diaz\nEnglish 9",
        "task": TASK,
        "references": REFERENCES.strip(),
    }
    assert told(annotated(scorer.routes[0].model(), f"{TASK} Yes."), "left_out", None) == "Yes."
    assert scorer.score([TASK])["advisories"][0] == "blank"


def test_a_passage_that_a_new_class_shares_is_flagged_and_still_scored(scorer):
    rubric = "Remember to give three reasons, to check your spelling and to write in paragraphs."
    texts = [f"{rubric} {text}" for text in NEW[:20]] + NEW[20:]
    together, apart = scorer.score(texts), scorer.score(texts[:5])
    assert together["advisories"].str.contains("shared_text").tolist() == [1] * 20 + [0] * 10
    assert not apart["advisories"].str.contains("shared_text").any()
    np.testing.assert_allclose(together["raw_score"][:5], apart["raw_score"], atol=1e-4)


def test_padding_is_pointed_out_and_costs_nothing(scorer):
    padded = f"{ESSAY.replace('. ', '.', 2)} {LONG_WORDS}"
    found = explain(scorer, padded)
    assert told(found["essay"], "advisory", "filler") == LONG_WORDS
    assert found["traits"][0]["parts"][-1]["points"] == 0


def test_a_penalty_comes_with_an_advisory_and_its_passage(scorer):
    dice = random.Random(0)
    droning = " ".join(f"It is a very good and fine idea number {n}." for n in range(30))
    for text, advisory in [
        (edits.shuffle_words(ESSAY, dice), "word_order"),
        (f"{ESSAY} {droning}", "repeated_text"),
    ]:
        found = explain(scorer, text)
        assert found["traits"][0]["parts"][-1]["points"] < 0 and advisory in found["advisories"]
        assert len(told(found["essay"], "advisory", advisory)) > 100


def test_misspelt_words_are_marked_and_counted(scorer):
    clean = re.sub("|".join(explain(scorer, ESSAY)["misspelt"]) or "$^", "good", ESSAY)
    first, stop, rest = clean.partition(". ")
    found = explain(scorer, f"{first}, wich is extremly usefull for Zorba's dirigibles{stop}{rest}")
    assert found["misspelt"] == ["wich", "extremly", "usefull"]
    assert told(found["essay"], "misspelt", True) == "wichextremlyusefull"
    (trait,) = found["traits"]
    counts = {measure["name"]: measure["value"] for measure in trait["measures"]}
    assert counts["Misspelt words in every 100"] * counts["Words"] == pytest.approx(300)


def test_no_part_points_against_its_count():
    """Here the essays with the most long words are the worst, for their length."""
    long_words = np.array([np.mean([len(word) > 6 for word in text.split()]) for text in TEXTS])
    scores = np.rint(SCORES - long_words / long_words.std())[:150]
    model = skipflow_tf.EssayScorer("ridge").fit(TEXTS[:150], scores).scorer_.routes[0].model()
    usual = np.array([200, 38, 15, 2, 15, 4.0])
    before, after = (
        model.norms[0].parts(x, np.zeros(6)) for x in (usual[None], usual * (1 + np.eye(6) / 5))
    )
    for row, (part, sign) in enumerate([("length", 1), *[("vocabulary", 1)] * 2, ("spelling", -1)]):
        assert sign * (after[part][row] - before[part][0]) >= 0


def test_rules_that_know_only_english_are_off_for_german():
    letters = pd.read_csv(TABLES / "german_made_up.csv")["text"]
    pool, dice = re.findall(r"[^.?\n]+[.?]", " ".join(letters)), random.Random(0)
    counts = [dice.randint(3, 14) for _ in range(100)]
    texts = ["".join(dice.sample(pool, count)) for count in counts]
    scorer = skipflow_tf.EssayScorer("ridge").fit(texts, np.array(counts) // 3).scorer_
    scored = scorer.score([*letters, f"{texts[0]} {LONG_WORDS}"])
    assert not scored["advisories"].str.contains("filler").any()
    # Neither word is in its essays, and only one is in the list of English words.
    english, other = scorer.score([f"{texts[0]} Ein {word}." for word in ("jaw", "jxw")])[
        "raw_score"
    ]
    assert english == pytest.approx(other, abs=1e-4)
    found = explain(scorer, letters[0])
    assert not found["misspelt"]
    assert "spelling" not in [part["name"] for part in found["traits"][0]["parts"]]


def test_intervals_hold_at_each_score_of_a_skewed_scale():
    dice, scale = np.random.default_rng(0), ScoreScale(0, 3)
    merit = dice.normal(-1, 1.4, 6000)
    raw, human = merit.clip(0, 3), np.rint(merit + dice.normal(0, 0.7, 6000)).clip(0, 3)
    known = human[:3000], raw[:3000]

    def least_coverage(*margins):
        scored = judge(raw[3000:], TraitCard(None, scale, margin_of(*known), None, *margins))
        held = pd.Series((scored["low"] <= human[3000:]) & (human[3000:] <= scored["high"]))
        return held.groupby(scored["score"]).mean()[:3].min()

    assert least_coverage() < 0.75 and least_coverage(margins_of(*known, scale)) >= 0.85
