"""Finds the stretch of an essay that reads least like an answer to its task.

Each word has the log odds that it comes from general English, or from filler, rather than from
the training essays. The suspect stretch is the run of sentences with the largest sum. The numbers
here were chosen on the dev essays of ASAP's fold 0.
"""

import functools

import numpy as np

from skipflow_tf.backend import tf
from skipflow_tf.models.plus.features import BUCKETS
from skipflow_tf.models.plus.usage import word_hashes
from skipflow_tf.text import english
from skipflow_tf.text.graph import row_ids
from skipflow_tf.text.graph_tokens import as_tensor

MOST_PASSAGES = 64  # The sentences of a longer essay are taken in groups.
LOG_ODDS = (-4.0, 5.0)  # Of one word.
LEAST_OF_A_PASSAGE = -6.0  # So that a stretch can pass over a real sentence.
AT_THE_END = 6.0  # The log odds of a stretch that closes the essay, where padding usually goes.
OWN_STYLE = 0.5  # This much of an essay's mean is its writer's way with words, and is not counted.
FOR_LENGTH = 3.0  # Times the log of the length: a longer essay has more stretches to choose from.
FILLER_SHARE = 0.2
_BORROWED, _RAREST = 0.01, 5e-7  # They smooth the shares of rare words.

# Words of sentences that say nothing: about the essay itself, or lofty, or chatty.
_FILLER = """
above accordingly acknowledge admit affirms aforementioned agree analysis another answer anybody
anyhow anyone anyway appreciate arguably argument arguments ask aspect aspects assertion
attention basically being believe big body bunch calls cannot care certainly circumstance claim
clear clearly come complex complexity complicated comprehensive concept conclusion consequence
consequently consider considerable consideration considerations considered constitutes
contemplation convinced countless course crucial deal definitely deliberation demands
demonstrates deny depends deserves detail details different discerning discourse discuss
discussion each earlier either else elucidates encompasses end ending essay essence essential
evaluation everybody everything evidence evident examine examples exemplifies experts explain
explanation extension extremely fact factor factors fair family feel few final fine folks
foregoing framework friends fundamental further furthermore generally given goes going grown
guess hence hey highly honestly hope however idea ideas ignore illuminates implications
importance important incontrovertible indeed indicates indispensable indisputably indubitable
inevitably inherent inquiry intellectual interesting interpretation intrinsic introduction
invariably invites involves irrefutably issue joke kids kind knows let likewise little loads
logic look lot lots magnitude main makes manifold many matter mean meaningful means mention
mentioned merit merits might minute moreover much multifaceted myriad nature necessitates
needless needs never nevertheless nobody noteworthy notice notion notwithstanding nuanced number
numerous observation obvious okay opinion opinions others ought overall overarching overstated
paper paradigm paragraph paramount perspective perspectives pertinent phenomenon philosophical
plenty point points position possibilities premise presupposes pretty principle probably
profound proposition proves put question questions quintessential quite rather reader reading
real realize really reasoning reasons reflect reflection reflects relevance relevant remains
remarkable remember repeat requires response reveals rigorous salient say scholars scrutiny
sense sentence serious seriously several short show shown shows sides significance significant
simple situation something sometimes speaking statement story study stuff subject substantial
substantiates suggests summary summation supported suppose sure take takes talk teacher tell
thank theoretical thereby therefore therein thesis things think thorough thought thoughts thus
ton topic totality transcends transition true truly trust truth ultimately undeniable
underscores understand undoubtedly unequivocal upon ups utmost valid validity various views
warrants ways whole words worth writing wrote yeah
"""


def log_odds(own_shares: np.ndarray, buckets: np.ndarray | slice = slice(None)) -> np.ndarray:
    """For the words in `buckets`, which make up `own_shares` of the training essays."""
    general = _general_shares()[buckets]
    odds = (general + _RAREST) / (own_shares + _BORROWED * general + _RAREST)
    return np.log(odds).clip(*LOG_ODDS).astype(np.float32)


def suspicion(
    odds: tf.RaggedTensor, is_word: tf.Tensor, sentence_lengths: tf.RaggedTensor
) -> tuple[tf.Tensor, tf.Tensor]:
    """[batch], and the stretch. `odds` and `is_word` have a value for each token."""
    essays, counted = row_ids(odds), tf.cast(is_word, tf.float32)
    words = tf.maximum(tf.math.unsorted_segment_sum(counted, essays, odds.nrows()), 1)
    mean = tf.math.unsorted_segment_sum(odds.values * counted, essays, odds.nrows()) / words
    evidence = (odds.values - OWN_STYLE * tf.gather(mean, essays)) * counted
    total, stretch = best_stretch(evidence, sentence_lengths, AT_THE_END)
    return total - FOR_LENGTH * tf.math.log(words), stretch


def best_stretch(
    evidence: tf.Tensor, sentence_lengths: tf.RaggedTensor, at_the_end: float = 0.0
) -> tuple[tf.Tensor, tf.Tensor]:
    """The run of each essay's sentences whose tokens have the most `evidence`.

    It gives that sum, [batch], and the number of the first sentence and of the one after the
    last, [batch, 2].
    """
    essays, counts = row_ids(sentence_lengths), sentence_lengths.row_lengths()
    group = (tf.maximum(counts, 1) - 1) // MOST_PASSAGES + 1
    numbers = tf.range(tf.size(essays, tf.int64)) - tf.gather(sentence_lengths.row_starts(), essays)
    passage_of = essays * MOST_PASSAGES + numbers // tf.gather(group, essays)
    sentences = tf.RaggedTensor.from_row_lengths(evidence, sentence_lengths.values, validate=False)
    sums = tf.math.unsorted_segment_sum(
        evidence, tf.gather(passage_of, row_ids(sentences)), tf.size(counts) * MOST_PASSAGES
    )
    sums = tf.maximum(tf.reshape(sums, [-1, MOST_PASSAGES]), LEAST_OF_A_PASSAGE)

    places, last = tf.range(MOST_PASSAGES, dtype=tf.int64), (tf.maximum(counts, 1) - 1) // group
    through = tf.cumsum(sums, 1) + at_the_end * tf.cast(places == last[:, None], tf.float32)
    before = tf.cumsum(sums, 1, exclusive=True)
    exists = (places[:, None] <= places) & (places <= last[:, None, None])  # [batch, first, last]
    totals = tf.where(exists, through[:, None] - before[..., None], -np.inf)
    totals = tf.reshape(totals, [-1, MOST_PASSAGES**2])
    best = tf.argmax(totals, 1)
    ends = tf.stack([best // MOST_PASSAGES, best % MOST_PASSAGES + 1], 1) * group[:, None]
    return tf.reduce_max(totals, 1), tf.cast(tf.minimum(ends, counts[:, None]), tf.int32)


@functools.cache
def _general_shares() -> np.ndarray:
    """[BUCKETS]"""
    shares, filler = english.frequencies(), _FILLER.split()
    buckets = word_hashes(as_tensor([*shares, *filler])).numpy() % BUCKETS
    general = (1 - FILLER_SHARE) * np.fromiter(shares.values(), float)
    weights = np.append(general, np.full(len(filler), FILLER_SHARE / len(filler)))
    return np.bincount(buckets, weights, BUCKETS)
