"""Writes pages of a hundred essays: each one's sheet, and beside it what the scorer saw.

Only the sheet is printed, and it is the student's. It has what a person decided, and the essay's
misspellings. A prediction, an advisory and what pays are the teacher's alone.
"""

import contextlib
import logging
from collections.abc import Collection
from pathlib import Path
from typing import Any

from skipflow_tf.data.dataset import ScoreScale
from skipflow_tf.data.scores import parse_scale
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.marking.markbook import written
from skipflow_tf.readers import CellValue, cell_text
from skipflow_tf.readers.sheet import FINAL_SCORE, TEACHER_COMMENT, TEACHER_SCALE, column_name
from skipflow_tf.reporting.page import write_page
from skipflow_tf.serving.advisories import PLAIN_WORDS
from skipflow_tf.serving.explanation import explain
from skipflow_tf.serving.pairs import pairs_of
from skipflow_tf.serving.scorer import Scorer

logger = logging.getLogger(__name__)

ESSAYS_A_PAGE = 100


class ExplanationPages:
    """`STEM.html`, then `STEM_2.html`, and so on."""

    def __init__(self, scorer: Scorer, stem: Path) -> None:
        self._scorer, self._stem = scorer, stem
        self._waiting: list[dict[str, Any]] = []
        self.written: list[Path] = []

    def add(self, name: str, text: str, scored: dict[str, Any], prompt: CellValue = None) -> None:
        """`scored` is the essay's row, with its file's and batch's advisories and any marks."""
        found = explain(self._scorer, text, "" if prompt is None else prompt)
        raised = filter(None, scored["advisories"].split(";"))
        scales = {
            trait: card.scale
            for route in self._scorer.routes_for(prompt)
            for trait, card in zip(route.traits, route.card.traits, strict=True)
        }
        self._waiting.append(
            found
            | {
                "name": name,
                "marks": [_mark(scored, trait, scale) for trait, scale in scales.items()],
                "comment": cell_text(scored.get(TEACHER_COMMENT)),
                "needs_review": scored["needs_review"],
                "advisories": [PLAIN_WORDS.get(each, each) for each in raised],
                "pairs": pairs_within(self._scorer, text, prompt) if found["traits"] else [],
            }
        )
        if len(self._waiting) == ESSAYS_A_PAGE:
            self._flush()

    def finish(self, earlier: Collection[Path]) -> None:
        """Removes what is left of the `earlier` pages, which would pass for this class's."""
        self._flush()
        for page in set(earlier) - set(self.written):
            page.unlink(missing_ok=True)
        if self.written:
            first, count = self.written[0], len(self.written)
            where = f"{count} files, starting with {first}" if count > 1 else first
            logger.info(f"The explanations are in {where}.")

    def _flush(self) -> None:
        if self._waiting:
            number = f"_{len(self.written) + 1}" if self.written else ""
            self.written.append(self._stem.with_name(f"{self._stem.name}{number}.html"))
            values = {"essays": self._waiting, "synthetic": self._scorer.synthetic}
            write_page(self.written[-1], "explanation.html", **values)
            self._waiting = []


def _mark(scored: dict[str, Any], trait: str | None, scale: ScoreScale) -> dict[str, Any]:
    mark, stated = written(scored.get(column_name(trait, FINAL_SCORE))), scored.get(TEACHER_SCALE)
    scale = parse_scale(stated) if stated else scale
    out_of = "" if scale.labels else f" out of {scale.maximum:g}"
    return {"trait": trait, "text": mark and mark + out_of}


def pairs_within(scorer: Scorer, text: str, prompt: CellValue = None) -> list[dict]:
    """Up to the first pair that reaches into the padding, or wraps. Empty if it has no pairs.

    They are its first network's, as the folds' features do not average.
    """
    with contextlib.suppress(SkipFlowError):
        model = scorer.routes_for(prompt)[0].model()
        pairs = next(pairs_of(model.engine, model.card, model.cleaned(text)))
        is_within = pairs["second_token"].notna() & (pairs["first"] < pairs["second"])
        return pairs[is_within.cummin()].to_dict("records")
    return []
