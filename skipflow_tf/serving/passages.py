"""What each sentence does to an essay's score."""

import dataclasses
import functools
import itertools
import math
from collections.abc import Callable

import numpy as np

from skipflow_tf.backend import tf
from skipflow_tf.models.engine import Engine
from skipflow_tf.text import graph_tokens
from skipflow_tf.text.sentences import sentences

MOST_PASSAGES = 60  # Each costs a scoring of the essay, so a long one's sentences are grouped.


@dataclasses.dataclass(frozen=True)
class Passage:
    text: str
    effect: float  # The raw score, minus the raw score without this passage.
    first_token: int
    tokens: int


def passages_of(engine: Engine, text: str) -> list[Passage]:
    parts = sentences(text)
    size = math.ceil(len(parts) / MOST_PASSAGES)
    parts = ["".join(parts[start : start + size]) for start in range(0, len(parts), size)]
    without = ["".join(parts[:i] + parts[i + 1 :]) for i in range(len(parts))]
    whole, *reduced = engine.read([text, *without]).raw_score
    effects = np.nan_to_num(whole - np.array(reduced))  # NaN if nothing else is left.
    counts = list(map(len, tokens_of(parts)))
    starts = [0, *itertools.accumulate(counts[:-1])]
    return list(map(Passage, parts, effects.tolist(), starts, counts))


def tokens_of(texts: list[str]) -> list[list[str]]:
    tokens = _tokenizer()(graph_tokens.as_tensor(texts)).to_list()
    return [[token.decode() for token in row] for row in tokens]


@functools.cache
def _tokenizer() -> Callable[[tf.Tensor], tf.RaggedTensor]:
    return tf.function(graph_tokens.tokenize, [tf.TensorSpec([None], tf.string)], autograph=False)
