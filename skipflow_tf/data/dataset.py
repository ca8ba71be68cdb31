"""What every reader returns: a `Dataset` of essays, their scores and scales, and their folds."""

import dataclasses
import functools
import hashlib
import json
import math
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from skipflow_tf.errors import SkipFlowError

FEWEST_SHARING = 3  # A word in fewer students' essays may be a name, an address or a phone number.


@dataclasses.dataclass(frozen=True)
class ScoreScale:
    """Evenly spaced scores. With ordered `labels`, the scores are their ranks 0, 1, 2, ..."""

    minimum: float
    maximum: float
    step: float = 1.0
    labels: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "labels", tuple(self.labels))  # JSON gives a list.
        steps = (self.maximum - self.minimum) / self.step if self.step > 0 else math.nan
        if not (math.isfinite(steps) and round(steps) >= 1 and abs(steps - round(steps)) < 1e-6):
            raise SkipFlowError(
                f"A scale cannot go from {self.minimum:g} up to {self.maximum:g} "
                f"in steps of {self.step:g}."
            )

    @property
    def size(self) -> int:
        return round((self.maximum - self.minimum) / self.step) + 1

    @property
    def points(self) -> np.ndarray:
        # Rounding makes the third step of 0.1 read 0.3.
        return np.round(self.minimum + self.step * np.arange(self.size, dtype=float), 10)

    def to_unit(self, scores: ArrayLike) -> np.ndarray:
        return (np.asarray(scores, float) - self.minimum) / (self.maximum - self.minimum)

    def from_unit(self, fractions: ArrayLike) -> np.ndarray:
        return self.minimum + np.asarray(fractions, float) * (self.maximum - self.minimum)

    def ranks(self, scores: ArrayLike) -> np.ndarray:
        """The index of each score's nearest point; halves go to the even index."""
        steps = (np.asarray(scores, float) - self.minimum) / self.step
        return np.clip(np.rint(steps), 0, self.size - 1).astype(int)

    def nearest(self, scores: ArrayLike) -> np.ndarray:
        """Each score's nearest point. A missing score stays missing."""
        scores = np.asarray(scores, float)
        return np.where(np.isnan(scores), np.nan, self.points[self.ranks(np.nan_to_num(scores))])

    def labels_of(self, scores: np.ndarray) -> list[str | None]:
        """Each score's label, or None where the score is missing."""
        return [None if np.isnan(score) else self.labels[self.ranks(score)] for score in scores]

    def __str__(self) -> str:
        if self.labels:
            return " < ".join(self.labels)
        steps = "" if self.step == 1 else f" in steps of {self.step:g}"
        return f"{self.minimum:g} to {self.maximum:g}{steps}"


MEAN_SCALE = ScoreScale(0, 1, 0.01)  # Of the mean of several traits.


@dataclasses.dataclass(frozen=True, eq=False)
class Essays:
    """Essays with one score each. Every sequence has one entry for each essay."""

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
    keeps_rare_words: bool = False  # As the paper's vocabulary does, though they are not public.

    @property
    def fewest_sharing(self) -> int:
        """A scorer may store a word only if this many essays have it."""
        return 1 if self.is_public or self.keeps_rare_words else FEWEST_SHARING

    def __len__(self) -> int:
        return len(self.ids)

    def texts_at(self, rows: np.ndarray) -> list[str]:
        return [self.texts[row] for row in rows]


@dataclasses.dataclass(frozen=True, eq=False)
class Fold:
    """Rows of a dataset to train on, to choose the epoch on, and to test on."""

    train: np.ndarray
    dev: np.ndarray
    test: np.ndarray


@dataclasses.dataclass(frozen=True, eq=False)
class Trait:
    """One column of a dataset's scores."""

    name: str | None  # None for a score that stands alone.
    folder: str  # What a run on this trait alone is called, without the folders above it.
    essays: Essays  # Those that have a score for it.
    rows: np.ndarray  # Where they are in the dataset, ascending.
    folds_alone: tuple[Fold, ...]  # Of `essays`, for a model that learns one trait at a time.


