"""A penalty never helps, whichever end of a scale is the better one."""

import random
import re

import numpy as np
import pandas as pd
import pytest

import skipflow_tf
from skipflow_tf.models.plus.targets import falls_with_quality
from skipflow_tf.text.english import listed_words
from studies.edits import shuffle_words

ESSAYS = skipflow_tf.load_asap("sample", 1).essays
TEXTS, MERIT = list(ESSAYS.texts[:120]), ESSAYS.scores[:120]
ERRORS = np.array([len(set(re.findall(r"\b[a-z]+\b", t)) - listed_words()) for t in TEXTS])
SHUFFLED = [shuffle_words(text, random.Random(0)) for text in ESSAYS.texts[120:150]]


def test_errors_that_mount_up_with_length_are_known_by_the_other_traits():
    length = np.log(list(map(len, TEXTS)))
    beyond_length = MERIT - np.polyval(np.polyfit(length, MERIT, 1), length)
    slips = 3 * length / length.std() - beyond_length / beyond_length.std()
    assert np.corrcoef(slips, MERIT)[0, 1] > 0
    scores = np.column_stack([slips, MERIT, MERIT // 2, np.ones(120)])
    scores[::3, 2] = np.nan
    assert falls_with_quality(TEXTS, scores).tolist() == [1, 0, 0, 0]


@pytest.mark.slow
def test_a_count_of_errors_is_learnt_and_pays_no_penalty(tmp_path, caplog):
    caplog.set_level("INFO", "skipflow_tf")
    table = pd.DataFrame({"essay": TEXTS, "merit": MERIT, "errors": ERRORS})
    keywords = {"score_column": ["merit", "errors"], "folds": 0, "output_dir": tmp_path}
    result = skipflow_tf.train(table, "ridge", **keywords)
    assert all(run["qwk"] > 0.5 for run in result.metrics["runs"].values())
    assert "A lower score of 'errors' seems" in caplog.text
    scored = result.scorer.score(SHUFFLED)
    assert (scored["merit_penalty"] > 0).mean() > 0.9 and (scored["errors_penalty"] == 0).all()


@pytest.mark.slow
def test_a_single_score_on_which_1_is_best_pays_no_penalty():
    scorer = skipflow_tf.EssayScorer("ridge").fit(TEXTS, 13 - MERIT).scorer_
    assert (scorer.score(SHUFFLED)["penalty"] == 0).all()


@pytest.mark.slow
@pytest.mark.parametrize("sign", [1, -1])
def test_across_prompts_repetition_costs_only_where_high_is_best(sign, tmp_path):
    table = pd.DataFrame({"essay": TEXTS, "score": sign * MERIT, "task": ["a", "b"] * 60})
    keywords = {"prompt_column": "task", "across_prompts": True, "output_dir": tmp_path}
    scorer = skipflow_tf.train(table, **keywords).scorer.for_batch(TEXTS, "1:6", guess_level=True)
    padded = TEXTS[0] + "".join(f" It is a very good and fine idea number {n}." for n in range(30))
    assert (scorer.score([padded])["penalty"][0] > 0) == (sign > 0)
