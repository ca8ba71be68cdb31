"""Headings, references and word counts are left out of an essay, and its own words are not."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skipflow_tf.readers import open_table
from skipflow_tf.readers.essay_text import essay_in

INPUTS = Path(__file__).parents[1] / "inputs"
REFERENCES = (INPUTS / "tables/bibliography.txt").read_text()
ESSAY = (
    "Libraries should stay open late. Many students have nowhere else to study, and some have no "
    "computer at home.\n\nIn 2019 our town cut the hours, and the marks of my friends fell."
)


@pytest.mark.parametrize(
    "form",
    [
        "Ana Diaz\nMr. Roe\nEnglish 9, 3rd period\n\n{}",
        "Ana Diaz - English 9\r\nOur Library and Its Hours\r\nby Ana Diaz\r\n{}",
        "Name: Ana Diaz\nThe Case for Libraries\n{}",
        "Word count: 412\n{}",
        "{}\nWord count: 412",
        "{} (1,204 words)\n",
        "{}\n\nPage 1 of 1",
        "{}\n\n" + REFERENCES,
        "{} " + REFERENCES.replace("\n", " "),
        "{}\n412 words\nSources:\nwww.example.org/libraries\n",
        "{}\nLiteraturverzeichnis\nRoth, Eva (2011): Lesen. Berlin.\n\nWord count: 40",
    ],
)
def test_what_surrounds_an_essay_is_left_out(form):
    assert essay_in(form.format(ESSAY)) == ESSAY


@pytest.mark.parametrize(
    "form",
    [
        "Dear Local Newspaper\n{}",
        "Why libraries matter\n{}",
        "The Empire State Building\nwas not a library. {}",
        "{} I wrote 412 words.",
        "{}\nSincerely,\nAna Diaz",
        "{}\nSources\nHistorians need them, and they are kept in libraries.",
        "{} References to 1984 abound.",
        "Paris\nIt is the capital.",
        "412 words",
    ],
)
def test_an_essays_own_words_stay(form):
    assert essay_in(form.format(ESSAY)) == form.format(ESSAY)


def test_references_are_left_out_of_a_short_answer_too():
    assert essay_in(f"It is.\n{REFERENCES}") == "It is."


def test_a_stored_scorer_reads_by_its_own_rules():
    written = f"Ana Diaz\nEnglish 9\n{ESSAY}\n{REFERENCES}Word count: 412"
    assert essay_in(written, rules=1) == written


def test_a_single_page_loses_its_header_and_footer():
    (row,) = open_table(INPUTS / "documents/one_page_header.pdf")
    assert row.cells["text"] == ESSAY.partition(", and")[0] + "."


PIECES = [ESSAY, "Ana Diaz", "by", "Works Cited", "2011", "Words: 3", ".", " ", "\n", "\n", "\x85"]


@given(st.lists(st.sampled_from(PIECES), max_size=9).map("".join))
def test_the_essay_is_one_piece_of_the_text_and_never_nothing(text):
    essay = essay_in(text)
    assert essay in text and bool(essay.strip()) == bool(text.strip())
