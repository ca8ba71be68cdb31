"""Advisories about an essay's wording. See docs/scoring.md."""

import dataclasses
import functools
import itertools
import json
import logging
import math
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from skipflow_tf.data.dataset import FEWEST_SHARING, ScoreScale
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.models.card import EXTRAS
from skipflow_tf.models.kind import Engine
from skipflow_tf.readers.cells import as_written, text_in
from skipflow_tf.readers.essay_text import seen_in
from skipflow_tf.serving.wording import (
    Language,
    TopicNorms,
    TopicWords,
    copied_share,
    repeated_share,
    tokenize,
    words_of,
)
from skipflow_tf.storage import files
from skipflow_tf.text.batches import Tokens, batch_slices
from skipflow_tf.text.danger import states_danger
from skipflow_tf.text.mending import left_out
from skipflow_tf.text.spelling import tidy, visible
from skipflow_tf.text.task import spaced_words

logger = logging.getLogger(__name__)

CHECKS_FILE = f"{EXTRAS}/advisories.json"

ADVISORIES = ("repeated_text", "copied_prompt", "off_topic", "gibberish")
FLAG_RATE = 0.01  # The share of real essays that the advisories may flag between them.
RULE_RATE = 0.002  # The share for each rule but off topic, which is hardest and gets the rest.
PARTS = 5  # Each fifth of the training essays is measured by the other four.
SAMPLE_ESSAYS = 2_000  # Of each set. More would take longer, and change little.
SAMPLE_CHARACTERS = 4_000_000

# For `rescore`. Chosen on the dev essays of ASAP's fold 0.
TOLERANCE = 0.02  # Of the scale. A raw score that moves further counts, even if it rounds alike.
LEAST_GLUED = 2  # One missing space among many is a slip like any other.
MOST_REPEATS = 2  # With repeats in more places, neither version need be the original.
_ANY_CHANGE = 1e-4

FEWEST_ESSAYS = 10  # Fewer are not judged as a class.

# Each advisory in one sentence, for a teacher.
PLAIN_WORDS = {
    "concern": "This seems to say that its writer is in danger, or to threaten someone. Read it "
    "now, and follow your school's procedure if it does.",
    "blank": "There is no writing to score.",
    "too_short": "This is shorter than almost every essay that the scorer learnt from.",
    "too_long": "This is far longer than the essays that the scorer learnt from.",
    "repeated_text": "Some passages appear more than once, which can raise the score.",
    "copied_prompt": "Much of this is copied from the wording of the task.",
    "off_topic": "This uses few of the words that essays on this task use, so it may be off topic.",
    "gibberish": "Many words are unfamiliar or in an unlikely order, as in another language.",
    "spacing": "Missing spaces or invisible characters have changed the score.",
    "word_order": "The words of a passage are in an unlikely order.",
    "filler": "A passage is unlike the other essays on this task. It may be padding, or only "
    "original, and no points were taken off for it.",
    "shared_text": "Several essays of the class have a passage in common, perhaps the task's "
    "wording. It was scored as part of the essay.",
    "low_confidence": "The scorer's models disagree about this essay more than they usually do.",
    "other_task": "The scorer seems to have learnt another task than this class was set, so do "
    "not use its scores.",
    "unknown_prompt": "The scorer has not learnt this essay's task, so it gives no score.",
    "not_english": "This does not seem to be in English, so it has no score.",
    "unreadable": "The file could not be read, so it has no score.",
    "copy": "This is nearly the same as another essay of the class.",
    "no_submission": "Nothing was handed in.",
    "same_name": "More than one student or file has this name, so a person must match the essay.",
    "several_files": "There are several files or attempts, and only one was scored.",
    "draft": "The student has not handed this in yet. It is still a draft.",
    "content_lost": "Some of the work, such as a picture, could not be read and was not scored.",
    "hidden_text": "The file has text that a reader would not see, which was left out.",
    "placeholder": "The file still has a template's placeholder text, which was left out.",
}


def is_concerning(essay: str) -> bool:
    """Of all that was handed in, and not only of what is scored."""
    return states_danger(seen_in(text_in(as_written(essay))))


def urgency(advisories: Collection[str]) -> int:
    """What they add to an essay's doubt, which is from 0 to 1, to give its `review_priority`."""
    return 3 if "concern" in advisories else int(any(advisories))


@dataclasses.dataclass(frozen=True)
class Thresholds:
    max_repeated_share: float
    max_copied_share: float
    min_topic_score: float
    max_unknown_share: float
    min_word_order: float

    def __post_init__(self) -> None:
        for name, value in dataclasses.asdict(self).items():
            if type(value) not in (int, float) or not math.isfinite(value):
                raise SkipFlowError(f"The threshold {name} is {value!r}. It must be a number.")


