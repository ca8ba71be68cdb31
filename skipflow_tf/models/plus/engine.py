"""`plus` inside the graph: a ridge model and any network, blended, calibrated and guarded."""

import copy
import dataclasses
import zipfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from skipflow_tf.backend import tf
from skipflow_tf.data.dataset import ScoreScale
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.models.card import Card, Outputs
from skipflow_tf.models.encoder.cache import load_encoder, through_cache
from skipflow_tf.models.encoder.transformer import Encoder
from skipflow_tf.models.graph.engine import GraphEngine, SavedEngine
from skipflow_tf.models.graph.saving import Tensors
from skipflow_tf.models.plus import reading
from skipflow_tf.models.plus.basis import Arrays, Basis, SideBySide
from skipflow_tf.models.plus.features import Features, shared_lexicon
from skipflow_tf.models.plus.guards import Guards
from skipflow_tf.models.plus.usage import error_rate, shared_dictionary
from skipflow_tf.settings.config import NO_ENCODER, Config
from skipflow_tf.settings.variants import Variant
from skipflow_tf.storage import files, migrate
from skipflow_tf.storage.run_folder import FORMAT_VERSION
from skipflow_tf.text.graph import TEXTS, traced_once
from skipflow_tf.text.graph_mending import HashedTask, mend
from skipflow_tf.text.task import NO_TASK, Task

if TYPE_CHECKING:
    from skipflow_tf.models.network.network import Network

FILE = "plus.npz"
ENCODER_FILE = "encoder.json"


class PlusEngine(GraphEngine):
    """The mean of one or more folds' `Blend`s, which share one reading of the text."""

    guarded = mends = True

    def __init__(self, members: Sequence["Blend"], scales: Sequence[ScoreScale]) -> None:
        super().__init__([member.network for member in members if member.network], scales)
        self._task = HashedTask.of(members[0].task)
        self._encoder = encoder = members[0].encoder.load() if members[0].encoder else None
        if encoder is not None:
            self._has_encoder = True
            self._encode: Callable = traced_once(TEXTS)(lambda text: through_cache(encoder, text))
        elif not self.networks:
            self._family = members[0].task
        weights = [Arrays({**each.weights, **each.lines(scales)}) for each in members]
        self._arrays = SideBySide.of([each.basis for each in members], weights)
        self._arrays |= Guards.mean_of([member.guards for member in members])

    def export(self, folder: Path, card: Card) -> None:
        exported = copy.copy(self)
        if self._encoder is not None:  # A SavedModel cannot ask the cache.
            exported._encode = self._encoder
        GraphEngine.export(exported, folder, card)

    def _answer(self, text: tf.Tensor) -> tuple[tf.Tensor, Outputs]:
        mended = mend(text, self._task)
        return mended.texts, {"task_words": mended.task_words}

    def _score(
        self, text: tf.Tensor, tokens: tf.RaggedTensor, arrays: Tensors
    ) -> tuple[tf.Tensor, Outputs]:
        features, structure = reading.read(text, tokens, self._task)
        found = Guards(arrays).inspect(structure)
        unguarded = self._unguarded(text, tokens, features, arrays)
        width = tf.ensure_shape(arrays["width"], [None, 1, len(self._scales)])
        taken = tf.minimum(found["penalty"][:, None] * arrays["severity"], unguarded)
        scores = (unguarded - taken) * width + arrays["lowest"]
        return scores, found | {"penalty": tf.reduce_mean(taken * abs(width), 0)}

    def _unguarded(
        self, text: tf.Tensor, tokens: tf.RaggedTensor, features: Features, arrays: Tensors
    ) -> tf.Tensor:
        """[folds, batch, traits], in [0, 1]"""
        if self._encoder is not None:
            features = features._replace(encoded=self._encode(text))
        score = SideBySide(arrays).scores(features)
        if self.networks:
            score += arrays["network"] * self._of_networks(tokens)
        # Capped first, so that an essay from beyond the top of the scale pays too.
        score = tf.minimum(score, 1.0)
        if "errors" in arrays:
            score += error_rate(features.usage)[:, None] * arrays["errors"]
        return tf.maximum(score, 0.0)

    def _resources(self) -> list:
        return [*super()._resources(), shared_lexicon(), shared_dictionary(), self._encoder]


