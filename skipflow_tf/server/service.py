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

from skipflow_tf.data.copies import copies_of
from skipflow_tf.data.dataset import ScoreScale
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.keywords import as_keywords
from skipflow_tf.models.across import FEWEST_ESSAYS, FEWEST_MARKS, USUAL_ENCODER
from skipflow_tf.readers import essay_to_score
from skipflow_tf.readers.cells import advised
from skipflow_tf.server.batching import MOST_SHARING, Batcher, Essay, Results
from skipflow_tf.server.messages import Essays, OneOfEssays, records
from skipflow_tf.server.settings import Limits
from skipflow_tf.server.wording import without_flags
from skipflow_tf.serving.across import AcrossScorer
from skipflow_tf.serving.advisories import PLAIN_WORDS
from skipflow_tf.serving.annotation import LEFT_OUT, annotated
from skipflow_tf.serving.classes import ReadClass
from skipflow_tf.serving.copied import as_copy
from skipflow_tf.serving.scorer import Scorer
from skipflow_tf.storage import scratch

if TYPE_CHECKING:
    from skipflow_tf.serving.marking import Marking

_MOST_KEPT, _MOST_ESSAYS, _MOST_SCORERS = 32, 20_000, 4
_SECONDS_KEPT = 1200  # Since it was last used. A teacher may take a while over one essay.

Result = TypeVar("Result")


class ForClass(NamedTuple):
    """The scorer for the essays that a request holds."""

    scorer: Scorer
    notices: list[str]  # Doubts about the marks, which the teacher should see.


class Reading(NamedTuple):
    read: ReadClass
    known: str  # By which the page can ask for it again.
    encoder: dict[str, str] | None  # Its `state`, if the class could be read with one.


class Service:
    def __init__(self, scorer: Scorer | AcrossScorer, limits: Limits, encoder: str | None) -> None:
        self.scorer, self._limits, self._encoder = scorer, limits, encoder
        self.batcher = Batcher()
        self.scoring = functools.partial(_score, scorer)
        self.routes = scorer.routes if isinstance(scorer, Scorer) else []
        self._classes = _Recent[ReadClass](_MOST_KEPT)
        self._scorers = _Recent[ForClass](_MOST_SCORERS)
        self._slow_work = ThreadPoolExecutor(1, "explaining")
        self._marking = ThreadPoolExecutor(1, "marking")  # A mark waits for no slow work.
        self._encoding = ThreadPoolExecutor(1, "encoding")  # Nor does a class wait for minutes.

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
            "checksum": self.scorer.checksum,
            "encoder": self._encoder or USUAL_ENCODER if self.scorer.needs_batch else None,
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
        if len(essays) > MOST_SHARING:  # They are a class, whichever batches they are scored in.
            prompts = [essay.prompt for essay in essays]
            scorer = await asyncio.to_thread(scorer.among, map(_text_of, essays), prompts)
        scoring = self.scoring if scorer is self.scorer else functools.partial(_score, scorer)
        scores = await self.with_copies(await self.batcher.run(scoring, essays), essays)
        if body.ids is not None:
            scores = [{"id": own} | row for own, row in zip(body.ids, scores, strict=True)]
        return {"scores": scores, "notices": notices} if notices else {"scores": scores}

    async def with_copies(self, scores: Results, essays: Sequence[Essay]) -> Results:
        """For one request's essays. The batcher may have scored them among other people's."""

        def find() -> dict[int, list[int]]:
            return copies_of(
                [essay_to_score(each.text) for each in essays], tasks=self.scorer.tasks
            )

        others = await asyncio.to_thread(find) if essays[1:] else {}
        return [
            own | as_copy(own, others.get(place, [None])[0]) for place, own in enumerate(scores)
        ]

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

    async def mark(self, body: Essays, reply: Callable[[ReadClass, "Marking"], Result]) -> Result:
        read = await self._ranked(body)
        return await self.marking(lambda: reply(read, _mark(read, body)))

    async def marking(self, work: Callable[[], Result]) -> Result:
        return await asyncio.wrap_future(self._marking.submit(work))

    async def for_page(
        self,
        known: str,
        body: Essays | None,
        prompts: list[str | None],
        groups: list[str],
        wants_encoder: bool,
    ) -> Reading:
        """The page sends the essays only when they are asked for. No mark waits for an encoder."""
        self.check_count(len(groups))
        texts = list(map(_text_of, body.essays())) if body else None
        if body and len(body.texts) != len(groups):
            raise SkipFlowError("`essays` needs one text for each student.")
        known = _key([body.essays(), prompts, groups]) if body else known
        reader = functools.partial(self._reader, texts, prompts, groups)
        read = await self._classes.get(known, reader(False), len(groups))
        if len(read.scores) != len(groups):
            raise HTTPException(409, "Send the essays again.")
        if not (read.ranked and (wants_encoder or self._encoder)):
            return Reading(read, known, {"state": "offered"} if read.ranked else None)
        better = self._classes.started(f"{known} encoder", reader(True), len(groups))
        if not better.done():
            return Reading(read, known, {"state": "reading"})
        if error := better.exception():
            self._classes.forget(f"{known} encoder")
            cause = without_flags(error) if isinstance(error, SkipFlowError) else "It failed."
            return Reading(read, known, {"state": "failed", "error": cause})
        return Reading(better.result(), known, {"state": "used"})

    def _reader(
        self, texts: list[str] | None, prompts: list[str | None], groups: list[str], encodes: bool
    ) -> Callable[[], Awaitable[ReadClass]]:
        def read() -> Awaitable[ReadClass]:
            if texts is None:
                raise HTTPException(409, "Send the essays again.")
            encoder = self._encoder or USUAL_ENCODER if encodes else None
            work = functools.partial(ReadClass.of, self.scorer, texts, prompts, groups, encoder)
            return self._aside(work, encodes)

        return read

    async def zipped(self, body: Essays) -> bytes:
        await self._ranked(body)  # It refuses an ordinary scorer, whose folder is not for sharing.
        scorer, _ = await self._scorer_for(body)
        return await self._aside(lambda: _zipped(scorer))

    async def _ranked(self, body: Essays) -> ReadClass:
        self.check(essays := body.essays())
        if not isinstance(self.scorer, AcrossScorer):
            raise SkipFlowError(
                "A class's `scale` and marks are only for the built-in scorer, or one that was "
                "trained across prompts."
            )
        prompts, groups = [each.prompt for each in essays], [""] * len(essays)
        encodes = bool(self._encoder) if body.encoder is None else body.encoder
        key = _key([essays, prompts, groups]) + " encoder" * encodes
        reader = self._reader(list(map(_text_of, essays)), prompts, groups, encodes)
        read = await self._classes.get(key, reader, len(essays))
        if read.obstacle:
            raise SkipFlowError(read.obstacle)
        return read

    async def _scorer_for(self, body: Essays) -> ForClass:
        if isinstance(self.scorer, Scorer) and not body.is_for_a_class:
            return ForClass(self.scorer, [])
        read = await self._ranked(body)

        def make() -> Scorer:
            scorer = (marking := _mark(read, body)).scorer(list(map(_text_of, body.essays())))
            marking.warn()
            return scorer

        request = _key(body.model_dump(exclude={"row", "ids"}))
        return await self._scorers.get(request, lambda: self._aside(lambda: _with_notices(make)))

    async def _aside(self, work: Callable[[], Result], is_encoding: bool = False) -> Result:
        lane = self._encoding if is_encoding else self._slow_work
        return await asyncio.wrap_future(lane.submit(work))


