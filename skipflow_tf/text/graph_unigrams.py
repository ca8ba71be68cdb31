"""XLM-R's SentencePiece model from core TensorFlow ops. `tokenizers` is the reference."""

import unicodedata
from collections.abc import Mapping

import numpy as np

from skipflow_tf.backend import tf
from skipflow_tf.text import spelling
from skipflow_tf.text.graph_pieces import PLAIN_REWRITES, Pieces, lookup_table
from skipflow_tf.text.graph_spelling import rewrite
from skipflow_tf.text.piece_rules import UnigramRules
from skipflow_tf.text.ragged import row_ids

_WORD_START = "▁"
_MARKS = ("<s>", "</s>", "<pad>", "<unk>", "<mask>")  # In an essay these are text like any other.
_UNKNOWN_COST = 10.0  # How far an unknown letter scores below the rarest piece.


class Unigrams(Pieces):
    def __init__(self, vocabulary: Mapping[str, int], rules: UnigramRules) -> None:
        super().__init__(vocabulary.items())
        self._ids = lookup_table({p: n for p, n in vocabulary.items() if p not in _MARKS}, -1)
        self._longest, self._unknown = max(map(len, vocabulary)), rules.unknown
        scores = np.array(rules.scores)
        scores[rules.unknown] = scores.min() - _UNKNOWN_COST
        self._scores = tf.constant(scores)
        self._normal = lookup_table(_normal_letters(), "")

    def _words(self, text: tf.Tensor) -> tf.RaggedTensor:
        letters = tf.strings.unicode_split(rewrite(text, spelling.TYPOGRAPHY_REWRITES), "UTF-8")
        normal = self._normal.lookup(letters.values)
        normal = tf.where(tf.equal(normal, ""), letters.values, normal)
        text = tf.strings.unsorted_segment_join(normal, row_ids(letters), letters.nrows())
        words = tf.strings.split(rewrite(text, PLAIN_REWRITES))
        return words.with_flat_values(_WORD_START + words.flat_values)

    def _spell(self, words: tf.Tensor) -> tf.RaggedTensor:
        """Goes back from each word's end, along the last pieces of the best spellings."""
        lengths = tf.strings.length(words, unit="UTF8_CHAR")
        firsts = tf.cumsum(lengths, exclusive=True)
        ids, sizes = self._best_endings(words, lengths, firsts)

        def step_back(rows: tf.Tensor, left: tf.Tensor, ends: tf.Tensor) -> tuple:
            end = tf.gather(firsts, rows) + left - 1
            left -= tf.gather(sizes, end)
            return rows[left > 0], left[left > 0], tf.concat([ends, end], 0)

        start, shapes = (tf.range(tf.size(words)), lengths, lengths[:0]), tf.TensorShape([None])
        ends = tf.while_loop(lambda rows, *_: tf.size(rows) > 0, step_back, start, (shapes,) * 3)[2]
        ends = tf.sort(ends)
        ids, owners = tf.gather(ids, ends), tf.searchsorted(firsts, ends, "right", tf.int64) - 1
        unknown = tf.where(tf.equal(ids, self._unknown), owners, -1)
        kept = tf.not_equal(unknown, tf.concat([[-1], unknown], 0)[:-1]) | (unknown < 0)
        return tf.RaggedTensor.from_value_rowids(  # Unknown letters in a row are one piece.
            ids[kept], owners[kept], tf.size(words, tf.int64), validate=False
        )

    def _best_endings(
        self, words: tf.Tensor, lengths: tf.Tensor, firsts: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """For each letter: the id and size of the last piece of its word's best spelling so far.

        Viterbi's algorithm, on all the words at once: best(n) = maxₛ best(n − s) + score(piece).
        """

        def extend(n: tf.Tensor, best: tf.Tensor, ids: tf.Tensor, sizes: tf.Tensor) -> tuple:
            size = tf.range(1, tf.minimum(n, self._longest) + 1)
            some, at = words[lengths >= n][:, None], firsts[lengths >= n][:, None] + n - 1
            shape = [tf.size(at), tf.size(size)]
            parts = (tf.broadcast_to(each, shape) for each in (some, n - size, size))
            found = self._ids.lookup(tf.strings.substr(*parts, unit="UTF8_CHAR"))
            piece = tf.where(found < 0, self._unknown, found)
            before = tf.gather(best, tf.maximum(at - size, 0)) * tf.cast(size < n, tf.float64)
            total = before + tf.gather(self._scores, piece)
            total = tf.where((found >= 0) | tf.equal(size, 1), total, tf.float64.min)
            top = tf.reduce_max(total, 1)
            chosen = tf.reduce_max(tf.where(tf.equal(total, top[:, None]), size, 1), 1)
            return (
                n + 1,
                tf.tensor_scatter_nd_update(best, at, top),
                tf.tensor_scatter_nd_update(ids, at, tf.gather(piece, chosen - 1, batch_dims=1)),
                tf.tensor_scatter_nd_update(sizes, at, chosen),
            )

        zeros = tf.zeros([tf.reduce_sum(lengths)], tf.int32)
        start = (1, tf.cast(zeros, tf.float64), zeros, zeros)
        return tf.while_loop(lambda n, *_: n <= tf.reduce_max(lengths), extend, start)[2:]


def _normal_letters() -> dict[str, str]:
    """SentencePiece's normalisation, as far as it is of single letters: NFKC, and some spaces."""
    normal = {letter: unicodedata.normalize("NFKC", letter) for letter in map(chr, range(0x20000))}
    changed = {letter: form for letter, form in normal.items() if form not in (letter, "~")}
    return changed | dict.fromkeys(f"{_WORD_START}\u200c\u200d\ufffd", " ")
