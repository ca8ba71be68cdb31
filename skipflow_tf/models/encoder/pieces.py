"""A pretrained model's word pieces from core TensorFlow ops. `tokenizers` is the reference."""

import re
import unicodedata
from collections.abc import Iterable, Mapping

import numpy as np

from skipflow_tf.backend import tf
from skipflow_tf.models.encoder.checkpoint import (
    BytePairRules,
    Checkpoint,
    UnigramRules,
    byte_letters,
)
from skipflow_tf.text import spelling
from skipflow_tf.text.graph import lookup_table, row_ids
from skipflow_tf.text.graph_tokens import lower, rewrite, visible

MOST_LETTERS = 100  # A longer word is unknown to BERT, and is cut in parts for other models.

_TAGS = (r"@([A-Z]+)[0-9]+", r"\1")  # ASAP's @PERSON2 reads as "PERSON".
_PUNCTUATION = (r"[\pP!-/:-@\[-`{-~]", r" \0 ")
_HAN = ("[\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0002fa1f]", r" \0 ")
_UNCASED_REWRITES = (_TAGS, *spelling.REWRITES, _PUNCTUATION)
_CASED_REWRITES = (_TAGS, *spelling.TYPOGRAPHY_REWRITES, _HAN, _PUNCTUATION)
# For models that know scripts without spaces as they are written.
_PLAIN_REWRITES = (
    _TAGS,
    *spelling.TYPOGRAPHY_REWRITES,
    (f"[^ ]{{{MOST_LETTERS}}}", r"\0 "),
    (" +", " "),
    ("^ | $", ""),
)
_ENDS_SENTENCE = re.compile(f"[{spelling.STOPS}][\"'{re.escape(spelling.CLOSERS)}]*$")

# GPT-2's pattern, once spaces are single.
_BYTE_PAIR_WORD = r"'(?:s|t|re|ve|m|ll|d)| ?\pL+| ?\pN+| ?[^ \pL\pN]+"
_PAIR = 1 << 32  # Two ids as one key: left * _PAIR + right.

_WORD_START = "▁"
_MARKS = ("<s>", "</s>", "<pad>", "<unk>", "<mask>")  # In an essay these are text like any other.
_UNKNOWN_COST = 10.0  # How far an unknown letter scores below the rarest piece.


def pieces_of(checkpoint: Checkpoint) -> "Pieces":
    vocabulary, rules = checkpoint.vocabulary, checkpoint.rules
    if isinstance(rules, BytePairRules):
        return BytePairs(vocabulary, rules)
    if isinstance(rules, UnigramRules):
        return Unigrams(vocabulary, rules)
    return WordPieces(vocabulary, rules.cased)


class Pieces(tf.Module):
    """Text -> words -> the ids of their pieces. Each distinct word is spelled once."""

    def __init__(self, spellings: Iterable[tuple[str, int]]) -> None:
        super().__init__()
        self.stops = tuple(number for text, number in spellings if _ENDS_SENTENCE.search(text))

    def __call__(self, text: tf.Tensor) -> tf.RaggedTensor:
        """string [batch] -> int32 [batch, (pieces)]"""
        words = self._words(visible(text))
        distinct, which = tf.unique(words.flat_values)
        return words.with_flat_values(tf.gather(self._spell(distinct), which)).merge_dims(1, 2)

    def _words(self, text: tf.Tensor) -> tf.RaggedTensor:
        """string [batch] -> string [batch, (words)]"""
        raise NotImplementedError

    def _spell(self, words: tf.Tensor) -> tf.RaggedTensor:
        """string [words] -> int32 [words, (pieces)]"""
        raise NotImplementedError


