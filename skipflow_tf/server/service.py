"""What the routes ask of the scorer, kept off the thread that answers requests."""

import asyncio
import functools
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any, TypeVar, cast

from starlette.exceptions import HTTPException

from skipflow_tf.data.scale import ScoreScale
from skipflow_tf.data.scores import parse_scale
from skipflow_tf.data.tables.read_text import advised
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.server.batching import Batcher, Essay, Results
from skipflow_tf.server.messages import Essays, OneOfEssays, records
from skipflow_tf.server.new_prompts import ForClass, RecentClasses, with_notices
from skipflow_tf.server.servables import parts_of
from skipflow_tf.server.settings import Limits
from skipflow_tf.serving.advisories import PLAIN_WORDS
from skipflow_tf.serving.scorer import Scorer

if TYPE_CHECKING:
    from skipflow_tf.serving.across import AcrossScorer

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
