import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nltk.tokenize import word_tokenize
from scipy.stats import fisher_exact
from sklearn.feature_extraction.text import CountVectorizer
from textblob import en

from skipflow_tf.data.sample import load_sample
from skipflow_tf.models.ease import features as ease
from skipflow_tf.models.ease.features import Features, Speller
from skipflow_tf.text.batches import Tokens

ESSAYS = st.lists(st.lists(st.sampled_from(["a", "bb", "cc", "d'e"]), max_size=8), max_size=5)


def as_lists(tokens):
    return [list(tokens.words[tokens.ids[tokens.owners == i]]) for i in range(tokens.essays)]


def test_cleaning():
    assert ease.clean("Dear @CAPS1,\tit's 5 o'clock-ish!") == "dear caps , it's o'clock ish !"
    assert ease.clean("It’s\u00a0a cafe\u0301") == ease.clean("It's a café") == "it's a caf"
    assert len(ease.clean("word " * 10_000)) == 20_000


@given(st.text())
def test_cleaning_keeps_to_its_alphabet(text):
    assert set(ease.clean(text)) <= set("abcdefghijklmnopqrstuvwxyz.?!,;:' ")


def test_word_by_word_equals_the_libraries_on_whole_text():
    text = ease.clean("I don't know; the dogs' owner cannot say it's gonna flurb quickly.")
    tokens = [part for word in text.split() for part in ease.split(word)]
    assert tokens == word_tokenize(text, preserve_line=True)
    assert [ease.tag(token) for token in tokens] == [tag for _, tag in en.parser.find_tags(tokens)]


@given(ESSAYS)
def test_replacing_equals_a_loop(essays):
    rewrite = {"a": [], "bb": ["x", "y", "x"], "cc": ["y"], "d'e": ["d", "e"]}
    expected = [[part for word in essay for part in rewrite[word]] for essay in essays]
    assert as_lists(Tokens.of(essays).replace(rewrite.get)) == expected


@given(ESSAYS)
def test_ngram_counts_equal_a_loop(essays):
    ngrams = Tokens.of(essays).ngrams(2, 4)
    for essay, row in zip(essays, ngrams.counts.toarray(), strict=True):
        expected = [
            " ".join(essay[i : i + n]) for n in (2, 3, 4) for i in range(len(essay) - n + 1)
        ]
        assert sorted(np.repeat(ngrams.names, row)) == sorted(expected)


@pytest.mark.parametrize(
    ("word", "corrected"),
    [
        ("becuase", "because"),
        ("bcause", "because"),
        ("becaus", "because"),
        ("beccause", "because"),
        ("becouse", "because"),
        ("bekuz", "bekuz"),  # More than one edit.
        ("zouse", "house"),  # The commoner of two.
        ("blouse", "blouse"),
        ("horse", "horse"),  # In the lexicon.
        ("teh", "teh"),  # Too short.
    ],
)
def test_speller(word, corrected):
    essays = [["because", "mouse", "house", "house", "the"]] * 3 + [["becuase"] * 9] * 2
    assert Speller.fit(Tokens.of(essays), np.ones(len(essays), bool)).correct(word) == corrected


@pytest.mark.parametrize(("good", "other"), [(1, 1), (6, 6), (9, 0), (13, 40), (620, 450)])
def test_fisher_equals_scipy(good, other):
    random = np.random.default_rng(0)
    a, b = random.integers(0, good + 1, 40), random.integers(0, other + 1, 40)
    expected = [
        fisher_exact([[i, j], [good - i, other - j]]).pvalue for i, j in zip(a, b, strict=True)
    ]
    np.testing.assert_allclose(np.exp(ease.fisher_log_p(a, b, good, other)), expected, 1e-8)


def test_fisher_orders_p_values_that_would_underflow():
    strong, stronger = ease.fisher_log_p(np.array([4000, 4500]), np.array([9, 9]), 5000, 5000)
    assert -np.inf < stronger < strong < -750


def test_good_essays():
    assert ease.good_essays(np.array([1, 2, 2, 3])).tolist() == [False, True, True, True]
    assert ease.good_essays(np.array([0.5, 0.5, 1])).tolist() == [False, False, True]


def test_selection_ranks_by_p_value_then_alphabet(monkeypatch):
    monkeypatch.setattr(ease, "CHOSEN", 3)
    essays = [["the", "zest", "apt"]] * 4 + [["the", "odd"]] * 2 + [["the"]] * 2
    words = Tokens.of(essays).ngrams(1, 1)
    chosen = ease.choose_ngrams(words, np.arange(8) < 4, np.ones(len(words.names), bool))
    assert chosen == ["apt", "zest", "odd"]


def unscaled(features, rows):
    return features.lowest + rows[:, :12] * np.subtract(features.highest, features.lowest)


def test_the_measures_of_one_essay():
    texts = ["", "Dogs don't run, dogs ran. The dog!"]
    features, rows = Features.fit(texts, np.array([0, 1]), "The dog runs")
    # Corrected: dogs do n't run , dogs ran . the dog !
    characters = len("dogs don't run , dogs ran . the dog !")
    expected = [characters, 11, 1, 1, 2, characters / 11, 11, 1, 2, 2 / 11, 5, 5 / 11]
    np.testing.assert_allclose(unscaled(features, rows)[1], expected)
    np.testing.assert_array_equal(features.transform([texts[1] * 3])[0, :5], 1)


def test_a_good_essay_does_not_vouch_for_itself():
    texts = ["the dog", "a cat", "the cow", "ran quickly"]
    features, rows = Features.fit(texts, np.array([1, 1, 0, 0]), None)
    assert features.good_tag_ngrams == ["DT NN"]
    assert unscaled(features, rows)[:, 6].tolist() == [2, 2, 0, 2]
    assert not rows[:, 8:12].any()  # No prompt, no overlap.


def test_the_clean_bag_equals_count_vectorizer():
    (dataset,) = load_sample([1])
    texts, scores = dataset.essays.texts[:80], dataset.essays.scores[:80]
    features, rows = Features.fit(texts, scores, dataset.prompt_text)
    vectorizer = CountVectorizer(ngram_range=(1, 2), vocabulary=features.clean_bag)
    counts = vectorizer.transform(map(ease.clean, texts)).toarray()
    assert rows.shape == (80, 414)
    np.testing.assert_allclose(rows[:, 12:213], np.log1p(counts))
    np.testing.assert_allclose(features.transform(texts)[:, 8:], rows[:, 8:])
