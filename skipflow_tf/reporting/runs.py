"""Finds the runs among a report's inputs, and lines several up on the essays that they share."""

import dataclasses
import itertools
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from skipflow_tf.data.dataset import ScoreScale
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.readers import Source, Table, cell_text, open_table
from skipflow_tf.reporting.report_data import ReportData, part_name
from skipflow_tf.reporting.score_columns import is_run_predictions
from skipflow_tf.storage import files
from skipflow_tf.storage.files import user_path
from skipflow_tf.storage.run_folder import RunFolder

_TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".jsonl")
_DEPTHS = (1, 2, 3)  # An output folder holds MODEL/PROMPT/TRAIT.


@dataclasses.dataclass(frozen=True, eq=False)
class Run:
    """A table of scores. A run's predictions come with what the config beside them says."""

    table: Table
    file: Path | None = None  # Resolved. A DataFrame has none.
    folder: RunFolder | None = None
    model: str = ""
    settings: object = None
    prompt: str = ""
    trait: str = ""
    scale: ScoreScale | None = None
    groups: tuple[str, ...] = ()
    synthetic: bool = False


# One input's scores, as the runs hold them: an entry for each prompt and trait.
Scores = list[tuple[Run, ReportData]]


def runs_in(source: Source, encoding: str | None) -> list[Run]:
    """Those in a run's, a model's or an output folder, or in one table. Other inputs have none."""
    if isinstance(source, pd.DataFrame):
        return [Run(table)] if is_run_predictions(table := open_table(source)) else []
    if not isinstance(source, str | os.PathLike):
        return []
    path = user_path(source)
    if path.is_dir():
        runs = [_run(open_table(file, encoding), file) for file in _predictions_in(path)]
        if models := [run.model for run in runs if run.model != runs[0].model]:
            raise SkipFlowError(
                f"{source}: holds runs of {runs[0].model} and of {models[0]}. To compare them, "
                "give each model's folder its own --input."
            )
        return runs
    if path.suffix.lower() not in _TABLE_SUFFIXES or not path.is_file():
        return []
    table, folder = open_table(source, encoding), RunFolder(path.parent)
    # A run across prompts has no folds, so only its place tells its predictions from any table.
    is_in_place = path == folder.predictions_file and folder.metrics_file.exists()
    return [_run(table, path)] if is_in_place or is_run_predictions(table) else []


def _predictions_in(path: Path) -> list[Path]:
    folder = RunFolder(path)
    if traits := folder.traits():
        return [trait.predictions_file for trait in traits]
    if folder.predictions_file.is_file():
        return [folder.predictions_file]
    if any(file.suffix.lower() in _TABLE_SUFFIXES for file in path.iterdir()):
        return []  # The user's own tables and essays, whatever lies below them.
    below = [run.predictions_file for depth in _DEPTHS for run in folder.runs_below(depth)]
    return sorted(filter(Path.is_file, below))


def _run(table: Table, file: Path) -> Run:
    run, folder = Run(table, file.resolve()), RunFolder(file.parent)
    if not (is_run_predictions(table) and folder.exists()):
        return run
    config = files.read_json(folder.config_file)
    try:
        scale, data = ScoreScale(**config["scale"]), config["data"]
        groups = map(str, data.get("groups") or ())
        return dataclasses.replace(
            run,
            folder=folder,
            model=str(config.get("model") or ""),
            settings=config.get("settings"),
            prompt=str(data.get("prompt") or ""),
            trait=str(data.get("trait") or ""),
            scale=scale,
            groups=tuple(f"input_{g}" if f"input_{g}" in table.columns else g for g in groups),
            synthetic=data["source"] == "sample",
        )
    except (AttributeError, KeyError, TypeError, SkipFlowError) as error:
        raise SkipFlowError(
            f"{folder.config_file}: is damaged, or is not a run's config ({error!r}). "
            "Copy the predictions to another folder to report on them alone."
        ) from error


