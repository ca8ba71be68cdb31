"""A guarded ridge model on features: with a network it is `skipflow_plus`, and without, `ridge`."""

import logging
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from skipflow_tf.data.dataset import Dataset, Fold, ScoreScale
from skipflow_tf.models.kind import Engine, OnEpoch, ScorerKind, Trained
from skipflow_tf.models.network import prepare_networks
from skipflow_tf.settings.config import NO_ENCODER, Config, Hardware
from skipflow_tf.text.reading import Reading
from skipflow_tf.text.task import task_of

if TYPE_CHECKING:
    from skipflow_tf.models.graph.engine import SavedEngine
    from skipflow_tf.models.plus.engine import Blend

logger = logging.getLogger(__name__)


class PlusKind(ScorerKind["Blend | SavedEngine"]):
    fits_traits_together = reads_prompt_text = True

    def train(
        self, config: Config, reading: Reading, fold: Fold, hardware: Hardware, on_epoch: OnEpoch
    ) -> Trained[Engine]:
        from skipflow_tf.models.plus.fold import train

        return train(config, reading, fold, hardware, on_epoch)

    def is_light(self, config: Config) -> bool:
        return not config.variant.neural

    def load(self, folder: Path, config: Config) -> "Blend | SavedEngine":
        from skipflow_tf.models.plus.engine import Blend

        return Blend.load(folder, config.variant)

    def join(self, members: Sequence, scales: Sequence[ScoreScale]) -> Engine:
        from skipflow_tf.models.graph.engine import MeanOfSaved, SavedEngine
        from skipflow_tf.models.plus.engine import PlusEngine

        return (MeanOfSaved if isinstance(members[0], SavedEngine) else PlusEngine)(members, scales)

    def prepare(self, configs: Sequence[Config], datasets: Sequence[Dataset]) -> None:
        for source, layer in {(config.encoder, config.encoder_layer) for config in configs}:
            if source != NO_ENCODER:  # First: it may be refused with nothing large downloaded.
                from skipflow_tf.models.encoder.checkpoint import read_checkpoint

                read_checkpoint(source, layer)
        for dataset in dict.fromkeys(datasets):
            _tell_of_shared_passages(dataset)
        if networks := [config for config in configs if config.variant.neural]:
            prepare_networks(networks)


def _tell_of_shared_passages(dataset: Dataset) -> None:
    task = task_of(dataset)
    fates = dict.fromkeys(task.texts, "It is taken for the task's wording, and is not scored.")
    fates |= dict.fromkeys(
        task.answers,
        "It goes with the score, so it is scored. If it is the task, give it in --prompt_text.",
    )
    for passage, fate in fates.items():
        if passage != dataset.prompt_text:
            logger.info(
                f'{dataset.name}: most essays have "{textwrap.shorten(passage, 120)}" {fate}'
            )