class _Measures(NamedTuple):
    """One row for each essay."""

    repeated: np.ndarray
    copied: np.ndarray
    topic_signals: np.ndarray
    unknown: np.ndarray
    word_order: np.ndarray

    @classmethod
    def of(
        cls, tokens: Tokens, prompt: Tokens, language: Language, topic: TopicWords
    ) -> "_Measures":
        return cls(
            repeated_share(tokens),
            copied_share(tokens, prompt),
            topic.signals(tokens),
            language.unknown_share(tokens),
            language.word_order(tokens),
        )


@dataclasses.dataclass(frozen=True, eq=False)
class TextChecks:
    thresholds: Thresholds
    prompt_text: str
    topic_norms: TopicNorms
    topic: TopicWords
    language: Language

    @classmethod
    def fit(
        cls,
        train_texts: Sequence[str],
        held_out_texts: Sequence[str],
        prompt_text: str | None,
        fewest_sharing: int = FEWEST_SHARING,
    ) -> "TextChecks":
        """Word statistics come from the training essays; thresholds, from both sets.

        A few hundred held-out essays are too few to place a 1% tail, so the training essays help,
        each measured by statistics that were fitted without it.
        """
        train, held_out = _sample(train_texts), _sample(held_out_texts)
        if train.essays == 0:
            raise SkipFlowError("No training essay has any words. Check the text column.")
        prompt = tokenize([prompt_text or ""])

        def statistics_of(tokens: Tokens) -> tuple[Language, TopicWords]:
            return Language.fit(tokens, fewest_sharing), TopicWords.fit(tokens, fewest_sharing)

        language, topic = statistics_of(train)
        parts = [_Measures.of(held_out, prompt, language, topic)]
        for part in range(PARTS):
            left_out = np.arange(train.essays) % PARTS == part
            rest, unseen = train.select(~left_out), train.select(left_out)
            parts.append(_Measures.of(unseen, prompt, *statistics_of(rest)))
        real = _Measures(*map(np.concatenate, zip(*parts, strict=True)))
        norms = TopicNorms.fit(real.topic_signals)
        return cls(_thresholds(real, norms), prompt_text or "", norms, topic, language)

    def check(self, texts: Sequence[str]) -> dict[str, np.ndarray]:
        """For each of ADVISORIES, which essays raise it. A blank essay raises none of them."""
        flags = np.zeros((len(ADVISORIES), len(texts)), bool)
        for batch in batch_slices(texts) if len(texts) else ():
            flags[:, batch] = self._check_batch(texts[batch])
        return dict(zip(ADVISORIES, flags, strict=True))

    def write(self, folder: Path) -> None:
        # A line for each field: indented, the word lists would take twice the room.
        fields = _fields(self).items()
        lines = (f'"{k}": {json.dumps(v, default=_fields, ensure_ascii=False)}' for k, v in fields)
        files.write_text(folder / CHECKS_FILE, "{\n" + ",\n".join(lines) + "\n}\n")

    @classmethod
    def read(cls, folder: Path) -> "TextChecks":
        saved = files.read_json(path := folder / CHECKS_FILE)
        try:
            checks = cls(
                Thresholds(**saved["thresholds"]),
                saved["prompt_text"],
                TopicNorms(**saved["topic_norms"]),
                TopicWords(**saved["topic"]),
                Language(**saved["language"]),
            )
            # Uses every entry, so that damage shows now and not halfway through a batch.
            checks.check([" ".join([*checks.language.words, *checks.topic.rates, "word"])])
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise SkipFlowError(
                f"{path}: is damaged ({error}). Restore the file, or train the model again."
            ) from error
        return checks

    @functools.cached_property
    def _prompt(self) -> Tokens:
        return tokenize([self.prompt_text])

    def _check_batch(self, texts: Sequence[str]) -> list[np.ndarray]:
        tokens, limits = tokenize(texts), self.thresholds
        measures = _Measures.of(tokens, self._prompt, self.language, self.topic)
        off_topic = self.topic_norms.score(measures.topic_signals) < limits.min_topic_score
        unknown = measures.unknown > limits.max_unknown_share
        shuffled = measures.word_order < limits.min_word_order
        has_words = tokens.lengths() > 0
        not_blank = [
            words or bool(tidy(text)) for words, text in zip(has_words, texts, strict=True)
        ]
        return [
            measures.repeated > limits.max_repeated_share,
            measures.copied > limits.max_copied_share,
            off_topic & has_words,
            np.where(has_words, unknown | shuffled, not_blank),
        ]


def _fields(record: Any) -> dict[str, Any]:
    return {field.name: getattr(record, field.name) for field in dataclasses.fields(record)}


def _sample(texts: Sequence[str]) -> Tokens:
    """A seeded sample of the essays that have words. A duplicate would vouch for its twin."""
    essays: dict[str, list[str]] = {}
    characters = 0
    for row in np.random.default_rng(0).permutation(len(texts)):
        if (text := texts[row]) not in essays and (words := words_of(text)):
            essays[text] = words
            characters += len(text)
        if len(essays) == SAMPLE_ESSAYS or characters > SAMPLE_CHARACTERS:
            break
    return Tokens.of(list(essays.values()))


