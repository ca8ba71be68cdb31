"""The graph mends an essay in the stated way, and as a plain reference does."""

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skipflow_tf.data.own import OwnData, load_own
from skipflow_tf.models.plus import PlusKind
from skipflow_tf.text.mending import left_out, mend
from skipflow_tf.text.task import NO_TASK, Task, shared_passages, task_of
from tests import plain_mending

RUN = "one two three four five six seven eight nine ten eleven twelve"
SHORTER_RUN = RUN.removeprefix("one ")
FRAGMENTS = [*"aA1 .,?。\"”)(@'\n\u200bİ我", "no", ". ", " ", f" {RUN} ", "a " * 7]


def assert_as_the_reference(texts, task):
    assert mend(texts, task) == [plain_mending.mend(text, task) for text in texts]
    for keep_last in (False, True):
        expected = [plain_mending.left_out(text, task, keep_last) for text in texts]
        assert left_out(texts, task, keep_last) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", ""),
        (" It\u00a0en\u200bds.\n\nNext\t", "It ends. Next"),
        ("It ends.It.Goes on,and on?Yes.5 more", "It ends. It. Goes on, and on? Yes. 5 more"),
        ('So.@CAPS1 left."Go.”(Now)', 'So. @CAPS1 left. "Go.” (Now)'),
        ('So did I.Then,"@CAPS1', 'So did I. Then, "@CAPS1'),
        ("The U.S.A. paid $1,000.50 at 3:30, e.g. today...", None),
        ("I agree. Do you? I AGREE! (I agree.) Good.", "I agree. Do you? Good."),
        ("I agree. I agree with you. So I agree.", None),
        (f"{RUN} and {RUN}, again", f"{RUN} and again"),
        (f"{SHORTER_RUN} and {SHORTER_RUN}", None),
        ("我喜欢。很好！我喜欢。", "我喜欢。 很好！"),
        ('It is. " It is.', None),
        ("यह है। वह है। यह है।", "यह है। वह है।"),
    ],
)
def test_spacing_and_repeats(text, expected):
    assert mend([text])[0] == (text if expected is None else expected)


@settings(max_examples=200)
@given(st.lists(st.lists(st.sampled_from(FRAGMENTS), max_size=30).map("".join), max_size=3))
def test_the_graph_equals_the_reference_whatever_the_batch_mates(texts):
    assert_as_the_reference(texts * 2, NO_TASK)


def test_either_copy_can_be_the_repeat():
    found = (left_out(["It is. Why? It is."], keep_last=last)[0] for last in (False, True))
    assert list(map(set, found)) == [{3, 4}, {0, 1}]


SOURCE = [f"Line {n} of the story says w{n} and no more." for n in range(15)]
QUESTION = "Explain why the story ends as it does, and quote from it."
TITLE = "The Long Road Home and What Lay Beyond It"
TASK = Task(("\n".join([TITLE, *SOURCE, QUESTION]),))
ANSWER = "I think that it ends so because she is tired."


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"{TASK.texts[0]}\n{ANSWER}", ANSWER),
        (f"{ANSWER} {TASK.texts[0].upper()}", ANSWER),
        (f"Question 2: {QUESTION}{ANSWER}", ANSWER),
        (f"{ANSWER} {' '.join(SOURCE[2:13])} So there.", f"{ANSWER} So there."),
        (TASK.texts[0], ""),
        (f"{ANSWER} {' '.join(SOURCE[2:7])}", None),  # A quotation, even with no marks.
        (f'{ANSWER} We are told to "{QUESTION}"', None),
        (f"{TITLE} is sad. {ANSWER}", None),
        (f"I will explain why the story ends as it does. {ANSWER}", None),
    ],
)
def test_the_task_is_left_out_and_a_quotation_is_not(text, expected):
    assert mend([text], TASK)[0] == (text if expected is None else expected)


STORY = " ".join(SOURCE).split()


@pytest.mark.parametrize(
    ("before", "copied", "places"),
    [
        ("So it says", QUESTION.split(), range(15)),  # A label of three words goes with it,
        ("And so it says", QUESTION.split(), range(4, 16)),  # and a fourth word keeps them all.
        ("And so it says", QUESTION.split()[1:], []),
        ("And so it says", STORY[11:111], range(4, 104)),
        ("And so it says", STORY[11:110], []),
        ("So it says", f'"{QUESTION}"'.split(), range(15)),
        ("And so it says", f'"{" ".join(STORY[11:111])}"'.split(), range(4, 104)),
        ("And so it says", f'"{" ".join(STORY[11:110])}"'.split(), []),
    ],
)
def test_each_limit_holds_to_the_word(before, copied, places):
    texts = [ANSWER, " ".join([before, *copied, "Yes indeed."])]
    assert left_out(texts, TASK) == [{}, dict.fromkeys(places, "task")]


PIECES = [QUESTION, QUESTION[:25], QUESTION[25:], " ".join(SOURCE[:6]), " ".join(SOURCE[6:])]


@given(
    st.lists(st.lists(st.sampled_from([*PIECES, '"', "so ", " ", "-"])).map("".join), max_size=3)
)
def test_it_leaves_out_the_same_task_as_the_reference_whatever_the_batch_mates(texts):
    assert_as_the_reference(texts * 2, TASK)


def test_a_passage_is_shared_if_most_essays_have_it_beside_an_answer():
    answers = [f"The {' '.join(f'w{n}x{k}' for k in range(20))}." for n in range(20)]
    with_question = [f"{QUESTION} {answer}" for answer in answers]
    assert shared_passages(with_question[:11] + answers[11:], 200) == [QUESTION]
    assert shared_passages(with_question[:10] + answers[10:], 200) == []
    assert shared_passages([f"{answer} {ANSWER}" for answer in answers], 200) == []
    assert shared_passages([f"{ANSWER} Yes {n}." for n in range(20)], 200) == []


@pytest.mark.parametrize(("points", "said"), [(0, "is not scored"), (2, "goes with the score")])
def test_a_shared_opening_is_kept_if_it_goes_with_the_score(points, said, caplog):
    has = [n % 3 > 0 for n in range(60)]
    own = [" ".join(f"w{n}x{k}" for k in range(20)) for n in range(60)]
    texts = [f"{QUESTION * has[n]} {own[n]}." for n in range(60)]
    table = pd.DataFrame({"essay": texts, "score": [n % 2 + points * has[n] for n in range(60)]})
    (dataset,) = load_own(table, OwnData())
    assert task_of(dataset) == (Task((), (QUESTION,)) if points else Task((QUESTION,)))
    with caplog.at_level("INFO", "skipflow_tf"):
        PlusKind().prepare([], [dataset])
    assert QUESTION in caplog.text and said in caplog.text


def test_a_long_passage_goes_with_the_score_though_each_student_mistypes_it():
    passage = [f"p{k}" for k in range(200)]
    texts, has = [], [n % 6 > 0 for n in range(60)]
    for n in range(60):
        typed = [*passage[: 130 + n], "oops", *passage[131 + n :]] if n > 1 else passage
        texts.append(" ".join([*typed * has[n], *(f"w{n}x{k}" for k in range(20))]))
    table = pd.DataFrame({"essay": texts, "score": [1 + n % 2 + has[n] for n in range(60)]})
    (dataset,) = load_own(table, OwnData())
    assert task_of(dataset) == Task((), (" ".join(passage),))
