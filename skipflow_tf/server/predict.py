"""TensorFlow Serving's REST routes, with the inputs and outputs of the SavedModel's signature."""

import base64
import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
from fastapi import APIRouter, HTTPException
from pydantic import ConfigDict, Field

from skipflow_tf.errors import SkipFlowError
from skipflow_tf.models.card import MAX_CHARACTERS, named_for
from skipflow_tf.server.batching import Essay, Results
from skipflow_tf.server.messages import Body, StrictJson, records
from skipflow_tf.server.servables import check_ordinary, servables
from skipflow_tf.server.service import Service
from skipflow_tf.serving.scorer import Scorer, judge
from skipflow_tf.serving.traits import column_of

_SIGNATURE = "serving_default"


class Prediction(Body):
    model_config = ConfigDict(json_schema_extra={"examples": [{"instances": ["An essay."]}]})

    signature_name: str = _SIGNATURE
    instances: list[Any] | None = Field(None, description='Rows: texts, or {"text": ...} objects.')
    inputs: list[Any] | dict[str, list[Any]] | None = Field(
        None, description='Columns: a list of texts, or {"text": [...]}.'
    )

    def essays(self) -> list[Essay]:
        if self.signature_name not in (_SIGNATURE, ""):
            raise SkipFlowError(f"signature_name: the only signature is {_SIGNATURE}.")
        if (self.instances is None) == (self.inputs is None):
            raise SkipFlowError("Give either `instances` or `inputs`.")
        rows = self.instances or self.inputs or []
        if isinstance(rows, dict):
            if len(set(map(len, rows.values()))) > 1:
                raise SkipFlowError("inputs: the lists differ in length.")
            rows = [dict(zip(rows, row, strict=True)) for row in zip(*rows.values(), strict=True)]
        return list(map(_essay, rows, range(len(rows))))


def _essay(row: Any, number: int) -> Essay:
    inputs = row if isinstance(row, dict) and "b64" not in row else {"text": row}
    if inputs.keys() - {"prompt"} != {"text"}:
        raise SkipFlowError(f"Essay {number}: the model's input is called `text`.")
    text, prompt = inputs["text"], inputs.get("prompt")
    if isinstance(text, dict) and text.keys() == {"b64"}:
        try:
            text = base64.b64decode(text["b64"], validate=True).decode(errors="replace")
        except (ValueError, TypeError):
            raise SkipFlowError(f"Essay {number}: `b64` is not Base64.") from None
    if not isinstance(text, str):
        raise SkipFlowError(f"Essay {number}: is not a string.")
    return Essay(text, None if prompt is None else str(prompt))


def _signature_outputs(scorer: Scorer, essays: Sequence[Essay]) -> Results:
    texts = [scorer.cleaned(essay.text) for essay in essays]
    readings = scorer.engine.read(texts)
    oversized = np.array([len(text) > MAX_CHARACTERS for text in texts], bool)
    card, outputs = scorer.card, readings._asdict() | {"needs_cleaning": np.zeros_like(oversized)}
    if not card.traits:
        outputs |= judge(readings, oversized, card)
    for column, trait in enumerate(card.traits):
        own = column_of(readings, column)
        judged = own._asdict() | judge(own, oversized, card.of_trait(trait))
        outputs = named_for(trait, judged) | outputs
    return records({name: cells for name, cells in outputs.items() if cells is not None})


def predict_routes(service: Service, model_name: str) -> APIRouter:
    router = APIRouter(prefix="/v1/models", tags=["TensorFlow Serving's format"])
    # Several runs have no one SavedModel, so together they answer with /score's columns.
    scorings = {model_name: service.scoring} | {
        name: functools.partial(_signature_outputs, scorer)
        for name, scorer in servables(service.scorer, model_name).items()
    }

    def check_served(name: str, version: str) -> None:
        if name not in scorings or version != "1":
            raise HTTPException(404, f"Servable not found. Version 1 of these is: {[*scorings]}.")

    @router.post("/{name}:predict")
    @router.post("/{name}/versions/{version}:predict", include_in_schema=False)
    async def predict(body: Prediction, name: str, version: str = "1") -> StrictJson:
        """Gives `predictions` for `instances`, and `outputs` for `inputs`."""
        check_served(name, version)
        check_ordinary(service.scorer)
        if not (essays := body.essays()):
            raise SkipFlowError("The request holds no essays.")
        service.check(essays, needs_prompts=scorings[name] == service.scoring)
        rows = await service.batcher.run(scorings[name], essays)
        if body.instances:
            return StrictJson({"predictions": rows})
        return StrictJson(
            {"outputs": {output: [row[output] for row in rows] for output in rows[0]}}
        )

    @router.get("/{name}")
    @router.get("/{name}/versions/{version}", include_in_schema=False)
    async def status(name: str, version: str = "1") -> StrictJson:
        check_served(name, version)
        state = {"state": "AVAILABLE", "status": {"error_code": "OK", "error_message": ""}}
        return StrictJson({"model_version_status": [{"version": version, **state}]})

    return router
