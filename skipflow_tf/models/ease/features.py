"""EASE's features: length (6), part of speech (2), prompt overlap (4) and two bags of n-grams."""

import dataclasses
import functools
import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from skipflow_tf.models.ease import words
from skipflow_tf.models.ease.selection import choose_ngrams, good_essays
from skipflow_tf.models.ease.speller import Speller
from skipflow_tf.text.token_batch import Ngrams, Tokens

MIN_GOOD_ESSAYS = 2  # A tag n-gram in this many good training essays is taken as grammatical.
_BAG_WORD = re.compile(r"\w\w+")  # The default tokens of scikit-learn's CountVectorizer.


class _Batch:
    """The forms in which the features read essays."""

    def __init__(self, clean: Tokens, speller: Speller) -> None:
        self.clean = clean
        self.corrected = clean.replace(lambda word: words.split(speller.correct(word)))
        self.stemmed = self.corrected.replace(lambda word: [words.stem(word)])
        self.tag_ngrams = self.corrected.replace(lambda word: [words.tag(word)]).ngrams(2, 4)
        self.clean_ngrams = clean.replace(_BAG_WORD.findall).ngrams(1, 2)
        self.stemmed_ngrams = self.stemmed.replace(_BAG_WORD.findall).ngrams(1, 2)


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
        prompt_words = sorted(_clean_tokens([prompt_text or ""]).replace(words.split).words)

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
    def _speller(self) -> Speller:
        return Speller(self.known_words)

    def _rows(self, batch: _Batch, measures: np.ndarray) -> np.ndarray:
        span = np.subtract(self.highest, self.lowest)
        scaled = (measures - self.lowest) / np.where(span > 0, span, np.inf)
        clean = batch.clean_ngrams.columns(self.clean_bag)
        stemmed = batch.stemmed_ngrams.columns(self.stemmed_bag)
        return np.hstack([scaled.clip(0, 1), np.log1p(clean), np.log1p(stemmed)])


def _clean_tokens(texts: Sequence[str]) -> Tokens:
    return Tokens.of([words.clean(text).split() for text in texts])


def _measures(batch: _Batch, unusual_tag_ngrams: np.ndarray, prompt: list[str]) -> np.ndarray:
    """The 12 columns that are not bags, unscaled. [essays, 12]"""
    tokens = np.maximum(batch.corrected.lengths(), 1)
    characters = np.maximum(batch.clean.total(lambda word: len(word) + 1) - 1, 0)
    # A tag lies in about three n-grams, so this ratio turns n-grams back into tokens.
    errors = unusual_tag_ngrams * tokens / np.maximum(batch.tag_ngrams.counts.sum(axis=1), 1)
    in_prompt = batch.corrected.total(set(prompt).__contains__)
    akin_to_prompt = batch.stemmed.total(set(map(words.stem, prompt)).__contains__)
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
