"""The page's own routes. It sends its markbook with the latest actions, and shows the reply.

They are no part of the API, and may change with the page.
"""

import asyncio
import dataclasses
from typing import Annotated, Any, Literal

from fastapi import APIRouter
from pydantic import Field, FiniteFloat
from starlette.responses import Response

from skipflow_tf.data.scores import parse_scale
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.marking import memory
from skipflow_tf.marking.conversion import Grades, as_text
from skipflow_tf.marking.doubts import Asking
from skipflow_tf.marking.gradebook import Sent, hand_back
from skipflow_tf.marking.markbook import MOST_TRAITS, Choices, Markbook
from skipflow_tf.marking.predictions import misfit
from skipflow_tf.marking.sheet import as_sheet, marked_columns
from skipflow_tf.marking.students import Student, read_again
from skipflow_tf.readers import CellValue
from skipflow_tf.server import uploads
from skipflow_tf.server.messages import Body, Essays, StrictJson, table_of
from skipflow_tf.server.service import Reading, Service
from skipflow_tf.server.view import view_of
from skipflow_tf.server.wording import refused
from skipflow_tf.serving.classes import ReadClass, fit_to


class Give(Body):
    do: Literal["give", "comment"]
    student: str  # Their `work`.
    trait: str = ""
    typed: str


class Accept(Body):
    """One essay's predictions, as the teacher saw them. With none, they are taken back."""

    do: Literal["accept"]
    student: str
    marks: dict[str, FiniteFloat | str]


class Together(Body):
    do: Literal["accept_rest", "renew", "take_back", "use_encoder", "drop_encoder"]


class SetUp(Body):
    do: Literal["set_up"]
    scale: str = Field(max_length=20_000)
    traits: list[str] | None = Field(None, max_length=10 * MOST_TRAITS)
    answers: dict[str, int] = {}


class Uploaded(Body):
    do: Literal["uploaded"]
    sent: Sent


Action = Annotated[Give | Accept | Together | SetUp | Uploaded, Field(discriminator="do")]


class Member(Body):
    work: str
    group: str = ""
    prompt: str | None = None


class Marked(Body):
    students: list[Member]
    known: str = Field("", description="From an earlier reply. It stands for `essays` for a while.")
    essays: Essays | None = None
    markbook: memory.Kept
    actions: list[Action] = []


class WithCells(Marked):
    columns: list[str]
    rows: list[list[CellValue]]
    text_column: str
    format: Literal["xlsx", "csv"] = "xlsx"


class ToHandBack(WithCells):
    gradebook_column: str | None = None
    gradebook_score: str | None = None
    grades: Grades | None = None
    replace_grades: bool = False


class Stored(Body):
    stored: dict[str, Any]  # All that the browser keeps.


class Reopening(Stored):
    answers: dict[str, int] = {}


def markbook_routes(service: Service) -> APIRouter:
    router = APIRouter(prefix="/markbook", include_in_schema=False)

    async def read(body: Marked) -> Reading:
        prompts, groups = [s.prompt for s in body.students], [s.group for s in body.students]
        encodes = body.markbook.encoder
        return await service.for_page(body.known, body.essays, prompts, groups, encodes)

    @router.post("")
    async def mark(body: Marked) -> Response:
        reading = await read(body)
        return StrictJson(await service.marking(lambda: _acted_on(body, reading)))

    @router.post("/sheet")
    async def sheet(body: WithCells) -> Response:
        reading = await read(body)

        def write() -> Response:
            book = _markbook(body, reading.read)
            added = marked_columns(reading.read.predict(book))
            return uploads.write_sheet(as_sheet(book, added), body.format)

        return await asyncio.to_thread(write)

    @router.post("/upload")
    async def upload(body: ToHandBack) -> Response:
        def write() -> dict[str, Any]:
            grades = None if body.grades is None else as_text(body.grades)
            choices = Choices(body.gradebook_column, body.gradebook_score, grades)
            made = hand_back(_markbook(body, reading.read), choices, body.replace_grades)
            return uploads.described(made) | {"sent": dataclasses.asdict(made.sent)}

        reading = await read(body)
        return StrictJson(await asyncio.to_thread(write))

    @router.post("/kept")
    async def kept(body: Stored) -> Response:
        """How many essays and marks each stored class has. None for one that is damaged."""
        classes = {name: memory.opened(each) for name, each in body.stored.items()}
        return StrictJson({name: own and own.counts() for name, own in classes.items()})

    return router


