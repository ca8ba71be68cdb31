"""A user's own scored essays, as one dataset for each prompt."""

import collections
import dataclasses
import itertools
import logging
import os
import re
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from skipflow_tf.data.columns import (
    find_id_column,
    find_score_column,
    find_text_column,
    require_column,
)
from skipflow_tf.data.dataset import MEAN_SCALE, Dataset, Essays, Fold, ScoreScale
from skipflow_tf.data.folds import given_folds, linked_groups, seeded_folds
from skipflow_tf.data.marks import (
    as_sheet_if_marked,
    for_training,
    stated_scale,
    with_one_text_column,
)
from skipflow_tf.data.scores import (
    ScaleLike,
    as_scale,
    clear_codes,
    read_scores,
    unrated_zeros,
    warn_of_unrated_zeros,
)
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.readers import CellValue, Row, Source, Table, cell_text, sources_of
from skipflow_tf.readers.cells import as_written, quoted
from skipflow_tf.readers.essay_text import seen_in
from skipflow_tf.readers.opening import as_one_table, open_parts
from skipflow_tf.readers.table import INPUT_COLUMN, SHEET_COLUMN, list_rows

logger = logging.getLogger(__name__)

FEWEST_ESSAYS = 20  # Four in each of five test sets: enough to run, though not to trust.
_MOST_TASKS = 100
# A scorer gives no score without one. Hangul's fillers count as letters, but cannot be seen.
_LETTER_OR_DIGIT = re.compile(r"[^\W_\u115f\u1160\u3164\uffa0]")


@dataclasses.dataclass(frozen=True)
class OwnData:
    """How to read a user's table. The text, score and id columns are inferred if not given."""

    text_column: str | None = None
    score_columns: tuple[str, ...] = ()
    id_column: str | None = None
    prompt_column: str | None = None
    second_rater_column: tuple[str, ...] = ()  # One for each score column.
    group_columns: tuple[str, ...] = ()
    writer_column: str | None = None
    split_column: str | None = None
    scale: ScaleLike | None = None
    seed: int = 0
    unscored: tuple[str, ...] = ()  # Codes that mean "no score".
    prompts: tuple[str, ...] = ()  # The values of `prompt_column` to train on. Empty for all.
    encoding: str | None = None
    file_column: str | None = None
    keep_rare_words: bool = False
    whole_text: bool = False  # With any heading, references and word count, as the paper has it.

    def __post_init__(self) -> None:
        lists = "score_columns", "second_rater_column", "group_columns", "unscored", "prompts"
        for field in lists:
            object.__setattr__(self, field, _as_texts(getattr(self, field)))
        for field in ("text", "id", "prompt", "writer", "split"):
            name = getattr(self, f"{field}_column")  # A DataFrame's may be a number.
            object.__setattr__(self, f"{field}_column", cell_text(name) or None)
        if self.prompts and not self.prompt_column:
            raise SkipFlowError("With your own essays, --prompt needs --prompt_column.")
        if isinstance(self.scale, str) and not self.scale:
            object.__setattr__(self, "scale", None)
        if self.scale is not None:
            as_scale(self.scale)


