"""TensorFlow Serving's REST routes, with the inputs and outputs of the SavedModel's signature."""

import base64
import functools
import re
from collections.abc import Sequence, Set
from typing import Any

import numpy as np
from fastapi import APIRouter, HTTPException, Request
from pydantic import BaseModel, Field

from skipflow_tf.errors import SkipFlowError
from skipflow_tf.models.card import judge, judge_length
from skipflow_tf.models.kind import MAX_CHARACTERS
from skipflow_tf.server.batching import Essay, Results
from skipflow_tf.server.messages import NOT_UTF8, StrictJson, records
from skipflow_tf.server.service import Service
from skipflow_tf.serving.export import NO_SAVED_MODEL, servables
from skipflow_tf.serving.scorer import RunModel

_SIGNATURE = "serving_default"
_HALF_A_PAIR = re.compile(r"[\ud800-\udbff]")


class Prediction(BaseModel):
    """Like TensorFlow Serving, it ignores other fields."""

    signature_name: str = _SIGNATURE
    instances: list[Any] = Field([], description='Rows: all texts, or all {"text": ...} objects.')
    inputs: Any = Field(None, description='Columns: a list of texts, or {"text": [...]}.')

    def essays(self, names: Set[str]) -> list[Essay]:
        """`names` are the model's inputs."""
        if self.signature_name not in (_SIGNATURE, ""):
            raise SkipFlowError(f"signature_name: the only signature is {_SIGNATURE}.")
        if len(self.model_fields_set & {"instances", "inputs"}) != 1:
            raise SkipFlowError("Give either `instances` or `inputs`.")
        rows = self._rows_of_inputs(names) if "inputs" in self.model_fields_set else self._rows()
        return [_essay(row, number, names) for number, row in enumerate(rows)]

    def _rows(self) -> list[dict[str, Any]]:
        if not self.instances:
            raise SkipFlowError("The request holds no essays.")
        are_named = {isinstance(row, dict) and not _is_base64(row) for row in self.instances}
        if len(are_named) > 1:
            raise SkipFlowError("instances: give all as texts or all as objects, not some of each.")
        return self.instances if are_named.pop() else [{"text": text} for text in self.instances]

    def _rows_of_inputs(self, names: Set[str]) -> list[dict[str, Any]]:
        given = self.inputs if isinstance(self.inputs, dict) else {"text": self.inputs}
        columns = {name: given[name] for name in names & given.keys()}  # Serving ignores others.
        if "text" not in columns:
            raise SkipFlowError("inputs: the model's input is called `text`.")
        if not all(isinstance(column, list) for column in columns.values()):
            raise SkipFlowError("inputs: each input must be a list, with an item for each essay.")
        if len(set(map(len, columns.values()))) > 1:
            raise SkipFlowError("inputs: the lists differ in length.")
        return _transposed(columns)


def predict_routes(service: Service, model_name: str) -> APIRouter:
    router = APIRouter(prefix="/v1/models", tags=["TensorFlow Serving's format"])
    # Several runs have no one SavedModel, so together they answer with /score's columns.
    scorings = {model_name: service.scoring} | {
        name: functools.partial(_signature_outputs, model)
        for name, model in servables(service.routes, model_name).items()
    }

    def check_served(name: str, version: int) -> None:
        if name not in scorings or version != 1:
            raise HTTPException(404, f"Servable not found. Version 1 of these is: {[*scorings]}.")

    @router.post("/{name}:predict")
    @router.post("/{name}/versions/{version}:predict", include_in_schema=False)
    async def predict(
        request: Request, body: Prediction, name: str, version: int = 1
    ) -> StrictJson:
        """Gives `predictions` for `instances`, and `outputs` for `inputs`."""
        check_served(name, version)
        if service.scorer.needs_batch:
            raise SkipFlowError(NO_SAVED_MODEL)
        if b"\0" in await request.body():  # Python reads JSON in UTF-16, but Serving does not.
            raise SkipFlowError(NOT_UTF8)
        is_signature = scorings[name] != service.scoring
        essays = body.essays({"text"} if is_signature else {"text", "prompt"})
        service.check(essays, needs_prompts=not is_signature)
        # For no essays, Serving still names the outputs. A blank one shows which they are.
        rows = await service.batcher.run(scorings[name], essays or [Essay("")])
        rows = rows if is_signature else await service.with_copies(rows, essays)
        outputs = {output: [row[output] for row in rows[: len(essays)]] for output in rows[0]}
        if is_signature:
            outputs = {output: _as_serving_writes(output, x) for output, x in outputs.items()}
        if not body.instances:
            return StrictJson({"outputs": outputs})
        return StrictJson({"predictions": _transposed(outputs)})

    @router.get("/{name}")
    @router.get("/{name}/versions/{version}", include_in_schema=False)
    async def status(name: str, version: int = 1) -> StrictJson:
        check_served(name, version)
        state = {"state": "AVAILABLE", "status": {"error_code": "OK", "error_message": ""}}
        return StrictJson({"model_version_status": [{"version": str(version), **state}]})

    return router


def _transposed(columns: dict[str, list[Any]]) -> list[dict[str, Any]]:
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _essay(row: dict[str, Any], number: int, names: Set[str]) -> Essay:
    if "text" not in row or row.keys() - names:
        raise SkipFlowError(f"Essay {number}: needs `text`, and may hold only {sorted(names)}.")
    text, prompt = row["text"], row.get("prompt")
    if _is_base64(text):
        try:
            text = _from_base64(text["b64"])
        except ValueError:
            raise SkipFlowError(f"Essay {number}: `b64` is not Base64.") from None
    if not isinstance(text, str):
        raise SkipFlowError(f"Essay {number}: is not a string.")
    if _HALF_A_PAIR.search(text):
        raise SkipFlowError(f"Essay {number}: holds only the first half of a surrogate pair.")
    return Essay(text, None if prompt is None else str(prompt))


def _is_base64(value: Any) -> bool:
    return isinstance(value, dict) and value.keys() == {"b64"} and isinstance(value["b64"], str)


def _from_base64(code: str) -> str:
    """Serving allows line breaks in it, and needs no padding."""
    code = "".join(code.split())
    return base64.b64decode(code + "=" * (-len(code) % 4), validate=True).decode(errors="replace")


def _as_serving_writes(output: str, value: Any) -> Any:
    """A float32 keeps its decimal point, and has six digits if they are enough, or else nine."""
    if isinstance(value, list):
        return [_as_serving_writes(output, each) for each in value]
    if value is None or isinstance(value, bool) or output == "words":
        return value
    exact = np.float32(value)
    short = float(f"{exact:.6g}")
    return short if np.float32(short) == exact else float(f"{exact:.9g}")


def _signature_outputs(model: RunModel, essays: Sequence[Essay]) -> Results:
    texts = [model.cleaned(essay.text) for essay in essays]
    readings = {name: x for name, x in model.engine.read(texts)._asdict().items() if x is not None}
    oversized = np.array([len(text) > MAX_CHARACTERS for text in texts], bool)
    outputs = model.card.signature(readings, judge)
    limits = model.card.fewest_words, model.card.most_words
    outputs |= judge_length(readings["words"], oversized, *limits)
    return records(outputs | {"needs_cleaning": np.zeros_like(oversized)})
