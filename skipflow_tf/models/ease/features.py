"""EASE's features: length (6), part of speech (2), prompt overlap (4) and two bags of n-grams.

What they take from NLTK and TextBlob needs no download.
"""

import dataclasses
import functools
import heapq
import itertools
import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
from nltk.stem import PorterStemmer
from nltk.tokenize import word_tokenize
from scipy.special import gammaln
from textblob import en

from skipflow_tf.text.batches import Ngrams, Tokens
from skipflow_tf.text.spelling import tidy

MAX_CHARACTERS = 20_000
MIN_LETTERS = 4  # Shorter words are one edit from too many others to be corrected.
MAX_LETTERS = 30  # Anything longer is no English word, and is left as it is.
MIN_ESSAYS = 3  # A word in this many training essays is taken as spelled right.
MIN_GOOD_ESSAYS = 2  # A tag n-gram in this many good training essays is taken as grammatical.
CANDIDATES = 750  # The most frequent n-grams,
CHOSEN = 201  # of which a bag holds those that best tell good training essays from the others.

_ANY_LETTER = "_"
_BAG_WORD = re.compile(r"\w\w+")  # The default tokens of scikit-learn's CountVectorizer.
_STEMMER = PorterStemmer()
_remembered = functools.lru_cache(maxsize=1 << 15)


@dataclasses.dataclass(frozen=True, eq=False)
class Features:
    """All that the features learn from the training essays, as lists that JSON can hold."""

    known_words: list[str]
    good_tag_ngrams: list[str]
    prompt_words: list[str]
    clean_bag: list[str]
    stemmed_bag: list[str]
    lowest: list[float]  # Of each of the 12 measures, over the training essays.
    highest: list[float]

    @classmethod
    def fit(
        cls,
        texts: Sequence[str],
        scores: np.ndarray,
        prompt_text: str | None,
        fewest_sharing: int = 1,
    ) -> tuple["Features", np.ndarray]:
        """Also returns the training essays' rows, which `transform` would flatter."""
        clean, good = _clean_tokens(texts), good_essays(scores)
        # A row that was pasted twice must not make one student's words seem shared.
        counted = ~pd.Index(texts).duplicated() | (fewest_sharing == 1)
        speller = Speller.fit(clean, counted)
        batch = _Batch(clean, speller)
        prompt_words = sorted(_clean_tokens([prompt_text or ""]).replace(split).words)

        # A good essay must not vouch for its own tag n-grams, or its errors would leak its score.
        tags = batch.tag_ngrams
        support = tags.essays_with(good)
        unusual = support < MIN_GOOD_ESSAYS
        errors = np.where(good, tags.total(support - 1 < MIN_GOOD_ESSAYS), tags.total(unusual))

        measures = _measures(batch, errors, prompt_words)

        def shared(ngrams: Ngrams) -> np.ndarray:
            return ngrams.essays_with(counted) >= fewest_sharing

        features = cls(
            known_words=speller.known,
            good_tag_ngrams=sorted(tags.names[i] for i in np.flatnonzero(~unusual)),
            prompt_words=prompt_words,
            clean_bag=choose_ngrams(batch.clean_ngrams, good, shared(batch.clean_ngrams)),
            stemmed_bag=choose_ngrams(batch.stemmed_ngrams, good, shared(batch.stemmed_ngrams)),
            lowest=measures.min(axis=0).tolist(),
            highest=measures.max(axis=0).tolist(),
        )
        return features, features._rows(batch, measures)

    def transform(self, texts: Sequence[str]) -> np.ndarray:
        """[essays, 12 + the two bags' n-grams]"""
        batch = _Batch(_clean_tokens(texts), self._speller)
        errors = batch.tag_ngrams.total(~batch.tag_ngrams.found_in(self.good_tag_ngrams))
        return self._rows(batch, _measures(batch, errors, self.prompt_words))

    @functools.cached_property
    def _speller(self) -> "Speller":
        return Speller(self.known_words)

    def _rows(self, batch: "_Batch", measures: np.ndarray) -> np.ndarray:
        span = np.subtract(self.highest, self.lowest)
        scaled = (measures - self.lowest) / np.where(span > 0, span, np.inf)
        clean = batch.clean_ngrams.columns(self.clean_bag)
        stemmed = batch.stemmed_ngrams.columns(self.stemmed_bag)
        return np.hstack([scaled.clip(0, 1), np.log1p(clean), np.log1p(stemmed)])


class _Batch:
    """The forms in which the features read essays."""

    def __init__(self, clean: Tokens, speller: "Speller") -> None:
        self.clean = clean
        self.corrected = clean.replace(lambda word: split(speller.correct(word)))
        self.stemmed = self.corrected.replace(lambda word: [stem(word)])
        self.tag_ngrams = self.corrected.replace(lambda word: [tag(word)]).ngrams(2, 4)
        self.clean_ngrams = clean.replace(_BAG_WORD.findall).ngrams(1, 2)
        self.stemmed_ngrams = self.stemmed.replace(_BAG_WORD.findall).ngrams(1, 2)


def _measures(batch: _Batch, unusual_tag_ngrams: np.ndarray, prompt: list[str]) -> np.ndarray:
    """The 12 columns that are not bags, unscaled. [essays, 12]"""
    tokens = np.maximum(batch.corrected.lengths(), 1)
    characters = np.maximum(batch.clean.total(lambda word: len(word) + 1) - 1, 0)
    # A tag lies in about three n-grams, so this ratio turns n-grams back into tokens.
    errors = unusual_tag_ngrams * tokens / np.maximum(batch.tag_ngrams.counts.sum(axis=1), 1)
    in_prompt = batch.corrected.total(set(prompt).__contains__)
    akin_to_prompt = batch.stemmed.total(set(map(stem, prompt)).__contains__)
    return np.column_stack(
        [
            characters,
            tokens,
            batch.clean.total(lambda word: word == ","),
            batch.clean.total(lambda word: word.count("'")),
            batch.clean.total(lambda word: word in (".", "?", "!")),
            characters / tokens,
            errors,
            errors / tokens,
            in_prompt,
            in_prompt / tokens,
            akin_to_prompt,
            akin_to_prompt / tokens,
        ]
    )