def load_own(path: Source | Sequence[Source], options: OwnData) -> list[Dataset]:
    """A prompt or trait that cannot be trained is left out with a warning, unless all are."""
    parts = open_parts(path, options.encoding, options.file_column, brings_back=True)
    options = _with_lists_split(options, [column for part in parts for column in part.columns])
    named = (*options.score_columns, *options.second_rater_column)
    parts = [as_sheet_if_marked(part, named) for part in parts]
    if any(part.is_sheet for part in parts):
        parts, options = _with_peoples_scores(parts, options)
    table = as_one_table(parts)
    if not table.head(1):
        raise SkipFlowError(f"{table.name}: has a header but no essays.")
    options = _with_real_columns(table, options)
    by_prompt = _by_prompt(_rows_with_text(table, options), options.prompt_column, table.name)
    options = dataclasses.replace(options, prompts=_split(options.prompts, by_prompt))
    if unknown := [prompt for prompt in options.prompts if prompt not in by_prompt]:
        known = ", ".join(map(str, list(by_prompt)[:20]))
        raise SkipFlowError(f"{table.name}: has no prompt {unknown[0]!r}, only {known}.")
    folders = _folder_names(_data_name(path) if p is None else f"prompt_{p}" for p in by_prompt)
    traits = options.score_columns
    seconds = options.second_rater_column or (None,) * len(traits)

    datasets, faults = [], []
    for folder, (prompt, rows) in zip(folders, by_prompt.items(), strict=True):
        if options.prompts and prompt not in options.prompts:
            continue
        source = table.name if prompt is None else f"{table.name}, prompt {quoted(prompt)}"
        scored_rows: dict[Dataset, list[Row]] = {}
        for trait, second, subfolder in zip(traits, seconds, _folder_names(traits), strict=True):
            try:
                essays, scored = _essays(rows, trait, second, options, source)
                folds = _folds(essays.scores, scored, options, source)
            except SkipFlowError as error:
                faults.append(error)
                continue
            dataset = Dataset.of(
                name=f"{folder}/{subfolder}" if len(traits) > 1 else folder,
                source="own",
                essays=essays,
                folds=folds,
                fold_source="given" if options.split_column else "seeded",
                prompt=prompt,
                prompt_column=options.prompt_column,
                trait=trait if len(traits) > 1 else None,
            )
            scored_rows[dataset] = scored
        if len(scored_rows) > 1:
            datasets.append(_joined(scored_rows, rows, options, source))
        else:
            datasets += scored_rows
    if not datasets:
        raise faults[0]
    for fault in faults:
        logger.warning("warning: %s It gets no model; the rest go on.", fault)
    return datasets


def _with_lists_split(given: OwnData, columns: Collection[str]) -> OwnData:
    scores = _split(given.score_columns, columns)
    seconds = _split(given.second_rater_column, columns)
    if len(seconds) not in (0, firsts := len(scores) or 1):
        raise SkipFlowError(
            f"--second_rater_column needs one name for each score column: {firsts}, "
            f"not {len(seconds)}."
        )
    return dataclasses.replace(
        given,
        score_columns=scores,
        second_rater_column=seconds,
        group_columns=_split(given.group_columns, columns),
        unscored=given.unscored + _split(given.unscored, ()),
    )


def _split(names: tuple[str, ...], known: Collection[str | None]) -> tuple[str, ...]:
    """From Python, "a,b" is a list as it is in a flag, unless something has that very name."""
    if len(names) != 1 or names[0].strip().casefold() in (str(k).strip().casefold() for k in known):
        return names
    return tuple(name.strip() for name in names[0].split(","))


def _with_peoples_scores(parts: list[Table], given: OwnData) -> tuple[list[Table], OwnData]:
    """Sheets that were scored here give only the marks of people, in the other inputs' column."""
    parts = with_one_text_column(parts, given.text_column)
    stated = set(filter(None, map(stated_scale, parts)))
    if len(stated) > 1 and given.scale is None and not given.prompt_column:
        scales = " and ".join(sorted(map(str, stated)))
        raise SkipFlowError(f"The sheets were marked on different scales: {scales}.")
    parts, columns = for_training(parts, given.score_columns)
    scale = stated.pop() if given.scale is None and len(stated) == 1 else given.scale
    return parts, dataclasses.replace(given, score_columns=columns, scale=scale)


def _with_real_columns(table: Table, given: OwnData) -> OwnData:
    """The options with each column as the table spells it, inferred if need be."""

    def optional(flag: str) -> str | None:
        name = getattr(given, flag)
        return require_column(table, name, flag) if name else None

    prompt, writer, split = map(optional, ("prompt_column", "writer_column", "split_column"))
    seconds = [require_column(table, c, "second_rater_column") for c in given.second_rater_column]
    groups = [require_column(table, name, "group_columns") for name in given.group_columns]
    text = find_text_column(table, given.text_column)
    # A student id that names the writer, or a group, does not also name the essay.
    free = [c for c in table.columns if given.id_column or c not in (prompt, writer, *groups)]
    essay_id = find_id_column(dataclasses.replace(table, columns=free), given.id_column)
    taken = (text, essay_id, prompt, writer, split, *seconds, *groups)
    scores = [find_score_column(table, name, taken) for name in given.score_columns or (None,)]
    if repeated := [c for c, n in collections.Counter([text, *scores, *seconds]).items() if n > 1]:
        raise SkipFlowError(f"{table.name}: column {repeated[0]!r} is given for two purposes.")
    return dataclasses.replace(
        given,
        text_column=text,
        score_columns=tuple(scores),
        id_column=essay_id,
        prompt_column=prompt,
        second_rater_column=tuple(seconds),
        group_columns=tuple(groups),
        writer_column=writer,
        split_column=split,
    )


