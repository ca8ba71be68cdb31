"""A SkipFlow network's coherence features along an essay's text."""

import dataclasses
from pathlib import Path

from skipflow_tf.backend import keras, tf
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.layers import SkipFlowPairs
from skipflow_tf.models.neural.network import MODEL_FILE, Network
from skipflow_tf.run_folder import RunFolder
from skipflow_tf.serving.passages import Passage, passages_of, tokens_of
from skipflow_tf.serving.scorer import Scorer
from skipflow_tf.variants import VARIANTS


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
            raise SkipFlowError(f"{folder}: holds several runs. Coherence features need one.")
        self._scorer, variant = scorer, VARIANTS.get(scorer.card.model)
        source = next((run.fold(number).path for number in run.folds()), folder)
        if not (variant and variant.similarity and (source / MODEL_FILE).exists()):
            raise SkipFlowError(
                f"{folder}: coherence features need the folder of a run or fold of one of the "
                f"package's SkipFlow models, with {MODEL_FILE}."
            )
        network = Network.load(source)
        model, self._vocabulary = _first_member(network.model), network.vocabulary
        found = [layer for layer in model.layers if isinstance(layer, SkipFlowPairs)]
        if not found:
            raise SkipFlowError(
                f"{folder}: was trained with --pairs=none, so it has no coherence features."
            )
        self._pairs = found[0]
        features = keras.Model(model.input, model.get_layer("coherence").output)
        self._features = tf.function(
            features, [tf.TensorSpec([1, None], tf.int32)], autograph=False
        )

    def passages(self, text: str) -> list[Passage]:
        return passages_of(self._scorer.engine, self._scorer.cleaned(text))

    def pairs(self, text: str) -> list[Pair]:
        """Those that lie within the essay, once each. The rest reach into padding, or wrap."""
        ids = self._vocabulary.encode(tokens_of([self._scorer.cleaned(text)])[0])
        values = self._features(ids[None])[0].numpy().tolist()
        delta, own_length = self._pairs.delta, self._pairs.wrap_at_own_length
        end = len(ids) if own_length else min(len(ids), self._pairs.max_length)
        starts = zip(self._pairs.positions[0], values, strict=True)
        return [Pair(first, first + delta, value) for first, value in starts if first + delta < end]


def _first_member(model: keras.Model) -> keras.Model:
    return next((layer for layer in model.layers if isinstance(layer, keras.Model)), model)
