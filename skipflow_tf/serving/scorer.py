"""A trained model as its users meet it: essays in, a table of scores and advisories out."""

import concurrent.futures
import dataclasses
import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from skipflow_tf.data.copies import fingerprint
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.evaluation.measures import doubt
from skipflow_tf.models.kind import (
    CARD_FILE,
    CHECKS_FILE,
    MAX_CHARACTERS,
    Card,
    Readings,
    TrainedEngine,
)
from skipflow_tf.readers import CellValue, essay_to_score
from skipflow_tf.serving.advisories import (
    TextChecks,
    Version,
    blame_the_batch,
    rescore,
    versions_of,
)
from skipflow_tf.serving.norms import Norms
from skipflow_tf.serving.review import add_reading_advisories
from skipflow_tf.storage import files

# What essays' wording alone shows: the advisories raised, and the versions to score as well.
Inspection = tuple[dict[str, np.ndarray], list[tuple[int, Version]]]


@dataclasses.dataclass(frozen=True, eq=False)
class Scorer:
    """What `load` gives, whether the folder holds one run or several."""

    engine: TrainedEngine
    card: Card
    checks: TextChecks
    norms: Norms | None = None

    needs_batch = False  # Only one that was trained across prompts does.

    @property
    def synthetic(self) -> bool:
        return self.card.synthetic

    @property
    def prompt_column(self) -> str | None:
        """The column that chose each essay's model in training, if there is one for each prompt."""
        return None

    @property
    def traits(self) -> list[str | None]:
        """The traits that it scores, or [None] for a single score."""
        return [None]

    def save(self, folder: str | os.PathLike, overwrite: bool = False) -> None:
        """Writes all that scoring needs into a folder that `load` opens."""
        path = Path(folder)
        if (path / CARD_FILE).exists() and not overwrite:
            raise SkipFlowError(f"{path}: holds a scorer. To replace it, pass overwrite=True.")
        is_export = (path / CARD_FILE).exists() or path.name == self.card.engine and overwrite
        if not is_export and path.exists() and (path.is_file() or any(path.iterdir())):
            raise SkipFlowError(f"{path}: holds other files. Choose a new or empty folder.")
        with files.atomic(path.absolute()) as draft:
            self.engine.export(draft, self.card)
            self.card.write(draft)
            files.write_json(draft / CHECKS_FILE, self.checks.to_json())
            self._write_norms(draft)

    def __repr__(self) -> str:
        return f"<Scorer: {self.card.model}, from {self.card.scale}>"

    def score(
        self, texts: Iterable[str | None], prompts: Iterable[CellValue] | None = None
    ) -> pd.DataFrame:
        """One row for each essay: score, raw_score, low, high, advisories, needs_review.

        With ordered labels the numbers are ranks, and `label` follows them. Then come
        `review_priority`, `penalty` from a model with guards, and `in_training`. A blank or
        oversized essay has NaN for its scores. A Series keeps its index. `prompts` chooses each
        essay's model, if there is a `prompt_column`.
        """
        index = texts.index if isinstance(texts, pd.Series) else None
        cleaned = list(map(self.cleaned, as_texts(texts)))
        essays, oversized = _readable(cleaned)
        with concurrent.futures.ThreadPoolExecutor(1) as pool:  # TensorFlow releases the GIL.
            reading = pool.submit(self.engine.read, essays)
            table = self._tabulate(essays, oversized, reading.result)
        add_reading_advisories(table, cleaned)
        table["in_training"] = self._in_training(essays)
        return table if index is None else table.set_axis(index)

    def cleaned(self, text: str) -> str:
        """The essay without markup, placeholders or a heading. Every way in goes through here."""
        return essay_to_score(text, self.card.text_rules)

    def score_read(self, texts: list[str], readings: Readings) -> pd.DataFrame:
        """As `score`, for essays that the engine has read already."""
        return self._tabulate(*_readable(texts), lambda: readings)

    def for_prompt(self, prompt: CellValue = None) -> dict[str | None, "Scorer"]:
        """The scorer of each trait, for an essay on this prompt."""
        return {None: self}

    def _write_norms(self, folder: Path) -> None:
        if self.norms:
            self.norms.write(folder)

    def _in_training(self, essays: Sequence[str]) -> np.ndarray:
        if self.card.learnt is None:
            return np.full(len(essays), None)
        return np.array([fingerprint(text) in self.card.learnt for text in essays], bool)

    def _inspect(self, essays: Sequence[str]) -> Inspection:
        return self.checks.check(essays), versions_of(essays)

    def _tabulate(
        self, essays: list[str], oversized: np.ndarray, read: Callable[[], Readings]
    ) -> pd.DataFrame:
        text_flags, versions = self._inspect(essays)
        readings, scale = read(), self.card.scale
        rescored = rescore(versions, readings.raw_score, self.engine, scale)
        text_flags = text_flags | {
            name: found | text_flags.get(name, False) for name, found in rescored.items()
        }

        judged = judge(readings, oversized, self.card)
        flags = {name: judged[name] for name in ("blank", "too_short", "too_long")}
        flags |= {name: raised & (readings.words > 0) for name, raised in text_flags.items()}
        if readings.filler is not None:
            flags["filler"] = readings.filler
        if self.card.most_spread is not None:
            flags["low_confidence"] = readings.spread > self.card.most_spread
        flags = blame_the_batch(flags, essays, self.checks)
        names, raised = np.array(list(flags)), np.stack(list(flags.values()), axis=1)

        table = pd.DataFrame({name: judged[name] for name in ("score", "raw_score", "low", "high")})
        table["advisories"] = [";".join(names[row]) for row in raised]
        table["needs_review"] = raised.any(axis=1)
        if scale.labels:
            table["label"] = scale.labels_of(judged["score"])
        raw = judged["raw_score"]
        expected = self.norms.expected(raw) if self.norms else raw
        table["review_priority"] = raised.any(axis=1) + doubt(
            raw, expected, self.card.margin, scale
        )
        if readings.penalty is not None:
            table["penalty"] = readings.penalty.astype(float)
        return table


