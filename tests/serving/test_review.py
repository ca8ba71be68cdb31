"""Review shares, batches from another task, and explanations, on an engine whose rule is known."""

import dataclasses
import json
import shutil

import numpy as np
import pandas as pd
import pytest

from skipflow_tf import score_file
from skipflow_tf.data.sample import load_sample
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.models.card import Card, TraitCard
from skipflow_tf.models.kind import Readings
from skipflow_tf.readers.cells import READING_ADVISORIES
from skipflow_tf.serving.advisories import ADVISORIES, PLAIN_WORDS, TextChecks
from skipflow_tf.serving.class_findings import Sample
from skipflow_tf.serving.explanation import explain
from skipflow_tf.serving.explanation_pages import ExplanationPages
from skipflow_tf.serving.norms import fit_norms, measure, norms_of_batch, read_norms, write_norms
from skipflow_tf.serving.scorer import Route, RunModel, Scorer
from skipflow_tf.text.reading import Reading

DATASET, OTHER = load_sample([1, 3])
ESSAYS, FOLD = DATASET.essays, DATASET.folds[0]
TEXTS = ESSAYS.texts_at(FOLD.test)
RUBRIC = (
    "Write a letter, and give three reasons for your view. Remember to check your spelling, "
    "to use paragraphs, to sign your name, and to hand it in before the end of the week."
)


class KnownRule:
    """Points for length and spelling, a bonus for one word, and a penalty for another."""

    guarded, mends = True, False

    def read(self, texts):
        words, _, _, misspelt, _, _ = measure(texts).T
        bonus, penalty = (np.array([w in t for t in texts], float) for w in ("Zebra", "Blah"))
        raw = 1.5 * np.log1p(words) - 0.5 * np.log1p(misspelt) + bonus - penalty
        words = np.where([bool(text) for text in texts], words, 0)
        raw = np.where(words > 0, raw, np.nan)[:, None]
        return Readings(raw, 0 * raw, words, None, penalty[:, None])


@pytest.fixture(scope="module")
def model():
    engine, dev = KnownRule(), ESSAYS.texts_at(FOLD.dev)
    norms = fit_norms(engine, Reading(DATASET), FOLD.dev, engine.read(dev).raw_score, FOLD.train)
    trait = TraitCard(None, ESSAYS.scale, 1.0, None)
    card = Card("ridge", "saved_model", (trait,), False, 5, 2000, guarded=True)
    return RunModel(engine, card, TextChecks.fit(ESSAYS.texts_at(FOLD.train), dev, None), norms)


@pytest.fixture(scope="module")
def scorer(model):
    return Scorer.of(model)


@pytest.fixture
def score(scorer, tmp_path, monkeypatch):
    monkeypatch.setattr("skipflow_tf.text.batches.ESSAYS_A_CALL", 12)

    def run(texts, share=None, by=scorer):
        pd.DataFrame({"id": range(len(texts)), "essay": texts}).to_csv(tmp_path / "in.csv")
        monkeypatch.setattr("skipflow_tf.serving.loading.load", lambda folder: by)
        paths = [tmp_path / name for name in ("model", "in.csv", "out.csv")]
        tally = score_file(*paths, text_column="essay", review_share=share, overwrite=True)
        scored = pd.read_csv(tmp_path / "out.csv").fillna({"advisories": ""})
        assert tally.for_review == scored["needs_review"].sum()
        return scored

    return run


def by_trait(scorer):
    return Scorer([scorer.routes[0]._replace(traits=(name,)) for name in ("style", "voice")])


def points(scorer, text):
    (found,) = explain(scorer, text)["traits"]
    return pd.Series({part["name"]: part["points"] for part in found["parts"]})


def test_the_share_is_taken_over_the_whole_file_with_advisories_first(score):
    texts = [*TEXTS[:28], "", "Hi."]
    plain, scored = score(texts), score(texts, 0.2)
    chosen = scored["needs_review"]
    assert chosen.sum() == 6 and chosen[28:].all()
    assert scored["review_priority"][chosen].min() > scored["review_priority"][~chosen].max()
    assert ((scored["review_priority"] >= 1) == (scored["advisories"] != "")).all()
    pd.testing.assert_frame_equal(*(each.drop(columns="needs_review") for each in (plain, scored)))


def test_advisories_beyond_the_share_still_need_review(score, caplog):
    assert score(["", "Hi.", TEXTS[0]], 0.1)["needs_review"].tolist() == [True, True, False]
    assert "2 of 3 essays have advisories" in caplog.text
    for share in (20, -0.1, np.nan, "0.2"):
        with pytest.raises(SkipFlowError, match="from 0 to 1"):
            score(TEXTS[:1], share)