class WordPieces(Pieces):
    """BERT's. An uncased model reads neither capitals nor accents."""

    def __init__(self, vocabulary: Mapping[str, int], cased: bool = False) -> None:
        super().__init__(vocabulary.items())
        self._cased = cased
        self._unknown = vocabulary["[UNK]"]
        self._longest = max(len(piece.removeprefix("##")) for piece in vocabulary)
        self._ids = lookup_table(vocabulary, -1)
        plain = {code: _without_accents(chr(code)) for code in range(0xC0, 0x2000)}
        self._plain = lookup_table({code: ord(p) for code, p in plain.items() if len(p) == 1}, -1)

    def _words(self, text: tf.Tensor) -> tf.RaggedTensor:
        text = rewrite(text, _CASED_REWRITES if self._cased else _UNCASED_REWRITES)
        if not self._cased:
            text = tf.strings.regex_replace(lower(text), r"\p{Mn}", "")
        return tf.strings.split(tf.strings.regex_replace(text, r"[\p{Cf}\x{FFFD}]", ""))

    def _spell(self, words: tf.Tensor) -> tf.RaggedTensor:
        if not self._cased:
            letters = tf.strings.unicode_decode(words, "UTF-8")
            plain = self._plain.lookup(letters.flat_values)
            letters = letters.with_flat_values(tf.where(plain < 0, letters.flat_values, plain))
            words = tf.strings.unicode_encode(letters, "UTF-8")
        return self._longest_first(words)

    def _longest_first(self, words: tf.Tensor) -> tf.RaggedTensor:
        """Takes the longest piece off the front of every unfinished word, until none is left."""
        sizes = tf.range(1, self._longest + 1)

        def take(rows: tf.Tensor, rest: tf.Tensor, owners: tf.Tensor, ids: tf.Tensor) -> tuple:
            shape = [tf.size(rest), self._longest]
            fronts = tf.strings.substr(
                tf.broadcast_to(rest[:, None], shape),
                tf.zeros(shape, tf.int32),
                tf.broadcast_to(sizes, shape),
                unit="UTF8_CHAR",
            )
            found = self._ids.lookup(tf.where(tf.size(ids) > 0, "##", "") + fronts)
            size = tf.reduce_max(tf.where(found >= 0, sizes, 1), 1)
            piece = tf.gather(found, size - 1, batch_dims=1)  # -1 if none fits.
            left = tf.strings.length(rest, unit="UTF8_CHAR") - size
            more = (piece >= 0) & (left > 0)
            rest = tf.strings.substr(rest[more], size[more], left[more], unit="UTF8_CHAR")
            return rows[more], rest, tf.concat([owners, rows], 0), tf.concat([ids, piece], 0)

        too_long = tf.strings.length(words, unit="UTF8_CHAR") > MOST_LETTERS
        count, nothing = tf.size(words), tf.zeros([0], tf.int32)
        start = (tf.range(count), tf.where(too_long, " ", words), nothing, nothing)
        _, _, owners, ids = tf.while_loop(
            lambda rows, *_: tf.size(rows) > 0, take, start, (tf.TensorShape([None]),) * 4
        )
        # A word with any part that cannot be spelled is one unknown piece.
        failed = tf.gather(tf.math.unsorted_segment_min(ids, owners, count) < 0, owners)
        kept = ~failed | (ids < 0)
        ids, owners = tf.where(failed, self._unknown, ids)[kept], owners[kept]
        order = tf.argsort(owners, stable=True)
        return tf.RaggedTensor.from_value_rowids(
            tf.gather(ids, order),
            tf.cast(tf.gather(owners, order), tf.int64),
            tf.cast(count, tf.int64),
            validate=False,
        )


class BytePairs(Pieces):
    """RoBERTa's byte-pair encoding."""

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
        text = rewrite(text, _PLAIN_REWRITES)
        if self._leading_space:
            text = tf.strings.regex_replace(text, "^.", r" \0")
        # Each word keeps the space before it. Splitting at blanks would lose it.
        text = rewrite(text, [(_BYTE_PAIR_WORD, "\\0\n"), (" ", "\x01")])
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


class Unigrams(Pieces):
    """XLM-R's SentencePiece model."""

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
        words = tf.strings.split(rewrite(text, _PLAIN_REWRITES))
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


def _without_accents(letter: str) -> str:
    parts = unicodedata.normalize("NFD", letter)
    return "".join(part for part in parts if unicodedata.category(part) != "Mn")


def _normal_letters() -> dict[str, str]:
    """SentencePiece's normalisation, as far as it is of single letters: NFKC, and some spaces."""
    normal = {letter: unicodedata.normalize("NFKC", letter) for letter in map(chr, range(0x20000))}
    changed = {letter: form for letter, form in normal.items() if form not in (letter, "~")}
    return changed | dict.fromkeys(f"{_WORD_START}\u200c\u200d\ufffd", " ")
