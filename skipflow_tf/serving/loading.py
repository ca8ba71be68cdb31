"""Finds and opens the scorer in a folder. Nothing is unpickled."""

import functools
from pathlib import Path

from skipflow_tf import files
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.serving.advisories import TextChecks
from skipflow_tf.serving.card import CARD_FILE, CHECKS_FILE, Card, read_versioned
from skipflow_tf.serving.engine import Engine
from skipflow_tf.serving.router import Router
from skipflow_tf.serving.scorer import Scorer

ENGINES = ("saved_model", "ease")


def load(folder: Path) -> Scorer | Router:
    if not folder.is_dir():
        raise SkipFlowError(f"{folder}: no such folder. Give the folder that a run wrote.")
    marks = ("config.json", "result.json", "saved_model.pb", CARD_FILE, *ENGINES)
    if any((folder / mark).exists() for mark in marks):
        return _open(_scorer_folder(folder))
    return _open_runs(folder)


def _scorer_folder(folder: Path) -> Path:
    """The exported scorer of a run or a fold, or `folder` if it is one itself."""
    if (folder / "config.json").exists():
        read_versioned(folder / "config.json")
        if not (folder / "metrics.json").exists():
            raise SkipFlowError(f"{folder}: the run is not finished. Run its command again.")
    for candidate in (*(folder / engine for engine in ENGINES), folder):
        if (candidate / CARD_FILE).exists():
            return candidate
    raise SkipFlowError(f"{folder}: is damaged: its scorer, with {CARD_FILE}, is missing.")


def _open(folder: Path) -> Scorer:
    card = Card.read(folder)
    stored_checks = files.read_json(folder / CHECKS_FILE)
    try:
        checks = TextChecks.from_json(stored_checks)
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise SkipFlowError(f"{folder / CHECKS_FILE}: is damaged: {error}") from error
    engine: Engine
    if card.engine == "ease":
        from skipflow_tf.serving.ease_engine import EaseEngine

        engine = EaseEngine.load(folder)
    else:
        from skipflow_tf.serving.graph_engine import SavedEngine

        engine = SavedEngine(folder)
    return Scorer(engine, card, checks)


def _open_runs(parent: Path) -> Scorer | Router:
    """A folder of runs: one for each prompt, each trait, or both."""
    paths = sorted([*parent.glob("[!.]*/config.json"), *parent.glob("[!.]*/[!.]*/config.json")])
    if not paths:
        raise SkipFlowError(f"{parent}: holds no run. Give the folder that a run wrote.")
    try:
        runs = {path.parent: read_versioned(path)["data"] for path in paths}
        routes = {(data["prompt"], data["trait"]): run for run, data in runs.items()}
        kinds = {
            (data["source"], data["prompt_column"], not data["trait"]) for data in runs.values()
        }
    except (KeyError, TypeError) as error:
        raise SkipFlowError(f"{parent}: a config.json in it is damaged: no {error}.") from error
    if len(routes) < len(runs) or len(kinds) > 1:
        choices = ", ".join(str(run) for run in list(runs)[:5])
        raise SkipFlowError(f"{parent}: holds unrelated runs. Choose one, such as {choices}.")
    if list(routes) == [(None, None)]:
        return load(routes[None, None])

    folders = {route: _scorer_folder(run) for route, run in routes.items()}
    cards = {route: Card.read(folder) for route, folder in folders.items()}
    ((source, prompt_column, _),) = kinds
    return Router(
        {route: functools.cache(functools.partial(_open, at)) for route, at in folders.items()},
        prompt_column,
        labelled=frozenset(trait for (_, trait), card in cards.items() if card.scale.labels),
        synthetic=source == "sample",
    )
