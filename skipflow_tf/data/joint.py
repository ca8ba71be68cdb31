"""A prompt's traits as one dataset, for a model that fits them together."""

import dataclasses
import functools
import hashlib
import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from skipflow_tf.data.essays import Dataset, Essays, Fold
from skipflow_tf.data.scale import ScoreScale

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
