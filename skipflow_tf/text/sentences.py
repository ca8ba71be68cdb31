"""An essay's sentences, as `graph_sentences` finds them, in the essay's own characters."""

import functools
import itertools
import re
from collections.abc import Sequence

import numpy as np

from skipflow_tf.backend import tf
from skipflow_tf.text.batches import in_batches
from skipflow_tf.text.graph_sentences import split_sentences
from skipflow_tf.text.graph_tokens import as_tensor, tokenize
from skipflow_tf.text.ragged import joined
from skipflow_tf.text.spelling import CLOSERS, STOPS, tidy
from skipflow_tf.text.tracing import TEXTS, traced_once

_MARK = re.compile(f"[{re.escape(STOPS + CLOSERS)}'`]")


def sentences(text: str) -> list[str]:
    """Each keeps the space that follows it, so that joining them gives `text` again."""
    return sentences_of_each([text])[0]


def sentences_of_each(texts: Sequence[str]) -> list[list[str]]:
    found = (each for some in in_batches(texts) for each in _spelled_out(as_tensor(some)).to_list())
    return list(map(_cut, texts, found))


@traced_once(TEXTS)
def _spelled_out(texts: tf.Tensor) -> tf.RaggedTensor:
    split = split_sentences(tokenize(texts))
    return split.with_values(joined(split.values))


def _cut(text: str, found: Sequence[bytes]) -> list[str]:
    # Tokenizing changes letters and spaces but keeps every mark, and a sentence ends in a mark.
    marks_before = np.cumsum([len(_MARK.findall(sentence.decode())) for sentence in found[:-1]])
    last_marks = np.searchsorted(np.cumsum(list(map(_marks_made_of, text))), marks_before)
    starts = [len(text) - len(text[mark + 1 :].lstrip()) for mark in last_marks]
    return [text[a:b] for a, b in itertools.pairwise([0, *starts, len(text)])]


@functools.lru_cache(maxsize=1 << 14)
def _marks_made_of(character: str) -> int:
    """In the tokens, a double quote is two marks and an ellipsis three."""
    return len(_MARK.findall(tidy(character).replace('"', "''")))