def _readable(essays: list[str]) -> tuple[list[str], np.ndarray]:
    """With blanks for the oversized, and which those are."""
    oversized = np.array([len(text) > MAX_CHARACTERS for text in essays], bool)
    return ["" if over else text for text, over in zip(essays, oversized, strict=True)], oversized


def judge(readings: Readings, oversized: np.ndarray, card: Card) -> dict[str, np.ndarray]:
    """The score, its interval, and the advisories that follow from an essay's length."""
    scale, words, raw = card.scale, readings.words, readings.raw_score.astype(float)
    steps = (raw - scale.minimum) / scale.step
    nearest, margin = np.rint(steps), card.margin / scale.step

    def point(rank: np.ndarray) -> np.ndarray:
        return scale.nearest(scale.minimum + scale.step * rank)

    return {
        "score": point(nearest),
        "raw_score": raw,
        # The points of the scale within the margin, and always the score itself.
        "low": point(np.minimum(nearest, np.ceil(steps - margin))),
        "high": point(np.maximum(nearest, np.floor(steps + margin))),
        "blank": (words == 0) & ~oversized,
        "too_short": (words > 0) & (words < card.fewest_words),
        "too_long": oversized | (words > card.most_words),
    }


def as_texts(texts: Iterable[str | None]) -> list[str]:
    """A lone string is one essay, and a missing value is a blank one."""
    if isinstance(texts, pd.DataFrame):
        raise SkipFlowError("Pass the column of essays, not the whole DataFrame.")
    essays = []
    for number, text in enumerate([texts] if isinstance(texts, str) else texts):
        if not isinstance(text, str) and pd.isna(text) is not True:
            raise SkipFlowError(f"Essay {number} is {type(text).__name__}, not text.")
        essays.append(text if isinstance(text, str) else "")
    return essays
