"""A scorer that was trained across prompts, and the ordinary scorer that it makes for a batch."""

import dataclasses
import logging
import numbers
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, NoReturn

import numpy as np

from skipflow_tf.data.columns import require_column
from skipflow_tf.data.copies import fingerprint
from skipflow_tf.data.dataset import ScoreScale
from skipflow_tf.data.scores import ScaleLike, as_scale, read_scores
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.models.across import NAME, UNANCHORED, AcrossFolder
from skipflow_tf.models.across.batch import Batch, Yardstick, read_batch
from skipflow_tf.models.across.level import Level
from skipflow_tf.models.across.model import ANCHORS, AcrossModel, Anchors
from skipflow_tf.models.card import Card, TraitCard, length_limits
from skipflow_tf.readers import CellValue, Row, Table, cell_text, essay_to_score, text_in
from skipflow_tf.readers.cells import plain_cell
from skipflow_tf.serving.advisories import PARTS, SAMPLE_ESSAYS, TextChecks
from skipflow_tf.serving.norms import norms_of_batch
from skipflow_tf.serving.scorer import RunModel, Scorer, as_texts
from skipflow_tf.serving.wording import MIN_ESSAYS, Language, TopicNorms, TopicWords, tokenize

logger = logging.getLogger(__name__)

MODEL_KEY = "fitted"  # In the folder's config.
FEW_ANCHORS = 5
ANCHOR_COLUMN = "anchor"
FAR = 3.5  # Deviations below the median.
_TO_DEVIATION = 1.4826  # From the median absolute deviation of a normal distribution.


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class AcrossScorer:
    """It scores nothing itself: `for_batch` gives a `Scorer` for one new prompt."""

    model: AcrossModel
    synthetic: bool
    prompt_name: str | None  # The column that named the training essays' prompts.
    text_rules: int

    # What a caller of `load` may ask, before it knows which of the two it has.
    needs_batch = True
    prompt_column = None

    @property
    def traits(self) -> list[str | None]:
        return [None]

    @classmethod
    def open(cls, run: AcrossFolder) -> "AcrossScorer":
        config = run.config()
        try:
            model, data = AcrossModel.from_json(config[MODEL_KEY]), config["data"]
            return cls(
                model, data["source"] == "sample", data["prompt_column"], config["text_rules"]
            )
        except (KeyError, TypeError, ValueError) as error:
            raise SkipFlowError(f"{run.config_file}: is damaged: {error}.") from error

    def pick_anchors(self, texts: Iterable[str | None], count: int = ANCHORS) -> list[int]:
        """The positions, from 0, of the essays that a person should score, in order."""
        return self.read(texts).pick_anchors(count)

    def for_batch(
        self,
        texts: Iterable[str | None],
        scale: ScaleLike,
        anchors: Mapping[int, Any] | None = None,
    ) -> Scorer:
        """An ordinary scorer for the prompt that `texts` answer, which can be saved.

        `anchors` maps an essay's position, from 0, to the score or label that a person gave it.
        """
        scale = as_scale(scale)
        if anchors is not None and not hasattr(anchors, "items"):
            raise SkipFlowError("anchors must map positions to scores, as in {3: 4, 17: 2}.")
        given = {} if anchors is None else dict(anchors.items())
        scores = _read_anchors(list(map(plain_cell, given.values())), list(given), "anchors", scale)
        return self.read(texts).scorer(scale, dict(zip(given, scores, strict=True)))

    def for_table(
        self,
        table: Table,
        text_column: str,
        scale: ScaleLike,
        anchor_column: str | None,
        to_pick: int | None,
    ) -> tuple[Scorer, Table]:
        """As `for_batch`; and the table, with any anchors that are `to_pick` marked in it."""
        scale, rows, anchors = as_scale(scale), list(table), {}
        if anchor_column:
            column = require_column(table, anchor_column, "anchor_column")
            where, cells = f"{table.name}, column {column!r}", [row.cells[column] for row in rows]
            scores = _read_anchors(cells, [row.number for row in rows], where, scale)
            anchors = {row: score for row, score in enumerate(scores) if not np.isnan(score)}
            if not anchors:
                raise SkipFlowError(f"{where}: has no scores. Fill in those of about ten essays.")
        prompts = {cell_text(row.cells.get(self.prompt_name or "")).strip() for row in rows}
        if len(prompts - {""}) > 1:
            raise SkipFlowError(
                f"{table.name}: column {self.prompt_name!r} names several prompts, whose essays "
                "cannot be ranked against each other. Give each prompt a file of its own."
            )
        try:
            batch = self.read([text_in(row.cells[text_column]) for row in rows])
        except SkipFlowError as error:
            raise SkipFlowError(f"{table.name}: {error}") from error
        if to_pick is not None:
            table = _marked(table, rows, set(batch.pick_anchors(to_pick)))
        return batch.scorer(scale, anchors), table

    def read(self, texts: Iterable[str | None]) -> "RankedBatch":
        """For picking anchors and making scorers from one reading of the essays."""
        essays = [essay_to_score(text, self.text_rules) for text in as_texts(texts)]
        return RankedBatch(self, essays, *read_batch(essays))

    def score(self, *_: Any, **__: Any) -> NoReturn:
        """Like `save`, it shows the way forward to a program that takes this for a `Scorer`."""
        raise SkipFlowError(
            "This scorer was trained across prompts, and needs a new prompt's batch and scale "
            'first, as in scorer.for_batch(texts, "1:6").score(texts).'
        )

    def save(self, *_: Any, **__: Any) -> NoReturn:
        raise SkipFlowError(
            "A scorer trained across prompts cannot be saved again. Copy its folder, or save the "
            "scorer that for_batch returns."
        )

    def __repr__(self) -> str:
        return f"<Scorer: across {len(self.model.prompts)} prompts, for a new prompt's batch>"


