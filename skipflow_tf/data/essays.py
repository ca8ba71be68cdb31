"""What every reader returns: scored essays, and the folds that divide them."""

import dataclasses
import functools
import hashlib
import json
from typing import Literal

import numpy as np

from skipflow_tf.data.scale import ScoreScale

FEWEST_SHARING = 3  # A word in fewer students' essays may be a name, an address or a phone number.


@dataclasses.dataclass(frozen=True, eq=False)
class Essays:
    """Essays scored on one scale. Every sequence has one entry for each essay."""

    ids: tuple[str, ...]
    texts: tuple[str, ...]
    scores: np.ndarray
    scale: ScoreScale
    # A second opinion on the same scale as `scores`; NaN where an essay was scored once.
    second_scores: np.ndarray | None = None
    groups: dict[str, tuple[str, ...]] = dataclasses.field(default_factory=dict)
    # The table's unused columns with few distinct values: any of them may name the essays' tasks.
    other_columns: dict[str, tuple[str, ...]] = dataclasses.field(default_factory=dict)
    is_public: bool = False  # ASAP and the sample are. Any other essays may hold personal details.

    @property
    def fewest_sharing(self) -> int:
        """A scorer may store a word only if this many essays have it."""
        return 1 if self.is_public else FEWEST_SHARING

    def __len__(self) -> int:
        return len(self.ids)

    def texts_at(self, rows: np.ndarray) -> list[str]:
        return [self.texts[row] for row in rows]


@dataclasses.dataclass(frozen=True, eq=False)
class Fold:
    """Rows of an `Essays` to train on, to choose the epoch on, and to test on."""

    train: np.ndarray
    dev: np.ndarray
    test: np.ndarray


@dataclasses.dataclass(frozen=True, eq=False)
class Dataset:
    """All that one run trains on: one prompt's essays, scored for one trait."""

    name: str  # The run's folder under OUTPUT_DIR/MODEL: "prompt_8", "essays", "essays/style".
    source: Literal["asap", "sample", "own"]
    essays: Essays
    folds: tuple[Fold, ...]
    fold_source: Literal["standard", "seeded", "given"]
    prompt: str | None = None
    prompt_column: str | None = None  # The column by which `score` routes essays to this run.
    trait: str | None = None  # Set when several score columns are trained together.
    prompt_text: str | None = None

    @property
    def folder(self) -> str:
        """The last part of its name."""
        return self.name.rpartition("/")[2]

    def checksum(self) -> str:
        """A digest of the essays, scores, scale and folds, whatever file they came from."""
        return self._checksum

    @functools.cached_property
    def _checksum(self) -> str:
        essays, scale = self.essays, self.essays.scale
        digest = hashlib.sha256()
        for row in zip(essays.ids, essays.texts, map(float, essays.scores), strict=True):
            digest.update(json.dumps(row).encode())
        bounds = [float(bound) for bound in (scale.minimum, scale.maximum, scale.step)]
        rows = [[f.train.tolist(), f.dev.tolist(), f.test.tolist()] for f in self.folds]
        digest.update(json.dumps([bounds, scale.labels, rows]).encode())
        return digest.hexdigest()
