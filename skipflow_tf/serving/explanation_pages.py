"""Writes explanations as pages, a hundred essays to each."""

import contextlib
from pathlib import Path
from typing import Any

from skipflow_tf.data.tables import CellValue
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.reporting.page import write_page
from skipflow_tf.serving.advisories import PLAIN_WORDS
from skipflow_tf.serving.coherence import Explainer
from skipflow_tf.serving.explanation import explain
from skipflow_tf.serving.scorer import Scorer

ESSAYS_A_PAGE = 100


class ExplanationPages:
    """`STEM.html`, then `STEM_2.html`, and so on."""

    def __init__(self, scorer: Scorer, folder: Path, stem: Path) -> None:
        self._scorer, self._stem = scorer, stem
        self._coherence: Explainer | None = None
        with contextlib.suppress(SkipFlowError):  # Only a SkipFlow run or fold has the features.
            self._coherence = Explainer(scorer, folder)
        self._waiting: list[dict[str, Any]] = []
        self.written: list[Path] = []

    def add(self, name: str, text: str, scored: dict[str, Any], prompt: CellValue = None) -> None:
        """`scored` is the essay's row, whose advisories also cover its file and its batch."""
        traits = explain(self._scorer, text, "" if prompt is None else prompt)["traits"]
        raised = filter(None, scored["advisories"].split(";"))
        self._waiting.append(
            {
                "name": name,
                "traits": traits,
                "needs_review": scored["needs_review"],
                "advisories": [PLAIN_WORDS.get(each, each) for each in raised],
                "pairs": self._coherence.pairs(text) if self._coherence and traits else [],
            }
        )
        if len(self._waiting) == ESSAYS_A_PAGE:
            self.flush()

    def flush(self) -> None:
        if self._waiting:
            number = f"_{len(self.written) + 1}" if self.written else ""
            self.written.append(self._stem.with_name(f"{self._stem.name}{number}.html"))
            values = {"essays": self._waiting, "synthetic": self._scorer.synthetic}
            write_page(self.written[-1], "explanation.html", **values)
            self._waiting = []
