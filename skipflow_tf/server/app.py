"""The server's routes, and the page. `Service` does the scoring."""

import functools
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import anyio
from fastapi import FastAPI, File, Form, Request, UploadFile
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException
from starlette.responses import FileResponse, Response

import skipflow_tf
from skipflow_tf.data.scores import parse_scale, readings_of
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.keywords import as_keywords
from skipflow_tf.server import messages, uploads
from skipflow_tf.server.classes import class_routes
from skipflow_tf.server.examples import add_examples
from skipflow_tf.server.guard import Admission, Guard
from skipflow_tf.server.markbook import Reopening, markbook_routes
from skipflow_tf.server.messages import StrictJson, refusal
from skipflow_tf.server.predict import predict_routes
from skipflow_tf.server.service import Service, described
from skipflow_tf.server.settings import DEFAULT_NAME, Limits
from skipflow_tf.server.wording import refused
from skipflow_tf.serving.scorer import Scorer

if TYPE_CHECKING:
    from skipflow_tf.serving.across import AcrossScorer

_STATIC = Path(__file__).with_name("static")
_USUAL_LIMITS = Limits()

# The OpenAPI page would otherwise send the word "string".
OptionalField = Annotated[str | None, Form(examples=[""])]


def create_app(
    scorer: "Scorer | AcrossScorer",
    model_name: str = DEFAULT_NAME,
    token: str | None = None,
    limits: Limits = _USUAL_LIMITS,
    encoder: str | None = None,
) -> FastAPI:
    app = FastAPIOffline(
        title="SkipFlow",
        summary="Scores essays. The server keeps none of them.",
        version=skipflow_tf.__version__,
        redoc_url=None,
        responses={"4XX": {"model": messages.Refusal, "description": "A refusal"}},
        form_limits={"max_files": limits.essays},
        telemetry=dict.fromkeys(("tracing", "metrics", "logs", "auto_configure"), False),
    )
    app.state.limits = limits
    app.add_middleware(Admission, limits=limits)
    app.add_middleware(Guard, token=token)  # The last to be added is the first to see a request.
    for kind in (SkipFlowError, RequestValidationError, HTTPException):
        app.add_exception_handler(kind, _refuse)
    service = Service(scorer, limits, encoder)
    service.warm_up()
    file_work = anyio.CapacityLimiter(2)

    @app.post("/score", response_model=messages.Scores)
    async def score(body: messages.Essays) -> Response:
        """One row of scores for each text, in order."""
        return StrictJson(await service.score(body))

    @app.post("/explain")
    async def explain(body: messages.OneOfEssays) -> Response:
        """What one essay's score rests on, for each trait."""
        return StrictJson(await service.explain(body))

    @app.post("/annotate")
    async def annotate(body: messages.OneOfEssays) -> Response:
        """What is left out of one essay, and its misspellings. It needs no score."""
        return StrictJson(await service.annotate(body))

    @app.post("/read")
    async def read(
        files: list[UploadFile],
        text_column: OptionalField = None,
        file_column: OptionalField = None,
        encoding: OptionalField = None,
        name_column: OptionalField = None,
        page: Annotated[UploadFile | None, File(include_in_schema=False)] = None,
    ) -> Response:
        """The essays in spreadsheets, documents or a platform's zip, ready for /score."""
        columns = {"text": text_column, "name": name_column, "prompt": scorer.prompt_column}
        options = {"file_column": file_column, "encoding": encoding, "ranks": scorer.needs_batch}
        try:
            own = Reopening.model_validate_json(await page.read()).model_dump() if page else {}
        except ValueError:
            raise SkipFlowError("`page` is the page's own field. Leave it out.") from None
        return await anyio.to_thread.run_sync(
            lambda: uploads.read_files(files, limits, columns=columns, **options, **own),
            limiter=file_work,
        )

    @app.post("/sheet", response_class=Response)
    async def sheet(body: messages.Sheet) -> Response:
        """The rows and their scores as a spreadsheet."""
        service.check_count(len(body.rows))
        write = functools.partial(uploads.write_sheet, body.table(), body.format)
        return await anyio.to_thread.run_sync(write, limiter=file_work)

    @app.post("/gradebook")
    async def gradebook(body: messages.Gradebook) -> Response:
        """The file that the platform imports, in Base64, and how the marks convert."""
        service.check_count(len(body.rows))
        upload = await anyio.to_thread.run_sync(uploads.write_gradebook, body, limiter=file_work)
        return StrictJson(upload)

    @app.post("/scale")
    async def scale(body: messages.Scale) -> Response:
        """The points and labels of a scale, and its `choices` if a person may mean either."""
        own = parse_scale(body.scale)
        return StrictJson(described(own) | {"text": str(own), "choices": readings_of(body.scale)})

    @app.get("/scorer")
    async def describe() -> Response:
        """The scorer's prompts, traits and scales, and each advisory in plain words."""
        return StrictJson(service.description())

    @app.get("/health")
    async def health() -> Response:
        return StrictJson({"status": "ok"})

    @app.get("/", include_in_schema=False)
    async def page() -> Response:
        return FileResponse(_STATIC / "index.html")

    app.include_router(class_routes(service))
    app.include_router(markbook_routes(service))
    app.include_router(predict_routes(service, model_name))
    app.mount("/static", StaticFiles(directory=_STATIC))
    add_examples(app.openapi(), service, model_name)
    if token:
        _offer_authorization(app.openapi())
    return app


async def _refuse(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException) and isinstance(error.__cause__, UnicodeDecodeError):
        return refusal(400, messages.NOT_UTF8)
    if isinstance(error, HTTPException):
        return refusal(error.status_code, error.detail, error.headers)
    if isinstance(error, RequestValidationError):
        return refusal(400, messages.cause_of(error.errors()))
    assert isinstance(error, SkipFlowError)
    is_for_teachers = request.url.path.startswith(("/scale", "/gradebook", "/markbook"))
    cause = {} if is_for_teachers else {"error": as_keywords(str(error))}
    return StrictJson(refused(error) | cause, 400)


def _offer_authorization(schema: dict[str, Any]) -> None:
    """Gives the OpenAPI page a button for the token. `Guard` is what checks it."""
    schema["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    schema["security"] = [{"token": []}]
