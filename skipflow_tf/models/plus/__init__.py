"""`skipflow_plus` and `ridge`: a guarded ridge model on features, with or without SkipFlow."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from skipflow_tf.data.dataset import Dataset, Fold, JointDataset, ScoreScale
from skipflow_tf.models.kind import ModelKind, OnEpoch, Trained, TrainedEngine
from skipflow_tf.models.network import KindWithNetwork
from skipflow_tf.settings.config import NO_ENCODER, Config, Hardware

if TYPE_CHECKING:
    from skipflow_tf.models.plus.fold import StoredFold

# `skipflow_plus`: SkipFlow with a ridge model on features, and guards against gaming.


class KindWithRidge(ModelKind["StoredFold"]):
    fits_traits_together = True

    def prepare(self, configs: Sequence[Config], datasets: Sequence[Dataset]) -> None:
        for source, layer in {(config.encoder, config.encoder_layer) for config in configs}:
            if source != NO_ENCODER:  # First: it may be refused with nothing large downloaded.
                from skipflow_tf.models.encoder.checkpoint import read_checkpoint

                read_checkpoint(source, layer)
        super().prepare(configs, datasets)

    def load(self, folder: Path, config: Config) -> "StoredFold":
        from skipflow_tf.models.plus.fold import load

        return load(folder, config.variant)

    def join(self, members: Sequence["StoredFold"], scale: ScoreScale) -> TrainedEngine:
        from skipflow_tf.models.plus.fold import engine_of

        return engine_of([member.blend for member in members], scale, members[0].encoder)


class PlusKind(KindWithRidge, KindWithNetwork["StoredFold"]):
    def texts_to_learn_from(self, dataset: Dataset) -> Sequence[str]:
        from skipflow_tf.models.plus.guard_fitting import mended

        return mended(dataset.essays).texts

    def train(
        self, config: Config, dataset: Dataset, fold: Fold, hardware: Hardware, on_epoch: OnEpoch
    ) -> Trained[TrainedEngine]:
        from skipflow_tf.models.plus.fold import train, train_with_network

        if isinstance(dataset, JointDataset):
            return train_with_network(config, dataset, fold, hardware, on_epoch)
        return train(config, dataset, fold, hardware, on_epoch)


# `ridge`: `skipflow_plus` without its network. It shares that kind's engine and stored files.


class RidgeKind(KindWithRidge):
    def train(
        self, config: Config, dataset: Dataset, fold: Fold, hardware: Hardware, on_epoch: OnEpoch
    ) -> Trained[TrainedEngine]:
        from skipflow_tf.models.plus.fold import train_ridge

        return train_ridge(config, dataset, fold, hardware)
