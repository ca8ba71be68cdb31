"""Lets many requests share one scorer, in two lanes with a thread each.

A call of the scorer has a fixed cost, so in the quick lane the small requests that are waiting
share a call. In the slow lane, large requests take turns, in the batches that `score` would make.
"""

import asyncio
import contextlib
import dataclasses
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

from skipflow_tf.models.kind import MAX_CHARACTERS
from skipflow_tf.serving.advisories import FEWEST_ESSAYS
from skipflow_tf.text.batches import batched

# More would be judged as a class, and one caller's essays could change another's advisories.
MOST_SHARING = FEWEST_ESSAYS - 1
_MOST_LINGER_SECONDS = 0.03


class Essay(NamedTuple):
    text: str
    prompt: str | None = None
    reading: str | None = None  # The reader's advisories, if the text has been through it.


Results = list[dict[str, Any]]
Scoring = Callable[[Sequence[Essay]], Results]


@dataclasses.dataclass(frozen=True, eq=False)
class _Job:
    scoring: Scoring
    essays: Sequence[Essay]
    done: asyncio.Future[Results]


class Batcher:
    def __init__(self) -> None:
        self._quick, self._slow = ThreadPoolExecutor(1, "quick"), ThreadPoolExecutor(1, "slow")
        self._waiting: list[_Job] = []
        self._worker: asyncio.Task | None = None
        self._all_here = asyncio.Event()
        self._expected, self._linger = 0, 0.0

    async def run(self, scoring: Scoring, essays: Sequence[Essay]) -> Results:
        """One result for each essay. Requests with the same `scoring` may share a call of it."""
        if 0 < len(essays) <= MOST_SHARING and sum(len(e.text) for e in essays) <= MAX_CHARACTERS:
            return await self._submit(scoring, essays)
        results: Results = []
        for batch in batched(essays, lambda essay: essay.text):
            results += await asyncio.wrap_future(self._slow.submit(scoring, batch))
        return results

    def _submit(self, scoring: Scoring, essays: Sequence[Essay]) -> asyncio.Future[Results]:
        job = _Job(scoring, essays, asyncio.get_running_loop().create_future())
        self._waiting.append(job)
        if len(self._waiting) >= self._expected:
            self._all_here.set()
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        return job.done

    async def _work(self) -> None:
        while self._waiting:
            # Callers who were just answered tend to be back at once, and waiting half a call for
            # them costs less than another call would. A lone caller never waits.
            if len(self._waiting) < self._expected:
                self._all_here.clear()
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(self._all_here.wait(), self._linger)
            started = time.perf_counter()
            await self._score(jobs := self._take_turn())
            self._expected = min(len(jobs) + len(self._waiting), MOST_SHARING)
            self._linger = min((time.perf_counter() - started) / 2, _MOST_LINGER_SECONDS)

    def _take_turn(self) -> list[_Job]:
        """The job that has waited longest, and any others that fit beside it."""
        jobs, room = [], MOST_SHARING
        for job in self._waiting:
            if job.scoring is self._waiting[0].scoring and len(job.essays) <= room:
                jobs.append(job)
                room -= len(job.essays)
        self._waiting = [job for job in self._waiting if job not in jobs]
        return jobs

    async def _score(self, jobs: list[_Job]) -> None:
        essays = [essay for job in jobs for essay in job.essays]
        try:
            results = await asyncio.wrap_future(self._quick.submit(jobs[0].scoring, essays))
        except Exception as error:
            if len(jobs) > 1:  # One request's fault must not fail the others.
                for job in jobs:
                    await self._score([job])
            elif not jobs[0].done.cancelled():
                jobs[0].done.set_exception(error)
            return
        for job in jobs:
            own, results = results[: len(job.essays)], results[len(job.essays) :]
            if not job.done.cancelled():
                job.done.set_result(own)