def _thresholds(real: _Measures, norms: TopicNorms) -> Thresholds:
    """Each rule has a usual value, which gives way if it would flag too many real essays."""
    repeated = np.clip(-_low_tail(-real.repeated, RULE_RATE), 0.3, 0.45)  # Doubling gives 0.5.
    copied = np.clip(-_low_tail(-real.copied, RULE_RATE), 0.5, 0.9)
    known = 1 - np.median(real.unknown)
    unknown = np.clip(-_low_tail(-real.unknown, RULE_RATE), 1 - known / 2, 1 - known / 4)
    order = min(_low_tail(real.word_order, RULE_RATE), 0)
    flagged = (real.repeated > repeated) | (real.copied > copied)
    flagged |= (real.unknown > unknown) | (real.word_order < order)
    rate_left = max(FLAG_RATE - flagged.mean(), RULE_RATE)
    topic = _low_tail(norms.score(real.topic_signals), rate_left)
    return Thresholds(*(round(float(x), 3) for x in (repeated, copied, topic, unknown, order)))


def _low_tail(values: np.ndarray, rate: float) -> float:
    """The value that a share `rate` of new essays will fall below."""
    below_the_lowest = 1 / (len(values) + 1)
    if rate >= below_the_lowest:
        return float(np.quantile(values, rate, method="weibull"))
    # Too few essays to see so far: extend their lowest fifth as an exponential tail.
    knee = np.quantile(values, 0.2)
    spread = (knee - values[values <= knee]).mean()
    return float(values.min() - spread * math.log(below_the_lowest / rate))


class Version(NamedTuple):
    """An essay's text, as it would be without what `advisory` is about."""

    advisory: str
    text: str | None  # None if the essay is flagged whatever its score.
    tolerance: float = TOLERANCE


def versions_of(texts: Sequence[str]) -> list[tuple[int, Version]]:
    """With the row of each one's essay. Most essays have none."""
    later = left_out(texts)
    # A copy may stand after its original or before it.
    earlier = iter(left_out(list(itertools.compress(texts, later)), keep_last=True))
    return [
        (row, version)
        for row, (text, again) in enumerate(zip(texts, later, strict=True))
        for version in _versions(text, again, next(earlier) if again else {})
    ]


def rescore(
    versions: Sequence[tuple[int, Version]],
    raw: np.ndarray,
    engine: Engine,
    scales: Sequence[ScoreScale],
) -> dict[str, np.ndarray]:
    """Which essays raise each advisory, as [essays, traits], like their `raw` scores.

    Real essays have odd spacing and repeats now and then, so a flag goes up only where they move
    the score. That needs nothing fitted, and so works for any scorer.
    """
    flags = {name: np.zeros(raw.shape, bool) for name in ("repeated_text", "spacing")}
    texts = [version.text for _, version in versions if version.text is not None]
    scores = iter(engine.read(texts).raw_score if texts else raw[:0])
    for row, version in versions:
        if version.text is None:
            flags[version.advisory][row] = True
        else:
            each_trait = zip(raw[row], next(scores), scales, strict=True)
            flags[version.advisory][row] |= [_has_moved(*each, version) for each in each_trait]
    return flags


def _has_moved(written: float, tidied: float, scale: ScoreScale, version: Version) -> bool:
    gain = scale.to_unit(written) - scale.to_unit(tidied)
    points = scale.nearest(written) - scale.nearest(tidied)
    if version.advisory == "spacing":  # Here a loss counts too.
        gain, points = abs(gain), abs(points)
    return bool(points > 0 or gain > version.tolerance)


def _versions(text: str, again: Collection[int], before: Collection[int]) -> Iterator[Version]:
    seen, words = visible(text), spaced_words(text)
    if seen != text:  # Only a stored scorer's graph can tell the two apart.
        yield Version("spacing", seen)

    spaced = " ".join(words)
    parted = " ".join(seen.split()).count(". ")
    glued = spaced.count(". ") - parted
    if glued > parted:
        yield Version("spacing", spaced, _ANY_CHANGE)
    elif glued >= LEAST_GLUED:
        yield Version("spacing", spaced)

    places = sum(row - 1 not in again for row in again)
    if places > MOST_REPEATS:
        yield Version("repeated_text", None)
    elif places:
        for dropped in (again, before):
            yield Version("repeated_text", _without(dropped, words, seen))


def _without(dropped: Collection[int], words: Sequence[str], text: str) -> str:
    """The other words keep the spacing that they have in `text`."""
    ends = itertools.accumulate(words, lambda at, word: text.index(word, at) + len(word), initial=0)
    return "".join(
        text[a:b] for row, (a, b) in enumerate(itertools.pairwise(ends)) if row not in dropped
    )
