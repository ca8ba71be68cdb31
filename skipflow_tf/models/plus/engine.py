"""`skipflow_plus` inside the graph: SkipFlow and a ridge model, blended, calibrated and guarded."""

import copy
import dataclasses
import zipfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from skipflow_tf.backend import tf
from skipflow_tf.data.dataset import ScoreScale
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.models.encoder.cache import through_cache
from skipflow_tf.models.encoder.transformer import Encoder
from skipflow_tf.models.kind import Card, Readings, named_for
from skipflow_tf.models.network.engine import GraphEngine, Outputs
from skipflow_tf.models.plus import mending
from skipflow_tf.models.plus.basis import Arrays, Basis, NgramWeights
from skipflow_tf.models.plus.features import (
    BUCKETS,
    Counts,
    Features,
    Lexicon,
    features_of,
    structure_of,
)
from skipflow_tf.models.plus.guards import Guards
from skipflow_tf.settings.variants import Variant
from skipflow_tf.storage import files
from skipflow_tf.text import graph_tokens
from skipflow_tf.text.graph import TEXTS, traced_once
from skipflow_tf.text.sentences import split_sentences

if TYPE_CHECKING:
    from skipflow_tf.models.network.network import Network

# `skipflow_plus` inside the graph: SkipFlow and a ridge model, blended, calibrated and guarded.

FILE = "plus.npz"
_PARTS = {"basis": Basis, "blend": Arrays, "guards": Guards}


@dataclasses.dataclass(frozen=True, eq=False)
class Blend:
    """One fold's model. With traits, weights are [..., traits] and scores [traits, batch]."""

    network: "Network | None"  # `ridge` has none.
    basis: Basis
    blend: Arrays  # The weights of the network and of each of the basis's blocks; the intercept.
    guards: Guards

    @property
    def mends(self) -> bool:
        """Whether it was fitted to mended text. A stored fold may have read essays as written."""
        return "mends" in self.blend

    @property
    def has_traits(self) -> bool:
        return "severity" in self.blend

    def __call__(
        self, tokens: tf.RaggedTensor, features: Features, suspicions: tf.Tensor
    ) -> tf.Tensor:
        """-> float32 [batch], in [0, 1]."""
        return self.guarded(self.unguarded(tokens, features), suspicions)

    def guarded(self, score: tf.Tensor, suspicions: tf.Tensor) -> tf.Tensor:
        penalty = self.guards.penalty(suspicions)
        if self.has_traits:
            penalty *= self.blend["severity"][:, None]
        return tf.maximum(score - penalty, 0.0)

    def unguarded(
        self, tokens: tf.RaggedTensor, features: Features, on_ngrams: tf.Tensor | None = None
    ) -> tf.Tensor:
        """`on_ngrams` is the n-grams' part of the score, from a caller that has it already."""

        def for_each_trait(values: tf.Tensor) -> tf.Tensor:
            return values[..., None] if self.has_traits else values

        score = tf.convert_to_tensor(self.blend["intercept"])
        if self.network:
            score += self.blend["network"] * for_each_trait(self.network(tokens))
        blocks = self.basis.blocks
        if on_ngrams is not None:
            score, blocks = score + on_ngrams, self.basis.dense_blocks
        for name, block in blocks(features).items():
            if isinstance(block, Counts):
                score += block.dot(self.blend[name])
            else:
                score += tf.reduce_sum(for_each_trait(block) * self.blend[name], 1)
        # Capped first, so that an essay from beyond the top of the scale pays its penalty too.
        return tf.clip_by_value(tf.transpose(score) if self.has_traits else score, 0.0, 1.0)

    def save(self, folder: Path) -> None:
        if self.network:
            self.network.save(folder)
        parts = {part: getattr(self, part).numpy() for part in _PARTS}
        arrays = {f"{part}/{k}": v for part, named in parts.items() for k, v in named.items()}
        with files.atomic(folder / FILE) as draft:
            np.savez_compressed(draft, **arrays)

    @classmethod
    def load(cls, folder: Path, variant: Variant | None = None) -> "Blend":
        parts: dict[str, dict[str, np.ndarray]] = {part: {} for part in _PARTS}
        try:
            with np.load(folder / FILE, allow_pickle=False) as stored:
                for key, array in stored.items():
                    part, name = key.split("/")
                    parts[part][name] = array
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
            raise SkipFlowError(f"{folder / FILE}: is missing or damaged.") from error
        network = None
        if not (variant and variant.regressor):
            from skipflow_tf.models.network.network import Network  # `ridge` does without Keras.

            network = Network.load(folder, variant)
        return cls(network, *(kind(parts[part]) for part, kind in _PARTS.items()))