@dataclasses.dataclass(frozen=True, eq=False)
class Blend:
    """One fold's model. Its scores are [batch, traits], in [0, 1]."""

    network: "Network | None"  # `ridge` has none.
    basis: Basis
    # Each is [..., traits]: one for each of the basis's blocks, network, intercept, errors and
    # severity.
    weights: Arrays
    guards: Guards
    turned: np.ndarray  # [traits]: whether 1 stands for the bottom of its scale.
    task: Task = NO_TASK
    encoder: "UsedEncoder | None" = None

    def lines(self, scales: Sequence[ScoreScale]) -> dict[str, np.ndarray]:
        """For each trait: the point that 0 stands for, and how far from it 1 is."""
        low, high = np.transpose([(scale.minimum, scale.maximum) for scale in scales])
        lowest, width = np.where(self.turned, [high, low - high], [low, high - low])
        return {"lowest": lowest, "width": width}

    def parts(self) -> dict[str, Arrays]:
        return {"basis": self.basis, "blend": self.weights, "guards": self.guards}

    def save(self, folder: Path) -> None:
        if self.network:
            self.network.save(folder)
        if self.encoder:
            files.write_json(folder / ENCODER_FILE, self.encoder._asdict())
        arrays: Outputs = {
            f"{part}/{name}": array
            for part, named in self.parts().items()
            for name, array in named.numpy().items()
        }
        task = np.array(self.task.texts, str)
        with files.atomic(folder / FILE) as draft:
            np.savez_compressed(
                draft, format_version=FORMAT_VERSION, turned=self.turned, task=task, **arrays
            )

    @classmethod
    def load(cls, folder: Path, variant: Variant) -> "Blend | SavedEngine":
        """A fold whose guards have since been retired lives on only in its SavedModel."""
        try:
            with np.load(folder / FILE, allow_pickle=False) as file:
                stored = dict(file)
            if migrate.has_retired_guards(stored):
                return SavedEngine(own := folder / "saved_model", Card.read(own))
            turned, task = stored["turned"], Task(tuple(stored["task"].tolist()))
        except SkipFlowError:
            raise
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
            raise SkipFlowError(f"{folder / FILE}: is missing or damaged.") from error

        def part(prefix: str) -> dict[str, np.ndarray]:
            return {k.removeprefix(prefix): v for k, v in stored.items() if k.startswith(prefix)}

        network = None
        encoder = UsedEncoder.read(path) if (path := folder / ENCODER_FILE).exists() else None
        if variant.neural:
            from skipflow_tf.models.network.network import Network  # `ridge` does without Keras.

            network = Network.load(folder, variant)
        parts = Basis(part("basis/")), Arrays(part("blend/")), Guards(part("guards/"))
        return cls(network, *parts, turned, task, encoder)


class UsedEncoder(NamedTuple):
    """The frozen transformer that a fold took features from, which it does not store itself."""

    name: str
    layer: int
    context: str
    checksum: str

    @classmethod
    def of(cls, config: Config) -> "UsedEncoder | None":
        if config.encoder == NO_ENCODER:
            return None
        reading = config.encoder, config.encoder_layer, config.encoder_context
        return cls(*reading, checksum=load_encoder(*reading)[1])

    @classmethod
    def read(cls, path: Path) -> "UsedEncoder":
        used = cls(**files.read_json(path))
        if load_encoder(used.name, used.layer, used.context)[1] != used.checksum:
            raise SkipFlowError(
                f"{path}: {used.name} has changed since this fold was trained. "
                "Restore it, or train again with --overwrite."
            )
        return used

    def load(self) -> Encoder:
        return load_encoder(self.name, self.layer, self.context)[0]
