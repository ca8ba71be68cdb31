"""Released functions that `ModelKind`, `Scorer.save` and `DataRequest` replaced."""

import functools
import importlib
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType

from absl import flags

from skipflow_tf.config import Config
from skipflow_tf.data.essays import Dataset
from skipflow_tf.data.scale import ScoreScale
from skipflow_tf.data.sources import DataRequest
from skipflow_tf.models import kind_of
from skipflow_tf.models.card import Card
from skipflow_tf.models.engine import TrainedEngine
from skipflow_tf.serving.advisories import TextChecks
from skipflow_tf.serving.scorer import Scorer


def trainer_of(config: Config) -> ModuleType:
    return importlib.import_module(f"skipflow_tf.training.{config.variant.kind}")


def _join(config: Config, fold_folders: Sequence[Path], scale: ScoreScale) -> TrainedEngine:
    kind = kind_of(config)
    return kind.join([kind.load(folder, config) for folder in fold_folders], scale)


join_neural = functools.partial(_join, Config("skipflow_tensor"))
join_plus = functools.partial(_join, Config("skipflow_plus"))
join_ease = functools.partial(_join, Config("ease_svr"))


def _request(given: flags.FlagValues) -> DataRequest:
    roles = "text", "score", "id", "prompt", "writer", "split", "second_rater"
    names = *(f"{role}_column" for role in roles), "group_columns", "scale", "unscored"
    columns = {name: given[name].value for name in names}
    return DataRequest(given.data, given.prompt, given.prompt_text, given.encoding, columns)


def names_own_essays(given: flags.FlagValues) -> bool:
    return _request(given).is_own()


def load_datasets(given: flags.FlagValues, seed: int) -> list[Dataset]:
    return _request(given).load(seed)


def export(parent: Path, engine: TrainedEngine, card: Card, checks: TextChecks) -> None:
    Scorer(engine, card, checks).save(parent / card.engine, overwrite=True)
