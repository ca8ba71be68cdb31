"""For a scorer trained across prompts: the ordinary scorer of the class that a request holds."""

import asyncio
import hashlib
import json
import logging
import logging.handlers
import threading
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from skipflow_tf.api.keywords import as_keywords
from skipflow_tf.serving.scorer import Scorer

_MOST_KEPT = 4
_SECONDS_KEPT = 600


class ForClass(NamedTuple):
    scorer: Scorer
    notices: list[str]  # Doubts about the anchors, which the teacher should see.


class RecentClasses:
    """Making a class's scorer takes seconds, and each explanation needs it again.

    So the last few stay in memory for a while. They hold counts of words, and no essay.
    """

    def __init__(self) -> None:
        self._kept: dict[bytes, ForClass] = {}

    async def get(self, request: object, make: Callable[[], Awaitable[ForClass]]) -> ForClass:
        key = hashlib.sha256(json.dumps(request).encode()).digest()
        if not (found := self._kept.get(key)):
            found = await make()
            self._kept = dict([*self._kept.items(), (key, found)][-_MOST_KEPT:])
            asyncio.get_running_loop().call_later(_SECONDS_KEPT, self._forget, key)
        return found

    def _forget(self, key: bytes) -> None:
        self._kept.pop(key, None)


def with_notices(make: Callable[[], Scorer]) -> ForClass:
    said, thread = logging.handlers.BufferingHandler(100), threading.get_ident()
    said.addFilter(lambda record: record.thread == thread and record.levelno >= logging.WARNING)
    package = logging.getLogger("skipflow_tf")
    package.addHandler(said)
    try:
        scorer = make()
    finally:
        package.removeHandler(said)
    notices = [record.getMessage().removeprefix("warning: ") for record in said.buffer]
    return ForClass(scorer, list(map(as_keywords, notices)))
