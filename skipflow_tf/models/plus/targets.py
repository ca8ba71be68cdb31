"""A dataset's scores as `plus` learns them: in [0, 1], with none missing, and higher if better.

A count of errors, or a German mark, is best when low. A penalty would improve such a score, so the
guards take nothing off it. Nor do they add to it, which would reward padding wherever the
direction is misjudged.
"""

import dataclasses
import itertools
import logging
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from skipflow_tf.data.dataset import Essays, Fold
from skipflow_tf.text.english import are_english, count_misspellings
from skipflow_tf.text.reading import Reading

logger = logging.getLogger(__name__)

_SAMPLE_ESSAYS = 1000
_WEAK = 0.1  # A correlation that says nothing.


class Targets(NamedTuple):
    human: np.ndarray  # [essays, traits]. NaN where an essay lacks a trait.
    completed: np.ndarray  # The same, with estimates for what is missing.
    overall: Essays  # Mended, and with the one score that the network learns from.
    turned: np.ndarray  # [traits]: whether 1 stands for the bottom of its scale.
    severity: np.ndarray  # [traits]: what it pays for each unit of the guards' penalty.


def targets_of(reading: Reading, fold: Fold) -> Targets:
    essays, human = reading.mended, reading.dataset.unit_scores()
    falls = falls_with_quality(essays.texts_at(fold.train), human[fold.train])
    is_single = len(falls) == 1
    for trait in itertools.compress(reading.dataset.traits, falls):
        what = "score" if is_single else f"score of {trait.name!r}"
        notice = f"A lower {what} seems to be the better one, so it gets no penalties."
        reading.once(logger.info, notice)
    # Among several, a trait that falls is turned over, so that it does not cancel the others.
    turned = falls & (not is_single)
    human = np.where(turned, 1 - human, human)
    # From these, an essay that lacks a harshly scored trait does not look the better for it.
    whole = completed(human, fold.train)
    means = whole.mean(axis=1)
    overall = essays if is_single else dataclasses.replace(essays, scores=means)
    # The guards count in deviations of the mean score, and each trait pays in its own.
    severity = np.nanstd(human[fold.train], axis=0) / max(means[fold.train].std(), 1e-6)
    return Targets(human, whole, overall, turned, np.where(falls, 0, severity))


def completed(scores: np.ndarray, train: np.ndarray) -> np.ndarray:
    """A missing score lies as many deviations from its mean as the essay's others do on average.

    That lets the traits share one inverse. `fit_stack` then learns from real scores alone.
    """
    mean, deviation = np.nanmean(scores[train], axis=0), np.nanstd(scores[train], axis=0)
    usual = np.nanmean((scores - mean) / np.where(deviation > 1e-9, deviation, np.inf), axis=1)
    return np.where(np.isnan(scores), np.clip(mean + deviation * usual[:, None], 0, 1), scores)


def falls_with_quality(texts: Sequence[str], scores: np.ndarray) -> np.ndarray:
    """bool [traits], from the training essays' `scores`, [essays, traits], which may hold NaN."""
    step = len(texts) // _SAMPLE_ESSAYS + 1
    length, misspelt = _length_and_misspelt_share(texts[::step])
    traits = _standardised(pd.DataFrame(scores[::step]))
    with np.errstate(all="ignore"):  # A correlation with what does not vary is NaN.
        # Better essays are longer, and better spelt.
        with_quality = traits.corrwith(length - misspelt).fillna(0)
        # Errors mount up with length, but among essays of one length they go against merit.
        beyond_length = traits - np.outer(length, traits.corrwith(length).fillna(0))
        with_best = beyond_length.corrwith(beyond_length[with_quality.idxmax()])
    return ((with_quality < 0) | (with_best < -_WEAK)).to_numpy()


def _length_and_misspelt_share(texts: Sequence[str]) -> tuple[pd.Series, pd.Series]:
    misspelt = [count_misspellings(text) / (text.count(" ") + 1) for text in texts]
    table = pd.DataFrame({"length": np.log1p(list(map(len, texts))), "misspelt": misspelt})
    table["misspelt"] *= are_english(texts)
    table = _standardised(table)
    return table["length"], table["misspelt"]


def _standardised(table: pd.DataFrame) -> pd.DataFrame:
    return (table - table.mean()) / (table.std() + 1e-9)
