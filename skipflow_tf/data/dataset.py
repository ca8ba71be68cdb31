"""What every reader returns: scored essays, their scales, and the folds that divide them."""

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

# The scale that essays are scored on.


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


# What every reader returns: scored essays, and the folds that divide them.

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


# A prompt's traits as one dataset, for a model that fits them together.

MEAN_SCALE = ScoreScale(0, 1, 0.01)


@dataclasses.dataclass(frozen=True, eq=False)
class JointDataset(Dataset):
    """Its essays are those with a score for any trait, and its scores are their means in [0, 1].

    All the traits have its folds, so none is tested on an essay that another was trained on.
    """

    members: tuple[Dataset, ...] = ()  # The traits, each with the folds that it would have alone.
    places: tuple[np.ndarray, ...] = ()  # Of each trait's essays among these, ascending.

    @classmethod
    def of(
        cls, members: Sequence[Dataset], rows: Sequence[np.ndarray]
    ) -> tuple["JointDataset", np.ndarray]:
        """From each trait's `rows` of one table: the dataset, as yet without folds, and its own."""
        kept = np.unique(np.concatenate(rows))
        places = [np.searchsorted(kept, own) for own in rows]
        named = {
            place: (member.essays.ids[row], member.essays.texts[row])
            for member, own in zip(members, places, strict=True)
            for row, place in enumerate(own.tolist())
        }
        ids, texts = zip(*map(named.__getitem__, range(len(kept))), strict=True)
        means = np.nanmean(_unit_scores(members, places), axis=1)
        name = members[0].name.rpartition("/")[0]
        essays = Essays(ids, texts, means, MEAN_SCALE, is_public=members[0].essays.is_public)
        shared: dict[str, Any] = {
            field.name: getattr(members[0], field.name) for field in dataclasses.fields(Dataset)
        }
        own: dict[str, Any] = {"name": name, "essays": essays, "folds": (), "trait": None}
        return cls(**shared | own, members=tuple(members), places=tuple(places)), kept

    @functools.cached_property
    def traits(self) -> list[Dataset]:
        """Each trait's own essays, on the shared folds."""
        return [
            dataclasses.replace(member, folds=folds_among(places, self.folds))
            for member, places in zip(apart(self), self.places, strict=True)
        ]

    def unit_scores(self) -> np.ndarray:
        """[essays, traits], in [0, 1]. NaN where an essay lacks a trait."""
        return _unit_scores(self.members, self.places)

    def strata(self) -> np.ndarray:
        """For dealing out folds: essays are alike if they have the same traits and mean score."""
        lacking = np.unique(np.isnan(self.unit_scores()), axis=0, return_inverse=True)[1].ravel()
        return 2 * lacking + MEAN_SCALE.nearest(self.essays.scores)

    def by_trait(self, rows: np.ndarray) -> list[tuple[Dataset, np.ndarray, np.ndarray]]:
        """For each trait: its dataset, which of `rows` it has, and their rows in that dataset."""
        found = []
        for trait, places in zip(self.traits, self.places, strict=True):
            has = np.isin(rows, places)
            found.append((trait, has, np.searchsorted(places, rows[has])))
        return found

    def checksum(self) -> str:
        """Each trait's scores and scale count too. The texts are read only once."""
        scales = [[each.trait, str(each.essays.scale)] for each in self.members]
        whole = json.dumps([super().checksum(), scales]).encode()
        return hashlib.sha256(
            whole + np.nan_to_num(self.unit_scores(), nan=-1).tobytes()
        ).hexdigest()


def apart(dataset: Dataset) -> list[Dataset]:
    """For a run of each trait. A dataset with a single score stays as it is."""
    if not isinstance(dataset, JointDataset):
        return [dataset]
    return [dataclasses.replace(each, prompt_text=dataset.prompt_text) for each in dataset.members]


def folds_among(kept: np.ndarray, folds: Sequence[Fold]) -> tuple[Fold, ...]:
    """The same folds, for only the essays at `kept`."""
    return tuple(
        Fold(*(np.flatnonzero(np.isin(kept, rows)) for rows in (fold.train, fold.dev, fold.test)))
        for fold in folds
    )


def _unit_scores(members: Sequence[Dataset], places: Sequence[np.ndarray]) -> np.ndarray:
    scores = np.full((1 + max(own[-1] for own in places), len(members)), np.nan)
    for column, (member, own) in enumerate(zip(members, places, strict=True)):
        scores[own, column] = member.essays.scale.to_unit(member.essays.scores)
    return scores
