"""General English, from the word lists of TextBlob and SymSpell."""

import collections
import functools
import itertools
import re
import string
from collections.abc import Collection, Sequence

from skipflow_tf.storage.files import read_packaged, read_word_list

# Not a name, a tag such as @CAPS1, or a part of a contraction: the word list cannot judge those.
PLAIN_WORD = re.compile(r"(?<![\w@'’])[a-z]+(?![\w'’])")
IN_A_WORD = "_@'’"  # Besides letters and digits, where spelling is judged, here and in the graph.
_JUDGED_WORD = re.compile(rf"(?<![\w{IN_A_WORD}])[a-z]+(?![\w{IN_A_WORD}])")
SINGULAR = ("^([a-z]{4,}[^fhosxyz])s$", r"\1")  # The lists lack the plurals of rare words.
_LONGER_WORD = re.compile(r"(?<![\w@])[^\W\d_]{3,}")  # Many languages share the shorter ones.
_FEWEST_WORDS, _COMMON_COUNT = 8, 10
# The neighbouring languages share many long words with English, but not these.
_FOREIGN = re.compile(
    "les|des|une|est|que|pas|dans|pour|avec|nous|mon|elle|qui|sont|der|das|und|ich|ist|nicht|ein|"
    "eine|mit|wir|den|auf|wie|los|las|por|una|para|del|het|een|niet|dat|che|della|não|uma"
)
_MOST_FOREIGN = 0.05
_SAMPLE_ESSAYS = 100

# For `correction`, chosen on the even rows of ASAP.
_CORRECTED_LENGTHS = range(4, 25)
_CONTRACTION = re.compile(
    "((?:are|were|was|has|have|had|[wc]ould|should|must|need)n)(t)"
    "|(you|they|[wc]ould|should)(re|ve|ll|d)|(who|there|here|where)(s)"
)
_SOUNDS = str.maketrans("eiouyzc", "aaaaass")
_UNUSUAL, _RUN_TOGETHER = 0.05, 3.0
_FURTHER_WORD = 3e-7  # The odds that a word was meant which is further away, or in no list.
_SURE = 0.9

# Words that are written for one another, as is any common word for the same with an s.
_CONFUSED = (
    "is are am be|was were|has have|does do|a an|this these|that those|he him|she her|they them|"
    "we us|to too|their there|then than|much many"
)
_INFLECTED_WORDS = 3000
_LEAST_ODDS = 5  # That the other word was meant. Chosen on the dev essays of ASAP's fold 0.
_MOST_RATIO = 3  # A far commoner word is not expected in all of a rare one's places.


@functools.cache
def word_counts() -> dict[str, int]:
    """Lower-case words, and their counts in about a million words of books."""
    return {word: int(count) for word, count, *_ in read_word_list("en-spelling.txt")}


@functools.cache
def listed_words() -> frozenset[str]:
    """TextBlob's lower-case words. Stored models rest on this list, so it cannot grow."""
    tagged = (word.lower() for word, *_ in read_word_list("en-lexicon.txt") if word.isalpha())
    return frozenset({*word_counts(), *tagged})


@functools.cache
def frequencies() -> dict[str, float]:
    """Each lower-case word that is spelled right, and its share of general English, if known."""
    shares = dict.fromkeys(listed_words(), 0.0)
    for counts, weight in ((_modern_counts(), 2 / 3), (word_counts(), 1 / 3)):
        total = sum(counts.values())
        for word, count in counts.items():
            shares[word] = shares.get(word, 0) + weight * count / total
    return shares


def misspellings(text: str, also_right: Collection[str] = ()) -> list[re.Match[str]]:
    right = frequencies()
    unlisted = (m for m in _JUDGED_WORD.finditer(text) if m[0] not in right)
    return [m for m in unlisted if m[0] not in also_right and re.sub(*SINGULAR, m[0]) not in right]


def count_misspellings(text: str, also_right: Collection[str] = ()) -> int:
    """Far quicker, since the pattern sees only the few words that are not listed."""
    unlisted = itertools.filterfalse(frequencies().__contains__, text.split())
    return len(misspellings(" ".join(unlisted), also_right))


