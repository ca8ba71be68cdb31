"""Messages as the page shows them. The process that reads uploads uses these too."""

import re
from typing import Any

from skipflow_tf.errors import Question, SkipFlowError
from skipflow_tf.marking.doubts import Doubts

_FLAG = re.compile(r"(?<![\w'/-])--(?=[a-z_]{4,})|`")  # Notices put a setting in backticks.


def without_flags(message: object) -> str:
    """For a person who has no command line: the sentences that name no flag, if there are any."""
    sentences = re.split(r"(?<=[.?]) (?=[A-Z`-])", re.sub(r"--scale=", "", str(message)))
    kept = [sentence for sentence in sentences if not _FLAG.search(sentence)]
    return " ".join(kept) or _FLAG.sub("", sentences[0])


def refused(error: SkipFlowError) -> dict[str, Any]:
    """With what would settle it."""
    reply: dict[str, Any] = {"error": without_flags(error)}
    if isinstance(error, Doubts):
        reply["doubts"] = [doubt._asdict() for doubt in error.doubts]
    if isinstance(error, Question):
        reply |= {"field": error.field, "choices": error.choices}
    return reply
