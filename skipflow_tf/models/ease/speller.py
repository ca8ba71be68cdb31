"""Corrects a misspelling to the commonest word of the training essays that is one edit away."""

from collections.abc import Sequence

import numpy as np

from skipflow_tf.models.ease.words import MAX_LETTERS, in_lexicon
from skipflow_tf.text.token_batch import Tokens

MIN_ESSAYS = 3  # A word in this many training essays is taken as spelled right.
MIN_LETTERS = 4  # Shorter words are one edit from too many others.
_ANY_LETTER = "_"


class Speller:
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
