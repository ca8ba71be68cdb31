"""Finds and opens the scorer in a folder. It unpickles nothing, and imports no user's module."""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import cast

from skipflow_tf.errors import SkipFlowError
from skipflow_tf.models import KINDS
from skipflow_tf.models.across import AcrossFolder
from skipflow_tf.models.kind import CARD_FILE, CHECKS_FILE, GUARDED_MODELS, Card
from skipflow_tf.serving.advisories import TextChecks
from skipflow_tf.serving.norms import Norms
from skipflow_tf.serving.router import Router
from skipflow_tf.serving.scorer import Scorer
from skipflow_tf.serving.traits import JointScorer
from skipflow_tf.storage import files
from skipflow_tf.storage.run_folder import ENGINES, FoldFolder, RunFolder


def load(folder: Path) -> Scorer:
    if not folder.is_dir():
        raise SkipFlowError(f"{folder}: no such folder. Give the folder that a run wrote.")
    run, marks = RunFolder(folder), ("saved_model.pb", CARD_FILE, *ENGINES)
    files_of_one = (run.config_file, FoldFolder(folder).result_file, *(folder / m for m in marks))
    if any(path.exists() for path in files_of_one):
        source, trait = _source(run)
        return _open(source) if trait is None else _part(lambda: _open(source), trait)
    runs, across = run.runs_below(1) + run.runs_below(2), AcrossFolder(folder)
    found = [across] if across.exists() else across.runs_below(1) + across.runs_below(2)
    if found and not runs:
        return _open_across([AcrossFolder(each.path) for each in found], folder)
    return route_between(runs, folder)


def _open_across(runs: Sequence[AcrossFolder], parent: Path) -> Scorer:
    from skipflow_tf.serving.across import AcrossScorer

    if len(runs) > 1:
        choices = ", ".join(str(run.path) for run in runs[:5])
        raise SkipFlowError(f"{parent}: holds several runs across prompts. Choose one: {choices}.")
    return AcrossScorer.open(runs[0])


def _source(run: RunFolder) -> tuple[Path, str | None]:
    """The folder of its scorer; and its trait, if that scorer gives others too."""
    path = run.path.resolve()
    is_fold = FoldFolder(path).result_file.exists()
    own = RunFolder(path.parent if is_fold else path)
    if (trait := own.shared_trait()) is None:
        return _scorer_folder(run), None
    whole = RunFolder(own.path.parent)
    if not whole.exists():
        raise SkipFlowError(
            f"{run.path}: this trait was fitted together with others, and their scorer belongs in "
            f"{whole.path}. Copy the whole run's folder."
        )
    source = _scorer_folder(RunFolder(whole.path / path.name) if is_fold else whole)
    if trait not in Card.read(source).traits:
        raise SkipFlowError(f"{run.path}: belongs to another run: {source} has no trait {trait!r}.")
    return source, trait


def _part(whole: Callable[[], Scorer], trait: str) -> Scorer:
    return cast(JointScorer, whole()).scorers[None, trait]()


def _scorer_folder(run: RunFolder) -> Path:
    """The exported scorer of a run or a fold, or the folder itself if it is one."""
    if run.exists() and run.config() and not run.metrics_file.exists():
        raise SkipFlowError(f"{run.path}: the run is not finished. Run its command again.")
    for candidate in (*(run.path / engine for engine in ENGINES), run.path):
        if (candidate / CARD_FILE).exists():
            return candidate
    raise SkipFlowError(f"{run.path}: is damaged: its scorer, with {CARD_FILE}, is missing.")


def _open(folder: Path) -> Scorer:
    card = Card.read(folder)
    stored_checks = files.read_json(folder / CHECKS_FILE)
    try:
        checks = TextChecks.from_json(stored_checks)
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise SkipFlowError(f"{folder / CHECKS_FILE}: is damaged: {error}") from error
    for kind in KINDS.values():
        if kind.exported_as == card.engine:
            engine = kind.open_exported(folder)
            if card.traits:
                return JointScorer.open(engine, card, checks, folder)
            return Scorer(engine, card, checks, Norms.read(folder))
    raise SkipFlowError(f"{folder / CARD_FILE}: is damaged: there is no engine {card.engine!r}.")


def _opener(folder: Path, card: Card) -> Callable[[], Scorer]:
    """Opens the scorer when it is first needed, provided that it still has this card."""
    folder = folder.absolute()

    @functools.cache
    def open_it() -> Scorer:
        if (scorer := _open(folder)).card != card:
            raise SkipFlowError(f"{folder}: has been replaced since it was loaded. Load it again.")
        return scorer

    return open_it


def route_between(runs: Sequence[RunFolder], parent: Path) -> Scorer:
    """Runs that lie below `parent`: one for each prompt, each trait, or both."""
    if not runs:
        raise SkipFlowError(f"{parent}: holds no run. Give the folder that a run wrote.")
    for whole in filter(RunFolder.traits, runs):
        _scorer_folder(whole)  # Until it is finished, its traits have no folders.
    runs = list(dict.fromkeys(part for run in runs for part in run.traits() or [run]))
    try:
        data = {run: run.config()["data"] for run in runs}
        routes = {(each["prompt"], each["trait"]): run for run, each in data.items()}
        kinds = {(d["source"], d["prompt_column"], not d["trait"]) for d in data.values()}
    except (KeyError, TypeError) as error:
        name = runs[0].config_file.name
        raise SkipFlowError(f"{parent}: a {name} in it is damaged: no {error}.") from error
    if len(routes) < len(runs) or len(kinds) > 1:
        choices = ", ".join(str(run.path) for run in runs[:5])
        raise SkipFlowError(f"{parent}: holds unrelated runs. Choose one, such as {choices}.")
    if list(routes) == [(None, None)]:
        return load(runs[0].path)

    sources = {route: _source(run) for route, run in routes.items()}
    card_at = {at: Card.read(at) for at in dict.fromkeys(at for at, _ in sources.values())}
    cards = {
        route: card_at[at] if trait is None else card_at[at].of_trait(trait)
        for route, (at, trait) in sources.items()
    }
    opened = {at: _opener(at, card) for at, card in card_at.items()}
    ((source, prompt_column, _),) = kinds
    return Router(
        {
            route: functools.partial(_part, opened[at], trait) if trait else opened[at]
            for route, (at, trait) in sources.items()
        },
        prompt_column,
        labelled=frozenset(trait for (_, trait), card in cards.items() if card.scale.labels),
        synthetic=source == "sample",
        guarded=any(card.model in GUARDED_MODELS for card in cards.values()),
        joint={prompt: opened[at] for (prompt, _), (at, trait) in sources.items() if trait},
    )
