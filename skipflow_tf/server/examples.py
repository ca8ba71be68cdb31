"""Gives each route on the OpenAPI page an example that works with the scorer that is served."""

from typing import Any

from skipflow_tf.data.sample import load_sample
from skipflow_tf.server.service import Service

_ESSAY = "Libraries should stay open late, because many students have nowhere else to study."
_PREDICT = "/v1/models/{name}:predict"
_FOR_A_CLASS = ("/class", "/class/scorer")
_WORKSHEET = {
    "Identifier": "Participant 4101",
    "Full name": "Ana Diaz",
    "Grade": None,
    "Maximum Grade": 100,
    "Last modified (submission)": "-",
    "Last modified (grade)": "-",
}


def add_examples(schema: dict[str, Any], service: Service, model_name: str) -> None:
    """Routes that are for the other kind of scorer are taken off the page."""
    scorer, paths = service.scorer, schema["paths"]
    essays, instance = {"texts": [_ESSAY]}, {"text": _ESSAY}
    if scorer.prompt_column:
        prompt = str(service.routes[0].prompt)
        essays["prompts"], instance["prompt"] = [prompt], prompt
    body = _marked_class() if scorer.needs_batch else essays
    sheet = {
        "columns": list(_WORKSHEET),
        "rows": [list(_WORKSHEET.values())],
        "scores": [{"teacher_score": 4}],
    }
    examples = dict.fromkeys(("/score", "/explain", *_FOR_A_CLASS), body) | {
        "/annotate": essays,
        "/scale": {"scale": "A-F"},
        "/sheet": sheet,
        "/gradebook": sheet | {"scale": "1 to 6"},
        _PREDICT: {"instances": [instance]},
    }
    for path, example in examples.items():
        paths[path]["post"]["requestBody"]["content"]["application/json"]["example"] = example
    for operation in (paths[_PREDICT]["post"], paths["/v1/models/{name}"]["get"]):
        operation["parameters"][0]["example"] = model_name
    for path in [_PREDICT] if scorer.needs_batch else _FOR_A_CLASS:
        del paths[path]


def _marked_class() -> dict[str, Any]:
    essays = load_sample([3])[0].essays
    marks = [{"row": row, "mark": int(mark)} for row, mark in enumerate(essays.scores[:10])]
    return {"texts": essays.texts[:20], "scale": str(essays.scale), "marks": marks}
