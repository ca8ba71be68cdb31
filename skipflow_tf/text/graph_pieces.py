"""A pretrained model's word pieces from core TensorFlow ops. `tokenizers` is the reference."""

import re
import unicodedata
from collections.abc import Iterable, Mapping

from skipflow_tf.backend import tf
from skipflow_tf.text import spelling
from skipflow_tf.text.graph_spelling import lower, rewrite, visible

MOST_LETTERS = 100  # A longer word is unknown to BERT, and is cut in parts for other models.

_TAGS = (r"@([A-Z]+)[0-9]+", r"\1")  # ASAP's @PERSON2 reads as "PERSON".
_PUNCTUATION = (r"[\pP!-/:-@\[-`{-~]", r" \0 ")
_HAN = ("[\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0002fa1f]", r" \0 ")
_UNCASED_REWRITES = (_TAGS, *spelling.REWRITES, _PUNCTUATION)
_CASED_REWRITES = (_TAGS, *spelling.TYPOGRAPHY_REWRITES, _HAN, _PUNCTUATION)
# For models that know scripts without spaces as they are written.
PLAIN_REWRITES = (
    _TAGS,
    *spelling.TYPOGRAPHY_REWRITES,
    (f"[^ ]{{{MOST_LETTERS}}}", r"\0 "),
    (" +", " "),
    ("^ | $", ""),
)
_ENDS_SENTENCE = re.compile(f"[{spelling.STOPS}][\"'{re.escape(spelling.CLOSERS)}]*$")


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


def lookup_table(entries: Mapping, default: int | str) -> tf.lookup.StaticHashTable:
    keys, values = tf.constant(list(entries)), tf.constant(list(entries.values()))
    return tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(keys, values), default)


def _without_accents(letter: str) -> str:
    parts = unicodedata.normalize("NFD", letter)
    return "".join(part for part in parts if unicodedata.category(part) != "Mn")
