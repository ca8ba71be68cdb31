"""The bodies of requests and replies, which are also the OpenAPI page's schemas."""

import json
import math
from collections.abc import Mapping, Sequence
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, StrictInt, model_validator
from starlette.responses import JSONResponse

from skipflow_tf.errors import SkipFlowError
from skipflow_tf.marking.conversion import Grades
from skipflow_tf.marking.markbook import MOST_TRAITS
from skipflow_tf.readers import CellValue, Row, Table, cell_text
from skipflow_tf.readers.sheet import carried_names
from skipflow_tf.server.batching import Essay

NOT_UTF8 = "The body is not UTF-8."


class StrictJson(JSONResponse):
    """In ASCII, since a text may hold half of a surrogate pair."""

    def render(self, content: Any) -> bytes:
        return json.dumps(content, allow_nan=False, separators=(",", ":")).encode()


class Refusal(BaseModel):
    error: str = Field(description="The cause, in one line.")


def refusal(status: int, cause: str, headers: Mapping[str, str] | None = None) -> StrictJson:
    return StrictJson({"error": cause}, status, headers)


def cause_of(errors: Sequence[Any]) -> str:
    """The first of pydantic's errors, without the input that it quotes."""
    error = next((each for each in errors if each["type"] == "extra_forbidden"), errors[0])
    _, *place = error["loc"]
    if error["type"] == "json_invalid":
        return f"The body is not JSON: {error['ctx']['error']} at character {place[0]}."
    where = "".join(f"[{part}]" if isinstance(part, int) else f".{part[:40]}" for part in place)
    unknown = error["type"] == "extra_forbidden"
    cause = "There is no such field; /docs lists them" if unknown else error["msg"]
    return f"{where.lstrip('.') or 'The body'}: {cause.removeprefix('Value error, ')}."


def records(columns: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Columns of arrays as rows of JSON's values, where NaN is null and 3.0 is 3."""

    def plain(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(plain, value))
        if isinstance(value, float):
            return None if not math.isfinite(value) else int(value) if value % 1 == 0 else value
        return value

    rows = zip(*(map(plain, cells.tolist()) for _, cells in columns.items()), strict=True)
    names = list(columns)
    return [dict(zip(names, row, strict=True)) for row in rows]


def table_of(columns: list[str], cells: Sequence[Sequence[CellValue]]) -> Table:
    if not columns or any(len(row) != len(columns) for row in cells):
        raise SkipFlowError("Each of `rows` needs one cell for each of `columns`.")
    if len(set(columns)) < len(columns):
        raise SkipFlowError("`columns` has a name twice.")
    rows = [
        Row(number, dict(zip(columns, own, strict=True))) for number, own in enumerate(cells, 2)
    ]
    return Table("The class", columns, rows.__iter__)


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Mark(Body):
    row: int = Field(description="The essay's position, from 0.")
    mark: FiniteFloat | str = Field(description="The score or the label that a person gave it.")
    trait: str | None = None


class Essays(Body):
    texts: list[str | None] = Field(fail_fast=True, description="null is a blank essay.")
    ids: list[StrictInt | str] | None = Field(None, description="Yours, to be handed back.")
    prompts: list[str | None] | None = Field(
        None, description="Each essay's prompt, if there is a model for each."
    )
    reading: list[str] | None = Field(
        None, description="For texts that come from /read: each one's `reading`."
    )
    scale: str | None = Field(
        None, description="This and the rest are for marking a class. Its scale, such as 1:6."
    )
    traits: list[str] = Field([], max_length=MOST_TRAITS, description="If each essay has several.")
    marks: list[Mark] = Field([], fail_fast=True, description="In the order they were given.")
    guess_level: bool = Field(False, description="Gives scores even with no marks.")
    encoder: bool | None = Field(None, description="Whether to use one. Else, as `--encoder` says.")

    @model_validator(mode="before")
    @classmethod
    def _prompts_as_text(cls, body: Any) -> Any:
        if isinstance(body, dict) and isinstance(prompts := body.get("prompts"), list):
            body["prompts"] = [cell_text(p) if isinstance(p, int | float) else p for p in prompts]
        return body

    @model_validator(mode="after")
    def _one_for_each_text(self) -> Self:
        for name in ("ids", "prompts", "reading"):
            if (given := getattr(self, name)) is not None and len(given) != len(self.texts):
                raise ValueError(f"`{name}` has {len(given)} items and `texts` {len(self.texts)}")
        return self

    @model_validator(mode="after")
    def _marks_have_traits(self) -> Self:
        marked = {mark.trait for mark in self.marks}
        if marked - set(self.traits) if self.traits else marked - {None}:
            raise ValueError("Each mark's `trait` must be one of `traits`, if there are any")
        return self

    @property
    def is_for_a_class(self) -> bool:
        return any((self.scale, self.traits, self.marks, self.guess_level))

    def marks_by_trait(self) -> dict[str | None, dict[int, float | str]]:
        """Of two marks for one essay, the later counts."""
        traits: list[str | None] = [*self.traits] or [None]
        given: dict[str | None, dict[int, float | str]] = {trait: {} for trait in traits}
        for each in self.marks:
            given[each.trait][each.row] = each.mark
        return given

    def essays(self) -> list[Essay]:
        absent = [None] * len(self.texts)
        texts = [text or "" for text in self.texts]
        return list(map(Essay, texts, self.prompts or absent, self.reading or absent))


class OneOfEssays(Essays):
    row: int = Field(0, ge=0, description="The position of the essay to explain.")


class Score(BaseModel):
    """The columns that `skipflow score` adds. With traits: TRAIT_score, TRAIT_low and so on."""

    model_config = ConfigDict(extra="allow")

    id: int | str | None = Field(None, description="If the request has `ids`.")
    score: float | None
    raw_score: float | None
    low: float | None
    high: float | None
    advisories: str = Field(description="Reasons for a person to read the essay, joined by ;")
    needs_review: bool
    review_priority: float
    scorer: str | None = Field(description="The scorer's checksum.")
    copy_of: int | None = Field(description="The position of an essay that is nearly the same.")


class Scores(BaseModel):
    scores: list[Score]
    notices: list[str] = Field([], description="Any doubts about the marks.")


class Scale(Body):
    scale: str = Field(max_length=20_000, description="As a person writes it: 1 to 6, or A-F.")


class Rows(Body):
    columns: list[str]
    rows: list[list[CellValue]] = Field(description="The `cells` that /read gave.")
    scores: list[dict[str, CellValue]] = Field(description="The columns to add to each row.")

    @model_validator(mode="after")
    def _is_a_table(self) -> Self:
        if len(self.scores) != len(self.rows):
            raise ValueError("`scores` needs one item for each of `rows`")
        if any(each.keys() != self.scores[0].keys() for each in self.scores):
            raise ValueError("Each of `scores` needs the same fields")
        return self

    def table(self) -> Table:
        added = list(self.scores[0]) if self.scores else []
        rows = [
            [*cells, *map(own.get, added)]
            for cells, own in zip(self.rows, self.scores, strict=True)
        ]
        return table_of([*carried_names(self.columns, added), *added], rows)


class Sheet(Rows):
    format: Literal["xlsx", "csv"] = "xlsx"


class Gradebook(Rows):
    """A sheet that was made from a platform's download. The rest are as the flags of `score`."""

    scale: str | None = None
    gradebook_column: str | None = None
    gradebook_score: str | None = None
    grades: Grades | None = None
    replace_grades: bool = False