class _Recent(Generic[Result]):
    """Reading a class takes seconds, and each mark and each explanation needs it again.

    So the last few stay in memory for a while. They hold counts of words, and no essay.
    """

    def __init__(self, most: int) -> None:
        self._most = most
        self._kept: dict[str, tuple[asyncio.Future[Result], asyncio.TimerHandle, int]] = {}

    def started(
        self, key: str, make: Callable[[], Awaitable[Result]], essays: int = 0
    ) -> "asyncio.Future[Result]":
        """Requests that come while it is being made wait for the same one."""
        made = self.forget(key) or asyncio.ensure_future(make())
        while self._kept and (
            len(self._kept) >= self._most
            or essays + sum(own for _, _, own in self._kept.values()) > _MOST_ESSAYS
        ):
            self.forget(next(iter(self._kept)))
        expiry = asyncio.get_running_loop().call_later(_SECONDS_KEPT, self.forget, key)
        self._kept[key] = made, expiry, essays
        return made

    async def get(self, key: str, make: Callable[[], Awaitable[Result]], essays: int = 0) -> Result:
        try:
            return await asyncio.shield(self.started(key, make, essays))
        except Exception:
            self.forget(key)  # Its traceback holds the essays.
            raise

    def forget(self, key: str) -> "asyncio.Future[Result] | None":
        if key not in self._kept:
            return None
        made, expiry, _ = self._kept.pop(key)
        expiry.cancel()
        return made


def _key(request: object) -> str:
    return hashlib.sha256(json.dumps(request).encode()).hexdigest()


def _mark(read: ReadClass, body: Essays) -> "Marking":
    assert read.ranked
    return read.ranked.mark(body.scale or None, body.marks_by_trait(), body.guess_level)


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
    from skipflow_tf.serving.explanation import explain  # It imports TensorFlow.

    return explain(scorer, _text_of(essay), essay.prompt)


def _score(scorer: Scorer | AcrossScorer, essays: Sequence[Essay]) -> Results:
    assert isinstance(scorer, Scorer)  # The other kind makes one for each class.
    return records(scorer.score(map(_text_of, essays), [essay.prompt for essay in essays]))


def _text_of(essay: Essay) -> str:
    """With the advisories from reading its file."""
    return advised(essay.text, *essay.reading.split(";")) if essay.reading else essay.text


def described(scale: ScoreScale) -> dict[str, Any]:
    return {"points": scale.points.tolist(), "labels": scale.labels}
