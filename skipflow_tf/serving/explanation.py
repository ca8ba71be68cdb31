"""What an essay's score rests on, in a teacher's terms. docs/scoring.md describes the keys."""

import dataclasses
import itertools
import math
from typing import Any

import numpy as np

from skipflow_tf.data.dataset import ScoreScale
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.models.card import column_name
from skipflow_tf.readers import CellValue
from skipflow_tf.reporting.page import score_name
from skipflow_tf.serving.advisories import PLAIN_WORDS
from skipflow_tf.serving.annotation import LEFT_OUT, Annotation
from skipflow_tf.serving.norms import MEASURES, Norms, measure
from skipflow_tf.serving.scorer import SCORES, RunModel, Scorer, as_texts
from skipflow_tf.text import graph_tokens
from skipflow_tf.text.mending import recurring_words
from skipflow_tf.text.sentences import sentences

MOST_PASSAGES = 60  # Each costs a scoring of the essay, so a long one's sentences are grouped.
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


@dataclasses.dataclass(frozen=True)
class Passage:
    text: str
    effect: float  # The raw score, minus the raw score without this passage.
    merit: float  # The part of that which is not due to its length.
    first_token: int
    tokens: int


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
        passages = passages_of(model, essay)
        if not traits:
            essay.number([each.text for each in passages[0]])
            _point_out(raised, model, essay)
        for column, trait in enumerate(route.traits):
            names = (*SCORES, "penalty") if model.card.guarded else SCORES
            scored = {name: row[column_name(trait, name)] for name in names}
            scale, norms = model.card.traits[column].scale, model.norms[column]
            explained = _explain_score(scored, scale, norms, measures, passages[column])
            if scored.get("penalty") and not {"word_order", "repeated_text"} & set(raised):
                for part in explained["parts"][-1:]:
                    part["meaning"] = _PENALTY_UNEXPLAINED
            traits.append({"trait": trait, **explained})
    pieces = essay.pieces()
    return {
        "advisories": {name: PLAIN_WORDS[name] for name in raised},
        "traits": traits,
        "essay": pieces,
        "left_out": {kind: LEFT_OUT[kind] for piece in pieces if (kind := piece["left_out"])},
        "misspelt": [found[0] for found in essay.misspellings],
    }


def passages_of(model: RunModel, essay: Annotation) -> list[list[Passage]]:
    """For each trait, what each sentence of the answer does to its score."""
    parts = sentences(essay.answer)
    size = math.ceil(len(parts) / MOST_PASSAGES)
    parts = ["".join(parts[start : start + size]) for start in range(0, len(parts), size)]
    without = ["".join(parts[:i] + parts[i + 1 :]) for i in range(len(parts))]
    raw = model.engine.read([essay.answer, *without]).raw_score
    effects = np.nan_to_num(raw[0] - raw[1:])  # NaN if nothing else is left.
    counts = list(map(len, tokens_of(parts)))
    starts = [0, *itertools.accumulate(counts[:-1])]

    # Any sentence helps by being there, so each is set against as many of the essay's other words.
    shares = np.array(counts) / max(sum(counts), 1)
    merits = effects - np.outer(shares, effects.sum(axis=0))
    ends, places = np.cumsum(list(map(len, parts))), [each.start() for each in essay.misspellings]
    misspelt = np.bincount(np.searchsorted(ends, places, "right"), minlength=len(parts))
    is_faulty = np.outer(misspelt > shares * len(places), list(map(_minds_errors, model.norms)))
    merits = np.where(is_faulty, np.minimum(merits, 0), merits)
    each_trait = zip(effects.T.tolist(), merits.T.tolist(), strict=True)
    return [list(map(Passage, parts, *own, starts, counts)) for own in each_trait]


def _minds_errors(norms: Norms | None) -> bool:
    """Not on a scale that counts them."""
    return norms is None or norms.weight_of("spelling") <= 0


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


def tokens_of(texts: list[str]) -> list[list[str]]:
    tokens = graph_tokens.tokenize(graph_tokens.as_tensor(texts)).to_list()
    return [[token.decode() for token in row] for row in tokens]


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
