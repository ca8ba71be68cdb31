"""The paper's networks: one builder, one training step, and a graph from raw text to a score."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from skipflow_tf.data.dataset import Dataset, Fold, ScoreScale
from skipflow_tf.models.kind import Engine, OnEpoch, ScorerKind, Trained
from skipflow_tf.settings.config import Config, Hardware
from skipflow_tf.settings.custom import is_custom
from skipflow_tf.text.reading import Reading

if TYPE_CHECKING:
    from skipflow_tf.models.network.network import Network


class NeuralKind(ScorerKind["Network"]):
    def train(
        self, config: Config, reading: Reading, fold: Fold, hardware: Hardware, on_epoch: OnEpoch
    ) -> Trained[Engine]:
        from skipflow_tf.models.network.fold import train

        return train(config, reading, fold, hardware, on_epoch)

    def load(self, folder: Path, config: Config) -> "Network":
        from skipflow_tf.models.network.network import Network

        return Network.load(folder, config.variant)

    def join(self, members: Sequence["Network"], scales: Sequence[ScoreScale]) -> Engine:
        from skipflow_tf.models.graph.engine import GraphEngine

        return GraphEngine(members, scales)

    def prepare(self, configs: Sequence[Config], datasets: Sequence[Dataset]) -> None:
        from skipflow_tf.text.nltk_tokens import tokenize_all

        prepare_networks(configs)
        for essays in (each.essays for each in datasets if each.essays.is_public):
            tokenize_all(essays.texts, is_public=True)  # Into the cache.


def prepare_networks(configs: Sequence[Config]) -> None:
    """Tries a user's own layers, and fetches the word vectors."""
    from skipflow_tf.text.vectors import check_embeddings

    for config in {each.model: each for each in configs if is_custom(each.model)}.values():
        from skipflow_tf.models.network.own_layers import try_out

        try_out(config)
    for source in {config.embeddings for config in configs}:
        check_embeddings(source)
