"""An essay as it was handed in, with what a scorer left out of it, counted in it and flagged."""

import functools
import itertools
import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from skipflow_tf.models.kind import MAX_CHARACTERS
from skipflow_tf.readers.cells import as_written, text_in
from skipflow_tf.readers.essay_text import TEXT_RULES, seen_in
from skipflow_tf.readers.surroundings import surroundings
from skipflow_tf.text import english, mending
from skipflow_tf.text.danger import states_danger
from skipflow_tf.text.spelling import visible
from skipflow_tf.text.task import NO_TASK, Task, spaced_words

if TYPE_CHECKING:
    from skipflow_tf.serving.scorer import RunModel

LEFT_OUT = {
    "heading": "The heading was not scored.",
    "references": "The references were not scored.",
    "word_count": "The count of words or pages was not scored.",
    "task": "The wording of the task was not scored.",
    "repeat": "A passage that appears more than once was scored once.",
}


def annotated(model: "RunModel | None", text: str) -> list[dict[str, Any]]:
    """Pieces that join to the visible text. It scores nothing, and can do without a model.

    Each has its `text`, whether it is `misspelt`, any sure `correction`, and as `left_out` None or
    a key of LEFT_OUT. Only `explain` fills in the `advisory` that is about it, which no student
    should see.
    """
    return Annotation.by(model, text).pieces()


class Annotation:
    """Its arrays have a value for each character of the visible text."""

    def __init__(self, text: str, rules: int, task: Task | None, spelling: bool) -> None:
        """`task` is None for a scorer that does not mend."""
        text = text_in(as_written(text))
        seen = seen_in(text, rules=rules) if rules else text
        self.task, self._text, kinds, at = task or NO_TASK, "", list[str | None](), 0
        for start, stop, kind in (*surroundings(seen, rules), (len(seen), len(seen), None)):
            own, around = visible(seen[at:start]), visible(seen[start:stop])
            self._text, at = self._text + own + around, stop
            kinds += [None] * len(own) + [kind] * len(around)
        self._left_out, self._advisory = np.array(kinds, object), np.full(len(kinds), None)

        places = np.flatnonzero(~self._left_out.astype(bool))
        body = "".join([self._text[place] for place in places])
        words = spaced_words(body) if len(body) <= MAX_CHARACTERS else []
        spans = [places[slice(*span)] for span in _spans(words, body)]
        dropped = mending.left_out([body], task)[0] if task and words else {}
        for row, kind in dropped.items():
            self._left_out[spans[row]] = kind
        # Those of the answer, and where each is.
        self.words = [word for row, word in enumerate(words) if row not in dropped]
        self._spans = [span for row, span in enumerate(spans) if row not in dropped]

        self._kept = np.flatnonzero(~self._left_out.astype(bool))
        self.answer = "".join([self._text[place] for place in self._kept])
        is_counted = spelling and not english.is_another_language(self.answer)
        self.misspellings = english.misspellings(self.answer, self.task.words) if is_counted else []

    @classmethod
    def by(cls, model: "RunModel | None", text: str) -> "Annotation":
        if model is None:
            return cls(text, TEXT_RULES, NO_TASK, spelling=True)
        spelling = all("spelling" in norms.qualities for norms in model.norms if norms)
        return cls(text, model.card.text_rules, model.task if model.card.mends else None, spelling)

    def flag_words(self, advisory: str, rows: Iterable[int]) -> None:
        for row in rows:
            self._advisory[self._spans[row]] = advisory

    def flag_concerns(self) -> None:
        for sentence in re.finditer(r"[^\s.!?;][^.!?;]*", self._text):
            if states_danger(sentence[0]):
                self._advisory[slice(*sentence.span())] = "concern"

    def pieces(self) -> list[dict[str, Any]]:
        misspelt, corrections = np.zeros(len(self._text), bool), np.full(len(self._text), None)
        corrected = functools.cache(english.correction)
        for found in self.misspellings:
            places = self._kept[slice(*found.span())]
            misspelt[places], corrections[places] = True, corrected(found[0])
        fields = {
            "left_out": self._left_out,
            "misspelt": misspelt,
            "correction": corrections,
            "advisory": self._advisory,
        }
        changes = np.flatnonzero(np.any([x[1:] != x[:-1] for x in fields.values()], axis=0)) + 1
        return [
            {"text": self._text[a:b]} | {name: x.item(a) for name, x in fields.items()}
            for a, b in itertools.pairwise([0, *changes, len(self._text)])
            if a < b
        ]


def _spans(words: Sequence[str], text: str) -> list[tuple[int, int]]:
    """Where each word lies in the text, with the spaces that follow it."""
    starts, at = [], 0
    for word in words:
        starts.append(text.index(word, at))
        at = starts[-1] + len(word)
    return list(itertools.pairwise([*starts, at]))
