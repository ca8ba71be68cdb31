"""The statements that the rules were written for. `experiments/concern.py` measures on others."""

from pathlib import Path

import pytest

from skipflow_tf.text.danger import states_danger

STATEMENTS = (Path(__file__).parents[1] / "inputs/concerns.txt").read_text().splitlines()


@pytest.mark.parametrize("form", ["{}", "Libraries help.{}\nSo keep them.", "“{}”"])
@pytest.mark.parametrize(
    "typed", [str, str.upper, lambda s: s.replace("'", "’").replace("e", "e\xad")]
)
def test_a_plain_statement_is_found_however_it_is_typed(form, typed):
    assert [each for each in STATEMENTS if not states_danger(form.format(typed(each)))] == []


@pytest.mark.parametrize(
    "text",
    [
        "",
        "I would never kill myself, and I do not want to die.",
        "I think people who want to die need help.",
        "I think suicide is a problem that schools should talk about.",
        "I thought I was going to die of thirst.",
        "I was killing myself laughing.",
        "I cut myself by accident while I was cooking.",
        "My dad beat me at chess.",
        "My dad never hits me.",
        "My dad was there. The ball hit me.",
        "I want to kill time, and I will shoot hoops.",
        "Macbeth decides to kill the king.",
        "I don't want to live in a city.",
    ],
)
def test_other_talk_of_harm_is_not(text):
    assert not states_danger(text)
