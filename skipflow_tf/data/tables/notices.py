"""Warnings about a file that is read more than once."""

import logging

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