@dataclasses.dataclass(frozen=True, eq=False)
class Dataset:
    """All that one run trains on: one prompt's essays, scored for one trait or several.

    The traits share the folds, so none is tested on an essay that another was trained on.
    """

    name: str  # The run's folder under OUTPUT_DIR/MODEL: "prompt_8", "essays", "essays/style".
    source: Literal["asap", "sample", "own"]
    traits: tuple[Trait, ...]
    folds: tuple[Fold, ...]
    fold_source: Literal["standard", "seeded", "given"]
    prompt: str | None = None
    prompt_column: str | None = None  # The column by which `score` routes essays to this run.
    prompt_text: str | None = None

    @classmethod
    def of(
        cls,
        name: str,
        essays: Essays,
        folds: tuple[Fold, ...],
        trait: str | None = None,
        **facts: Any,
    ) -> "Dataset":
        """With one trait. `facts` are the other fields."""
        only = Trait(trait, name.rpartition("/")[2], essays, np.arange(len(essays)), folds)
        return cls(name=name, traits=(only,), folds=folds, **facts)

    @classmethod
    def joined(cls, parts: Sequence["Dataset"], rows: Sequence[np.ndarray]) -> "Dataset":
        """The traits of `parts` side by side, as yet without folds.

        `rows` says where each one's essays are in the table that they all came from.
        """
        kept = np.unique(np.concatenate(rows))
        traits = tuple(
            dataclasses.replace(part.traits[0], rows=np.searchsorted(kept, own))
            for part, own in zip(parts, rows, strict=True)
        )
        name = parts[0].name.rpartition("/")[0]
        return dataclasses.replace(parts[0], name=name, traits=traits, folds=())

    @functools.cached_property
    def scores(self) -> np.ndarray:
        """[essays, traits], each on its own scale. NaN where an essay lacks a trait."""
        count = 1 + max(trait.rows[-1] for trait in self.traits)
        scores = np.full((count, len(self.traits)), np.nan)
        for column, trait in enumerate(self.traits):
            scores[trait.rows, column] = trait.essays.scores
        return scores

    @property
    def scales(self) -> list[ScoreScale]:
        return [trait.essays.scale for trait in self.traits]

    def unit_scores(self) -> np.ndarray:
        """`scores`, in [0, 1]."""
        columns = zip(self.scales, self.scores.T, strict=True)
        return np.column_stack([scale.to_unit(scores) for scale, scores in columns])

    @functools.cached_property
    def essays(self) -> Essays:
        """All of them, with one score each: the only trait's, or the traits' mean in [0, 1]."""
        first = self.traits[0].essays
        if len(self.traits) == 1:
            return first
        ids, texts = np.empty((2, len(self.scores)), object)
        for trait in self.traits:
            ids[trait.rows] = np.array(trait.essays.ids, object)
            texts[trait.rows] = np.array(trait.essays.texts, object)
        means = np.nanmean(self.unit_scores(), axis=1)
        privacy = {"is_public": first.is_public, "keeps_rare_words": first.keeps_rare_words}
        return Essays(tuple(ids), tuple(texts), means, MEAN_SCALE, None, {}, {}, **privacy)

    @property
    def trait(self) -> str | None:
        """The name of its trait, if it has just one of a prompt's several."""
        return self.traits[0].name if len(self.traits) == 1 else None

    def with_essays(self, essays: Essays) -> "Dataset":
        """With these as its only trait, on the same folds."""
        only = Trait(self.trait, self.traits[0].folder, essays, np.arange(len(essays)), self.folds)
        return dataclasses.replace(self, traits=(only,))

    def parts(self) -> list["Dataset"]:
        """A dataset for each trait, on the folds that they share."""
        return [self._part(trait, folds_among(trait.rows, self.folds)) for trait in self.traits]

    def apart(self) -> list["Dataset"]:
        """A dataset for each trait, on the folds that it would have alone."""
        return [self._part(trait, trait.folds_alone) for trait in self.traits]

    def _part(self, trait: Trait, folds: tuple[Fold, ...]) -> "Dataset":
        if len(self.traits) == 1:
            return self
        alone = dataclasses.replace(trait, rows=np.arange(len(trait.essays)))
        name = f"{self.name}/{trait.folder}"
        return dataclasses.replace(self, name=name, traits=(alone,), folds=folds)

    def checksum(self) -> str:
        """A digest of the essays, scores, scales and folds, whatever file they came from.

        Runs and cells store it, so a change to it would keep them from resuming.
        """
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
        if len(self.traits) > 1:  # So far it covers only their mean.
            scales = [[trait.name, str(trait.essays.scale)] for trait in self.traits]
            digest = hashlib.sha256(json.dumps([digest.hexdigest(), scales]).encode())
            digest.update(np.nan_to_num(self.unit_scores(), nan=-1).tobytes())
        return digest.hexdigest()


def folds_among(kept: np.ndarray, folds: Sequence[Fold]) -> tuple[Fold, ...]:
    """The same folds, for only the essays at `kept`."""
    return tuple(
        Fold(*(np.flatnonzero(np.isin(kept, rows)) for rows in (fold.train, fold.dev, fold.test)))
        for fold in folds
    )