class PlusEngine(GraphEngine):
    """The members share one reading of the text."""

    def __init__(
        self, members: Sequence[Blend], scale: ScoreScale, lexicon: Lexicon, encoder: Encoder | None
    ) -> None:
        super().__init__([member.network for member in members if member.network], scale)
        self._blends, self._lexicon, self._encoder = members, lexicon, encoder
        self.mends = all(member.mends for member in members)
        if encoder is not None:
            self._encode: Callable = traced_once(TEXTS)(lambda text: through_cache(encoder, text))
        bases, weights = [each.basis for each in members], [each.blend for each in members]
        self._ngrams = NgramWeights.side_by_side(bases, weights)
        self._guards = Guards.side_by_side([each.guards for each in members])

    def export(self, folder: Path, card: Card) -> None:
        exported = copy.copy(self)
        if self._encoder is not None:  # A SavedModel cannot ask the cache.
            exported._encode = self._encoder
        GraphEngine.export(exported, folder, card)

    def _resources(self) -> list:
        """The members' weights on n-grams are saved once, side by side."""
        parts = [getattr(member, part) for member in self._blends for part in _PARTS]
        own = [each for part in parts for each in part.variables if each.shape[:1] != [BUCKETS]]
        return [
            *super()._resources(),
            own,
            self._ngrams,
            self._guards,
            self._lexicon,
            self._encoder,
        ]

    def _score(self, text: tf.Tensor, tokens: tf.RaggedTensor) -> tuple[list[tf.Tensor], Outputs]:
        readings = {
            mends: self._read_for_all(text, tokens, mends)
            for mends in {member.mends for member in self._blends}
        }
        fractions, taken, past_alarm = [], [], []
        for place, member in enumerate(self._blends):
            tokens, features, on_ngrams, everyones = readings[member.mends]
            suspicions = everyones[:, place]
            unguarded = member.unguarded(tokens, features, on_ngrams[:, place])
            fractions.append(member.guarded(unguarded, suspicions))
            taken.append(unguarded - fractions[-1])
            past_alarm.append(member.guards.past_alarm(suspicions))
        penalty = (self._scale.maximum - self._scale.minimum) * tf.reduce_mean(taken, axis=0)
        return fractions, {"filler": tf.reduce_mean(past_alarm, axis=0) > 0, "penalty": penalty}

    def _read_for_all(
        self, text: tf.Tensor, tokens: tf.RaggedTensor, mends: bool
    ) -> tuple[tf.RaggedTensor, Features, tf.Tensor, tf.Tensor]:
        """The tokens, the features, and each member's score on n-grams and its suspicions."""
        if mends:
            text = mending.mend(text)
            tokens = graph_tokens.tokenize(text)
        split = split_sentences(tokens, keep_closers=mends)
        features = features_of(text, tokens, self._lexicon, split)
        if self._encoder is not None:
            features = features._replace(encoded=self._encode(text))
        suspicions = self._guards.suspicions(structure_of(tokens, split))
        return tokens, features, self._ngrams.scores(features), suspicions


# The graph that gives all of a prompt's traits from one reading of the text.

BY_TRAIT = ("raw_score", "spread", "penalty")  # The readings that are [batch, traits].


class JointEngine(PlusEngine):
    """Its own scale is [0, 1]. The members know each trait's."""

    def _read_in_graph(self, text: tf.Tensor) -> Outputs:
        readings, fitted = super()._read_in_graph(text), self._blends[0].blend
        width = fitted["highest"] - fitted["lowest"]  # Negative for a trait that is best when low.
        sizes = {name: tf.abs(width) * tf.transpose(readings[name]) for name in BY_TRAIT}
        raw = fitted["lowest"] + width * tf.transpose(readings["raw_score"])
        return {**readings, **sizes, "raw_score": raw}

    def _served(self, readings: Outputs, text: tf.Tensor, card: Card) -> Outputs:
        outputs: Outputs = {}
        for column, trait in enumerate(card.traits):
            own = super()._served(one_trait(readings, column), text, card.of_trait(trait))
            outputs |= named_for(trait, own)
        return outputs | readings


class NarrowedEngine(GraphEngine):
    """One trait of an exported `JointEngine`, for a SavedModel with a single score."""

    def __init__(self, folder: Path, column: int, scale: ScoreScale) -> None:
        super().__init__([], scale)
        self._whole, self._column = tf.saved_model.load(str(folder)), column

    def _resources(self) -> list:
        return [self._whole]

    def _read_in_graph(self, text: tf.Tensor) -> Outputs:
        outputs = self._whole.signatures["serving_default"](text=text)
        return one_trait({name: outputs[name] for name in Readings._fields}, self._column)


def one_trait(readings: Outputs, column: int) -> Outputs:
    return {name: x[:, column] if name in BY_TRAIT else x for name, x in readings.items()}
