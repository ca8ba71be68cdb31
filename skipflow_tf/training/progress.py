"""One bar for all the folds of a command, with the time left."""

import collections
import logging
import sys
from collections.abc import Hashable, Mapping

from tqdm import tqdm

logger = logging.getLogger(__name__)

_BAR = "{desc} {percentage:3.0f}%|{bar}| {elapsed} so far, at most {remaining} left"
_LINE = "{desc} {percentage:3.0f}%, {elapsed} so far, at most {remaining} left"


class Progress:
    """Counts epochs. Where standard error is not a terminal, it logs a line now and then."""

    def __init__(self, most_epochs: Mapping[Hashable, int]) -> None:
        self._left = collections.Counter(most_epochs)
        on_terminal = sys.stderr.isatty()
        self._bar = tqdm(
            total=self._left.total(),
            desc="Training",
            bar_format=_BAR if on_terminal else _LINE,
            file=sys.stderr if on_terminal else _LoggedLines(),
            mininterval=0.5 if on_terminal else 20,
            maxinterval=60,
            miniters=1,
            delay=0.1,
            smoothing=0,
            leave=False,
        )

    def epoch_done(self, fold: Hashable) -> None:
        if not self._bar.n:
            self._bar.unpause()  # Starting up and tracing would inflate the time left.
        if self._left[fold]:
            self._left[fold] -= 1
            self._bar.update()

    def fold_done(self, fold: Hashable, message: str) -> None:
        self._bar.total -= self._left.pop(fold, 0)  # The epochs that stopping early saved.
        self._bar.clear()
        logger.info(message)

    def close(self) -> None:
        self._bar.close()


class _LoggedLines:
    def write(self, text: str) -> None:
        if text.strip():
            logger.info(text.strip())

    def flush(self) -> None:
        pass
