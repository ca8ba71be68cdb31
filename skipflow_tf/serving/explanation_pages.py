"""Writes explanations as pages, a hundred essays to each."""

import math
from pathlib import Path
from typing import Any

from skipflow_tf.reporting.page import write_page
from skipflow_tf.serving.explanation import Explainer
from skipflow_tf.serving.scorer import Scorer

ESSAYS_A_PAGE = 100


class ExplanationPages:
    """`STEM.html`, then `STEM_2.html`, and so on."""

    def __init__(self, scorer: Scorer, folder: Path, stem: Path) -> None:
        self._explainer = Explainer(scorer, folder)
        self._card, self._stem = scorer.card, stem
        self._waiting: list[dict[str, Any]] = []
        self.written: list[Path] = []

    def add(self, name: str, text: str, scored: dict[str, Any]) -> None:
        essay = {"name": name, "passages": [], "pairs": [], **scored}
        if not math.isnan(scored["raw_score"]):
            essay |= {
                "passages": self._explainer.passages(text),
                "pairs": self._explainer.pairs(text),
            }
        self._waiting.append(essay)
        if len(self._waiting) == ESSAYS_A_PAGE:
            self.flush()

    def flush(self) -> None:
        if self._waiting:
            number = f"_{len(self.written) + 1}" if self.written else ""
            self.written.append(self._stem.with_name(f"{self._stem.name}{number}.html"))
            write_page(self.written[-1], "explanation.html", essays=self._waiting, card=self._card)
            self._waiting = []
