"""A scorer as TensorFlow Serving sees it: models with names, each in numbered folders."""

import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePath, PurePosixPath
from typing import TYPE_CHECKING

from skipflow_tf.errors import SkipFlowError
from skipflow_tf.serving.scorer import Route, RunModel, Scorer
from skipflow_tf.storage import files

if TYPE_CHECKING:
    from skipflow_tf.serving.across import AcrossScorer

NO_SAVED_MODEL = (
    "A scorer trained across prompts has no SavedModel. Use the `score` command to save one for a "
    "prompt, and serve that."
)
_ROOT_IN_CONTAINER = PurePosixPath("/models")


def export(
    scorer: "Scorer | AcrossScorer", base: Path, name: str, overwrite: bool = False
) -> list[Path]:
    """Writes each model's next version, as BASE/NAME/1 and so on, and lists of the models."""
    if not isinstance(scorer, Scorer):
        raise SkipFlowError(NO_SAVED_MODEL)
    named, written = servables(scorer.routes, name), []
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


def servables(routes: Sequence[Route], name: str) -> dict[str, RunModel]:
    """By NAME-PROMPT-TRAIT. Traits that were fitted together are also NAME-PROMPT-traits."""
    models = [
        (route.prompt, trait, route.model().only(column) if route.traits[1:] else route.model())
        for route in routes
        for column, trait in enumerate(route.traits)
    ]
    models += [(route.prompt, "traits", route.model()) for route in routes if route.traits[1:]]
    named: dict[str, RunModel] = {}
    for prompt, trait, model in models:
        own = re.sub(r"[^\w.-]", "_", "-".join(filter(None, (name, prompt, trait))))
        while own in named:
            own += "_"
        named[own] = model
    return named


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
