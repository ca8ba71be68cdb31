"""Finds the runs and scorings among a report's inputs, and lines up the essays that they share."""

import contextlib
import dataclasses
import functools
import itertools
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from skipflow_tf.data.columns import find_id_column, find_text_column
from skipflow_tf.data.copies import fingerprint
from skipflow_tf.data.dataset import ScoreScale
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.models.across import AcrossFolder
from skipflow_tf.readers import Source, Table, cell_text, open_table, parse_number
from skipflow_tf.readers.table import quietly
from skipflow_tf.reporting.report_data import ReportData, part_name
from skipflow_tf.reporting.score_columns import is_run_predictions, scored_prefixes
from skipflow_tf.storage import checksum, files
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
    is_scoring: bool = False  # Whether it is the output of `score`, and no run's.

    @functools.cached_property
    def scorings(self) -> list[dict[str, tuple]]:
        """What each essay got and from whom: by its text, and by its id."""
        raw, found = f"{scored_prefixes(self.table)[0]}raw_score", []
        for find in (find_text_column, find_id_column):
            keyed = {}
            with quietly("skipflow_tf"), contextlib.suppress(SkipFlowError):
                column = find(self.table, None) or ""
                for _, cells in self.table:
                    if key := cell_text(cells.get(column)):
                        score = round(parse_number(cells[raw]) or 0, 2)
                        keyed[fingerprint(key)] = score, cells.get("scorer")
            found.append(keyed)
        return found


# One input's scores, as the runs hold them: an entry for each prompt and trait.
Scores = list[tuple[Run, ReportData]]


def runs_in(source: Source, encoding: str | None) -> list[Run]:
    """Those in a run's, a model's or an output folder, or in one table. Other inputs have none."""
    if isinstance(source, pd.DataFrame):
        return [Run(table)] if is_run_predictions(table := open_table(source)) else _scoring(table)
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
    is_run = is_in_place or is_run_predictions(table)
    return [_run(table, path)] if is_run else _scoring(table, path)


def _scoring(table: Table, file: Path | None = None) -> list[Run]:
    is_scoring = scored_prefixes(table) and {"advisories", "scorer"} & set(table.columns)
    return [Run(table, file and file.resolve(), is_scoring=True)] if is_scoring else []


def scorer_of(runs: Sequence[Run]) -> str:
    """The checksum of the scorer that lies with their predictions, if all of it is there."""
    folders = {run: run.folder for run in runs if run.folder}
    with contextlib.suppress(SkipFlowError, KeyError):  # The predictions can still be judged.
        if not folders and (file := runs[0].file) and not runs[0].is_scoring:
            return checksum.of_across(AcrossFolder(file.parent).config())
        found: dict = {
            (run.prompt, None if folder.shared_trait() else run.trait): checksum.of_run(folder)
            for run, folder in folders.items()
        }
        return checksum.combined(found) if found and all(found.values()) else ""
    return ""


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
    are_scorings = all(runs and runs[0].is_scoring for runs in found)
    names = [source if isinstance(source, str | os.PathLike) else "" for source in sources]
    given = list(zip(names, found, strict=True))
    has_folder = any(name and runs and user_path(name).is_dir() for name, runs in given)
    pairs = itertools.combinations(itertools.chain(*found), 2)
    if not (has_folder or any(itertools.starmap(_are_two_systems, pairs))):
        return False
    for name, runs in given:
        if not runs or runs[0].is_scoring and not are_scorings:
            raise SkipFlowError(_why_no_run(name))
    return True


def _are_two_systems(one: Run, other: Run) -> bool:
    if one.is_scoring or other.is_scoring:
        return one.is_scoring == other.is_scoring and _are_scored_anew(one, other)
    if one.model and other.model and (one.model, one.settings) != (other.model, other.settings):
        return True
    ids = [{cell_text(row.cells.get("essay_id")) for row in run.table} for run in (one, other)]
    return _may_be_same(one.prompt, other.prompt) and bool(ids[0] & ids[1] - {""})


def _are_scored_anew(one: Run, other: Run) -> bool:
    """Whether most essays of the smaller table have another score, or scorer, in the larger."""
    for old, new in zip(one.scorings, other.scorings, strict=True):
        if old and new:
            changed = sum(old[essay] != new[essay] for essay in old.keys() & new.keys())
            return changed > min(len(old), len(new)) / 2
    return False


