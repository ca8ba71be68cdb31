"""What is said about a file, which may be read more than once."""

import contextlib
import logging
from collections.abc import Iterator

from skipflow_tf.errors import SkipFlowError

_MOST_WARNINGS = 20

logger = logging.getLogger(__name__)


class Notices:
    """Gives each warning once, and stops before a file full of faults floods the screen."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._given: set[str] = set()

    def warn(self, row: int, cause: str) -> None:
        message = f"warning: {self._name}, row {row}: {cause}"
        if message in self._given or len(self._given) > _MOST_WARNINGS:
            return
        self._given.add(message)
        if len(self._given) > _MOST_WARNINGS:
            message += " Later rows with such faults are not listed."
        logger.warning("%s", message)


@contextlib.contextmanager
def reporting_failure(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SkipFlowError(f"{name}: cannot be read: {error.strerror or error}.") from error


@contextlib.contextmanager
def quietly() -> Iterator[None]:
    """Holds back the readers' notices."""
    readers = logging.getLogger(__package__)
    level = readers.level
    readers.setLevel(logging.ERROR)
    try:
        yield
    finally:
        readers.setLevel(level)
