"""Writes explanations as pages, a hundred essays to each."""

import contextlib
import dataclasses
import logging
from collections.abc import Collection
from pathlib import Path
from typing import Any

from skipflow_tf.backend import keras, tf
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.layers import SkipFlowPairs
from skipflow_tf.models.network.network import MODEL_FILE, Network
from skipflow_tf.readers import CellValue, essay_to_score
from skipflow_tf.reporting.page import write_page
from skipflow_tf.serving.advisories import PLAIN_WORDS
from skipflow_tf.serving.explanation import explain, tokens_of
from skipflow_tf.serving.scorer import Scorer
from skipflow_tf.settings.variants import VARIANTS
from skipflow_tf.storage.run_folder import RunFolder

logger = logging.getLogger(__name__)

ESSAYS_A_PAGE = 100


class ExplanationPages:
    """`STEM.html`, then `STEM_2.html`, and so on."""

    def __init__(self, scorer: Scorer, folder: Path | None, stem: Path) -> None:
        self._scorer, self._stem = scorer, stem
        self._coherence: Coherence | None = None
        with contextlib.suppress(SkipFlowError):  # Only a SkipFlow run or fold has the features.
            self._coherence = Coherence(scorer, folder) if folder else None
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


@dataclasses.dataclass(frozen=True)
class Pair:
    """A coherence feature, between the states at two token positions."""

    first: int
    second: int
    value: float


class Coherence:
    """A SkipFlow network's features along an essay.

    A run's are its first fold's, as they do not average.
    """

    def __init__(self, scorer: Scorer, folder: Path) -> None:
        run = RunFolder(folder)
        if not run.exists() and run.runs_below(1) + run.runs_below(2):
            raise SkipFlowError(f"{folder}: holds several runs. Coherence features need one.")
        self._card = scorer.routes[0].card
        variant = VARIANTS.get(self._card.model)
        source = next((run.fold(number).path for number in run.folds()), folder)
        if not (variant and variant.similarity and (source / MODEL_FILE).exists()):
            raise SkipFlowError(
                f"{folder}: coherence features need the folder of a run or fold of one of the "
                f"package's SkipFlow models, with {MODEL_FILE}."
            )
        network = Network.load(source)
        model, self._vocabulary = _first_member(network.model), network.vocabulary
        found = [layer for layer in model.layers if isinstance(layer, SkipFlowPairs)]
        if not found:
            raise SkipFlowError(
                f"{folder}: was trained with --pairs=none, so it has no coherence features."
            )
        self._pairs = found[0]
        features = keras.Model(model.input, model.get_layer("coherence").output)
        self._features = tf.function(
            features, [tf.TensorSpec([1, None], tf.int32)], autograph=False
        )

    def pairs(self, text: str) -> list[Pair]:
        """Those that lie within the essay, once each. The rest reach into padding, or wrap."""
        essay = essay_to_score(text, self._card.text_rules)
        ids = self._vocabulary.encode(tokens_of([essay])[0])
        values = self._features(ids[None])[0].numpy().tolist()
        delta, own_length = self._pairs.delta, self._pairs.wrap_at_own_length
        end = len(ids) if own_length else min(len(ids), self._pairs.max_length)
        starts = zip(self._pairs.positions[0], values, strict=True)
        return [Pair(first, first + delta, value) for first, value in starts if first + delta < end]


def _first_member(model: keras.Model) -> keras.Model:
    return next((layer for layer in model.layers if isinstance(layer, keras.Model)), model)
