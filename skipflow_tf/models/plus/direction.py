"""Which end of a scale is the better one. A count of errors, or a German mark, is best when low.

A penalty would improve such a score, so the guards take nothing off it. Nor do they add to it,
which would reward padding wherever this file is wrong.
"""

import logging
from collections.abc import Sequence

import numpy as np
import pandas as pd

from skipflow_tf.text.english import NOT_ENGLISH, PLAIN_WORD, listed_words

_SAMPLE_ESSAYS = 1000
_WEAK = 0.1  # A correlation that says nothing.

logger = logging.getLogger(__name__)


def falls_with_quality(
    texts: Sequence[str], scores: np.ndarray, names: Sequence[str | None] = (None,)
) -> np.ndarray:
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
    falls = ((with_quality < 0) | (with_best < -_WEAK)).to_numpy()
    for name in np.array(names)[falls]:
        what = f"score of {name!r}" if name else "score"
        logger.info(f"A lower {what} seems to be the better one, so it gets no penalties.")
    return falls


def _length_and_misspelt_share(texts: Sequence[str]) -> tuple[pd.Series, pd.Series]:
    listed = listed_words()
    words = [PLAIN_WORD.findall(text) for text in texts]
    misspelt = [sum(word not in listed for word in own) / (len(own) + 1) for own in words]
    table = pd.DataFrame({"length": np.log1p(list(map(len, texts))), "misspelt": misspelt})
    table["misspelt"] *= table["misspelt"].median() < NOT_ENGLISH
    table = _standardised(table)
    return table["length"], table["misspelt"]


def _standardised(table: pd.DataFrame) -> pd.DataFrame:
    return (table - table.mean()) / (table.std() + 1e-9)