def are_rivals(sources: Sequence[Source], found: Sequence[list[Run]]) -> bool:
    """Whether several inputs are systems to compare, rather than parts of one table.

    Files are parts if they hold different essays, and no config says that their models differ.
    """
    given = list(zip(sources, found, strict=True))
    has_folder = any(runs and _is_folder(source) for source, runs in given)
    pairs = itertools.combinations(itertools.chain(*found), 2)
    if not (has_folder or any(itertools.starmap(_are_two_systems, pairs))):
        return False
    for source, runs in given:
        if not runs:
            raise SkipFlowError(_why_no_run(source))
    return True


def _is_folder(source: Source) -> bool:
    return isinstance(source, str | os.PathLike) and user_path(source).is_dir()


def _are_two_systems(one: Run, other: Run) -> bool:
    if one.model and other.model and (one.model, one.settings) != (other.model, other.settings):
        return True
    ids = [{cell_text(row.cells.get("essay_id")) for row in run.table} for run in (one, other)]
    return _may_be_same(one.prompt, other.prompt) and bool(ids[0] & ids[1] - {""})


def _may_be_same(name: str, other: str) -> bool:
    """A run with no prompt has them all, and one with no trait does not say what it scores."""
    return name == other or not (name and other)


def _why_no_run(source: Source) -> str:
    name = source if isinstance(source, str | os.PathLike) else "A table"
    if _is_folder(source):
        return f"{name}: holds no finished run to compare."
    if name is source and str(name) != "-" and not user_path(name).exists():
        return f"{name}: no such file or folder."
    return f"{name}: is not a run's predictions, so it cannot be compared with a run."


def on_shared_essays(inputs: Sequence[Scores]) -> tuple[str, list[ReportData]]:
    """A title, and a part for each input in each prompt and trait that all of them have."""
    _check_distinct(inputs)
    matches = [[entry] for entry in inputs[0]]
    for scores in inputs[1:]:
        matches = _extended(matches, scores)
    names = _system_names([run for run, _ in matches[0]])
    used = {data for match in matches for _, data in match}
    unused = [_name_of([entry]) for scores in inputs for entry in scores if entry[1] not in used]
    listed = ", ".join(dict.fromkeys(f"“{name}”" for name in unused if name))
    cautions = [f"Left out, with no essay that every run scored: {listed}."] if listed else []
    parts = [part for match in matches for part in _lined_up(match, names, cautions)]
    return " vs ".join(names), parts


def _check_distinct(inputs: Sequence[Scores]) -> None:
    for scores in inputs:
        for (one, data), (other, other_data) in itertools.combinations(scores, 2):
            if one is not other and _name_of([(one, data)]) == _name_of([(other, other_data)]):
                raise SkipFlowError(
                    f"{one.table.name} and {other.table.name}: are different runs in one input. "
                    "Give each run to compare its own --input."
                )
    for scores, others in itertools.combinations(inputs, 2):
        earlier = {run.file for run, _ in scores} - {None}
        if twice := next((run for run, _ in others if run.file in earlier), None):
            raise SkipFlowError(f"{twice.table.name}: is given twice. Compare it with another run.")
    for run, data in itertools.chain(*inputs):
        if data.system:
            raise SkipFlowError("Runs are compared on one column each. Name one --system_column.")
        if len(set(data.ids)) < len(data.ids):
            raise SkipFlowError(f"{run.table.name}: ids repeat, so its essays cannot be paired.")


def _extended(matches: list[Scores], scores: Scores) -> list[Scores]:
    """Each match with each of `scores` that has some of its essays, and the same human scores."""
    extended, disagreements = [], []
    is_chosen = len(matches) == len(scores) == 1  # Then the traits' names do not matter.
    for match, (run, data) in itertools.product(matches, scores):
        prompt, trait = _prompt_and_trait(match)
        own_prompt, own_trait = _prompt_and_trait([(run, data)])
        if not (_may_be_same(prompt, own_prompt) and (is_chosen or _may_be_same(trait, own_trait))):
            continue
        first, *_, own = _shared([*match, (run, data)])
        if differing := np.sum(~np.isclose(first.human, own.human)):
            disagreements.append(
                SkipFlowError(
                    f"{run.table.name}: its human scores differ from those in "
                    f"{match[0][0].table.name} for {differing:,} of the {len(own.ids):,} essays "
                    "that they share. Runs must be trained on the same scores to be compared."
                )
            )
            if trait == own_trait:  # Otherwise it is simply another trait.
                raise disagreements[-1]
        elif len(own.ids):
            extended.append([*match, (run, data)])
    if extended:
        return extended
    if disagreements:
        raise disagreements[0]
    others = " and ".join(_place([each[0] for each in own]) for own in zip(*matches, strict=True))
    raise SkipFlowError(
        f"{_place([run for run, _ in scores])}: shares no scored essay with {others}. "
        "Runs are compared on the prompts, traits and folds that all of them have."
    )


