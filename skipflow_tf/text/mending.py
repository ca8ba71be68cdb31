"""The answer in an essay: with ordinary spacing, and without the task's text or any repeats.

`graph_mending` does the work. It loads TensorFlow, so it is imported only then.
"""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from skipflow_tf.text.batches import batched
from skipflow_tf.text.task import NO_TASK, Task

if TYPE_CHECKING:
    from skipflow_tf.text.graph_mending import Mended


def mend(texts: Sequence[str], task: Task = NO_TASK) -> list[str]:
    """What `skipflow_plus` reads in place of each."""
    return [text.decode() for batch in _in_graph(texts, task) for text in batch.texts.numpy()]


def left_out(
    texts: Sequence[str], task: Task = NO_TASK, keep_last: bool = False
) -> list[dict[int, str]]:
    """For each, by position among its `spaced_words`: "task" or "repeat"."""
    found: list[dict[int, str]] = []
    for batch in _in_graph(texts, task, keep_last):
        own: list[dict[int, str]] = [{} for _ in range(len(batch.texts))]
        for kind, words in (("task", batch.given), ("repeat", batch.repeats)):
            for essay, place in words.numpy().tolist():
                own[essay][place] = kind
        found += own
    return found


def _in_graph(texts: Sequence[str], task: Task, keep_last: bool = False) -> Iterator["Mended"]:
    for batch in batched(texts, str):
        from skipflow_tf.backend import tf
        from skipflow_tf.text import graph_mending, graph_tokens

        with tf.device("CPU"):
            hashed = graph_mending.HashedTask.of(task)
            done = graph_mending.mend(graph_tokens.as_tensor(batch), hashed, keep_last)
        yield done
