"""NLTK's tokens from core TensorFlow ops, so that a SavedModel can score raw text.

`nltk_tokens` is the reference. Here its sentence splitter and word tokenizer become a list of
rewrites that put spaces between tokens. RE2 runs each in linear time but has no look-around, so a
character that a later rewrite must pass over is held as a control character in the meantime.
"""

from collections.abc import Callable, Sequence

from skipflow_tf.backend import tf
from skipflow_tf.text import spelling
from skipflow_tf.text.graph import TEXTS, lookup_table, masked, traced_once
from skipflow_tf.text.vocabulary import UNKNOWN, Vocabulary

# With I and J, these are the capitals that Turkish, Azeri or Lithuanian lower in their own way.
_LOCAL_CAPITALS = tuple((capital, capital.lower()) for capital in "İÌÍĨĮ")

_HELD_PERIOD = "\x02"
_HELD_APOSTROPHE = "\x03"
_CLOSERS = r"""["')\]}]"""
_WORD_START = r"""[ ("\[{:;*@)\]}]"""
_INITIAL = (
    rf"({_WORD_START}\pL)\.( +[\p{{Lu}}\p{{Ll}},.]| *[;:!?])",
    rf"\1{_HELD_PERIOD}\2",
)

_REWRITES = (
    # Punkt ends no sentence at an initial before a word, or at a number before a small letter.
    _INITIAL,
    _INITIAL,  # A match takes the next word's first letter, which may be an initial too.
    (rf"({_WORD_START}-?[.,]?\d[\d,.-]*)\.( +[\p{{Ll}},.]| *[;:!?])", rf"\1{_HELD_PERIOD}\2"),
    # A double quote opens after a space or a bracket, or where it begins a sentence.
    (r"""([ (\[{<])(?:"|'')""", r"\1 `` "),
    (r"""([.?!])"([^ ."'()\]}])""", r"\1 `` \2"),
    # Any other period before a space or a bracket ends a sentence, and is a token.
    (rf"([^.])\.({_CLOSERS}* |[;:*@(\[{{)\]}}'])", r"\1 . \2"),
    ("\"|''", " '' "),
    *spelling.TAG_REWRITES,
    # Punctuation is a token, except for the comma or colon inside a number.
    (r"[;@#$%&?!*()\[\]{}<>]|\.\.+|--|``?", r" \0 "),
    (r"([:,])(\P{Nd})", r" \1 \2"),
)

# These run on lower-cased text.
_CLITIC_REWRITES = (
    # A single quote that opens a word is a token, unless the word is a clitic.
    (r" '((?:re|ve|ll|[mtsdn])[^\pL\pN_])", rf" {_HELD_APOSTROPHE}\1"),
    (r"([ ./-])'([\pL\pN_])", r"\1' \2"),
    # So is one that closes a word, each clitic, and each half of "cannot", "gonna" and the like.
    (r"([^' ])' ", r"\1 ' "),
    (r"([^' ])('[smd]|'ll|'re|'ve|n't) ", r"\1 \2 "),
    (r"\b(?:(can)(not)|(gim|lem)(me)|(gon|wan)(na)|(got)(ta))\b", r" \1\3\5\7 \2\4\6\8 "),
    (spelling.TAG_MARK, "@"),
    (_HELD_PERIOD, "."),
    (_HELD_APOSTROPHE, "'"),
)


@traced_once(TEXTS)
def tokenize(texts: tf.Tensor) -> tf.RaggedTensor:
    """string [batch] -> string [batch, (tokens)]. Bytes that are not UTF-8 become U+FFFD."""
    texts = rewrite(" " + visible(texts) + " ", spelling.REWRITES + _REWRITES)
    return tf.strings.split(rewrite(lower(texts), _CLITIC_REWRITES))


def as_tensor(texts: Sequence[str]) -> tf.Tensor:
    return tf.constant([text.encode(errors="replace") for text in texts], tf.string)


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


class GraphVocabulary(tf.Module):
    """`Vocabulary.encode` as a lookup table that is saved with the graph."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        super().__init__()
        self.table = lookup_table({word: n for n, word in enumerate(vocabulary.words)}, UNKNOWN)

    def __call__(self, tokens: tf.RaggedTensor) -> tf.RaggedTensor:
        """string [batch, (tokens)] -> int32 [batch, (tokens)]."""
        return tokens.with_flat_values(self.table.lookup(tokens.flat_values))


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
