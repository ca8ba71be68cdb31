"""A scorer that gives all of a prompt's traits, and each trait of it as an ordinary scorer."""

import dataclasses
import functools
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np

from skipflow_tf.data.dataset import JointDataset
from skipflow_tf.models.kind import EXTRAS, Card, Readings, TrainedEngine, mends
from skipflow_tf.readers import CellValue
from skipflow_tf.serving.advisories import TextChecks
from skipflow_tf.serving.norms import Norms, measure
from skipflow_tf.serving.router import Router
from skipflow_tf.serving.scorer import Inspection, Scorer
from skipflow_tf.storage import scratch

Found = TypeVar("Found")
OfTexts = Callable[[Sequence[str]], Found]


class JointScorer(Router):
    """Its engine's `raw_score`, `spread` and `penalty` are [essays, traits]."""

    def __init__(
        self,
        engine: TrainedEngine,
        card: Card,
        checks: TextChecks,
        norms: Mapping[str, Norms | None],
    ) -> None:
        Scorer.__init__(self, engine, card, checks)
        self._norms = norms
        parts = self._parts(engine.read, self._inspect)
        super().__init__(
            {(None, trait): functools.partial(parts.__getitem__, trait) for trait in parts},
            prompt_column=None,
            labelled=frozenset(trait for trait, own in card.traits.items() if own.scale.labels),
            synthetic=card.synthetic,
            guarded=True,
        )

    @classmethod
    def open(
        cls, engine: TrainedEngine, card: Card, checks: TextChecks, folder: Path
    ) -> "JointScorer":
        norms = {trait: Norms.read(folder, _norms_file(card, trait)) for trait in card.traits}
        return cls(engine, card, checks, norms)

    @classmethod
    def fit(
        cls,
        engine: TrainedEngine,
        card: Card,
        checks: TextChecks,
        dataset: JointDataset,
        held_out: np.ndarray,
        raw: np.ndarray,
        more: np.ndarray,
    ) -> "JointScorer":
        """With each trait's norms, from what `Norms.fit` takes."""
        read, measured, norms = _once(engine.read), _once(measure), {}
        pairs = zip(dataset.by_trait(held_out), dataset.by_trait(more), strict=True)
        for column, ((trait, has, rows), (_, _, others)) in enumerate(pairs):
            own = TraitEngine(engine, card, column, read)
            fitted = Norms.fit(own, trait.essays, rows, raw[has, column], others, measured)
            norms[str(trait.trait)] = fitted
        return cls(engine, card, checks, norms)

    save = Scorer.save  # Unlike several runs, it is one SavedModel.

    def __repr__(self) -> str:
        return f"<Scorer: {self.card.model}, for {', '.join(self.card.traits)}>"

    def for_prompt(self, prompt: CellValue = None) -> dict[str | None, Scorer]:
        """Essays that one of these has just read cost the others next to nothing."""
        return self._parts(_once(self.engine.read), _once(self._inspect))

    def _parts(
        self, read: OfTexts[Readings], inspect: OfTexts[Inspection]
    ) -> dict[str | None, Scorer]:
        return {
            trait: _TraitScorer(
                TraitEngine(self.engine, self.card, column, read),
                self.card.of_trait(trait),
                self.checks,
                self._norms[trait],
                inspect,
            )
            for column, trait in enumerate(self.card.traits)
        }

    def _write_norms(self, folder: Path) -> None:
        for trait, norms in self._norms.items():
            if norms:
                norms.write(folder, _norms_file(self.card, trait))


@dataclasses.dataclass(frozen=True, eq=False)
class TraitEngine:
    """One column of an engine that gives several traits."""

    whole: TrainedEngine
    card: Card  # The whole's.
    column: int
    read_whole: OfTexts[Readings]

    @property
    def mends(self) -> bool:
        return mends(self.whole)

    def read(self, texts: Sequence[str]) -> Readings:
        return column_of(self.read_whole(texts), self.column)

    def export(self, folder: Path, card: Card) -> None:
        """With the signature of a single score."""
        from skipflow_tf.models.plus.engine import NarrowedEngine

        with scratch.folder() as whole:
            self.whole.export(whole, self.card)
            NarrowedEngine(whole, self.column, card.scale).export(folder, card)


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class _TraitScorer(Scorer):
    inspect: OfTexts[Inspection] | None = None

    def _inspect(self, essays: Sequence[str]) -> Inspection:
        return (self.inspect or super()._inspect)(essays)


def column_of(readings: Readings, column: int) -> Readings:
    return Readings._make(x if x is None or x.ndim == 1 else x[:, column] for x in readings)


def _once(function: OfTexts[Found]) -> OfTexts[Found]:
    """For one trait after another, each of which asks about the same few lists of texts."""
    remembered = functools.lru_cache(maxsize=4)(function)
    return lambda texts: remembered(tuple(texts))


def _norms_file(card: Card, trait: str) -> str:
    return f"{EXTRAS}/norms_{list(card.traits).index(trait)}.json"
