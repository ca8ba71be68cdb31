"""Finds and opens the scorer in a folder. It unpickles nothing, and imports no user's module."""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path

from skipflow_tf.errors import SkipFlowError
from skipflow_tf.models.across import AcrossFolder
from skipflow_tf.models.card import CARD_FILE, Card
from skipflow_tf.serving.across import AcrossScorer
from skipflow_tf.serving.advisories import TextChecks
from skipflow_tf.serving.norms import read_norms
from skipflow_tf.serving.scorer import Route, RunModel, Scorer
from skipflow_tf.storage import checksum
from skipflow_tf.storage.run_folder import ENGINES, FoldFolder, RunFolder


def load(folder: Path | None) -> Scorer | AcrossScorer:
    if folder is None:
        return AcrossScorer.built_in()
    if not folder.is_dir():
        raise SkipFlowError(f"{folder}: no such folder. Give the folder that a run wrote.")
    run, marks = RunFolder(folder), ("saved_model.pb", CARD_FILE, *ENGINES)
    files_of_one = (run.config_file, FoldFolder(folder).result_file, *(folder / m for m in marks))
    if any(path.exists() for path in files_of_one):
        return load_one(folder)
    runs, across = run.runs_below(1) + run.runs_below(2), AcrossFolder(folder)
    found = [across] if across.exists() else across.runs_below(1) + across.runs_below(2)
    if runs or not found:
        return route_between(runs, folder)
    if len(found) > 1:
        raise SkipFlowError(
            f"{folder}: holds several runs across prompts. Choose one: {_listed(found)}."
        )
    return AcrossScorer.open(AcrossFolder(found[0].path))


def load_one(folder: Path) -> Scorer:
    """From the folder of a run, a trait, a fold or an exported scorer."""
    source, trait = _source(RunFolder(folder))
    card = Card.read(source)
    if trait is None:
        return Scorer.of(_open(source, card), checksum.of_export(source))
    if trait not in (names := [each.name for each in card.traits]):
        raise SkipFlowError(f"{folder}: belongs to another run: {source} has no trait {trait!r}.")
    return Scorer.of(_open(source, card).only(names.index(trait)), checksum.of_export(source))


def route_between(runs: Sequence[RunFolder], parent: Path) -> Scorer:
    """Runs that lie below `parent`: one for each prompt, each trait, or both."""
    if not runs:
        raise SkipFlowError(f"{parent}: holds no run. Give the folder that a run wrote.")
    # A trait that was fitted together with others is scored by their run.
    runs = [r for r in runs if not (r.shared_trait() and RunFolder(r.path.parent) in runs)]
    try:
        data = [run.config()["data"] for run in runs]
        tasks = [(each["prompt"], each["trait"]) for each in data]
        kinds = {(d["source"], d["prompt_column"], bool(d["trait"] or d["traits"])) for d in data}
    except (KeyError, TypeError) as error:
        name = runs[0].config_file.name
        raise SkipFlowError(f"{parent}: a {name} in it is damaged: no {error}.") from error
    unrelated = SkipFlowError(
        f"{parent}: holds unrelated runs. Choose one, such as {_listed(runs)}."
    )
    if len(set(tasks)) < len(tasks) or len(kinds) > 1:
        raise unrelated
    if tasks == [(None, None)]:
        return load_one(runs[0].path)

    routes, checksums = [], {}
    for run, (prompt, trait) in zip(runs, tasks, strict=True):
        card = Card.read(source := _source(run)[0])
        traits = tuple(each.name or trait for each in card.traits)
        checksums[prompt, trait] = own = checksum.of_export(source)
        routes.append(Route(prompt, traits, card, _opener(source.absolute(), card, own)))
    scored = [(route.prompt, trait) for route in routes for trait in route.traits]
    if len(set(scored)) < len(scored):
        raise unrelated
    return Scorer(routes, data[0]["prompt_column"], checksum.combined(checksums))


def _source(run: RunFolder) -> tuple[Path, str | None]:
    """The folder of its scorer; and its trait, if that scorer gives others too."""
    path = run.path.resolve()
    is_fold = FoldFolder(path).result_file.exists()
    own = RunFolder(path.parent if is_fold else path)
    if own.lacks_scorer():
        raise SkipFlowError(
            f"{run.path}: is a run of a scikit-learn regressor, which keeps its predictions and no "
            "scorer. To score new essays, fit the regressor yourself."
        )
    if (trait := own.shared_trait()) is None:
        return _scorer_folder(run), None
    whole = RunFolder(own.path.parent)
    if not whole.exists():
        raise SkipFlowError(
            f"{run.path}: this trait was fitted together with others, and their scorer belongs in "
            f"{whole.path}. Copy the whole run's folder."
        )
    return _scorer_folder(RunFolder(whole.path / path.name) if is_fold else whole), trait


def _scorer_folder(run: RunFolder) -> Path:
    """The exported scorer of a run or a fold, or the folder itself if it is one."""
    if run.exists() and run.config() and not run.metrics_file.exists():
        raise SkipFlowError(f"{run.path}: the run is not finished. Run its command again.")
    for candidate in (*(run.path / engine for engine in ENGINES), run.path):
        if (candidate / CARD_FILE).exists():
            return candidate
    raise SkipFlowError(f"{run.path}: is damaged: its scorer, with {CARD_FILE}, is missing.")


def _open(folder: Path, card: Card) -> RunModel:
    checks, norms = TextChecks.read(folder), read_norms(folder, len(card.traits))
    if card.engine == "saved_model":
        from skipflow_tf.models.graph.engine import SavedEngine

        return RunModel(SavedEngine(folder, card), card, checks, norms)
    if card.engine == "ease":
        from skipflow_tf.models.ease.model import EaseEngine

        return RunModel(EaseEngine.load(folder), card, checks, norms)
    raise SkipFlowError(f"{folder / CARD_FILE}: is damaged: there is no engine {card.engine!r}.")


def _opener(folder: Path, card: Card, as_loaded: str) -> Callable[[], RunModel]:
    """Opens the model when it is first needed, provided that it is still the same."""

    @functools.cache
    def open_it() -> RunModel:
        if checksum.of_export(folder) != as_loaded:
            raise SkipFlowError(f"{folder}: has been replaced since it was loaded. Load it again.")
        return _open(folder, card)

    return open_it


def _listed(runs: Sequence[RunFolder]) -> str:
    return ", ".join(str(run.path) for run in runs[:5])
