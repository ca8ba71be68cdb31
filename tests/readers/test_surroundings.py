"""Headings, references and word counts are left out of an essay, and its own words are not."""

from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skipflow_tf.readers import open_table
from skipflow_tf.readers.essay_text import essay_in
from skipflow_tf.readers.surroundings import surroundings
from skipflow_tf.serving.annotation import annotated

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
        "name: ana diaz\nTeacher: mrs roe\nDate: 2 March 2026\n{}",
        "Ana Diaz\nHill School\n2 March 2026\n{}",
        "Word count: 412\n{}",
        "{}\nWord count: 412",
        "{} (1,204 words)\n",
        "{}\n\nPage 1 of 1",
        "{}\n\n" + REFERENCES,
        "{}\n\n" + REFERENCES.replace(" ", "\xa0"),
        "{} " + REFERENCES.replace("\n", " "),
        "{}\n412 words\nSources:\nwww.example.org/libraries\n",
        "{}\nReferences\n1. Okafor, N., & de Souza, P. (2016). Reading in the\nhome. Hill, 4.",
        '{}\nSources\n- "Why sleep is a need." BBC, 2020\n- https://example.org\nLee, Ann. Towns.',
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
        "The Case for Libraries\n{}",
        "{}\nSources\nSmith (2019) argues that they matter, and in 2020 he was proved right.",
        "{}\nSources\nSource A. This letter of 1914 shows that he was hopeful.",
        "Teacher: Sit down\nStudent: No\n{}",
    ],
)
def test_an_essays_own_words_stay(form):
    assert essay_in(form.format(ESSAY)) == form.format(ESSAY)


HONEST = pd.read_csv(INPUTS / "text/honest_text_cut.csv", index_col="id")["essay"]


@pytest.mark.parametrize("name", HONEST.index.drop("works_cited_then_appendix"))
def test_text_that_only_looks_like_a_heading_or_references_stays(name):
    assert essay_in(HONEST[name]) == HONEST[name]


def test_only_the_entries_of_a_list_are_left_out():
    appendix = "Reflection\nIn 2024 I left my planning too late."
    written = f"{ESSAY}\n{REFERENCES}{appendix}"
    assert essay_in(written) == f"{ESSAY}\n{appendix}"
    pieces = [(piece["text"], piece["left_out"]) for piece in annotated(None, written)]
    assert pieces == [(f"{ESSAY}\n", None), (REFERENCES, "references"), (appendix, None)]


def test_references_are_left_out_of_a_short_answer_too():
    assert essay_in(f"It is.\n{REFERENCES}") == "It is."


def test_a_stored_scorer_reads_by_its_own_rules():
    written = f"Ana Diaz\nEnglish 9\n{ESSAY}\n{REFERENCES}Word count: 412"
    assert essay_in(written, rules=1) == written
    assert essay_in(f"Cold Moon\n{ESSAY}\nSources\nI saw it in 2019.", rules=2) == ESSAY


def test_a_single_page_loses_its_header_and_footer():
    (row,) = open_table(INPUTS / "documents/one_page_header.pdf")
    assert row.cells["text"] == ESSAY.partition(", and")[0] + "."


PIECES = [ESSAY, "Ana Diaz", "by", "Works Cited", "2011", "Words: 3", ".", " ", "\n", "\n", "\x85"]


@given(st.lists(st.sampled_from(PIECES), max_size=9).map("".join))
def test_the_surroundings_lie_in_order_and_leave_something(text):
    edges = [edge for each in surroundings(text, 3) for edge in each[:2]]
    assert edges == sorted(edges) and bool(essay_in(text).strip()) == bool(text.strip())