def _may_be_same(name: str, other: str) -> bool:
    """A run with no prompt has them all, and one with no trait does not say what it scores."""
    return name == other or not (name and other)


def _why_no_run(name: str | os.PathLike) -> str:
    if name and user_path(name).is_dir():
        return f"{name}: holds no finished run to compare."
    if name not in ("", "-") and not user_path(name).exists():
        return f"{name}: no such file or folder."
    return f"{name or 'A table'}: is not a run's predictions, so it cannot be compared with one."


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
    cautions = [f"Left out, with no essay that every system scored: {listed}."] if listed else []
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
        if len(set(data.ids)) < len(data.ids) and not (run.is_scoring and data.texts):
            raise SkipFlowError(f"{run.table.name}: ids repeat, so its essays cannot be paired.")


def _extended(matches: list[Scores], scores: Scores) -> list[Scores]:
    """Each match with each of `scores` that has some of its essays, and the same human scores."""
    extended, disagreements = [], []
    is_chosen = len(matches) == len(scores) == 1  # Then the traits' names do not matter.
    for match, (run, data) in itertools.product(matches, scores):
        prompt, trait = _prompt_and_trait(match)
        is_same_trait = is_chosen or _may_be_same(trait, data.trait)
        if not (is_same_trait and _may_be_same(prompt, data.prompt)):
            continue
        first, *_, own = _shared([*match, (run, data)])
        if differing := np.sum(~np.isclose(first.human, own.human)):
            disagreements.append(
                SkipFlowError(
                    f"{run.table.name}: its human scores differ from those in "
                    f"{match[0][0].table.name} for {differing:,} of the {len(own.ids):,} essays "
                    "that they share. Systems are compared on the same human scores."
                )
            )
            if trait == data.trait:  # Otherwise it is simply another trait.
                raise disagreements[-1]
        elif len(own.ids):
            extended.append([*match, (run, data)])
    if extended:
        return extended
    if disagreements:
        raise disagreements[0]
    others = " and ".join(map(_place, zip(*matches, strict=True)))
    raise SkipFlowError(
        f"{_place(scores)}: shares no scored essay with {others}. "
        "Runs are compared on the prompts, traits and folds that all of them have."
    )


def _place(scores: Sequence[tuple[Run, ReportData]]) -> str:
    """A run's file, or the folder of several."""
    return os.path.commonpath([run.table.name for run, _ in scores])


def _shared(match: Scores) -> list[ReportData]:
    """Each one's rows for the essays that all of them scored, in the first one's order."""
    by_text = all(run.is_scoring and data.texts for run, data in match)
    rows = [_rows_by_essay(data, by_text) for _, data in match]
    ids = [essay for essay in rows[0] if all(essay in others for others in rows[1:])]
    return [
        data.take(np.array([row_of[essay] for essay in ids], int))
        for (_, data), row_of in zip(match, rows, strict=True)
    ]


def _rows_by_essay(data: ReportData, by_text: bool) -> dict[tuple, int]:
    """A sheet may have been sorted, and have no ids. Copies go in the order of their marks."""
    essays = pd.Series(list(map(fingerprint, data.texts or ())) if by_text else data.ids)
    keys = list(zip(essays, pd.Series(data.human).groupby(essays).rank("first"), strict=True))
    return {keys[row]: row for row in np.flatnonzero(np.isfinite(data.human + data.raw)).tolist()}


def _prompt_and_trait(match: Scores) -> tuple[str, str]:
    """As any of them names it."""
    return max(data.prompt for _, data in match), max(data.trait for _, data in match)


def _name_of(match: Scores) -> str:
    prompt, trait = _prompt_and_trait(match)
    return part_name(Trait=trait, Prompt=prompt)


def _lined_up(match: Scores, names: list[str], cautions: list[str]) -> list[ReportData]:
    shared, (prompt, trait) = _shared(match), _prompt_and_trait(match)
    if len({tuple(data.folds) for data in shared if data.folds is not None}) > 1:
        cautions = [*cautions, "The runs put these essays in different folds. Each keeps its own."]
    parts = []
    for (run, whole), data, name in zip(match, shared, names, strict=True):
        part = dataclasses.replace(
            data,
            title=part_name(Trait=trait, Prompt=prompt, System=name),
            part=_name_of(match),
            system=name,
            trait=trait,
            is_run=not run.is_scoring,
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
        f"These figures are of the {len(shared.ids):,} essays that every system scored{where}. "
        f"Its own are of {len(whole.ids):,}."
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
