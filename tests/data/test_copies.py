import random
import string
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skipflow_tf.data.copies import MOST_NAMED, copies, copies_of, fingerprint
from skipflow_tf.data.folds import linked_groups
from skipflow_tf.data.own import OwnData, load_own

ALPHABETS = [
    string.ascii_lowercase,
    "абвгдежзиклмнопрсту",
    "".join(map(chr, range(0x4E00, 0x4F00))),
]


def writing(dice, words, letters=string.ascii_lowercase):
    return " ".join("".join(dice.choices(letters, k=dice.randint(2, 7))) for _ in range(words))


EDITS = {
    "two words added": lambda text: f"{text[:99]} very much {text[99:]}",
    "a paragraph added": lambda text: f"{text} {text[::-1][: len(text) // 3]}",
    "a typo in every twelfth word": lambda text: " ".join(
        word[1:] if place % 12 == 0 else word for place, word in enumerate(text.split())
    ),
    "halves swapped": lambda text: text[len(text) // 2 :] + text[: len(text) // 2],
}


@given(st.integers(0, 999), st.sampled_from(list(EDITS)), st.sampled_from(ALPHABETS))
def test_an_edited_copy_is_linked_to_its_essay_and_to_no_other(seed, edit, letters):
    dice = random.Random(seed)
    essays = [writing(dice, dice.randint(60, 300), letters) for _ in range(30)]
    original = dice.randrange(30)
    assert list(copies([*essays, EDITS[edit](essays[original])])) == [(original, 30)]


def test_ten_drafts_of_one_essay_form_one_group():
    dice = random.Random(0)
    essay, others = writing(dice, 150), [writing(dice, 150) for _ in range(30)]
    groups = linked_groups([*(f"{essay} {writing(dice, 5)}" for _ in range(10)), *others], None)
    assert len(set(groups[:10])) == 1 and len(set(groups)) == 31


def test_the_tasks_text_and_short_answers_make_no_copies():
    dice = random.Random(0)
    task = writing(dice, 300)
    assert not list(copies([f"{task} {writing(dice, 30)}" for _ in range(40)]))
    assert not list(copies(["The water boils at 100 degrees.", "The water boils at 101 degrees."]))
    assert not list(copies([]))


@given(st.integers(0, 999), st.sampled_from(list(EDITS)), st.integers(0, 30))
def test_each_of_two_copies_names_the_other(seed, edit, others):
    dice = random.Random(seed)
    essays = [writing(dice, dice.randint(60, 300)) for _ in range(others + 1)]
    assert copies_of([*essays, EDITS[edit](essays[0]), "", ""]) == {
        0: [others + 1],
        others + 1: [0],
    }


@pytest.mark.parametrize("pasting", [3, 8, 30])
def test_the_tasks_text_names_nobody_even_in_a_small_class(pasting):
    dice = random.Random(0)
    task = writing(dice, 300)
    essays = [f"{task * (row < pasting)} {writing(dice, 60)}" for row in range(30)]
    assert copies_of([*essays, task, task]) == {}
    assert copies_of([*essays, f"{essays[1]} So there."]) == {1: [30], 30: [1]}


def test_a_known_task_names_nobody_even_if_only_two_paste_it():
    dice = random.Random(0)
    task = writing(dice, 300)
    essays = [f"{task * (row < 2)} {writing(dice, 60)}" for row in range(30)]
    assert copies_of(essays) == {0: [1], 1: [0]}
    assert copies_of(essays, tasks=[task]) == {}
    assert copies_of([*essays, essays[1]], tasks=[task]) == {1: [30], 30: [1]}


def test_short_answers_and_a_groups_essay_name_nobody():
    answer = "The water boils at one hundred degrees, because its vapour pushes as hard as the air."
    assert copies_of([answer, answer, f"{answer} Yes."]) == {} == copies_of([])
    essay = writing(random.Random(0), 100)
    assert copies_of([essay] * 2, ["red", "red"]) == {}
    assert copies_of([essay] * 3, ["red", "red", None]) == {0: [2], 1: [2], 2: [0]}


def test_many_who_sign_one_essay_are_all_named():
    essay = writing(random.Random(0), 200)
    assert len(copies_of([f"{essay} By {name}." for name in "abcdefgh"])) == 8
    assert list(map(len, copies_of([essay] * 50).values())) == [MOST_NAMED] * 50


def test_three_who_end_one_essay_differently_each_name_the_others():
    dice = random.Random(0)
    essay, others = writing(dice, 100), [writing(dice, 110) for _ in range(20)]
    three = [f"{essay} {writing(dice, 14)}" for _ in range(3)]
    assert copies_of(three + others) == {0: [1, 2], 1: [0, 2], 2: [0, 1]}


def test_a_fingerprint_ignores_typography_but_not_words():
    assert fingerprint("It's “fine” – café.") == fingerprint('it’s "FINE" - cafe\u0301\u200b')
    assert fingerprint("It is fine.") != fingerprint("It is fire.")
    assert fingerprint("half a pair \ud83d") == fingerprint("half a pair")


@pytest.mark.parametrize("seed", range(3))
def test_copies_with_curly_quotes_stay_in_one_fold(seed):
    path = Path(__file__).parents[1] / "inputs/tables/curly_duplicates.csv"
    (dataset,) = load_own(path, OwnData(seed=seed))
    openings = [(text[:200].replace("’", "'"), len(text) // 50) for text in dataset.essays.texts]
    assert len(set(openings)) < 40
    for fold in dataset.folds:
        learnt = {openings[row] for row in (*fold.train, *fold.dev)}
        assert not learnt & {openings[row] for row in fold.test}
