"""The paper's networks: one builder, one training step, and a graph from raw text to a score."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from skipflow_tf.data.dataset import Dataset, Fold, ScoreScale
from skipflow_tf.models.kind import Member, ModelKind, OnEpoch, Trained, TrainedEngine
from skipflow_tf.settings.config import Config, Hardware
from skipflow_tf.settings.custom import is_custom

if TYPE_CHECKING:
    from skipflow_tf.models.network.devices import Placement
    from skipflow_tf.models.network.network import Network


class KindWithNetwork(ModelKind[Member]):
    def place(self, hardware: Hardware) -> "Placement":
        from skipflow_tf.models.network.devices import place

        return place(hardware)

    def most_epochs(self, config: Config) -> int:
        return config.epochs * config.ensemble

    def prepare(self, configs: Sequence[Config], datasets: Sequence[Dataset]) -> None:
        from skipflow_tf.text.nltk_tokens import tokenize_all
        from skipflow_tf.text.vectors import check_embeddings

        for config in {each.model: each for each in configs if is_custom(each.model)}.values():
            from skipflow_tf.models.network.own_layers import try_out

            try_out(config)
        for source in {config.embeddings for config in configs}:
            check_embeddings(source)
        for dataset in datasets:
            if dataset.essays.is_public:
                tokenize_all(self.texts_to_learn_from(dataset), is_public=True)

    def texts_to_learn_from(self, dataset: Dataset) -> Sequence[str]:
        return dataset.essays.texts


class NeuralKind(KindWithNetwork["Network"]):
    def train(
        self, config: Config, dataset: Dataset, fold: Fold, hardware: Hardware, on_epoch: OnEpoch
    ) -> Trained[TrainedEngine]:
        from skipflow_tf.models.network.fold import train

        return train(config, dataset, fold, hardware, on_epoch)

    def load(self, folder: Path, config: Config) -> "Network":
        from skipflow_tf.models.network.network import Network

        return Network.load(folder, config.variant)

    def join(self, members: Sequence["Network"], scale: ScoreScale) -> TrainedEngine:
        from skipflow_tf.models.network.engine import GraphEngine

        return GraphEngine(members, scale)