def _data_name(path: Source | Sequence[Source]) -> str:
    """What a run on these essays is called: the stems of their files."""
    files = [s for s in sources_of(path) if isinstance(s, str | os.PathLike) and str(s) != "-"]
    return "_".join(Path(file).resolve().stem for file in files) or "essays"


def _rows_with_text(table: Table, options: OwnData) -> list[Row]:
    rows, blank = [], []
    for row in table:
        if not _LETTER_OR_DIGIT.search(cell_text(row.cells[str(options.text_column)])):
            blank.append(row.number)
        else:
            rows.append(row)
    if not rows:
        raise SkipFlowError(f"{table.name}: column {options.text_column!r} holds no text.")
    if blank:
        logger.warning("warning: %s, %s: left out, with no text.", table.name, list_rows(blank))
    return rows


def _by_prompt(rows: list[Row], column: str | None, name: str) -> dict[str | None, list[Row]]:
    if column is None:
        return {None: rows}
    rows_of: dict[str | None, list[Row]] = collections.defaultdict(list)
    for prompt, row in zip(_texts(rows, column), rows, strict=True):
        rows_of[prompt].append(row)
    blank = [row.number for row in rows_of.pop("", [])]
    if not rows_of:
        raise SkipFlowError(f"{name}: column {column!r} is empty. Fill in the prompts.")
    if blank:
        logger.warning("warning: %s, %s: left out, with no prompt.", name, list_rows(blank))
    return rows_of


def _essays(
    rows: list[Row], column: str, second_column: str | None, options: OwnData, source: str
) -> tuple[Essays, list[Row]]:
    """The essays that have a score in `column`, and their rows."""
    where = f"{source}, column {column!r}"
    given = None if options.scale is None else as_scale(options.scale)
    numbers = [row.number for row in rows]
    cells = clear_codes((row.cells[column] for row in rows), options.unscored)
    scores, scale = read_scores(cells, numbers, where, given)
    second = None
    if second_column:
        where_second = f"{source}, column {second_column!r}"
        cells += clear_codes((row.cells[second_column] for row in rows), options.unscored)
        scores, second, scale = _both_raters(cells, numbers, given, scale, where_second)
        warn_of_unrated_zeros(second, scale, where_second, scores)
    if given is None and (doubt := unrated_zeros(scores, scale, where, second)):
        stated = f"--scale={scale.minimum:g}:{scale.maximum:g}:{scale.step:g}"
        raise SkipFlowError(f"{doubt} If they are real, pass {stated}.")

    kept = ~np.isnan(scores)
    if unscored := list(itertools.compress(numbers, ~kept)):
        logger.warning("warning: %s, %s: left out, with no score.", where, list_rows(unscored))
    rows, scores = list(itertools.compress(rows, kept)), scores[kept]
    ids = _ids(rows, options.id_column, source)
    if len(rows) < FEWEST_ESSAYS:
        raise SkipFlowError(
            f"{where}: too few scored essays ({len(rows)}). Training needs at least "
            f"{FEWEST_ESSAYS}, and a few hundred to be of use."
        )
    if scores.min() == scores.max():
        raise SkipFlowError(
            f"{where}: every essay has the same score, so there is nothing to learn."
        )
    inferred = "" if given else " (inferred; --scale sets it)"
    logger.info("%s: %s essays, scored %s%s.", where, f"{len(rows):,}", scale, inferred)
    essays = Essays(
        ids=ids,
        texts=tuple(_essay(row.cells[str(options.text_column)], options) for row in rows),
        scores=scores,
        scale=scale,
        second_scores=None if second is None else second[kept],
        groups={group: _texts(rows, group) for group in options.group_columns},
        other_columns=_other_columns(rows, options),
        keeps_rare_words=options.keep_rare_words,
    )
    return essays, rows


def _essay(cell: CellValue, options: OwnData) -> str:
    return cell_text(seen_in(cell_text(as_written(cell))) if options.whole_text else cell)


def _both_raters(
    cells: list[CellValue],
    numbers: list[int],
    given: ScoreScale | None,
    own: ScoreScale,
    where: str,
) -> tuple[np.ndarray, np.ndarray, ScoreScale]:
    """One scale holds both raters, since only the second may have given the top score."""
    scores, scale = read_scores(cells, numbers * 2, where, given)
    if scale != own:
        logger.warning(
            "warning: %s: widens the scale from %s to %s. Both raters must use the same one.",
            *(where, own, scale),
        )
    return scores[: len(numbers)], scores[len(numbers) :], scale


