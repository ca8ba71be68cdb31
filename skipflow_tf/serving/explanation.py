"""What an essay's score rests on, in a teacher's terms. docs/scoring.md describes the keys."""

import dataclasses
import functools
import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from skipflow_tf.backend import tf
from skipflow_tf.data.dataset import ScoreScale
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.models.card import column_name
from skipflow_tf.models.kind import Engine
from skipflow_tf.readers import CellValue
from skipflow_tf.reporting.page import score_name
from skipflow_tf.serving.advisories import PLAIN_WORDS
from skipflow_tf.serving.norms import MEASURES, Norms, measure
from skipflow_tf.serving.scorer import SCORES, Scorer, as_texts
from skipflow_tf.text import graph_tokens
from skipflow_tf.text.sentences import sentences

MOST_PASSAGES = 60  # Each costs a scoring of the essay, so a long one's sentences are grouped.
_MEANINGS = {
    "average": "What the average essay gets.",
    "length": "How much is written.",
    "vocabulary": "How varied and how long the words are.",
    "spelling": "Words that are not in an English word list.",
    "sentences": "How long the sentences are, and their commas.",
    "wording": "All the rest: which words and phrases are used, and in what order.",
    "penalties": "Taken off for padding, repetition, or words and sentences out of order.",
}


@dataclasses.dataclass(frozen=True)
class Passage:
    text: str
    effect: float  # The raw score, minus the raw score without this passage.
    first_token: int
    tokens: int


def explain(scorer: Scorer, text: str, prompt: CellValue = None) -> dict[str, Any]:
    """As strict JSON can hold it: `advisories`, and in `traits` an entry for each score.

    A scorer with a single score has one entry, whose `trait` is None. An essay with no score has
    none. The `points` of an entry's `parts` add up to its `raw_score`.
    """
    if scorer.prompt_column and prompt is None:
        raise SkipFlowError("There is a model for each prompt: give the essay's in `prompt`.")
    (text,), traits = as_texts([text]), []
    (row,) = scorer.score([text], [prompt]).to_dict("records")
    for route in scorer.routes_for(prompt):
        if math.isnan(row[column_name(route.traits[0], "raw_score")]):
            continue
        model = route.model()
        essay = model.cleaned(text)
        measures, passages = measure([essay]), passages_of(model.engine, essay)
        for column, trait in enumerate(route.traits):
            names = (*SCORES, "penalty") if model.card.guarded else SCORES
            scored = {name: row[column_name(trait, name)] for name in names}
            scale, norms = model.card.traits[column].scale, model.norms[column]
            explained = _explain_score(scored, scale, norms, measures, passages[column])
            traits.append({"trait": trait, **explained})
    raised = filter(None, row["advisories"].split(";"))
    return {"advisories": {name: PLAIN_WORDS[name] for name in raised}, "traits": traits}


def passages_of(engine: Engine, text: str) -> list[list[Passage]]:
    """For each trait, what each sentence does to the essay's score."""
    parts = sentences(text)
    size = math.ceil(len(parts) / MOST_PASSAGES)
    parts = ["".join(parts[start : start + size]) for start in range(0, len(parts), size)]
    without = ["".join(parts[:i] + parts[i + 1 :]) for i in range(len(parts))]
    raw = engine.read([text, *without]).raw_score
    effects = np.nan_to_num(raw[0] - raw[1:])  # NaN if nothing else is left.
    counts = list(map(len, tokens_of(parts)))
    starts = [0, *itertools.accumulate(counts[:-1])]
    return [list(map(Passage, parts, own, starts, counts)) for own in effects.T.tolist()]


def tokens_of(texts: list[str]) -> list[list[str]]:
    tokens = _tokenizer()(graph_tokens.as_tensor(texts)).to_list()
    return [[token.decode() for token in row] for row in tokens]


@functools.cache
def _tokenizer() -> Callable[[tf.Tensor], tf.RaggedTensor]:
    return tf.function(graph_tokens.tokenize, [tf.TensorSpec([None], tf.string)], autograph=False)


def _explain_score(
    scored: dict[str, float],
    scale: ScoreScale,
    norms: Norms | None,
    measures: np.ndarray,
    passages: list[Passage],
) -> dict[str, Any]:
    bands, penalty = norms.bands if norms else [], scored.get("penalty")
    points = {}
    if norms:
        parts = norms.parts(measures, np.array([scored["raw_score"] + (penalty or 0)]))
        points = {"average": norms.average} | {name: float(x[0]) for name, x in parts.items()}
        points |= {} if penalty is None else {"penalties": 0 - penalty}
    # The band that holds the score, or else the nearest one.
    gaps = [max(band.low - scored["score"], scored["score"] - band.high) for band in bands]
    return {
        **{name: scored[name] for name in SCORES},
        "label": score_name(scored["score"], scale),
        "interval": _span(scored["low"], scored["high"], scale),
        "scale": str(scale),
        "bands": [{"label": _span(b.low, b.high, scale), "essays": b.essays} for b in bands],
        "own_band": int(np.argmin(gaps)) if bands else None,
        "parts": [
            {
                "name": name,
                "meaning": _MEANINGS[name],
                "points": value,
                "typical": [band.points[name] for band in bands if name in band.points],
            }
            for name, value in points.items()
        ],
        "measures": [
            {
                "part": each.quality,
                "name": each.label,
                "value": float(measures[0, column]),
                "typical": [band.measures[column] for band in bands],
            }
            for column, each in enumerate(MEASURES)
            if not norms or each.quality in norms.qualities
        ],
        "passages": list(map(dataclasses.asdict, passages)),
        "note": _note(norms),
    }


def _span(low: float, high: float, scale: ScoreScale) -> str:
    return " to ".join(dict.fromkeys(score_name(end, scale) for end in (low, high)))


def _note(norms: Norms | None) -> str:
    if not norms:
        return (
            "This scorer has no record of how it treats ordinary essays, so its score cannot be "
            "divided into parts."
        )
    *others, last = norms.qualities
    return (
        f"The points for {', '.join(others)} and {last} are estimated from how the scorer treated "
        f"other essays, where they account for {norms.explained:.0%} of the variation in "
        "its scores. Wording is what remains."
    )