def _markbook(body: Marked, read: ReadClass) -> Markbook:
    students, prompt = [], read.scorer.prompt_column
    for each in body.students:
        key, _, stamp = each.work.partition(".")
        students.append(Student(key, stamp, each.group, each.prompt if prompt else None))
    book = body.markbook.markbook(students)
    if isinstance(body, WithCells):
        if len(body.rows) != len(students) or body.text_column not in body.columns:
            raise SkipFlowError("`rows` needs one item for each student, with their essay.")
        book.table = table_of(body.columns, body.rows)
        book.columns = dataclasses.replace(book.columns, text=body.text_column, prompt=prompt)
        own = zip(read_again(book.table, book.columns, students), students, strict=True)
        book.students = [dataclasses.replace(s, prompt=kept.prompt) for s, kept in own]
    fit_to(read.scorer, book)
    return book


def _acted_on(body: Marked, reading: Reading) -> dict[str, Any]:
    """An action that is refused changes nothing, and the others go on."""
    book, refusals = _markbook(body, reading.read), {}
    students = {student.work: student for student in book.students}
    for number, action in enumerate(body.actions):
        try:
            if isinstance(action, Give | Accept):
                if action.student not in students:
                    raise SkipFlowError("That essay has been replaced, so please mark it again.")
                _decide(book, students[action.student], action)
            elif isinstance(action, SetUp):
                book = _set_up(book, action)
            elif isinstance(action, Uploaded):
                action.sent.record_in(book)
            else:
                _decide_together(book, reading.read, action.do)
        except SkipFlowError as error:
            refusals[number] = refused(error)
    about = {"known": reading.known, "encoder": reading.encoder, "refused": refusals}
    return about | {"markbook": memory.kept(book), "view": view_of(book, reading.read)}


def _decide(book: Markbook, student: Student, action: Give | Accept) -> None:
    traits = action.marks if isinstance(action, Accept) else [action.trait] * (action.do == "give")
    if not set(traits) <= set(book.traits):
        raise SkipFlowError("The names of the marks have changed, so please give this one again.")
    if isinstance(action, Accept):
        for trait in action.marks or book.traits:
            book.accept(student, trait, action.marks.get(trait))
    elif action.do == "give":
        book.give(student, action.trait, action.typed)
    else:
        book.comment(student, action.typed)


def _decide_together(book: Markbook, read: ReadClass, what: str) -> None:
    if what == "take_back":
        return book.take_back_together()
    if what.endswith("encoder"):
        book.uses_encoder = what == "use_encoder"
        return None
    if (predictions := read.predict(book)).refusal:
        raise SkipFlowError(predictions.refusal)
    places = predictions.outdated() if what == "renew" else predictions.acceptable()
    return predictions.accept_together(places)


def _set_up(old: Markbook, action: SetUp) -> Markbook:
    book, asking, scale = old.copy(), Asking(action.answers), parse_scale(action.scale)
    prompts = {student.prompt for student in book.students}
    for (prompt, _), own in (book.scorers_scales or {}).items():
        if prompt in prompts and misfit(own, scale):
            raise SkipFlowError(
                f"This scorer gives {own}, so its scores are not marks on the scale {scale}. Give "
                "your rubric’s scale, and not the platform’s."
            )
    book.set_scale(scale, asking)
    if action.traits is not None:
        book.set_traits(action.traits, asking)
    return book
