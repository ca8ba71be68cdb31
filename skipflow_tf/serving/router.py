"""Several runs as one scorer: a model for each prompt, each trait, or both."""

import os
from collections.abc import Callable, Iterable, Mapping

import numpy as np
import pandas as pd

from skipflow_tf.errors import SkipFlowError
from skipflow_tf.readers import CellValue, advisories_of, cell_text, essay_to_score
from skipflow_tf.serving.advisories import told_once
from skipflow_tf.serving.scorer import Scorer, as_texts

Route = tuple[str | None, str | None]  # Prompt, trait.


class Router(Scorer):
    def __init__(
        self,
        scorers: Mapping[Route, Callable[[], Scorer]],
        prompt_column: str | None,
        labelled: frozenset[str | None],
        synthetic: bool,
        guarded: bool = False,
        joint: Mapping[str | None, Callable[[], Scorer]] | None = None,
    ) -> None:
        self.scorers = scorers  # Each is loaded when an essay first needs it.
        self.joint = joint or {}  # By prompt, where one scorer gives all of its traits.
        self.labelled = labelled  # The traits that some prompt scores with labels.
        self._prompt_column, self._synthetic, self._guarded = prompt_column, synthetic, guarded

    @property
    def prompt_column(self) -> str | None:
        return self._prompt_column

    @property
    def synthetic(self) -> bool:
        return self._synthetic

    @property
    def traits(self) -> list[str | None]:
        return list(dict.fromkeys(trait for _, trait in self.scorers))

    def save(self, folder: str | os.PathLike, overwrite: bool = False) -> None:
        raise SkipFlowError("This scorer is several runs. Copy their folder to keep it.")

    def __repr__(self) -> str:
        return f"<Scorer: {len(self.scorers)} runs>"

    def for_prompt(self, prompt: CellValue = None) -> dict[str | None, Scorer]:
        name = None if self.prompt_column is None else cell_text(prompt).strip()
        if name in self.joint:
            return self.joint[name]().for_prompt()
        return {trait: load() for (own, trait), load in self.scorers.items() if own == name}

    @told_once()
    def score(
        self, texts: Iterable[str | None], prompts: Iterable[CellValue] | None = None
    ) -> pd.DataFrame:
        """As `Scorer.score`, by the model of each essay's prompt.

        With traits, each has its own columns (`style_score`, ...), and `advisories`,
        `needs_review` and `review_priority` cover them all. An essay whose prompt has no model is
        left unscored, with the advisory `unknown_prompt`.
        """
        index = texts.index if isinstance(texts, pd.Series) else None
        essays = list(map(essay_to_score, as_texts(texts)))  # Once, and not for each trait.
        rows_by_prompt = self._rows_by_prompt(prompts, len(essays))
        advisories, doubts = [""] * len(essays), np.ones(len(essays))
        in_training = np.full(len(essays), False, object)
        cells = {trait: self._empty_columns(trait, len(essays)) for trait in self.traits}
        for prompt, rows in rows_by_prompt.items():
            batch = [essays[row] for row in rows]
            tables = {trait: own.score(batch) for trait, own in self.for_prompt(prompt).items()}
            for trait, scored in tables.items():
                for name in cells[trait].keys() & set(scored.columns):
                    cells[trait][name][rows] = scored[name]
            notes = [scored["advisories"] for scored in tables.values()] or [_unscored(batch)]
            for row, *raised in zip(rows, *notes, strict=True):
                advisories[row] = ";".join(dict.fromkeys(filter(None, ";".join(raised).split(";"))))
            if learnt := [scored["in_training"] for scored in tables.values()]:
                in_training[rows] = [max(own, key=bool) for own in zip(*learnt, strict=True)]
            if unsure := [
                each["review_priority"] - each["needs_review"] for each in tables.values()
            ]:
                doubts[rows] = np.mean(unsure, axis=0)

        columns: dict[str, np.ndarray] = {}
        penalties = {}
        for trait, own in cells.items():
            penalties[f"{trait}_penalty" if trait else "penalty"] = own.pop("penalty")
            columns |= {f"{trait}_{name}" if trait else name: each for name, each in own.items()}
        table = pd.DataFrame(columns, index=index)
        table["advisories"] = advisories
        table["needs_review"] = np.array([bool(notes) for notes in advisories], bool)
        table["review_priority"] = table["needs_review"] + doubts
        table = table.assign(**penalties) if self._guarded else table
        table["in_training"] = np.array(
            in_training.tolist(), object if None in in_training else bool
        )
        return table

    def _empty_columns(self, trait: str | None, count: int) -> dict[str, np.ndarray]:
        labels = {"label": np.full(count, None)} if trait in self.labelled else {}
        return {name: np.full(count, np.nan) for name in (*_NUMBERS, "penalty")} | labels

    def _rows_by_prompt(
        self, prompts: Iterable[CellValue] | None, count: int
    ) -> dict[str | None, list[int]]:
        if self.prompt_column is None:
            return {None: list(range(count))}
        names = [] if prompts is None else [cell_text(prompt).strip() for prompt in prompts]
        if len(names) != count:
            raise SkipFlowError("There is a model for each prompt: give each essay's in `prompts`.")
        rows: dict[str | None, list[int]] = {}
        for row, name in enumerate(names):
            rows.setdefault(name, []).append(row)
        return rows


def _unscored(essays: list[str]) -> list[str]:
    """The advisories of essays on a prompt that has no model."""
    return [";".join([*advisories_of(essay), "unknown_prompt"]) for essay in essays]


_NUMBERS = ("score", "raw_score", "low", "high")
