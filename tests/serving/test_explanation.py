import numpy as np
import pandas as pd
import pytest

import skipflow_tf
from skipflow_tf.data.sample import load_sample
from skipflow_tf.serving import explanation_pages
from skipflow_tf.serving.explanation_pages import pairs_within
from skipflow_tf.text.nltk_tokens import tokenize

(DATASET,) = load_sample([1])
HELD_OUT = DATASET.essays.texts_at(DATASET.folds[0].test)


@pytest.fixture(scope="module")
def scorer(sample_run):
    return skipflow_tf.load(sample_run / "fold_0")


def test_the_pairs_shown_lie_within_the_essay(scorer):
    tokens = len(tokenize(HELD_OUT[0]))
    pairs = pairs_within(scorer, HELD_OUT[0])
    assert [pair["first"] for pair in pairs] == list(range(3, tokens - 20, 20))
    assert np.ptp([pair["score"] for pair in pairs]) > 0
    assert pairs_within(scorer, "Too short.") == []


def test_pages_hold_a_limited_number_of_essays(scorer, tmp_path, monkeypatch):
    monkeypatch.setattr(explanation_pages, "ESSAYS_A_PAGE", 2)
    pages = explanation_pages.ExplanationPages(scorer, tmp_path / "page")
    for text, scored in zip(HELD_OUT, scorer.score(HELD_OUT[:3]).to_dict("records"), strict=False):
        pages.add("An essay", text, scored)
    pages.finish([])
    counts = {path.name: path.read_text().count("<section>") for path in tmp_path.iterdir()}
    assert counts == {"page.html": 2, "page_2.html": 1}


def test_a_saved_model_alone_has_no_coherence_features(scorer, tmp_path):
    scorer.save(tmp_path / "alone")
    assert pairs_within(skipflow_tf.load(tmp_path / "alone"), HELD_OUT[0]) == []


def test_the_command_writes_a_page_in_which_text_stays_text(command, sample_run, tmp_path):
    essays = [HELD_OUT[0], "<script>alert(1)</script> Hello.", ""]
    marked = {"teacher_score": [3, None, 0], "teacher_comment": ["See me.", "", ""]}
    pd.DataFrame({"id": ["<b>", "2", "3"], "essay": essays, **marked}).to_csv(
        tmp_path / "in.csv", index=False
    )
    flags = [f"--model_dir={sample_run}", "--input=in.csv", "--output=out.csv", "--explain"]
    command("score", *flags, cwd=tmp_path)
    page = (tmp_path / "out_explained.html").read_text()
    assert "&lt;script&gt;" in page and "<script" not in page and "<b>" not in page
    assert 'class="pair"' in page and "See me." in page
    assert ">3 out of 12<" in page and ">0 out of 12<" in page
