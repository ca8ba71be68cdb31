"""Advisories for a new prompt, fitted on the very batch that they are to check."""

from collections.abc import Sequence

import numpy as np

from skipflow_tf.serving.advisories import TextChecks
from skipflow_tf.serving.advisories.checks import PARTS, SAMPLE_ESSAYS
from skipflow_tf.serving.advisories.language import MIN_ESSAYS, Language
from skipflow_tf.serving.advisories.topic import TopicNorms, TopicWords
from skipflow_tf.serving.advisories.wording import tokenize

FAR = 3.5  # Deviations below the median.
_TO_DEVIATION = 1.4826  # From the median absolute deviation of a normal distribution.


def fit_checks(shuffled: Sequence[str]) -> TextChecks:
    """Nobody has read the batch. One stray essay would set a threshold that spares all strays."""
    texts = shuffled[:SAMPLE_ESSAYS]
    usual = [text for text, is_stray in zip(texts, _strays(texts), strict=True) if not is_stray]
    return TextChecks.fit(usual[len(usual) // 4 :], usual[: len(usual) // 4], None)


def _strays(texts: Sequence[str]) -> np.ndarray:
    """Those far off topic or out of order, each by the statistics of other essays."""
    tokens = tokenize(texts)
    signals, order = np.zeros((len(texts), 4)), np.zeros(len(texts))
    for part in range(PARTS):
        rows = np.arange(len(texts)) % PARTS == part
        rest, unseen = tokens.select(~rows), tokens.select(rows)
        signals[rows] = TopicWords.fit(rest, MIN_ESSAYS).signals(unseen)
        order[rows] = Language.fit(rest, MIN_ESSAYS).word_order(unseen)
    return _far_below(TopicNorms.fit(signals).score(signals)) | (order < 0) & (np.median(order) > 0)


def _far_below(values: np.ndarray) -> np.ndarray:
    gaps = np.median(values) - values
    return gaps > FAR * _TO_DEVIATION * np.median(np.abs(gaps))