def correction(word: str) -> str | None:
    """What a misspelling surely stands for: a word one slip away, or two that are run together."""
    if word == "alot":  # The commonest of all, though "alto" is nearer.
        return "a lot"
    if found := _CONTRACTION.fullmatch(word):
        return "'".join(filter(None, found.groups()))
    shares = frequencies()
    if len(word) not in _CORRECTED_LENGTHS or (word[-1] == "s" and word[:-1] in shares):
        return None  # "familys" may be a plural or a possessive.
    odds = {
        meant: shares[meant] * _likelihood(word, meant)
        for meant in one_slip_from(word) & shares.keys()
    }
    for first, second in ((word[:at], word[at:]) for at in range(1, len(word) - 1)):
        odds[f"{first} {second}"] = shares.get(first, 0) * shares.get(second, 0) * _RUN_TOGETHER
    best = max(odds, key=odds.__getitem__)
    return best if odds[best] > _SURE * (sum(odds.values()) + _FURTHER_WORD) else None


def _likelihood(written: str, meant: str) -> float:
    """Most slips swap or drop a letter, double one, or mistake one for another of its sound."""
    sounds = {re.sub(r"(.)\1", r"\1", word).translate(_SOUNDS) for word in (written, meant)}
    is_usual = len(sounds) == 1 or sorted(written) == sorted(meant) or len(written) < len(meant)
    return (1 if is_usual else _UNUSUAL) * (1 if written[0] == meant[0] else _UNUSUAL)


def one_slip_from(word: str) -> set[str]:
    """With a letter dropped, added or changed, or with two swapped."""
    found = set()
    for start, rest in ((word[:at], word[at:]) for at in range(len(word) + 1)):
        found |= {start + rest[1:], start + rest[1:2] + rest[:1] + rest[2:]}
        found |= {start + new + rest[kept:] for new in string.ascii_lowercase for kept in (0, 1)}
    return found - {word}


def is_another_language(text: str) -> bool:
    """Whether few of its words are English. Poor spellers use common ones, and scientists rare."""
    words, counts = _LONGER_WORD.findall(text.lower()), word_counts()
    common = sum(counts.get(word, 0) >= _COMMON_COUNT for word in words)
    if len(words) < _FEWEST_WORDS or common >= len(words) / 2:
        return False
    known = sum(frequencies().get(word, 0) > 0 for word in words)
    foreign = sum(bool(_FOREIGN.fullmatch(word)) for word in words)
    return known < len(words) / 2 or foreign > _MOST_FOREIGN * len(words)


def are_english(texts: Sequence[str]) -> bool:
    """Of a set of essays as a whole."""
    return not is_another_language(" ".join(texts[:: len(texts) // _SAMPLE_ESSAYS + 1]))


def slips() -> set[str]:
    """Pairs such as "people is" and "to much": far rarer than a pair that they are mistaken for."""
    words, pairs = _modern_counts(), _symspell_counts("bigramdictionary_en_243_342")
    mistaken = collections.defaultdict[str, set[str]](set)
    inflected = ([word, f"{word}s"] for word in list(words)[:_INFLECTED_WORDS] if len(word) > 2)
    for group in (*map(str.split, _CONFUSED.split("|")), *inflected):
        for word in group if group[-1] in words else ():
            mistaken[word] |= set(group) - {word}

    found, rarest = set(), min(pairs.values())
    for right, count in pairs.items():
        if count * _MOST_RATIO > _LEAST_ODDS * rarest:
            first, second = right.split()
            wrong = [(f"{w} {second}", words[w] / words[first]) for w in mistaken.get(first, ())]
            wrong += [(f"{first} {w}", words[w] / words[second]) for w in mistaken.get(second, ())]
            for pair, ratio in wrong:
                if count * min(ratio, _MOST_RATIO) > _LEAST_ODDS * pairs.get(pair, rarest):
                    found.add(pair)
    return found


@functools.cache
def _modern_counts() -> dict[str, int]:
    return _symspell_counts("dictionary_en_82_765")


def _symspell_counts(name: str) -> dict[str, int]:
    """The commonest first."""
    lines = read_packaged(f"symspellpy/frequency_{name}.txt").splitlines()
    return {entry: int(count) for entry, _, count in (line.rpartition(" ") for line in lines)}
