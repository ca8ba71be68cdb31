"""What is worked out from a dataset's essays once, for all its folds."""

import dataclasses
import functools
import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from skipflow_tf.data.dataset import Dataset, Essays
from skipflow_tf.text.mending import mend
from skipflow_tf.text.task import NO_TASK, Task, task_of

Result = TypeVar("Result")


class Reading:
    """Each part is made when a fold first asks for it. Folds may share it across threads."""

    def __init__(self, dataset: Dataset, results: dict[Hashable, Any] | None = None) -> None:
        self.dataset, self._lock = dataset, threading.Lock()
        self._results = {} if results is None else results

    def once(self, work: Callable[..., Result], *arguments: Hashable) -> Result:
        """`work(*arguments)`, such as the tokens or the features of some texts."""
        with self._lock:
            if (key := (work, *arguments)) not in self._results:
                self._results[key] = work(*arguments)
            return self._results[key]

    @functools.cached_property
    def task(self) -> Task:
        return task_of(self.dataset)

    @property
    def mended(self) -> Essays:
        """This runs the graph, so the devices must have been set up."""
        texts = self.once(_mended, self.dataset.essays.texts, self.task)
        return dataclasses.replace(self.dataset.essays, texts=texts)

    def as_read(self, mends: bool) -> tuple[Essays, Task]:
        """By an engine that mends, or by one that does not."""
        return (self.mended, self.task) if mends else (self.dataset.essays, NO_TASK)

    def __reduce__(self) -> tuple:
        return in_worker, (self.dataset,)


def in_worker(dataset: Dataset) -> Reading:
    """A worker is sent the dataset anew with each fold, and keeps what it read of the latest."""
    return Reading(dataset, _results_for(dataset.checksum()))


@functools.lru_cache(maxsize=1)
def _results_for(checksum: str) -> dict[Hashable, Any]:
    return {}


def _mended(texts: tuple[str, ...], task: Task) -> tuple[str, ...]:
    # An essay that needs no mending is not held twice.
    pairs = zip(texts, mend(texts, task), strict=True)
    return tuple(text if new == text else new for text, new in pairs)
