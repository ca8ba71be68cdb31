"""Table 2's feature-based baselines, after EASE (edX's Enhanced AI Scoring Engine)."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from skipflow_tf.data.dataset import Fold, ScoreScale
from skipflow_tf.models.kind import Engine, OnEpoch, ScorerKind, Trained
from skipflow_tf.settings.config import Config, Hardware
from skipflow_tf.text.reading import Reading

if TYPE_CHECKING:
    from skipflow_tf.models.ease.model import Ease


class EaseKind(ScorerKind["Ease"]):
    exported_as = "ease"
    reads_prompt_text = True

    def train(
        self, config: Config, reading: Reading, fold: Fold, hardware: Hardware, on_epoch: OnEpoch
    ) -> Trained[Engine]:
        from skipflow_tf.models.ease.model import train

        return train(config, reading.dataset, fold)

    def load(self, folder: Path, config: Config) -> "Ease":
        from skipflow_tf.models.ease.model import EaseEngine

        return EaseEngine.load(folder / self.exported_as).members[0]

    def join(self, members: Sequence["Ease"], scales: Sequence[ScoreScale]) -> Engine:
        from skipflow_tf.models.ease.model import EaseEngine

        return EaseEngine(members)