def _place(runs: Sequence[Run]) -> str:
    """A run's file, or the folder of several."""
    return os.path.commonpath([run.table.name for run in runs])


def _shared(match: Scores) -> list[ReportData]:
    """Each one's rows for the essays that all of them scored, in the first one's order."""
    rows = [
        {data.ids[row]: row for row in np.flatnonzero(np.isfinite(data.human + data.raw)).tolist()}
        for _, data in match
    ]
    ids = [essay for essay in rows[0] if all(essay in others for others in rows[1:])]
    return [
        data.take(np.array([row_of[essay] for essay in ids], int))
        for (_, data), row_of in zip(match, rows, strict=True)
    ]


def _prompt_and_trait(match: Scores) -> tuple[str, str]:
    """As any of them names it. A table that was read as several parts has a prompt in each."""
    prompts = [data.part.removeprefix("Prompt: ") or run.prompt for run, data in match]
    return max(prompts), max(run.trait for run, _ in match)


def _name_of(match: Scores) -> str:
    prompt, trait = _prompt_and_trait(match)
    return part_name(Trait=trait, Prompt=prompt)


def _lined_up(match: Scores, names: list[str], cautions: list[str]) -> list[ReportData]:
    shared, (prompt, trait) = _shared(match), _prompt_and_trait(match)
    if len({tuple(data.folds) for data in shared if data.folds is not None}) > 1:
        cautions = [*cautions, "The runs put these essays in different folds. Each keeps its own."]
    parts = []
    for (_, whole), data, name in zip(match, shared, names, strict=True):
        part = dataclasses.replace(
            data,
            title=part_name(Trait=trait, Prompt=prompt, System=name),
            part=_name_of(match),
            system=name,
            is_run=True,
            cautions=[*_what_is_left_out(whole, data), *cautions],
        )
        parts.append(part)
    return parts


def _what_is_left_out(whole: ReportData, shared: ReportData) -> list[str]:
    if len(shared.ids) == len(whole.ids):
        return []
    folds = [] if shared.folds is None else np.unique(shared.folds).tolist()
    where = f", in fold{'s' * (len(folds) > 1)} {', '.join(folds)}" if folds else ""
    return [
        f"These figures are of the {len(shared.ids):,} essays that every run scored{where}. "
        f"The run's own are of {len(whole.ids):,}."
    ]


def _system_names(runs: Sequence[Run]) -> list[str]:
    """Their models; or else as little of their paths as tells them apart, as a report is shared."""
    if len(set(models := [run.model for run in runs]) - {""}) == len(runs):
        return models
    paths = [_path_of(run) or (f"run {number}",) for number, run in enumerate(runs, 1)]
    # In OUTPUT/MODEL/PROMPT, the prompt does not name a system.
    above = {path[:-1] for path, run in zip(paths, runs, strict=True) if run.model in path[-2:-1]}
    if len(above) == len(runs):
        paths = [path[:-1] for path in paths]
    while len({path[-1] for path in paths}) == 1 and min(map(len, paths)) > 1:
        paths = [path[:-1] for path in paths]
    for length in range(1, max(map(len, paths)) + 1):
        if len(set(names := ["/".join(path[-length:]) for path in paths])) == len(runs):
            return names
    return [f"run {number}" for number in range(1, len(runs) + 1)]


def _path_of(run: Run) -> tuple[str, ...]:
    """Without the trait's folder and the name that every run gives its predictions."""
    if not run.file:
        return ()
    if run.file != RunFolder(run.file.parent).predictions_file:
        return run.file.parts
    return run.file.parts[: -2 if run.trait else -1]
