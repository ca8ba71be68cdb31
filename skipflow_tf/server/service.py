"""What the routes ask of the scorer, kept off the thread that answers requests."""

import asyncio
import functools
import gc
import hashlib
import json
import logging
import logging.handlers
import shutil
import threading
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

from starlette.exceptions import HTTPException

from skipflow_tf.data.copies import copy_of
from skipflow_tf.data.dataset import ScoreScale
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.keywords import as_keywords
from skipflow_tf.models.across import FEWEST_ESSAYS, FEWEST_MARKS
from skipflow_tf.readers import essay_to_score
from skipflow_tf.readers.cells import advised
from skipflow_tf.server.batching import Batcher, Essay, Results
from skipflow_tf.server.messages import Essays, OneOfEssays, records
from skipflow_tf.server.settings import Limits
from skipflow_tf.serving.across import AcrossScorer
from skipflow_tf.serving.advisories import PLAIN_WORDS
from skipflow_tf.serving.annotation import LEFT_OUT, annotated
from skipflow_tf.serving.decisions import as_copy
from skipflow_tf.serving.scorer import Scorer
from skipflow_tf.storage import scratch

if TYPE_CHECKING:
    from skipflow_tf.serving.marking import Marking, RankedClass

_MOST_KEPT = 4
_SECONDS_KEPT = 1200  # Since it was last used. A teacher may take a while over one essay.

Result = TypeVar("Result")


class ForClass(NamedTuple):
    """The scorer for the essays that a request holds."""

    scorer: Scorer
    notices: list[str]  # Doubts about the anchors, which the teacher should see.


