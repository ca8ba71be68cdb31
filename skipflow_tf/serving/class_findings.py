"""What only a whole class shows: that the scorer learnt another task, or that essays share text.

Both are judged once, on a sample that no order or batching of the essays changes. Shared text is
flagged and still scored, since an essay's score must not depend on its class.
"""

import collections
import itertools
import zlib
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from skipflow_tf.data.copies import letters_of
from skipflow_tf.models.kind import MAX_CHARACTERS
from skipflow_tf.readers.cells import as_written, text_in
from skipflow_tf.serving.advisories import FEWEST_ESSAYS, TextChecks, logger
from skipflow_tf.serving.wording import tokenize
from skipflow_tf.text.task import shared_passages

SAMPLE_ESSAYS = 100
# Of the usual use of the task's keywords. Padded essays can be off topic too, but on the dev essays
# of ASAP's fold 0 they keep 0.8 or more, where other prompts' have 0.6 or less.
_MOST_KEYWORDS = 0.7
_NEARLY_ALL = 0.75  # If so many are off topic, the scorer is at fault whatever their keywords.
# These compare an essay with the training essays, so they say nothing about one for another task.
_BESIDE_THE_POINT = ("off_topic", "too_short", "too_long", "filler", "low_confidence")
_FOR_A_MAJORITY = 24  # Essays.
# So few essays that start or end alike have pasted something. Real ones quote less than this.
_FEWEST_PASTING, _PASTED_LETTERS = 3, 120


class Sample:
    """The distinct essays with the lowest checksums."""

    def __init__(self, texts: Iterable[str] = ()) -> None:
        self._kept: set[tuple[int, str]] = set()
        for text in texts:
            self.add(text)

    def add(self, text: str) -> None:
        written = str(text_in(as_written(text)))
        if written.strip() and len(text) <= MAX_CHARACTERS:
            self._kept.add((zlib.crc32(written.encode(errors="replace")), written))
        if len(self._kept) > SAMPLE_ESSAYS:
            self._kept.remove(max(self._kept))

    def essays(self) -> list[str]:
        """As they were written. None if they are too few to be a class."""
        return [text for _, text in sorted(self._kept)] if len(self._kept) >= FEWEST_ESSAYS else []


class Findings(NamedTuple):
    is_for_another_task: bool = False
    shared: tuple[bytes, ...] = ()  # The `letters_of` each passage, or of its start.

    @classmethod
    def about(cls, answers: Sequence[str], checks: TextChecks, right: Sequence[str]) -> "Findings":
        """`right` has passages that good answers share. Quotations of the task are spared too."""
        ends = collections.Counter(
            end
            for letters in set(map(letters_of, answers))
            if len(letters) > _PASTED_LETTERS
            for end in {letters[:_PASTED_LETTERS], letters[-_PASTED_LETTERS:]}
        )
        shared = {end for end, essays in ends.items() if essays >= _FEWEST_PASTING}
        shared |= {letters_of(each) for each in shared_passages(answers, _FOR_A_MAJORITY)}
        spared = list(map(letters_of, (checks.prompt_text, *right)))
        shared = {each for each in shared if not any(each in known for known in spared)}
        return cls(_are_for_another_task(answers, checks), tuple(shared))

    def have_shared_text(self, essays: Sequence[str]) -> np.ndarray:
        each = map(letters_of, essays) if self.shared else [b""] * len(essays)
        return np.array([any(passage in own for passage in self.shared) for own in each], bool)

    def with_blame(self, flags: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        """If the scorer is the wrong one, no student is at fault for being off topic."""
        if not self.is_for_another_task:
            return flags
        strays = flags["off_topic"] & ~flags["gibberish"]
        spared = {name: flags[name] & ~strays for name in _BESIDE_THE_POINT if name in flags}
        return {"other_task": strays, **flags, **spared}


def warn_of_another_task() -> None:
    logger.warning(
        "warning: most of these essays seem to answer another task than the one that this scorer "
        "learnt, so their scores should not be used. Check the scorer's folder, or train one "
        "for new prompts with `across_prompts`."
    )


def _are_for_another_task(answers: Sequence[str], checks: TextChecks) -> bool:
    flags = checks.check(answers)
    strays = list(itertools.compress(answers, flags["off_topic"] & ~flags["gibberish"]))
    if len(strays) <= len(answers) / 2:
        return False
    keywords = checks.topic.signals(tokenize(strays))[:, 0]
    are_nearly_all = len(strays) > _NEARLY_ALL * len(answers)
    return are_nearly_all or bool(
        np.median(keywords) <= _MOST_KEYWORDS * checks.topic_norms.means[0]
    )
