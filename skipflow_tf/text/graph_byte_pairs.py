"""RoBERTa's byte-pair encoding from core TensorFlow ops. `tokenizers` is the reference."""

from collections.abc import Mapping

from skipflow_tf.backend import tf
from skipflow_tf.text.graph_pieces import PLAIN_REWRITES, Pieces
from skipflow_tf.text.graph_spelling import rewrite
from skipflow_tf.text.piece_rules import BytePairRules, byte_letters
from skipflow_tf.text.ragged import row_ids

_WORD = r"'(?:s|t|re|ve|m|ll|d)| ?\pL+| ?\pN+| ?[^ \pL\pN]+"  # GPT-2's, once spaces are single.
_PAIR = 1 << 32  # Two ids as one key: left * _PAIR + right.


class BytePairs(Pieces):
    def __init__(self, vocabulary: Mapping[str, int], rules: BytePairRules) -> None:
        letters = byte_letters()
        as_bytes = dict(zip(map(ord, letters), range(256), strict=True))
        spellings = (
            (piece.translate(as_bytes).encode("latin-1", "replace").decode(errors="replace"), n)
            for piece, n in vocabulary.items()
        )
        super().__init__(spellings)
        self._leading_space = rules.leading_space
        self._bytes = tf.constant([vocabulary.get(c, -1) for c in letters], tf.int64)
        left, right, self._merged = tf.unstack(tf.constant(rules.merges, tf.int64), axis=1)
        self._never = len(rules.merges)  # The rank of a pair that does not merge.
        ranks = tf.lookup.KeyValueTensorInitializer(left * _PAIR + right, tf.range(self._never))
        self._ranks = tf.lookup.StaticHashTable(ranks, self._never)

    def _words(self, text: tf.Tensor) -> tf.RaggedTensor:
        text = rewrite(text, PLAIN_REWRITES)
        if self._leading_space:
            text = tf.strings.regex_replace(text, "^.", r" \0")
        # Each word keeps the space before it. Splitting at blanks would lose it.
        text = rewrite(text, [(_WORD, "\\0\n"), (" ", "\x01")])
        words = tf.strings.split(text)
        return words.with_flat_values(tf.strings.regex_replace(words.flat_values, "\x01", " "))

    def _spell(self, words: tf.Tensor) -> tf.RaggedTensor:
        """Merges the best pair of every word at once, until no word has a pair left to merge."""
        count = tf.size(words, tf.int64)

        def merge(_: tf.Tensor, ids: tf.Tensor, owners: tf.Tensor) -> tuple:
            def least_in_word(values: tf.Tensor) -> tf.Tensor:
                return tf.gather(tf.math.unsorted_segment_min(values, owners, count), owners)

            ranks = self._ranks.lookup(ids * _PAIR + tf.roll(ids, -1, 0))
            in_one_word = tf.equal(owners, tf.concat([owners, [-1]], 0)[1:])
            ranks = tf.where(in_one_word, ranks, self._never)
            best = (ranks < self._never) & tf.equal(ranks, least_in_word(ranks))
            position = tf.range(tf.size(ids))
            first = tf.equal(position, least_in_word(tf.where(best, position, tf.size(ids))))
            ids = tf.where(first, tf.gather(self._merged, tf.where(first, ranks, 0)), ids)
            kept = ~tf.roll(first, 1, 0)
            return tf.reduce_any(first), ids[kept], owners[kept]

        octets = tf.cast(tf.io.decode_raw(tf.strings.reduce_join(words), tf.uint8), tf.int32)
        sizes = tf.cast(tf.strings.length(words), tf.int64)
        ids = tf.RaggedTensor.from_row_lengths(
            tf.gather(self._bytes, octets), sizes, validate=False
        )
        known = ids.values >= 0  # A vocabulary may lack bytes that it never met.
        start = (tf.constant(True), ids.values[known], row_ids(ids)[known])
        shapes = (tf.TensorShape([]), tf.TensorShape([None]), tf.TensorShape([None]))
        _, ids, owners = tf.while_loop(lambda merged, *_: merged, merge, start, shapes)
        return tf.RaggedTensor.from_value_rowids(
            tf.cast(ids, tf.int32), owners, count, validate=False
        )