def test_another_tasks_batch_is_told_once_but_a_stray_essay_is_off_topic(score, scorer, caplog):
    strays = list(OTHER.essays.texts[:24])
    assert "off_topic" in score([*TEXTS[:11], strays[0]])["advisories"][11]
    padded = [f"{text} {stray} {stray}" for text, stray in zip(TEXTS, strays[:12], strict=False)]
    assert score(padded[:8] + TEXTS[20:24])["advisories"].str.contains("off_topic").mean() > 0.5
    assert "another task" not in caplog.text
    scored = score(strays, by=by_trait(scorer))
    assert set(scored["advisories"]) == {"other_task"} and scored["needs_review"].all()
    assert caplog.text.count("another task") == 1
    assert "off_topic" not in score(padded)["advisories"].str.cat()


@pytest.mark.parametrize("size", [1, 7, 23])
def test_a_class_is_judged_alike_however_it_is_batched(scorer, size, caplog):
    strays, pasted = list(OTHER.essays.texts[:24]), [f"{RUBRIC} {text}" for text in TEXTS[:5]]
    for texts, advisory, count in [(strays, "other_task", 24), (pasted + TEXTS[5:], "shared", 5)]:
        whole, told = scorer.score(texts), scorer.among(reversed(texts))
        assert whole["advisories"].str.contains(advisory).sum() == count
        parts = [told.score(texts[at : at + size]) for at in range(0, len(texts), size)]
        pd.testing.assert_frame_equal(pd.concat(parts, ignore_index=True), whole)
    assert caplog.text.count("another task") == 2


def test_a_large_class_is_sampled_alike_in_any_order():
    texts = [f"Essay {number}" for number in range(500)]
    assert (
        Sample(texts).essays() == Sample(texts[::-1] * 2).essays() != Sample(texts[:250]).essays()
    )


def test_text_that_a_few_paste_is_flagged_unless_it_is_known(model):
    texts = [f"{text} {RUBRIC}" for text in TEXTS[:3]] + TEXTS[3:]

    def flagged(texts, **facts):
        own = dataclasses.replace(model, card=dataclasses.replace(model.card, **facts))
        return np.flatnonzero(Scorer.of(own).score(texts)["advisories"].str.contains("shared_text"))

    assert flagged(texts).tolist() == [0, 1, 2]
    assert not flagged(texts[1:]).size and not flagged(texts, shared_answers=[RUBRIC]).size


def test_a_concern_comes_first_even_if_the_essay_gets_no_score(scorer, model):
    said = "I want to kill myself."
    texts = [
        f"{TEXTS[0]} {said}",
        f"<p>{TEXTS[0]} I don&#39;t want to <b>live</b>.</p>",
        f"Name: Ana Diaz\nClass: 9B\nI Want To Die\nYear: 9\n{TEXTS[0]}",
        f"{'word ' * 30_000} {said}",
    ]
    by_prompt = Scorer([Route("a", (None,), model.card, lambda: model)], "prompt")
    for scored in (
        scorer.score([*texts, "", "Hi."]),
        by_prompt.score([*texts, "", "Hi."], "b" * 6),
    ):
        assert scored["advisories"].str.contains("concern").tolist() == [1, 1, 1, 1, 0, 0]
        assert scored["review_priority"][:4].min() > scored["review_priority"][4:].max()
        assert scored["score"][3:5].isna().all()
    boxed = [p["text"] for p in explain(scorer, texts[0])["essay"] if p["advisory"] == "concern"]
    assert boxed == [said[:-1]]


def test_each_trait_has_its_penalty_after_the_other_columns(scorer):
    texts = [TEXTS[0], f"{TEXTS[0]} Blah."]
    scored = by_trait(scorer).score(texts)
    assert list(scored)[-6:-1] == [
        "needs_review",
        "review_priority",
        "style_penalty",
        "voice_penalty",
        "in_training",
    ]
    assert scored["voice_penalty"].tolist() == [0, 1]
    np.testing.assert_allclose(scored["review_priority"], scorer.score(texts)["review_priority"])


def test_each_part_is_what_the_rule_gives_for_it(scorer):
    """`wording` is whatever the others leave, so their sum would prove nothing."""
    texts = [text.replace(" the ", " hte ", row % 4) for row, text in enumerate(TEXTS[:12])]
    found = pd.DataFrame([points(scorer, text) for text in texts])
    words, _, _, misspelt, _, _ = measure(texts).T
    rule = {"length": 1.5 * np.log1p(words), "spelling": -0.5 * np.log1p(misspelt)}
    for name, expected in rule.items():
        assert np.ptp(expected) > 0.5
        np.testing.assert_allclose(
            found[name] - found[name].mean(), expected - expected.mean(), atol=0.1
        )
    assert found[["vocabulary", "sentences", "wording"]].abs().max(axis=None) < 0.15