def good_essays(scores: np.ndarray) -> np.ndarray:
    """Those that score at least the median; those above it, if every essay would pass."""
    median = np.median(scores)
    return scores >= median if scores.min() < median else scores > median


def choose_ngrams(ngrams: Ngrams, good: np.ndarray, allowed: np.ndarray) -> list[str]:
    """Of the most frequent `allowed` n-grams, those with the least p-values. Ties go by name."""
    by_frequency = zip(
        (-ngrams.counts.sum(axis=0)).tolist(), ngrams.names, range(len(ngrams.names)), strict=True
    )
    frequent = heapq.nsmallest(CANDIDATES, itertools.compress(by_frequency, allowed))
    candidates = [column for *_, column in frequent]
    log_p = fisher_log_p(
        ngrams.essays_with(good)[candidates],
        ngrams.essays_with(~good)[candidates],
        int(good.sum()),
        int((~good).sum()),
    )
    # Rounded, so that p-values that are equal on paper tie on every machine.
    ranked = sorted(zip(log_p.round(8), (ngrams.names[c] for c in candidates), strict=True))
    return [name for _, name in ranked[:CHOSEN]]


def fisher_log_p(in_good: np.ndarray, in_other: np.ndarray, good: int, other: int) -> np.ndarray:
    """log p of the two-sided Fisher exact test on each table of present/absent x good/other.

    With n essays present, P(k of them good) = C(good, k) C(other, n - k) / C(good + other, n),
    and p is the sum of those P that are no greater than the observed one. The logarithm keeps
    apart p-values below 1e-308, which a few thousand essays can reach.
    """
    log_factorial = gammaln(np.arange(good + other + 1) + 1)

    def log_choose(n: int, k: np.ndarray) -> np.ndarray:
        return log_factorial[n] - log_factorial[k] - log_factorial[n - k]

    present, log_p = in_good + in_other, np.empty(len(in_good))
    for n in np.unique(present):  # Tables with the same margins share one distribution.
        k = np.arange(max(0, n - other), min(n, good) + 1)
        log_pmf = log_choose(good, k) + log_choose(other, n - k) - log_choose(good + other, n)
        ascending = np.sort(log_pmf)
        observed = log_pmf[in_good[present == n] - k[0]]
        last = np.searchsorted(ascending, observed + 1e-9, side="right") - 1
        log_p[present == n] = np.logaddexp.accumulate(ascending)[last]
    return log_p


class Speller:
    """Corrects a word to the commonest word of the training essays that is one edit away."""

    def __init__(self, known: Sequence[str]) -> None:
        """`known` has the commonest word first."""
        self.known = list(known)
        # Filing "cat" under "_at", "c_t" and "ca_" too spares trying every letter at every place.
        self._ranks: dict[str, int] = {}
        for rank, word in enumerate(self.known):
            blanked = (word[:i] + _ANY_LETTER + word[i + 1 :] for i in range(len(word)))
            for key in (word, *blanked):
                self._ranks.setdefault(key, rank)

    @classmethod
    def fit(cls, clean: Tokens, counted: np.ndarray) -> "Speller":
        words = clean.ngrams(1, 1)
        essays = words.essays_with(counted)
        ranked = sorted(zip(-words.counts.sum(axis=0), words.names, essays, strict=True))
        return cls([word for _, word, n in ranked if n >= MIN_ESSAYS and len(word) <= MAX_LETTERS])

    def correct(self, word: str) -> str:
        if not MIN_LETTERS <= len(word) <= MAX_LETTERS or word in self._ranks or in_lexicon(word):
            return word
        keys = [word + _ANY_LETTER]
        for i, letter in enumerate(word):
            before, after = word[:i], word[i + 1 :]
            keys += (
                before + after,  # One letter too many.
                before + _ANY_LETTER + after,  # A wrong one.
                before + _ANY_LETTER + letter + after,  # A missing one.
                before + after[:1] + letter + after[1:],  # Two swapped.
            )
        ranks = [self._ranks[key] for key in keys if key in self._ranks]
        return self.known[min(ranks)] if ranks else word


def _clean_tokens(texts: Sequence[str]) -> Tokens:
    return Tokens.of([clean(text).split() for text in texts])


def clean(text: str) -> str:
    """Lower-case ASCII letters and apostrophes, with `. ? ! , ; :` as words of their own."""
    if not text.isascii():
        # Tidying first saves a word processor's apostrophes and spaces from being dropped.
        text = tidy(text).encode("ascii", "ignore").decode()
    text = re.sub(r"[^a-z.?!,;:' ]", " ", text.lower())
    for mark in ".?!,;:":
        text = text.replace(mark, f" {mark} ")
    return " ".join(text.split())[:MAX_CHARACTERS]


@_remembered
def split(word: str) -> tuple[str, ...]:
    """don't -> do n't"""
    if len(word) > MAX_LETTERS:
        return (word,)
    return tuple(word_tokenize(word, preserve_line=True))


@_remembered
def stem(word: str) -> str:
    return _STEMMER.stem(word) if len(word) <= MAX_LETTERS else word


def tag(word: str) -> str:
    """The Penn tag. This tagger goes by its lexicon and by suffixes, never by context."""
    return en.parser.find_tags([word])[0][1]


def in_lexicon(word: str) -> bool:
    return word in en.lexicon
