"""Advisories about an essay's wording: repeated text, copied prompt, off topic, gibberish."""

import dataclasses
import functools
import json
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from skipflow_tf.data.essays import FEWEST_SHARING
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.serving.advisories.language import Language
from skipflow_tf.serving.advisories.topic import TopicNorms, TopicWords
from skipflow_tf.serving.advisories.wording import copied_share, repeated_share, tokenize, words_of
from skipflow_tf.text.batches import batch_slices
from skipflow_tf.text.spelling import tidy
from skipflow_tf.text.token_batch import Tokens

ADVISORIES = ("repeated_text", "copied_prompt", "off_topic", "gibberish")
FLAG_RATE = 0.015  # The share of real essays that the advisories may flag between them.
RULE_RATE = 0.002  # The share for each rule but off topic, which is hardest and gets the rest.
PARTS = 5  # Each fifth of the training essays is measured by the other four.
SAMPLE_ESSAYS = 2_000  # Of each set. More would take longer, and change little.
SAMPLE_CHARACTERS = 4_000_000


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

    def to_json(self) -> dict[str, Any]:
        return json.loads(json.dumps(self, default=_fields))  # `asdict` takes ten times as long.

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "TextChecks":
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
        except SkipFlowError:
            raise
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise SkipFlowError(
                f"The advisories' settings are damaged ({type(error).__name__}: {error}). "
                "Restore the file, or train the model again."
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
