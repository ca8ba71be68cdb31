"""What an essay's score rests on, in a teacher's terms. docs/scoring.md describes the keys."""

import math
from typing import Any

import numpy as np

from skipflow_tf.data.dataset import ScoreScale
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.readers import CellValue
from skipflow_tf.readers.sheet import column_name
from skipflow_tf.reporting.page import score_name
from skipflow_tf.serving.advisories import PLAIN_WORDS
from skipflow_tf.serving.annotation import LEFT_OUT, Annotation
from skipflow_tf.serving.norms import MEASURES, Norms, measure
from skipflow_tf.serving.scorer import SCORES, RunModel, Scorer, as_texts
from skipflow_tf.text.sentences import sentences
from skipflow_tf.text.task import recurring_words

_MEANINGS = {
    "average": "What the average essay gets.",
    "length": "How much is written.",
    "vocabulary": "How varied and how long the words are.",
    "spelling": "Words that are not in an English word list.",
    "sentences": "How long the sentences are, and their commas.",
    "wording": "All the rest: which words and phrases are used, and in what order.",
    "penalties": "Taken off for words out of order, or for repetition.",
}
_PENALTY_UNEXPLAINED = "Taken off by an older scorer, which takes a little from many good essays."


def explain(scorer: Scorer, text: str, prompt: CellValue = None) -> dict[str, Any]:
    """As strict JSON can hold it: `advisories`, and in `traits` an entry for each score.

    A scorer with a single score has one entry, whose `trait` is None. An essay with no score has
    none. The `points` of an entry's `parts` add up to its `raw_score`. `essay` has the pieces of
    `annotation.annotated`, `left_out` says why any were not scored, and `misspelt` lists the words.
    """
    if scorer.prompt_column and prompt is None:
        raise SkipFlowError("There is a model for each prompt: give the essay's in `prompt`.")
    (text,), traits = as_texts([text]), list[dict[str, Any]]()
    (row,) = scorer.score([text], [prompt]).to_dict("records")
    raised, routes = list(filter(None, row["advisories"].split(";"))), scorer.routes_for(prompt)
    essay = Annotation.by(routes[0].model() if routes else None, text)
    for route in routes:
        if math.isnan(row[column_name(route.traits[0], "raw_score")]):
            continue
        model, measures = route.model(), measure([essay.answer], essay.task.words)
        if not traits:
            _point_out(raised, model, essay)
        for column, trait in enumerate(route.traits):
            names = (*SCORES, "penalty") if model.card.guarded else SCORES
            scored = {name: row[column_name(trait, name)] for name in names}
            scale, norms = model.card.traits[column].scale, model.norms[column]
            explained = _explain_score(scored, scale, norms, measures)
            if scored.get("penalty") and not {"word_order", "repeated_text"} & set(raised):
                for part in explained["parts"][-1:]:
                    part["meaning"] = _PENALTY_UNEXPLAINED
            traits.append({"trait": trait, **explained})
    if "concern" in raised:
        essay.flag_concerns()
    pieces = essay.pieces()
    return {
        "advisories": {name: PLAIN_WORDS[name] for name in raised},
        "traits": traits,
        "essay": pieces,
        "left_out": {kind: LEFT_OUT[kind] for piece in pieces if (kind := piece["left_out"])},
        "misspelt": [found[0] for found in essay.misspellings],
    }


def _point_out(advisories: list[str], model: RunModel, essay: Annotation) -> None:
    """Where passages overlap, those that cost points show."""
    mended = " ".join(essay.words)
    wanted = [name for name in ("filler", "word_order") if name in advisories]
    if wanted and (found := model.engine.read([mended]).stretches) is not None:
        stretches = dict(zip(("word_order", "filler"), found[0], strict=True))
        parts = sentences(mended)
        for name in wanted:
            essay.flag_words(
                name, range(*(len("".join(parts[:n]).split()) for n in stretches[name]))
            )
    if "repeated_text" in advisories:
        essay.flag_words("repeated_text", recurring_words(essay.words))


def _explain_score(
    scored: dict[str, float], scale: ScoreScale, norms: Norms | None, measures: np.ndarray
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
