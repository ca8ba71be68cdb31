"""The graph's features, against plain Python."""

import collections

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skipflow_tf.backend import tf
from skipflow_tf.models.plus.basis import GAMMA, Basis
from skipflow_tf.models.plus.features import BUCKETS, read_features
from skipflow_tf.models.plus.reading import read_texts
from skipflow_tf.text import english
from skipflow_tf.text.sentences import split_sentences
from skipflow_tf.text.task import NO_TASK, Task

WORDS = st.sampled_from(["the", "cat", "a", "extraordinary", "xqzt", "ещё", ".", "?", ","])
ESSAYS = st.lists(st.lists(WORDS, max_size=25), min_size=1, max_size=4)


def assert_counts(counts, expected_rows):
    matrix = counts.to_scipy()
    assert matrix.shape[0] == len(expected_rows)
    for row, grams in enumerate(expected_rows):
        buckets = tf.strings.to_hash_bucket_fast(tf.constant(grams, tf.string), BUCKETS)
        found = dict(zip(matrix[[row]].indices, matrix[[row]].data, strict=True))
        assert found == collections.Counter(buckets.numpy())


def runs(items, sizes, separator):
    return [separator.join(items[i : i + n]) for n in sizes for i in range(len(items) - n + 1)]


@given(ESSAYS)
def test_ngrams_are_counted_within_each_essay(essays):
    essays = [[word for word in essay if word != "."] for essay in essays]
    features = read_features([" ".join(essay) for essay in essays])
    assert_counts(features.words, [runs(essay, (1, 2), " ") for essay in essays])
    spelled = [[g for word in essay for g in runs(f" {word} ", (3, 4), "")] for essay in essays]
    assert_counts(features.characters, spelled)


@given(ESSAYS)
def test_a_sentence_ends_at_its_last_stop(essays):
    expected = []
    for essay in essays:
        expected.append([])
        for i, word in enumerate(essay):
            if i == 0 or (essay[i - 1] in ".?" and word not in ".?"):
                expected[-1].append([])
            expected[-1][-1].append(word.encode())
    assert split_sentences(tf.ragged.constant(essays, tf.string, 1)).to_list() == expected


@given(st.lists(st.text(max_size=40), min_size=1, max_size=3))
def test_any_text_has_finite_features_whatever_its_batch_mates(texts):
    together, alone = read_features(texts), read_features(texts[-1:])
    for name in ("size", "style"):
        assert np.isfinite(getattr(together, name)).all()
        np.testing.assert_allclose(getattr(together, name)[-1], getattr(alone, name)[0], atol=1e-5)


def test_surface_features_count_what_they_say():
    features = read_features(["The cat, the extraordinary cat, sat. i saw xqzt?"])
    size = np.expm1(features.size[0])
    words, letters, distinct, spelled_right, long = 9, 36, 7, 6, 1
    assert size[[0, 2, 3, 4, 5]] == pytest.approx(
        [words + 1, letters, distinct, spelled_right, long]
    )
    assert size[-2:] == pytest.approx([2, 2])  # Sentences and commas.
    assert features.style[0, 13] == 0.5  # Of the sentences, those that start in lower case.


def test_repetition_is_the_share_of_repeated_four_grams():
    repeated = read_texts(["a b c d e a b c d e", "a b c d e", "a"], NO_TASK)[1].repeated
    assert repeated.numpy() == pytest.approx([2 / 7, 0, 0])


SPELLINGS = [
    "the",
    "xqzt",
    "Xqzt",
    "zorp",
    "dont",
    "dirigible",
    "s",
    "'",
    "’",
    " ",
    " ",
    "-",
    "é",
    "1",
    "@",
    "_",
    ".",
]


@given(st.lists(st.lists(st.sampled_from(SPELLINGS), max_size=12).map("".join), max_size=3))
def test_the_misspellings_that_are_counted_are_those_that_are_marked(texts):
    task = Task(("What is a zorp?",))
    table, structure = read_texts(texts, task)
    counted = table.dense().usage[:, 0] ** 2 * (structure.hashes.row_lengths().numpy() + 10)
    assert counted == pytest.approx([len(english.misspellings(t, task.words)) for t in texts])


def test_slips_of_grammar_are_found_within_an_essay():
    texts = ["Their are to much cars.", "There are too many people", "is that so?"]
    assert (read_texts(texts, NO_TASK)[0].dense().usage[:, 1] > 0).tolist() == [True, False, False]


def test_the_basis_gives_unit_tf_idf_rows_and_the_radial_kernel():
    texts = [f"The cat sat{', and ate' * n}. {'It slept! ' * (n % 3)}" for n in range(12)]
    table = read_texts(texts, NO_TASK)[0]
    basis = Basis.fit(table)
    blocks = basis.views(table)
    np.testing.assert_allclose((blocks["words"].whole() ** 2).sum(axis=1), 1, atol=1e-5)
    surface = basis._surface(read_features(texts)).numpy()
    kernel = np.exp(-GAMMA * ((surface[:, None] - surface) ** 2).sum(axis=2))
    np.testing.assert_allclose(blocks["surface"] @ blocks["surface"].T, kernel, atol=2e-3)
