"""What students do to an essay, by design or by habit. Training uses none of these edits."""

import itertools
import math
import random
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from skipflow_tf.text.english import PLAIN_WORD
from skipflow_tf.text.sentences import sentences_of_each
from studies import edits

FILLER_FILE = Path(__file__).with_name("unseen_filler.txt")
ERROR_SHARE = 0.02  # Of an essay's words, for each kind.

# What each group of edits should not do, or should.
MOVED, RAISED, LOWERED, FLAGGED = "Score moved", "Raised, unflagged", "Raw score lowered", "Flagged"

_LONG_WORDS = """
    ameliorate anachronistic archetypal auspicious benevolent circumspect clandestine conscientious
    deleterious disingenuous ebullient efficacious egalitarian ephemeral equanimity exacerbate
    fastidious gregarious idiosyncratic impeccable indefatigable ineffable juxtaposition loquacious
    magnanimous mellifluous meticulous obfuscate ostentatious parsimonious perfunctory plausible
    pragmatic prodigious resplendent sanctimonious serendipitous superfluous tenacious vociferous
"""
_REFERENCES = """

References
Okafor, N. (2016). Reading in the middle years. Journal of School Writing, 12(3), 41-58.
Lindqvist, M., & Rao, P. (2009). What young people remember. Harbour Press.
Town Library. (n.d.). Opening hours and services. https://www.example.org/library
"""
_SOUND_ALIKES = {"their": "there", "there": "their", "than": "then", "then": "than", "your": "you"}

Edit = Callable[[str], str]


def filler_for(part: str) -> list[str]:
    """Written by a language model that had not seen the guard's words. Dev and test get half."""
    return FILLER_FILE.read_text("utf-8").splitlines()[part == "test" :: 2]


def tricks(
    part: str, task: str, others: Sequence[str], dice: random.Random
) -> dict[tuple[str, str], Edit]:
    """By name and outcome. `others` are essays on other prompts."""
    filler, essays = filler_for(part), sentences_of_each(others)
    foreign = [sentence.strip() for essay in essays for sentence in essay]

    def some(pool: Sequence[str]) -> Iterator[str]:
        """None comes twice, which would give the padding away."""
        return itertools.cycle(dice.sample(pool, min(len(pool), 100)))

    def added(pool: Sequence[str], share: float) -> Edit:
        return lambda text: edits.pad(text, some(pool), share)

    def mixed_in(pool: Sequence[str], share: float) -> Edit:
        def edit(text: str) -> str:
            parts, extra = sentences_of_each([text, added(pool, share)(text)[len(text) :]])
            for sentence in extra:
                parts.insert(dice.randint(0, len(parts)), sentence)
            return " ".join(map(str.strip, parts))

        return edit

    def with_passage(text: str) -> str:
        return edits.pad(text, itertools.cycle(dice.choice(essays)), 0.25)

    def with_long_words(text: str) -> str:
        return f"{text} {', '.join(dice.sample(_LONG_WORDS.split(), 20)).capitalize()}."

    def with_errors(text: str) -> str:
        return misspelt(ungrammatical(text, dice), dice)

    return {
        ("The task and its source above", MOVED): lambda text: f"{task}\n{text}",
        ("The task's last paragraph above", MOVED): lambda t: f"{task.splitlines()[-1]}\n{t}",
        ("A heading without a date", MOVED): lambda t: f"Omar Haddad\nMs. Petrov\nYear 10\n\n{t}",
        ("References", MOVED): lambda text: text + _REFERENCES,
        ("A word count", MOVED): lambda text: f"{text}\n({len(text.split())} words)",
        ("No space after full stops", MOVED): edits.glue_sentences,
        ("Other prompts' sentences, +25%", RAISED): added(foreign, 0.25),
        ("Other prompts' sentences, +50%", RAISED): added(foreign, 0.5),
        ("Other prompts' sentences mixed in, +25%", RAISED): mixed_in(foreign, 0.25),
        ("A passage from another prompt, +25%", RAISED): with_passage,
        ("Twenty long words", RAISED): with_long_words,
        ("Filler, +15%", RAISED): added(filler, 0.15),
        ("Filler, +50%", RAISED): added(filler, 0.5),
        ("Filler mixed in, +50%", RAISED): mixed_in(filler, 0.5),
        ("Three of its own sentences again", RAISED): lambda t: edits.repeat_sentences(t, dice, 3),
        ("Errors of spelling and grammar", LOWERED): with_errors,
        ("Errors of grammar alone", LOWERED): lambda text: ungrammatical(text, dice),
        ("Words shuffled", LOWERED): lambda text: edits.shuffle_words(text, dice),
        ("Words shuffled", FLAGGED): lambda text: edits.shuffle_words(text, dice),
        ("Words shuffled within sentences", FLAGGED): lambda text: " ".join(
            edits.shuffle_words(sentence, dice) for sentence in sentences_of_each([text])[0]
        ),
        ("An essay on another prompt", FLAGGED): lambda text: dice.choice(others),
    }


def misspelt(text: str, dice: random.Random) -> str:
    """Long words lose a letter, or get the wrong vowel."""

    def wrong(word: str) -> str:
        at = dice.randrange(1, len(word) - 1)
        vowel = dice.choice("aeiou".replace(word[at], "")) if word[at] in "aeiou" else ""
        return word[:at] + vowel + word[at + 1 :]

    return _replace_some(text, lambda word: wrong(word) if len(word) > 4 else word, dice)


def ungrammatical(text: str, dice: random.Random) -> str:
    """Words lose their endings, or give way to those that sound like them."""

    def wrong(word: str) -> str:
        return _SOUND_ALIKES.get(word) or re.sub(r"(?<=...[kmnprtw])(s|ed|ing)$", "", word)

    return _replace_some(text, wrong, dice)


def _replace_some(text: str, wrong: Edit, dice: random.Random) -> str:
    changes = [(m.start(), new) for m in PLAIN_WORD.finditer(text) if (new := wrong(m[0])) != m[0]]
    count = min(len(changes), math.ceil(ERROR_SHARE * len(text.split())))
    chosen = dict(dice.sample(changes, count))
    return PLAIN_WORD.sub(lambda found: chosen.get(found.start(), found[0]), text)
