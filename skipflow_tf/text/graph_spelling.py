"""`spelling`, and lower case, from core TensorFlow ops. Each takes and gives string [batch]."""

from collections.abc import Callable, Sequence

from skipflow_tf.backend import tf
from skipflow_tf.text import spelling
from skipflow_tf.text.ragged import masked
from skipflow_tf.text.tracing import TEXTS, traced_once

# With I and J, these are the capitals that Turkish, Azeri or Lithuanian lower in their own way.
_LOCAL_CAPITALS = tuple((capital, capital.lower()) for capital in "İÌÍĨĮ")


@traced_once(TEXTS)
def visible(texts: tf.Tensor) -> tf.Tensor:
    """`spelling.visible`. Bytes that are not UTF-8 become U+FFFD."""
    # Decoding is the slowest step, and few essays need it.
    texts = _apply_unless(texts, r"[\x00-\x7f]*", _without_invisibles)
    return _apply_unless(texts, f"[^{spelling.COMBINING_ACCENTS}]*", _join_accents)


def lower(texts: tf.Tensor) -> tf.Tensor:
    """`str.lower`. TensorFlow's follows the locale, so gets no letter on which locales differ."""
    texts = rewrite(tf.strings.lower(texts), _LOCAL_CAPITALS)  # With no encoding, A to Z alone.
    return tf.strings.lower(texts, encoding="utf-8")


def rewrite(texts: tf.Tensor, rewrites: Sequence[tuple[str, str]]) -> tf.Tensor:
    for pattern, replacement in rewrites:
        texts = tf.strings.regex_replace(texts, pattern, replacement)
    return texts


def _apply_unless(
    texts: tf.Tensor, pattern: str, change: Callable[[tf.Tensor], tf.Tensor]
) -> tf.Tensor:
    """Changes only the texts that `pattern` does not match in full."""
    rows = tf.where(~tf.strings.regex_full_match(texts, pattern))
    return tf.tensor_scatter_nd_update(texts, rows, change(tf.gather_nd(texts, rows)))


def _without_invisibles(texts: tf.Tensor) -> tf.Tensor:
    valid = tf.strings.unicode_transcode(texts, "UTF-8", "UTF-8")
    return rewrite(valid, spelling.INVISIBLE_REWRITES)


def _join_accents(texts: tf.Tensor) -> tf.Tensor:
    """Applies `spelling.accented_letters` to each character and the one after it."""
    # A leading space keeps an accent from joining the last letter of the text before.
    points = tf.strings.unicode_decode(" " + texts, "UTF-8")
    table = sorted(spelling.accented_letters().items())
    pairs = tf.constant([ord(pair[0]) << 32 | ord(pair[1]) for pair, _ in table], tf.int64)
    letters = tf.constant([ord(letter) for _, letter in table])
    for _ in range(spelling.MAX_ACCENTS):
        flat = tf.cast(points.flat_values, tf.int64)
        with_next = flat * (1 << 32) + tf.roll(flat, -1, axis=0)
        index = tf.minimum(tf.searchsorted(pairs, with_next), len(table) - 1)
        joins = tf.equal(tf.gather(pairs, index), with_next)
        joined = tf.where(joins, tf.gather(letters, index), points.flat_values)
        points = masked(points.with_flat_values(joined), ~tf.roll(joins, 1, axis=0))
    return tf.strings.unicode_encode(points[:, 1:], "UTF-8")
