"""What each sentence does to an essay's score, and the coherence features along its text."""

import dataclasses
import functools
import itertools
import math
from pathlib import Path

import numpy as np

from skipflow_tf.backend import keras, tf
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.layers import SkipFlowPairs
from skipflow_tf.models.neural.network import MODEL_FILE, Network
from skipflow_tf.run_folder import RunFolder
from skipflow_tf.serving.scorer import Scorer
from skipflow_tf.text import graph_tokens
from skipflow_tf.text.sentences import sentences
from skipflow_tf.variants import VARIANTS

MOST_PASSAGES = 60  # Each costs a scoring of the essay, so a long one's sentences are grouped.


@dataclasses.dataclass(frozen=True)
class Passage:
    text: str
    effect: float  # The raw score, minus the raw score without this passage.
    first_token: int
    tokens: int


@dataclasses.dataclass(frozen=True)
class Pair:
    """A coherence feature, between the states at two token positions."""

    first: int
    second: int
    value: float


class Explainer:
    """For a SkipFlow run or fold. A run's features are its first fold's, as they do not average."""

    def __init__(self, scorer: Scorer, folder: Path) -> None:
        run = RunFolder(folder)
        if not run.exists() and run.runs_below(1) + run.runs_below(2):
            raise SkipFlowError(f"{folder}: holds several runs, and --explain takes one.")
        self._engine, variant = scorer.engine, VARIANTS.get(scorer.card.model)
        source = next((run.fold(number).path for number in run.folds()), folder)
        if not (variant and variant.similarity and (source / MODEL_FILE).exists()):
            raise SkipFlowError(
                f"{folder}: --explain needs the folder of a run or fold of one of the package's "
                f"SkipFlow models, with {MODEL_FILE}."
            )
        network = Network.load(source)
        model, self._vocabulary = _first_member(network.model), network.vocabulary
        found = [layer for layer in model.layers if isinstance(layer, SkipFlowPairs)]
        if not found:
            raise SkipFlowError(f"{folder}: was trained with --pairs=none, so has none to explain.")
        self._pairs = found[0]
        features = keras.Model(model.input, model.get_layer("coherence").output)
        traced = functools.partial(tf.function, autograph=False)
        self._features = traced(features, [tf.TensorSpec([1, None], tf.int32)])
        self._tokenize = traced(graph_tokens.tokenize, [tf.TensorSpec([None], tf.string)])

    def passages(self, text: str) -> list[Passage]:
        parts = sentences(text)
        size = math.ceil(len(parts) / MOST_PASSAGES)
        parts = ["".join(parts[start : start + size]) for start in range(0, len(parts), size)]
        without = ["".join(parts[:i] + parts[i + 1 :]) for i in range(len(parts))]
        whole, *reduced = self._engine.read([text, *without]).raw_score
        effects = np.nan_to_num(whole - np.array(reduced))  # NaN if nothing else is left.
        counts = list(map(len, self._tokens(parts)))
        starts = [0, *itertools.accumulate(counts[:-1])]
        return list(map(Passage, parts, effects.tolist(), starts, counts))

    def pairs(self, text: str) -> list[Pair]:
        """Those that lie within the essay, once each. The rest reach into padding, or wrap."""
        ids = self._vocabulary.encode(self._tokens([text])[0])
        values = self._features(ids[None])[0].numpy().tolist()
        delta, own_length = self._pairs.delta, self._pairs.wrap_at_own_length
        end = len(ids) if own_length else min(len(ids), self._pairs.max_length)
        starts = zip(self._pairs.positions[0], values, strict=True)
        return [Pair(first, first + delta, value) for first, value in starts if first + delta < end]

    def _tokens(self, texts: list[str]) -> list[list[str]]:
        tokens = self._tokenize([text.encode(errors="replace") for text in texts]).to_list()
        return [[token.decode() for token in row] for row in tokens]


def _first_member(model: keras.Model) -> keras.Model:
    return next((layer for layer in model.layers if isinstance(layer, keras.Model)), model)
