"""The routes for marking a class. Each request holds the whole class, and all its marks so far."""

import contextlib
from collections.abc import AsyncIterator
from typing import TYPE_CHECKING, Any

from fastapi import APIRouter
from starlette.responses import Response

from skipflow_tf.server.messages import Essays, StrictJson, records
from skipflow_tf.server.service import Service, described
from skipflow_tf.serving.classes import ReadClass

if TYPE_CHECKING:
    from skipflow_tf.serving.marking import Marking


def class_routes(service: Service) -> APIRouter:
    @contextlib.asynccontextmanager
    async def lifespan(_: object) -> AsyncIterator[None]:
        service.warm_up_for_classes()
        yield

    router = APIRouter(lifespan=lifespan)

    @router.post("/class")
    async def mark(body: Essays) -> Response:
        """The ranking, the scores that follow from the marks so far, and the next essay to mark."""
        return StrictJson(await service.mark(body, _reply))

    @router.post("/class/scorer", response_class=Response)
    async def save(body: Essays) -> Response:
        """The folder of an ordinary scorer that gives the class these scores, as a zip."""
        headers = {"Content-Disposition": 'attachment; filename="scorer.zip"'}
        return Response(await service.zipped(body), headers=headers, media_type="application/zip")

    return router


def _reply(read: ReadClass, marking: "Marking") -> dict[str, Any]:
    from skipflow_tf.serving.marking import NO_SCORES

    predictions = read.predict(marking.book, marking.guesses_level)
    expected = {own.trait: own._asdict() | {"message": str(own)} for own in predictions.expected}
    traits = [
        {
            "trait": trait.name or None,
            "marks": len(trait.learnt),
            "no_scores": (why := trait.no_scores) and {"reason": why, "message": NO_SCORES[why]},
            "left_out": [{"row": row, "message": cause} for row, cause in trait.left_out.items()],
            "expected": expected.get(trait.name),
        }
        for trait in marking.traits
    ]
    return {
        "scale": marking.scale and described(marking.scale),
        "scores": records(read.with_copies(marking.scores)),
        "next": marking.next,
        "traits": traits,
        "acceptable": predictions.acceptable(),
        "refusal": predictions.refusal or None,
    }
