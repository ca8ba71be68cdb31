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
from skipflow_tf.models.kind import Engine
from skipflow_tf.readers import CellValue
from skipflow_tf.reporting.page import score_name
from skipflow_tf.serving.advisories import PLAIN_WORDS
from skipflow_tf.serving.norms import MEASURES, measure
from skipflow_tf.serving.scorer import Scorer, as_texts
from skipflow_tf.text import graph_tokens
from skipflow_tf.text.sentences import sentences

# What each sentence does to an essay's score.

MOST_PASSAGES = 60  # Each costs a scoring of the essay, so a long one's sentences are grouped.


@dataclasses.dataclass(frozen=True)
class Passage:
    text: str
    effect: float  # The raw score, minus the raw score without this passage.
    first_token: int
    tokens: int


def passages_of(engine: Engine, text: str) -> list[Passage]:
    parts = sentences(text)
    size = math.ceil(len(parts) / MOST_PASSAGES)
    parts = ["".join(parts[start : start + size]) for start in range(0, len(parts), size)]
    without = ["".join(parts[:i] + parts[i + 1 :]) for i in range(len(parts))]
    whole, *reduced = engine.read([text, *without]).raw_score
    effects = np.nan_to_num(whole - np.array(reduced))  # NaN if nothing else is left.
    counts = list(map(len, tokens_of(parts)))
    starts = [0, *itertools.accumulate(counts[:-1])]
    return list(map(Passage, parts, effects.tolist(), starts, counts))


def tokens_of(texts: list[str]) -> list[list[str]]:
    tokens = _tokenizer()(graph_tokens.as_tensor(texts)).to_list()
    return [[token.decode() for token in row] for row in tokens]


@functools.cache
def _tokenizer() -> Callable[[tf.Tensor], tf.RaggedTensor]:
    return tf.function(graph_tokens.tokenize, [tf.TensorSpec([None], tf.string)], autograph=False)


_MEANINGS = {
    "average": "What the average essay gets.",
    "length": "How much is written.",
    "vocabulary": "How varied and how long the words are.",
    "spelling": "Words that are not in an English word list.",
    "sentences": "How long the sentences are, and their commas.",
    "wording": "All the rest: which words and phrases are used, and in what order.",
    "penalties": "Taken off for padding, repetition, or words and sentences out of order.",
}


def explain(scorer: Scorer, text: str, prompt: CellValue = None) -> dict[str, Any]:
    """As strict JSON can hold it: `advisories`, and in `traits` an entry for each score.

    A scorer with a single score has one entry, whose `trait` is None. An essay with no score has
    none. The `points` of an entry's `parts` add up to its `raw_score`.
    """
    if scorer.prompt_column and prompt is None:
        raise SkipFlowError("There is a model for each prompt: give the essay's in `prompt`.")
    (text,), scorers = as_texts([text]), scorer.for_prompt(prompt)
    raised, traits = [] if scorers else ["unknown_prompt"], []
    for trait, own in scorers.items():
        (scored,) = own.score([text]).to_dict("records")
        raised += scored["advisories"].split(";")
        if not math.isnan(scored["raw_score"]):
            traits.append({"trait": trait, **_explain_score(own, own.cleaned(text), scored)})
    return {"advisories": {name: PLAIN_WORDS[name] for name in raised if name}, "traits": traits}


def _explain_score(scorer: Scorer, text: str, scored: dict[Any, Any]) -> dict[str, Any]:
    scale, norms, measures = scorer.card.scale, scorer.norms, measure([text])
    bands, penalty = norms.bands if norms else [], scored.get("penalty")
    points = {}
    if norms:
        parts = norms.parts(measures, np.array([scored["raw_score"] + (penalty or 0)]))
        points = {"average": norms.average} | {name: float(x[0]) for name, x in parts.items()}
        points |= {} if penalty is None else {"penalties": 0 - penalty}
    # The band that holds the score, or else the nearest one.
    gaps = [max(band.low - scored["score"], scored["score"] - band.high) for band in bands]
    return {
        **{name: scored[name] for name in ("score", "raw_score", "low", "high")},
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
        "passages": list(map(dataclasses.asdict, passages_of(scorer.engine, text))),
        "note": _note(scorer),
    }


def _span(low: float, high: float, scale: ScoreScale) -> str:
    return " to ".join(dict.fromkeys(score_name(end, scale) for end in (low, high)))


def _note(scorer: Scorer) -> str:
    if not scorer.norms:
        return (
            "This scorer has no record of how it treats ordinary essays, so its score cannot be "
            "divided into parts."
        )
    *others, last = scorer.norms.qualities
    return (
        f"The points for {', '.join(others)} and {last} are estimated from how the scorer treated "
        f"other essays, where they account for {scorer.norms.explained:.0%} of the variation in "
        "its scores. Wording is what remains."
    )
