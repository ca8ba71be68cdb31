import random

import pytest

from skipflow_tf.text.sentences import sentences
from studies import edits

ESSAY = "One is first. Two comes next!  Is three third?\nFour is last."


@pytest.mark.parametrize("inserted", [False, True])
def test_repeats_are_the_essays_own_sentences(inserted):
    padded = edits.repeat_sentences(ESSAY, random.Random(0), 6, inserted)
    before, after = ([part.strip() for part in sentences(text)] for text in (ESSAY, padded))
    assert len(after) == 10 and set(after) == set(before)
    assert (after[:4] == before) != inserted


def test_shuffles_change_only_the_order():
    shuffled = edits.shuffle_sentences(ESSAY, random.Random(1))
    before, after = ([part.strip() for part in sentences(text)] for text in (ESSAY, shuffled))
    assert len(before) == 4 and before != after and sorted(before) == sorted(after)
    words = edits.shuffle_words(ESSAY, random.Random(1)).split()
    assert words != ESSAY.split() and sorted(words) == sorted(ESSAY.split())


def test_filler_adds_half_as_much_again():
    padded = edits.add_filler(ESSAY * 9, random.Random(0))
    assert padded.startswith(ESSAY * 9)
    assert 1.5 <= len(padded.split()) / len((ESSAY * 9).split()) < 1.65
