"""The routes for marking a class. Each request holds the whole class, and all its marks so far."""

import contextlib
import dataclasses
from collections.abc import AsyncIterator
from typing import TYPE_CHECKING, Any

from fastapi import APIRouter
from starlette.responses import Response

from skipflow_tf.server.messages import Essays, StrictJson, records
from skipflow_tf.server.service import Service, described
from skipflow_tf.serving.marks import NO_SCORES, Progress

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
        reply = await service.mark(body, _reply)
        scores = await service.with_copies(reply["scores"], body.essays())
        return StrictJson(reply | {"scores": scores})

    @router.post("/class/scorer", response_class=Response)
    async def save(body: Essays) -> Response:
        """The folder of an ordinary scorer that gives the class these scores, as a zip."""
        headers = {"Content-Disposition": 'attachment; filename="scorer.zip"'}
        return Response(await service.zipped(body), headers=headers, media_type="application/zip")

    @router.post("/anchors")
    async def anchors(body: Essays) -> Response:
        """Ten essays for a person to mark, in the class's order."""
        return StrictJson(await service.mark(body, _anchors))

    return router


def _reply(marking: "Marking") -> dict[str, Any]:
    return {
        "scale": marking.scale and described(marking.scale),
        "scores": records(marking.scores),
        "next": marking.next,
        "traits": [{"trait": trait} | _progress(own) for trait, own in marking.progress.items()],
    }


def _anchors(marking: "Marking") -> dict[str, Any]:
    return {"rows": sorted(marking.next), "scale": marking.scale and described(marking.scale)}


def _progress(own: Progress) -> dict[str, Any]:
    reason, recent = own.no_scores, own.recent
    foretold = [each._asdict() for each in recent.marks] if recent else []
    return {
        "marks": own.marks,
        "no_scores": reason and {"reason": reason, "message": NO_SCORES[reason]},
        "left_out": [{"row": row, "message": cause} for row, cause in own.left_out.items()],
        "recent": recent and dataclasses.asdict(recent) | {"marks": foretold},
    }