def _other_columns(rows: list[Row], options: OwnData) -> dict[str, tuple[str, ...]]:
    used = {options.text_column, options.id_column, options.writer_column, options.split_column}
    used |= {*options.score_columns, *options.second_rater_column, *options.group_columns}
    unused = {column: _texts(rows, column) for column in rows[0].cells if column not in used}
    most = min(_MOST_TASKS, len(rows) // 4)
    return {column: values for column, values in unused.items() if 2 <= len(set(values)) <= most}


def _ids(rows: list[Row], column: str | None, source: str) -> tuple[str, ...]:
    if column is None:
        return tuple(str(row.number) for row in rows)
    ids = _texts(rows, column)
    for origin, noun in ((SHEET_COLUMN, "sheet"), (INPUT_COLUMN, "file")):  # Each may count from 1.
        if origin in rows[0].cells and len(set(ids)) < len(ids):
            logger.info("%s: ids repeat, so each is prefixed with its %s.", source, noun)
            ids = tuple(i and f"{o}:{i}" for o, i in zip(_texts(rows, origin), ids, strict=True))
    rows_of = collections.defaultdict(list)
    for essay_id, row in zip(ids, rows, strict=True):
        rows_of[essay_id].append(row.number)
    if blank := rows_of.pop("", None):
        logger.warning("warning: %s, %s: no id, so named by row.", source, list_rows(blank))
    if repeats := [f"{quoted(key)} ({list_rows(at)})" for key, at in rows_of.items() if at[1:]]:
        more = f" and {len(repeats) - 5:,} more" if repeats[5:] else ""
        raise SkipFlowError(
            f"{source}: duplicate ids in column {column!r}: {', '.join(repeats[:5])}{more}. "
            "Make them distinct or, if they name writers, pass the column as --writer_column."
        )
    return tuple(essay_id or f"row {row.number}" for essay_id, row in zip(ids, rows, strict=True))


def _joined(
    traits: dict[Dataset, list[Row]], rows: list[Row], options: OwnData, source: str
) -> Dataset:
    place = {id(row): number for number, row in enumerate(rows)}
    places = [np.array([place[id(row)] for row in scored]) for scored in traits.values()]
    dataset = Dataset.joined(list(traits), places)
    # In dealing out the folds, essays are alike if they have the same traits and mean score.
    lacking = np.unique(np.isnan(dataset.scores), axis=0, return_inverse=True)[1].ravel()
    strata = 2 * lacking + MEAN_SCALE.nearest(dataset.essays.scores)
    kept = [rows[row] for row in np.unique(np.concatenate(places))]
    return dataclasses.replace(dataset, folds=_folds(strata, kept, options, source))


def _folds(scores: np.ndarray, rows: list[Row], options: OwnData, source: str) -> tuple[Fold, ...]:
    writers = _texts(rows, options.writer_column) if options.writer_column else None
    groups = linked_groups(_texts(rows, str(options.text_column)), writers)
    if options.split_column:
        cells, numbers = _texts(rows, options.split_column), np.array([r.number for r in rows])
        where = f"{source}, column {options.split_column!r}"
        return given_folds(cells, numbers, scores, groups, options.seed, where)
    try:
        return seeded_folds(scores, options.seed, groups.tolist())
    except SkipFlowError as error:
        cause = "Copies of one text, and one writer's essays, form a group."
        raise SkipFlowError(f"{source}: {error} {cause}") from error


def _texts(rows: Sequence[Row], column: str) -> tuple[str, ...]:
    return tuple(cell_text(row.cells[column]).strip() for row in rows)


def _folder_names(names: Iterable[str]) -> list[str]:
    """Safe on any system, and distinct even where case does not count."""
    chosen: dict[str, str] = {}
    for name in names:
        folder = stem = re.sub(r"[^\w.-]+", "_", name)[:60].strip("._") or "unnamed"
        copies = itertools.count(2)
        while folder.casefold() in chosen:
            folder = f"{stem}_{next(copies)}"
        chosen[folder.casefold()] = folder
    return list(chosen.values())


def _as_texts(given: Any) -> tuple[str, ...]:
    """Callers give one value, several or None."""
    if isinstance(given, str) or not isinstance(given, Iterable):
        given = [] if given in (None, "") else [given]
    return tuple(map(cell_text, given))
