"""Learning curves for TensorBoard, written as training goes."""

from pathlib import Path

from skipflow_tf.backend import tf
from skipflow_tf.models.kind import Epoch


class TensorBoardLog:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._writers: dict[int, tf.summary.SummaryWriter] = {}

    def add(self, epoch: Epoch) -> None:
        if epoch.seed not in self._writers:
            path = self._folder / f"seed_{epoch.seed}"
            self._writers[epoch.seed] = tf.summary.create_file_writer(str(path))
        writer = self._writers[epoch.seed]
        with writer.as_default():
            for name in ("loss", "dev_loss", "dev_qwk", "seconds"):
                tf.summary.scalar(name, getattr(epoch, name), step=epoch.epoch)
        writer.flush()
