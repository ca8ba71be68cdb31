"""Messages and scales as the page shows them. The process that reads uploads uses these too."""

import re
from typing import Any

from skipflow_tf.data.dataset import ScoreScale

_FLAG = re.compile(r"(?<![\w'/-])--(?=[a-z_]{4,})|`")  # Notices put a setting in backticks.


def without_flags(message: object) -> str:
    """For a person who has no command line: the sentences that name no flag, if there are any."""
    sentences = re.split(r"(?<=[.?]) (?=[A-Z`-])", re.sub(r"--scale=", "", str(message)))
    kept = [sentence for sentence in sentences if not _FLAG.search(sentence)]
    return " ".join(kept) or _FLAG.sub("", sentences[0])


def stated(scale: ScoreScale) -> dict[str, Any]:
    """`parse_scale` reads its `text` back."""
    return {"points": scale.points.tolist(), "labels": scale.labels, "text": str(scale)}