class Service:
    def __init__(self, scorer: Scorer | AcrossScorer, limits: Limits) -> None:
        self.scorer, self._limits = scorer, limits
        self.batcher = Batcher()
        self.scoring = functools.partial(_score, scorer)
        self.routes = scorer.routes if isinstance(scorer, Scorer) else []
        self._classes, self._scorers = _Recent["RankedClass"](), _Recent[ForClass]()
        self._slow_work = ThreadPoolExecutor(1, "explaining")
        self._marking = ThreadPoolExecutor(1, "marking")  # A mark waits for no slow work.

    def warm_up(self) -> None:
        """A model's first call takes seconds, which no request should wait for."""
        for route in self.routes:
            route.model().assess(["An essay."])

    def warm_up_for_classes(self) -> None:
        """Behind the page, which opens at once. TensorFlow loads while a teacher finds files."""
        if isinstance(self.scorer, AcrossScorer):
            essays = [f"This is the essay of student {n}." for n in range(FEWEST_ESSAYS)]
            self._slow_work.submit(self.scorer.read, essays)
            self._slow_work.submit(gc.freeze)

    def description(self) -> dict[str, Any]:
        models = ", ".join(dict.fromkeys(route.card.model for route in self.routes))
        is_built_in = isinstance(self.scorer, AcrossScorer) and self.scorer.is_built_in
        models = models or ("The built-in scorer" if is_built_in else "Trained across prompts")
        scale_of = {
            (route.prompt, name): trait.scale
            for route in self.routes
            for name, trait in zip(route.traits, route.card.traits, strict=True)
        }
        scales = set(map(str, scale_of.values()))
        return {
            "summary": f"{models}, on the scale {scales.pop()}" if len(scales) == 1 else models,
            "models": [
                {"prompt": prompt, "trait": trait, "scale": described(scale)}
                for (prompt, trait), scale in scale_of.items()
            ],
            "prompt_column": self.scorer.prompt_column,
            "traits": self.scorer.traits,
            "needs_batch": self.scorer.needs_batch,
            "built_in": is_built_in,
            "fewest_essays": FEWEST_ESSAYS if self.scorer.needs_batch else 1,
            "fewest_marks": FEWEST_MARKS if self.scorer.needs_batch else 0,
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
        scores = await self.with_copies(await self.batcher.run(scoring, essays), essays)
        return {"scores": scores, "notices": notices} if notices else {"scores": scores}

    async def with_copies(self, scores: Results, essays: Sequence[Essay]) -> Results:
        """For one request's essays. The batcher may have scored them among other people's."""

        def find() -> dict[int, int]:
            return copy_of([essay_to_score(each.text) for each in essays], tasks=self.scorer.tasks)

        others = await asyncio.to_thread(find) if essays[1:] else {}
        return [own | as_copy(own, others.get(place)) for place, own in enumerate(scores)]

    async def explain(self, body: OneOfEssays) -> dict[str, Any]:
        essay = self._chosen(body)
        scorer, _ = await self._scorer_for(body)
        return await self._aside(lambda: _explain(scorer, essay))

    async def annotate(self, body: OneOfEssays) -> dict[str, Any]:
        essay = self._chosen(body)
        routes = self.scorer.routes_for(essay.prompt) if isinstance(self.scorer, Scorer) else []
        model = routes[0].model() if routes else None
        pieces = await asyncio.to_thread(annotated, model, essay.text)
        kinds = (piece["left_out"] for piece in pieces)
        return {"essay": pieces, "left_out": {kind: LEFT_OUT[kind] for kind in kinds if kind}}

    def _chosen(self, body: OneOfEssays) -> Essay:
        self.check(essays := body.essays())
        if body.row >= len(essays):
            raise SkipFlowError(f"row: there is no essay at position {body.row}.")
        return essays[body.row]

    async def mark(self, body: Essays, reply: Callable[["Marking"], Result]) -> Result:
        ranked = await self._ranked(body)
        return await asyncio.wrap_future(self._marking.submit(lambda: reply(_mark(ranked, body))))

    async def zipped(self, body: Essays) -> bytes:
        await self._ranked(body)  # It refuses an ordinary scorer, whose folder is not for sharing.
        scorer, _ = await self._scorer_for(body)
        return await self._aside(lambda: _zipped(scorer))

    async def _ranked(self, body: Essays) -> "RankedClass":
        self.check(essays := body.essays())
        if not isinstance(across := self.scorer, AcrossScorer):
            raise SkipFlowError(
                "A class's `scale` and marks are only for the built-in scorer, or one that was "
                "trained across prompts."
            )
        return await self._classes.get(
            essays, lambda: self._aside(lambda: across.read(map(_text_of, essays)))
        )

    async def _scorer_for(self, body: Essays) -> ForClass:
        if isinstance(self.scorer, Scorer) and not body.is_for_a_class:
            return ForClass(self.scorer, [])
        ranked = await self._ranked(body)

        def make() -> Scorer:
            scorer = (marking := _mark(ranked, body)).scorer(list(map(_text_of, body.essays())))
            marking.warn()
            return scorer

        request = body.model_dump(exclude={"row"})
        return await self._scorers.get(request, lambda: self._aside(lambda: _with_notices(make)))

    async def _aside(self, work: Callable[[], Result]) -> Result:
        return await asyncio.wrap_future(self._slow_work.submit(work))


class _Recent(Generic[Result]):
    """Reading a class takes seconds, and each mark and each explanation needs it again.

    So the last few stay in memory for a while. They hold counts of words, and no essay.
    """

    def __init__(self) -> None:
        self._kept: dict[bytes, tuple[asyncio.Future[Result], asyncio.TimerHandle]] = {}

    async def get(self, request: object, make: Callable[[], Awaitable[Result]]) -> Result:
        """Requests that come while it is being made wait for the same one."""
        key = hashlib.sha256(json.dumps(request).encode()).digest()
        made = self._forget(key) or asyncio.ensure_future(make())
        if len(self._kept) == _MOST_KEPT:
            self._forget(next(iter(self._kept)))
        expiry = asyncio.get_running_loop().call_later(_SECONDS_KEPT, self._forget, key)
        self._kept[key] = made, expiry
        try:
            return await asyncio.shield(made)
        except Exception:
            self._forget(key)  # Its traceback holds the essays.
            raise

    def _forget(self, key: bytes) -> "asyncio.Future[Result] | None":
        if key not in self._kept:
            return None
        made, expiry = self._kept.pop(key)
        expiry.cancel()
        return made


def _mark(ranked: "RankedClass", body: Essays) -> "Marking":
    return ranked.mark(body.scale or None, body.marks_by_trait(), body.guess_level)


def _zipped(scorer: Scorer) -> bytes:
    with scratch.folder() as own:
        scorer.save(folder := Path(own, "scorer"))
        return Path(shutil.make_archive(str(folder), "zip", own, folder.name)).read_bytes()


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


def _score(scorer: Scorer | AcrossScorer, essays: Sequence[Essay]) -> Results:
    return records(scorer.score(map(_text_of, essays), [essay.prompt for essay in essays]))


def _text_of(essay: Essay) -> str:
    """With the advisories from reading its file."""
    return advised(essay.text, *essay.reading.split(";")) if essay.reading else essay.text


def described(scale: ScoreScale) -> dict[str, Any]:
    return {"points": scale.points.tolist(), "labels": scale.labels}
