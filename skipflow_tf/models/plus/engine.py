"""`skipflow_plus` inside the graph: SkipFlow and a ridge model, blended, calibrated and guarded."""

import dataclasses
import zipfile
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from skipflow_tf import files
from skipflow_tf.backend import tf
from skipflow_tf.data.scale import ScoreScale
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.models.card import Card
from skipflow_tf.models.neural.engine import GraphEngine, Outputs
from skipflow_tf.models.neural.network import Network
from skipflow_tf.models.plus.arrays import Arrays
from skipflow_tf.models.plus.basis import Basis
from skipflow_tf.models.plus.encoder import Encoder
from skipflow_tf.models.plus.encodings import through_cache
from skipflow_tf.models.plus.features import Features, Structure, features_of, structure_of
from skipflow_tf.models.plus.guards import Guards
from skipflow_tf.models.plus.ngrams import Counts
from skipflow_tf.models.plus.surface import Lexicon
from skipflow_tf.text import graph_mending, graph_tokens
from skipflow_tf.text.graph_sentences import split_sentences
from skipflow_tf.variants import Variant

FILE = "plus.npz"
_PARTS = {"basis": Basis, "blend": Arrays, "guards": Guards}


@dataclasses.dataclass(frozen=True, eq=False)
class Blend:
    """One fold's model. With traits, weights are [..., traits] and scores [traits, batch]."""

    network: Network | None  # `ridge` has none.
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

    def unguarded(self, tokens: tf.RaggedTensor, features: Features) -> tf.Tensor:
        def for_each_trait(values: tf.Tensor) -> tf.Tensor:
            return values[..., None] if self.has_traits else values

        score = tf.convert_to_tensor(self.blend["intercept"])
        if self.network:
            score += self.blend["network"] * for_each_trait(self.network(tokens))
        for name, block in self.basis.blocks(features).items():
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
        network = None if variant and variant.regressor else Network.load(folder, variant)
        return cls(network, *(kind(parts[part]) for part, kind in _PARTS.items()))


class PlusEngine(GraphEngine):
    """The members share one reading of the text."""

    def __init__(
        self, members: Sequence[Blend], scale: ScoreScale, lexicon: Lexicon, encoder: Encoder | None
    ) -> None:
        super().__init__([member.network for member in members if member.network], scale)
        self._blends, self._lexicon, self._encoder = members, lexicon, encoder
        self._encode: Callable[[Encoder, tf.Tensor], tf.Tensor] = through_cache

    def export(self, folder: Path, card: Card) -> None:
        exported = self
        if self._encoder is not None:  # A SavedModel cannot ask the cache.
            exported = type(self)(self._blends, self._scale, self._lexicon, self._encoder)
            exported._encode = Encoder.__call__
        GraphEngine.export(exported, folder, card)

    def _resources(self) -> list:
        fitted = [[each.basis, each.blend, each.guards] for each in self._blends]
        return [*super()._resources(), *fitted, self._lexicon, self._encoder]

    def _score(self, text: tf.Tensor, tokens: tf.RaggedTensor) -> tuple[list[tf.Tensor], Outputs]:
        readings = {
            mends: self._features_and_structure(text, tokens, mends)
            for mends in {member.mends for member in self._blends}
        }
        fractions, taken, past_alarm = [], [], []
        for member in self._blends:
            tokens, features, structure = readings[member.mends]
            suspicions = member.guards.suspicions(structure)
            unguarded = member.unguarded(tokens, features)
            fractions.append(member.guarded(unguarded, suspicions))
            taken.append(unguarded - fractions[-1])
            past_alarm.append(member.guards.past_alarm(suspicions))
        penalty = (self._scale.maximum - self._scale.minimum) * tf.reduce_mean(taken, axis=0)
        return fractions, {"filler": tf.reduce_mean(past_alarm, axis=0) > 0, "penalty": penalty}

    def _features_and_structure(
        self, text: tf.Tensor, tokens: tf.RaggedTensor, mends: bool
    ) -> tuple[tf.RaggedTensor, Features, Structure]:
        """With the tokens that they come from."""
        if mends:
            text = graph_mending.mend(text)
            tokens = graph_tokens.tokenize(text)
        split = split_sentences(tokens, keep_closers=mends)
        features = features_of(text, tokens, self._lexicon, split)
        if self._encoder is not None:
            features = features._replace(encoded=self._encode(self._encoder, text))
        return tokens, features, structure_of(tokens, split)
