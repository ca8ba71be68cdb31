"""EASE behind the interface of the neural scorers."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from skipflow_tf.errors import SkipFlowError
from skipflow_tf.models.card import MAX_CHARACTERS, Card
from skipflow_tf.models.ease.model import Ease
from skipflow_tf.models.engine import Readings
from skipflow_tf.text.spelling import visible

_TOKEN = re.compile(r"\w+|[^\w\s]")
_LETTER_OR_DIGIT = re.compile(r"[^\W_]")


class EaseEngine:
    def __init__(self, members: Sequence[Ease]) -> None:
        self.members = members

    @classmethod
    def load(cls, folder: Path) -> "EaseEngine":
        count = len(list(folder.glob("member_*")))
        if not count:
            raise SkipFlowError(f"{folder}: is damaged: it has no member_0.")
        return cls([Ease.load(folder / f"member_{number}") for number in range(count)])

    def read(self, texts: Sequence[str]) -> Readings:
        seen = (visible(text) if len(text) <= MAX_CHARACTERS else "" for text in texts)
        texts = [text if _LETTER_OR_DIGIT.search(text) else "" for text in seen]
        words = count_words(texts)
        scores = np.where(words > 0, [member.predict(texts) for member in self.members], np.nan)
        return Readings(scores.mean(axis=0), scores.std(axis=0), words)

    def export(self, folder: Path, card: Card) -> None:
        for number, member in enumerate(self.members):
            member.save(folder / f"member_{number}")


def count_words(texts: Sequence[str]) -> np.ndarray:
    return np.array([len(_TOKEN.findall(visible(text))) for text in texts], int)
