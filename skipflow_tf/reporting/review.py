"""How agreement rises with the share of essays that people read, against a random choice."""

import dataclasses

import numpy as np

from skipflow_tf.evaluation import bootstrap, review
from skipflow_tf.evaluation.bootstrap import Estimate, Resamples
from skipflow_tf.reporting.report_data import ReportData

_SHARES = (0.0, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5)
_FEWEST_ESSAYS = 30


@dataclasses.dataclass(frozen=True)
class Reading:
    """QWK once the essays that people read have the human score."""

    share: float
    ranked: float
    random: float
    gain: Estimate  # The first minus the second.


@dataclasses.dataclass(frozen=True)
class Review:
    flagged_share: float | None  # Of all rows, whether or not a person scored them.
    curve: list[Reading]
    mean_gain: Estimate  # Over the curve's shares above 0.
    beats_random: bool
    summary: str
    is_sample_skewed: bool  # Far more of the essays that people scored are flagged.


def analyse_review(given: ReportData, data: ReportData, rounded: np.ndarray) -> Review | None:
    """`data` is the rows of `given` that have both scores."""
    if data.priority is None:
        return None
    chosen = {share: review.first(data.priority, share) for share in _SHARES}

    def statistics(essays: Resamples) -> dict[tuple[str, float], np.ndarray]:
        found: dict[tuple[str, float], np.ndarray] = {}
        for share, read in chosen.items():
            ranked, random = review.qwk_after_reading(essays, data.human, rounded, read)
            found |= {("ranked", share): ranked, ("random", share): random}
            found["gain", share] = ranked - random
        return found | {("mean", 0): np.mean([found["gain", s] for s in _SHARES[1:]], axis=0)}

    found = bootstrap.estimate(statistics, len(rounded))
    curve = [
        Reading(s, found["ranked", s].value, found["random", s].value, found["gain", s])
        for s in _SHARES
    ]
    mean_gain, enough = found["mean", 0], len(rounded) >= _FEWEST_ESSAYS
    beats_random = bool(enough and mean_gain.low > 1e-9)
    flagged = None if given.flagged is None else float(given.flagged.mean())
    sentences = [] if flagged is None else [f"{flagged:.1%} of the essays are flagged for review."]
    if enough and mean_gain.has_interval:
        fifth = curve[_SHARES.index(0.2)]
        sentences += [
            f"If people read the first 20% by priority, QWK goes from {curve[0].ranked:z.3f} to "
            f"{fifth.ranked:z.3f} at best; a random 20% gives {fifth.random:z.3f} at best.",
            "The ranking does better than a random choice."
            if beats_random
            else "The ranking is not clearly better than a random choice.",
        ]
    else:
        sentences.append("These essays are too few or too alike to judge the ranking for review.")
        curve = []
    skewed = data.flagged is not None and data.flagged.mean() > (flagged or 0) + 0.2
    return Review(flagged, curve, mean_gain, beats_random, " ".join(sentences), bool(skewed))
