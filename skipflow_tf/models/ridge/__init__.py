"""`ridge`: `skipflow_plus` without its network. It shares that kind's engine and stored files."""

from skipflow_tf.config import Config, Hardware
from skipflow_tf.data.essays import Dataset, Fold
from skipflow_tf.models.engine import TrainedEngine
from skipflow_tf.models.kind import OnEpoch, Trained
from skipflow_tf.models.plus import KindWithRidge


class RidgeKind(KindWithRidge):
    def train(
        self, config: Config, dataset: Dataset, fold: Fold, hardware: Hardware, on_epoch: OnEpoch
    ) -> Trained[TrainedEngine]:
        from skipflow_tf.models.ridge.fold import train

        return train(config, dataset, fold, hardware)
