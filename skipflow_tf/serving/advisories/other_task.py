"""When most of a batch is off topic, the scorer is the wrong one, and no student is at fault."""

import contextlib
import itertools
import logging
from collections.abc import Iterator, Sequence

import numpy as np

from skipflow_tf.serving.advisories.checks import TextChecks
from skipflow_tf.serving.advisories.wording import tokenize

FEWEST_ESSAYS = 10
# Of the usual use of the task's keywords. Padded essays can be off topic too, but on the dev essays
# of ASAP's fold 0 they keep 0.8 or more, where other prompts' have 0.6 or less.
_MOST_KEYWORDS = 0.7
# These compare an essay with the training essays, so they say nothing about one for another task.
_BESIDE_THE_POINT = ("off_topic", "too_short", "too_long", "filler", "low_confidence")

logger = logging.getLogger(__name__)


def blame_the_batch(
    flags: dict[str, np.ndarray], essays: Sequence[str], checks: TextChecks
) -> dict[str, np.ndarray]:
    """If over half of the essays are off topic, those raise `other_task` instead."""
    strays = flags["off_topic"] & ~flags["gibberish"]
    written = sum(bool(text.strip()) for text in essays)
    if written < FEWEST_ESSAYS or strays.sum() <= written / 2:
        return flags
    keywords = checks.topic.signals(tokenize(list(itertools.compress(essays, strays))))[:, 0]
    if np.median(keywords) > _MOST_KEYWORDS * checks.topic_norms.means[0]:
        return flags
    logger.warning(
        "warning: most of these essays seem to answer another task than the one that this scorer "
        "learnt, so their scores should not be used. Check the scorer's folder, or train one "
        "for new prompts with --across_prompts."
    )
    spared = {name: flags[name] & ~strays for name in _BESIDE_THE_POINT if name in flags}
    return {"other_task": strays, **flags, **spared}


@contextlib.contextmanager
def told_once() -> Iterator[None]:
    """For a file's many batches, and a prompt's many traits."""
    told = []

    def is_first(record: logging.LogRecord) -> bool:
        told.append(record)
        return len(told) == 1

    logger.addFilter(is_first)
    try:
        yield
    finally:
        logger.removeFilter(is_first)
