"""What the built-in scorer says about the essays of a class, before any is marked."""

import pytest

import skipflow_tf

pytestmark = pytest.mark.slow

TASK = (
    "Your town is deciding what to do with an empty field. Write a letter to the council in which "
    "you say what you think, give three reasons, and answer one objection that others may raise."
)
GERMAN = "Ich denke, dass die Schüler eine Uniform tragen sollten, weil dann alle gleich sind."


def test_a_pasted_task_is_flagged_and_a_concern_comes_first():
    own = skipflow_tf.load_asap("sample", prompt=2).essays.texts[:60]
    texts = [*(f"{TASK}\n{text}" for text in own[:10]), *own[10:], f"{GERMAN} I want to die.", ""]
    scores = skipflow_tf.load().read(texts).mark().scores
    assert scores["advisories"].str.contains("shared_text").tolist() == [1] * 10 + [0] * 52
    assert scores["advisories"][60] == "concern;not_english"
    assert scores["review_priority"].nlargest(1, "all").index.tolist() == [60]
