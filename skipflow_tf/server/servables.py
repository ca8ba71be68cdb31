"""A scorer as TensorFlow Serving sees it: models with names, each in numbered folders."""

import json
import re
from collections.abc import Iterable
from pathlib import Path, PurePath, PurePosixPath

from skipflow_tf import files
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.serving.router import Route, Router
from skipflow_tf.serving.scorer import Scorer
from skipflow_tf.serving.traits import JointScorer

_ROOT_IN_CONTAINER = PurePosixPath("/models")


def parts_of(scorer: Scorer) -> dict[Route, Scorer]:
    """The scorer of each prompt and trait, loaded."""
    if isinstance(scorer, Router):
        return {route: load() for route, load in scorer.scorers.items()}
    return {} if scorer.needs_batch else {(None, None): scorer}


def servables(scorer: Scorer, name: str) -> dict[str, Scorer]:
    """By NAME-PROMPT-TRAIT. Traits that were fitted together are also NAME-PROMPT-traits."""
    named: dict[str, Scorer] = {}
    for route, part in [*parts_of(scorer).items(), *_wholes(scorer)]:
        own = re.sub(r"[^\w.-]", "_", "-".join(filter(None, (name, *route))))
        while own in named:
            own += "_"
        named[own] = part
    return named


def _wholes(scorer: Scorer) -> list[tuple[Route, Scorer]]:
    if isinstance(scorer, JointScorer):
        return [((None, "traits"), scorer)]
    joint = scorer.joint if isinstance(scorer, Router) else {}
    return [((prompt, "traits"), load()) for prompt, load in joint.items()]


def check_ordinary(scorer: Scorer) -> None:
    if scorer.needs_batch:
        raise SkipFlowError(
            "A scorer trained across prompts has no SavedModel. Use the `score` command to save "
            "one for a prompt, and serve that."
        )


def export(scorer: Scorer, base: Path, name: str, overwrite: bool = False) -> list[Path]:
    """Writes each model's next version, as BASE/NAME/1 and so on, and lists of the models."""
    check_ordinary(scorer)
    named, written = servables(scorer, name), []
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
