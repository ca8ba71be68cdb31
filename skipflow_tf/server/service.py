"""What the routes ask of the scorer, kept off the thread that answers requests."""

import asyncio
import functools
import hashlib
import json
import logging
import logging.handlers
import re
import threading
from collections.abc import Awaitable, Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path, PurePath, PurePosixPath
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, cast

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
from skipflow_tf.serving.router import Route, Router
from skipflow_tf.serving.scorer import Scorer
from skipflow_tf.serving.traits import JointScorer
from skipflow_tf.storage import files

if TYPE_CHECKING:
    from skipflow_tf.serving.across import AcrossScorer

# A scorer as TensorFlow Serving sees it: models with names, each in numbered folders.

_ROOT_IN_CONTAINER = PurePosixPath("/models")


def parts_of(scorer: Scorer) -> dict[Route, Scorer]:
    """The scorer of each prompt and trait, loaded."""
    if isinstance(scorer, Router):
        return {route: load() for route, load in scorer.scorers.items()}
    return {} if scorer.needs_batch else {(None, None): scorer}


def servables(scorer: Scorer, name: str) -> dict[str, Scorer]:
    """By NAME-PROMPT-TRAIT. Traits that were fitted together are also NAME-PROMPT-traits."""
    named: dict[str, Scorer] = {}
    for route, part in [*parts_of(scorer).items(), *_wholes(scorer)]:
        own = re.sub(r"[^\w.-]", "_", "-".join(filter(None, (name, *route))))
        while own in named:
            own += "_"
        named[own] = part
    return named


def _wholes(scorer: Scorer) -> list[tuple[Route, Scorer]]:
    if isinstance(scorer, JointScorer):
        return [((None, "traits"), scorer)]
    joint = scorer.joint if isinstance(scorer, Router) else {}
    return [((prompt, "traits"), load()) for prompt, load in joint.items()]


def check_ordinary(scorer: Scorer) -> None:
    if scorer.needs_batch:
        raise SkipFlowError(
            "A scorer trained across prompts has no SavedModel. Use the `score` command to save "
            "one for a prompt, and serve that."
        )


def export(scorer: Scorer, base: Path, name: str, overwrite: bool = False) -> list[Path]:
    """Writes each model's next version, as BASE/NAME/1 and so on, and lists of the models."""
    check_ordinary(scorer)
    named, written = servables(scorer, name), []
    if any(part.card.engine != "saved_model" for part in named.values()):
        raise SkipFlowError("This model has no SavedModel, which TensorFlow Serving would need.")
    # Serving takes only absolute paths, and in its container the folder has another one.
    roots = {f"{name}.config": base.absolute(), f"{name}.docker.config": _ROOT_IN_CONTAINER}
    configs = {
        base / file: _config(root, named)
        for file, root in roots.items()
        if overwrite or _is_needed(base / file, root, named)
    }
    for own, part in named.items():
        versions = [int(path.name) for path in (base / own).glob("*") if path.name.isdecimal()]
        written.append(base / own / str(max(versions, default=0) + 1))
        part.save(written[-1])
    for path, config in configs.items():
        files.write_text(path, config)
    return [*written, *configs]


def _config(root: PurePath, models: Iterable[str]) -> str:
    entries = [
        f'  config {{ name: "{model}" model_platform: "tensorflow" '
        f"base_path: {_quoted(root / model)} }}\n"
        for model in models
    ]
    return f"model_config_list {{\n{''.join(entries)}}}\n"


def _is_needed(config: Path, root: PurePath, models: Iterable[str]) -> bool:
    """One that is there may have been edited, and needs no change to serve a new version."""
    if not config.exists():
        return True
    listed = config.read_text(encoding="utf-8", errors="replace")
    for model in models:
        if _quoted(root / model) not in listed:
            raise SkipFlowError(
                f"{config}: does not list {_quoted(root / model)}. Add that model to it, or pass "
                "--overwrite to replace the file."
            )
    return False


def _quoted(path: PurePath) -> str:
    return json.dumps(str(path), ensure_ascii=False)


# For a scorer trained across prompts: the ordinary scorer of the class that a request holds.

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


Result = TypeVar("Result")


class Service:
    def __init__(self, scorer: Scorer, limits: Limits) -> None:
        self.scorer, self._limits = scorer, limits
        self.batcher = Batcher()
        self.scoring = functools.partial(_score, scorer)
        self._parts = parts_of(scorer)
        self._classes = RecentClasses()
        self._slow_work = ThreadPoolExecutor(1, "explaining")

    def warm_up(self) -> None:
        """A model's first call takes seconds, which no request should wait for."""
        for part in self._parts.values():
            part.score(["An essay."])

    def description(self) -> dict[str, Any]:
        cards = {route: part.card for route, part in self._parts.items()}
        models = ", ".join(dict.fromkeys(card.model for card in cards.values()))
        models = models or "Trained across prompts"
        scales = {str(card.scale) for card in cards.values()}
        return {
            "summary": f"{models}, on the scale {scales.pop()}" if len(scales) == 1 else models,
            "models": [
                {"prompt": prompt, "trait": trait, "scale": _described(card.scale)}
                for (prompt, trait), card in cards.items()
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
            known = list(dict.fromkeys(prompt for prompt, _ in self._parts))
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
        if not (self.scorer.needs_batch or body.scale or body.anchors):
            return ForClass(self.scorer, [])
        (across, scale), essays = self._across(body), body.essays()

        def make() -> Scorer:
            return across.for_batch(map(_text_of, essays), scale, body.anchors)

        request = [essays, body.scale, body.anchors]
        return await self._classes.get(request, lambda: self._aside(lambda: with_notices(make)))

    def _across(self, body: Essays) -> tuple["AcrossScorer", ScoreScale]:
        if not self.scorer.needs_batch:
            raise SkipFlowError("`scale` and anchors are only for a scorer trained across prompts.")
        if not body.scale:
            raise SkipFlowError("This scorer was trained across prompts. Give a `scale`, as 1:6.")
        return cast("AcrossScorer", self.scorer), parse_scale(body.scale)

    async def _aside(self, work: Callable[[], Result]) -> Result:
        return await asyncio.wrap_future(self._slow_work.submit(work))


def _explain(scorer: Scorer, essay: Essay) -> dict[str, Any]:
    from skipflow_tf.serving.explanation import explain  # It needs TensorFlow, as EASE does not.

    return explain(scorer, _text_of(essay), essay.prompt)


def _score(scorer: Scorer, essays: Sequence[Essay]) -> Results:
    return records(scorer.score(map(_text_of, essays), [essay.prompt for essay in essays]))


def _text_of(essay: Essay) -> str:
    """With the advisories from reading its file."""
    return advised(essay.text, *essay.reading.split(";")) if essay.reading else essay.text


def _described(scale: ScoreScale) -> dict[str, Any]:
    return {"points": scale.points.tolist(), "labels": scale.labels}
