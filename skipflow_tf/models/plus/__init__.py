"""`skipflow_plus`: SkipFlow with a ridge model on features, and guards against gaming."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from skipflow_tf.config import NO_ENCODER, Config, Hardware
from skipflow_tf.data.essays import Dataset, Fold
from skipflow_tf.data.joint import JointDataset
from skipflow_tf.data.scale import ScoreScale
from skipflow_tf.models.engine import TrainedEngine
from skipflow_tf.models.kind import ModelKind, OnEpoch, Trained
from skipflow_tf.models.neural import KindWithNetwork

if TYPE_CHECKING:
    from skipflow_tf.models.plus.fold import StoredFold


class KindWithRidge(ModelKind["StoredFold"]):
    fits_traits_together = True

    def prepare(self, configs: Sequence[Config], datasets: Sequence[Dataset]) -> None:
        for source, layer in {(config.encoder, config.encoder_layer) for config in configs}:
            if source != NO_ENCODER:  # First: it may be refused with nothing large downloaded.
                from skipflow_tf.models.plus.checkpoint import read_checkpoint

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
        from skipflow_tf.models.plus.mended import mended

        return mended(dataset.essays).texts

    def train(
        self, config: Config, dataset: Dataset, fold: Fold, hardware: Hardware, on_epoch: OnEpoch
    ) -> Trained[TrainedEngine]:
        from skipflow_tf.models.plus import joint_fold
        from skipflow_tf.models.plus.fold import train

        if isinstance(dataset, JointDataset):
            return joint_fold.train_with_network(config, dataset, fold, hardware, on_epoch)
        return train(config, dataset, fold, hardware, on_epoch)
