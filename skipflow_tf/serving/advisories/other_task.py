"""When most of a batch is off topic, the scorer is the wrong one, and no student is at fault."""

import contextlib
import logging
from collections.abc import Iterator

import numpy as np

FEWEST_ESSAYS = 10
# These compare an essay with the training essays, so they say nothing about one for another task.
_BESIDE_THE_POINT = ("off_topic", "too_short", "too_long", "filler", "low_confidence")

logger = logging.getLogger(__name__)


def blame_the_batch(flags: dict[str, np.ndarray], scored: np.ndarray) -> dict[str, np.ndarray]:
    """If over half of the `scored` essays are off topic, those raise `other_task` instead."""
    strays = flags["off_topic"] & ~flags["gibberish"]
    if scored.sum() < FEWEST_ESSAYS or strays.sum() <= scored.sum() / 2:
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