@dataclasses.dataclass(frozen=True, eq=False)
class RankedBatch:
    source: AcrossScorer
    texts: list[str]
    batch: Batch
    yardstick: Yardstick

    def pick_anchors(self, count: int = ANCHORS) -> list[int]:
        """In the batch's order, which tells the person nothing of the ranking."""
        return sorted(self.source.model.pick_anchors(self.batch, count))

    def scorer(self, scale: ScoreScale, anchors: Anchors) -> Scorer:
        model, batch, anchors = self.source.model, self.batch, self._usable(anchors)
        level = model.level(batch, scale, anchors)
        self._warn_of_doubts(anchors)
        card = Card(
            NAME if anchors else UNANCHORED,
            "saved_model",
            (trait_card(scale, level),),
            self.source.synthetic,
            *length_limits(batch.words),
            guarded=True,
            mends=True,
            text_rules=self.source.text_rules,
            learnt=frozenset(fingerprint(self.texts[row]) for row in anchors),
        )
        rows, firsts = np.unique(batch.places, return_index=True)  # In a shuffled order.
        texts = [self.texts[essay] for essay in firsts[rows >= 0]]
        engine = model.engine(batch, self.yardstick, scale, level)
        norms = norms_of_batch(engine, texts, scale)
        return Scorer.of(RunModel(engine, card, _fit_checks(texts), [norms]))

    def _usable(self, anchors: Anchors) -> Anchors:
        for row in anchors:
            if not 0 <= row < len(self.texts):
                raise SkipFlowError(
                    f"There is no essay {row} to use as an anchor. The positions run from 0 to "
                    f"{len(self.texts) - 1}."
                )
        scored = {row: score for row, score in anchors.items() if not np.isnan(score)}
        usable = {row: score for row, score in scored.items() if self.batch.places[row] >= 0}
        if unread := len(scored) - len(usable):
            logger.warning(
                f"warning: left out {unread} of the anchors for being blank or too long."
            )
        return usable

    def _warn_of_doubts(self, anchors: Anchors) -> None:
        standing = self.source.model.standing(self.batch)[self.batch.places[list(anchors)]]
        if not anchors:
            logger.warning(
                "warning: with no anchors, the level and spread of these scores are a guess from "
                "other prompts; only their order comes from the essays. Anchors are about ten "
                "essays that a person scores, and --pick_anchors chooses them."
            )
        elif len(anchors) < FEW_ANCHORS:
            logger.warning(
                f"warning: with only {len(anchors)} of the essays scored by a person, the level "
                f"is still partly a guess. About {ANCHORS} anchors set it."
            )
        elif np.cov(standing, list(anchors.values()))[0, 1] <= 1e-9:
            logger.warning(
                "warning: the anchors' scores do not rise with the model's ranking. Check that "
                "they are on the right rows; if they are, do not rely on these scores."
            )


def trait_card(scale: ScoreScale, level: Level) -> TraitCard:
    return TraitCard(None, scale, level.margin * (scale.maximum - scale.minimum), None)


def _read_anchors(
    cells: list[CellValue], rows: list[int], where: str, scale: ScoreScale
) -> np.ndarray:
    """Scores on the scale (ranks, for labels), with NaN for a blank cell."""
    if odd := [row for row in rows if not isinstance(row, numbers.Integral)]:
        raise SkipFlowError(f"{where}: {odd[0]!r} is not the position of an essay.")
    try:
        return read_scores(cells, rows, where, scale)[0]
    except SkipFlowError as error:  # Only training has --unscored.
        raise SkipFlowError(str(error).replace("list it in --unscored", "clear it")) from None


def _marked(table: Table, rows: list[Row], anchors: Collection[int]) -> Table:
    """An input column of the same name is kept, as for the scores' columns."""
    kept = ANCHOR_COLUMN
    while kept in table.columns:
        kept = f"input_{kept}"
    columns = [*(kept if name == ANCHOR_COLUMN else name for name in table.columns), ANCHOR_COLUMN]

    def read_rows() -> Iterator[Row]:
        for position, (number, cells) in enumerate(rows):
            yield Row(
                number, dict(zip(columns, [*cells.values(), position in anchors], strict=True))
            )

    return Table(table.name, columns, read_rows)


def _fit_checks(shuffled: Sequence[str]) -> TextChecks:
    """Advisories that are fitted on the very batch that they are to check.

    Nobody has read the batch, and one stray essay would set a threshold that spares all strays.
    """
    texts = shuffled[:SAMPLE_ESSAYS]
    usual = [text for text, is_stray in zip(texts, _strays(texts), strict=True) if not is_stray]
    return TextChecks.fit(usual[len(usual) // 4 :], usual[: len(usual) // 4], None)


def _strays(texts: Sequence[str]) -> np.ndarray:
    """Those far off topic or out of order, each by the statistics of other essays."""
    tokens = tokenize(texts)
    signals, order = np.zeros((len(texts), 4)), np.zeros(len(texts))
    for part in range(PARTS):
        rows = np.arange(len(texts)) % PARTS == part
        rest, unseen = tokens.select(~rows), tokens.select(rows)
        signals[rows] = TopicWords.fit(rest, MIN_ESSAYS).signals(unseen)
        order[rows] = Language.fit(rest, MIN_ESSAYS).word_order(unseen)
    return _far_below(TopicNorms.fit(signals).score(signals)) | (order < 0) & (np.median(order) > 0)


def _far_below(values: np.ndarray) -> np.ndarray:
    gaps = np.median(values) - values
    return gaps > FAR * _TO_DEVIATION * np.median(np.abs(gaps))
