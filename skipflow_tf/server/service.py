"""What the routes ask of the scorer, kept off the thread that answers requests."""

import asyncio
import functools
import hashlib
import json
import logging
import logging.handlers
import threading
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from starlette.exceptions import HTTPException

from skipflow_tf.data.dataset import ScoreScale
from skipflow_tf.data.scores import parse_scale
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.keywords import as_keywords
from skipflow_tf.readers.cells import advised
from skipflow_tf.server.batching import Batcher, Essay, Results
from skipflow_tf.server.messages import Essays, OneOfEssays, records
from skipflow_tf.server.settings import Limits
from skipflow_tf.serving.advisories import PLAIN_WORDS
from skipflow_tf.serving.scorer import Scorer

if TYPE_CHECKING:
    from skipflow_tf.serving.across import AcrossScorer

_MOST_KEPT = 4
_SECONDS_KEPT = 600

Result = TypeVar("Result")


class ForClass(NamedTuple):
    """The scorer for the essays that a request holds."""

    scorer: Scorer
    notices: list[str]  # Doubts about the anchors, which the teacher should see.


class Service:
    def __init__(self, scorer: "Scorer | AcrossScorer", limits: Limits) -> None:
        self.scorer, self._limits = scorer, limits
        self.batcher = Batcher()
        self.scoring = functools.partial(_score, scorer)
        self.routes = scorer.routes if isinstance(scorer, Scorer) else []
        self._classes = _RecentClasses()
        self._slow_work = ThreadPoolExecutor(1, "explaining")

    def warm_up(self) -> None:
        """A model's first call takes seconds, which no request should wait for."""
        for route in self.routes:
            route.model().assess(["An essay."])

    def description(self) -> dict[str, Any]:
        models = ", ".join(dict.fromkeys(route.card.model for route in self.routes))
        models = models or "Trained across prompts"
        scale_of = {
            (route.prompt, name): trait.scale
            for route in self.routes
            for name, trait in zip(route.traits, route.card.traits, strict=True)
        }
        scales = set(map(str, scale_of.values()))
        return {
            "summary": f"{models}, on the scale {scales.pop()}" if len(scales) == 1 else models,
            "models": [
                {"prompt": prompt, "trait": trait, "scale": _described(scale)}
                for (prompt, trait), scale in scale_of.items()
            ],
            "prompt_column": self.scorer.prompt_column,
            "traits": self.scorer.traits,
            "needs_batch": self.scorer.needs_batch,
            "synthetic": self.scorer.synthetic,
            "advisories": PLAIN_WORDS,
            "max_essays": self._limits.essays,
            "max_megabytes": self._limits.megabytes,
        }

    def check_count(self, count: int) -> None:
        if count > (most := self._limits.essays):
            raise HTTPException(413, f"The request holds {count:,} essays. The limit is {most:,}.")

    def check(self, essays: Sequence[Essay], needs_prompts: bool = True) -> None:
        self.check_count(len(essays))
        has_prompts = any(essay.prompt is not None for essay in essays)
        if essays and needs_prompts and self.scorer.prompt_column and not has_prompts:
            known = list(dict.fromkeys(route.prompt for route in self.routes))
            raise SkipFlowError(f"Give each essay's prompt. There is a model for each of {known}.")

    async def score(self, body: Essays) -> dict[str, Any]:
        self.check(essays := body.essays())
        scorer, notices = await self._scorer_for(body)
        scoring = self.scoring if scorer is self.scorer else functools.partial(_score, scorer)
        scores = await self.batcher.run(scoring, essays)
        return {"scores": scores, "notices": notices} if notices else {"scores": scores}

    async def explain(self, body: OneOfEssays) -> dict[str, Any]:
        self.check(essays := body.essays())
        if body.row >= len(essays):
            raise SkipFlowError(f"row: there is no essay at position {body.row}.")
        scorer, _ = await self._scorer_for(body)
        return await self._aside(lambda: _explain(scorer, essays[body.row]))

    async def pick_anchors(self, body: Essays) -> dict[str, Any]:
        self.check(essays := body.essays())
        across, scale = self._across(body)
        rows = await self._aside(lambda: across.pick_anchors(map(_text_of, essays)))
        return {"rows": list(map(int, rows)), "scale": _described(scale)}

    async def _scorer_for(self, body: Essays) -> ForClass:
        if isinstance(self.scorer, Scorer) and not (body.scale or body.anchors):
            return ForClass(self.scorer, [])
        (across, scale), essays = self._across(body), body.essays()

        def make() -> Scorer:
            return across.for_batch(map(_text_of, essays), scale, body.anchors)

        request = [essays, body.scale, body.anchors]
        return await self._classes.get(request, lambda: self._aside(lambda: _with_notices(make)))

    def _across(self, body: Essays) -> tuple["AcrossScorer", ScoreScale]:
        if isinstance(self.scorer, Scorer):
            raise SkipFlowError("`scale` and anchors are only for a scorer trained across prompts.")
        if not body.scale:
            raise SkipFlowError("This scorer was trained across prompts. Give a `scale`, as 1:6.")
        return self.scorer, parse_scale(body.scale)

    async def _aside(self, work: Callable[[], Result]) -> Result:
        return await asyncio.wrap_future(self._slow_work.submit(work))


class _RecentClasses:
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


def _with_notices(make: Callable[[], Scorer]) -> ForClass:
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


def _explain(scorer: Scorer, essay: Essay) -> dict[str, Any]:
    from skipflow_tf.serving.explanation import explain  # It needs TensorFlow, as EASE does not.

    return explain(scorer, _text_of(essay), essay.prompt)


def _score(scorer: "Scorer | AcrossScorer", essays: Sequence[Essay]) -> Results:
    return records(scorer.score(map(_text_of, essays), [essay.prompt for essay in essays]))


def _text_of(essay: Essay) -> str:
    """With the advisories from reading its file."""
    return advised(essay.text, *essay.reading.split(";")) if essay.reading else essay.text


def _described(scale: ScoreScale) -> dict[str, Any]:
    return {"points": scale.points.tolist(), "labels": scale.labels}