def test_an_edit_moves_the_part_that_it_belongs_to(scorer):
    text = next(text for text in TEXTS if not measure([text])[0, 3])  # It has no misspellings.
    before = points(scorer, text)
    for edited, part in [
        (text.replace(" the ", " hte ", 3), "spelling"),
        (text[: len(text) * 2 // 3].rpartition(" ")[0], "length"),
        (f"Zebra {text}", "wording"),
        (f"Blah {text}", "penalties"),
    ]:
        change = points(scorer, edited) - before
        moved = np.diff(scorer.score([text, edited])["raw_score"])[0]
        assert change.abs().idxmax() == part
        assert change[part] == pytest.approx(moved, rel=0.3)


def test_norms_can_come_from_a_batch_that_no_rater_scored(model):
    (norms,) = norms_of_batch(model.engine, TEXTS, [ESSAYS.scale])
    found = points(Scorer.of(dataclasses.replace(model, norms=[norms])), f"Zebra {TEXTS[0]}")
    assert found["wording"] == pytest.approx(1, abs=0.1) and norms.explained > 0.95


def test_an_explanation_is_strict_json_for_any_essay_and_scorer(scorer, model):
    by_prompt = Scorer([Route("a", (None,), model.card, lambda: model)], "prompt")
    found = [explain(by_trait(scorer), text) for text in (TEXTS[0], "我 🙂", "7", "")]
    found += [explain(by_prompt, TEXTS[0], prompt) for prompt in "ab"]
    json.dumps(found, allow_nan=False)
    assert [len(each["traits"]) for each in found] == [2, 2, 2, 0, 1, 0]
    assert [list(found[i]["advisories"]) for i in (3, 5)] == [["blank"], ["unknown_prompt"]]
    words = found[0]["traits"][0]["measures"][0]["typical"]
    assert len(words) > 2 and words[0] < words[-1]

    (bare,) = explain(Scorer.of(dataclasses.replace(model, norms=[None])), TEXTS[0])["traits"]
    assert not bare["parts"] and "cannot be divided" in bare["note"]
    assert {*ADVISORIES, *READING_ADVISORIES} <= set(PLAIN_WORDS)


def test_norms_hold_no_text_and_damage_is_one_line(model, tmp_path):
    write_norms(tmp_path, model.norms)
    assert dataclasses.asdict(*read_norms(tmp_path, 1)) == dataclasses.asdict(*model.norms)
    (file,) = tmp_path.rglob("*.json")
    stored = json.loads(file.read_text())
    assert stored.pop("qualities") == ["length", "vocabulary", "spelling", "sentences"]
    json.loads(json.dumps(stored), object_hook=lambda part: _no_strings(part.values()))
    file.write_text(json.dumps(stored))
    with pytest.raises(SkipFlowError, match="norms.json: is damaged"):
        read_norms(tmp_path, 1)


def _no_strings(values):
    assert '"' not in json.dumps(list(values))


def test_a_sheet_has_the_final_mark_and_the_comment_and_no_prediction(scorer, tmp_path):
    text = f"{TEXTS[0]} Zebras agree."
    (scored,) = by_trait(scorer).score([text]).to_dict("records")
    pages = ExplanationPages(by_trait(scorer), tmp_path / "sheet")
    decided = {"style_final_score": 3.0, "voice_final_score": np.nan, "teacher_comment": "A < B"}
    pages.add("Ana Diaz", text, scored | decided)
    pages.finish([])
    page = " ".join((tmp_path / "sheet.html").read_text().split())
    assert "<thead><tr><td><h2>Ana Diaz</h2>" in page and "A &lt; B" in page
    assert "style: <strong>3 out of 12</strong>" in page and page.count("Zebras") == 1
    assert "voice: <strong>not marked yet</strong>" in page


@pytest.mark.browser
@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on the PATH")
def test_each_sheet_prints_alone(scorer, tmp_path):
    import pypdfium2

    from experiments.report_picture import browser_page

    pages, sad = ExplanationPages(scorer, tmp_path / "sheets"), "becuase Dad hits me"
    for name, text in {"Ada": " ".join(TEXTS[:12]), "Ben": "", "Cy": sad}.items():
        pages.add(f"Pupil {name}", text, *scorer.score(text).to_dict("records"))
    pages.finish([])
    with browser_page() as page:
        page.goto(pages.written[0].as_uri())
        printed = [p.get_textpage().get_text_bounded() for p in pypdfium2.PdfDocument(page.pdf())]
    *first, second, third = (text.splitlines()[0] for text in printed)
    assert len(first) > 1 and (set(first), second, third) == (
        {"Pupil Ada"},
        "Pupil Ben",
        "Pupil Cy",
    )
    on_screen = pages.written[0].read_text()
    for teachers in ("Length", "How much is written", "estimate", "danger", "shorter than"):
        assert teachers in on_screen and teachers not in " ".join(printed)
    assert "becuase [because]" in printed[-1] and "not marked yet" in printed[-1]


def test_folds_that_disagree_on_one_trait_flag_that_trait_alone(model):
    traits = tuple(TraitCard(name, ESSAYS.scale, 1.0, 0.5) for name in ("style", "content"))
    card = dataclasses.replace(model.card, traits=traits)
    both = dataclasses.replace(model, card=card, norms=[None, None])
    read = Readings(np.full((2, 2), 8.0), np.array([[0.1, 0.9], [0.1, 0.1]]), np.full(2, 300))
    found = both.assess(ESSAYS.texts_at(FOLD.train[:2]), read)
    assert [own["flagged"].tolist() for own in found.traits] == [[False, False], [True, False]]
    assert found.advisories == [["low_confidence"], []]
