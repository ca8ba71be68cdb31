"""Reads any table of human and system scores as what a report is made from."""

import collections
import dataclasses
import itertools
import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from skipflow_tf.data.dataset import ScoreScale
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.evaluation.measures import doubt
from skipflow_tf.readers import (
    CellValue,
    Row,
    Source,
    Table,
    cell_text,
    open_table,
    parse_number,
    sources_of,
)
from skipflow_tf.readers.cells import quoted
from skipflow_tf.readers.table import list_rows
from skipflow_tf.reporting.analysis import MOST_PROMPTS
from skipflow_tf.reporting.report_data import ReportData, RunFacts, read_run_facts
from skipflow_tf.reporting.score_columns import (
    Columns,
    find_traits,
    is_run_predictions,
    scored_prefixes,
    unused_columns,
)
from skipflow_tf.reporting.score_scales import TRUE, Ratings, Rows, read_on_one_scale
from skipflow_tf.reporting.subgroups import (
    SMALLEST_GROUP,
    aliases_of,
    names_students,
    share_a_rubric,
)
from skipflow_tf.reporting.verdict import FEWEST_TO_PASS
from skipflow_tf.storage.files import user_path
from skipflow_tf.storage.run_folder import RunFolder

logger = logging.getLogger(__name__)

# Parts a table's rows by their prompts.


@dataclasses.dataclass(frozen=True, eq=False)
class Prompts:
    scored: dict[str, Rows]  # Prompts that share a verdict are together, under "".
    unscored: list[str]
    real_names: dict[str, str]  # Of those that the report shows under an alias.


def by_prompt(whole: Rows, columns: Columns, split: bool) -> Prompts:
    """They are judged apart if `split`, or if they do not share a rubric."""
    name, needed = whole.source, (str(columns.human), str(columns.system))
    prompts, real_names = [""] * len(whole.rows), {}
    if columns.prompt:
        named = [prompt or "(not given)" for prompt in whole.texts(columns.prompt)]
        is_apart = split or not share_a_rubric(whole.ranks(needed[0]), named)
        aliases = aliases_of(_not_to_name(whole, columns, is_apart))
        named = [aliases.get(prompt, prompt) for prompt in named]
        whole, sizes = whole.replaced({columns.prompt: named}), collections.Counter(named)
        real_names = {
            alias: real
            for real, alias in aliases.items()
            if is_apart or sizes[alias] >= SMALLEST_GROUP
        }
        if is_apart:
            logger.info("%s: each prompt in column %r is judged apart.", name, columns.prompt)
            prompts = named
        else:
            logger.info(
                "%s: the prompts in column %r share a rubric, so they get one verdict; "
                "--prompt_column gives each its own.",
                *(name, columns.prompt),
            )
    rows_of: dict[str, list[Row]] = collections.defaultdict(list)
    for prompt, row in zip(prompts, whole.rows, strict=True):
        rows_of[prompt].append(row)
    if len(rows_of) > MOST_PROMPTS:
        raise SkipFlowError(
            f"{name}: column {columns.prompt!r} has over {MOST_PROMPTS} prompts, the "
            "limit for one report. Split the file, or pool them with an empty --prompt_column=."
        )
    scored = {
        prompt: Rows(f"{name}, prompt {quoted(prompt)}" if prompt else name, rows)
        for prompt, rows in rows_of.items()
        if Rows(name, rows).filled(*needed).any()
    }
    if not scored:
        raise SkipFlowError(f"{name}: no row has a score in both {needed[0]!r} and {needed[1]!r}.")
    unscored = [prompt for prompt in rows_of if prompt not in scored]
    for prompt in unscored:
        where = f"{name}, {list_rows([row.number for row in rows_of[prompt]])}"
        logger.warning("warning: %s: left out, as %s has no scored essay.", where, quoted(prompt))
    return Prompts(scored, unscored, real_names)


def _not_to_name(whole: Rows, columns: Columns, is_apart: bool) -> set[str]:
    """Prompts that are students, or whose own verdict would be that of a few students."""
    prompts = whole.texts(str(columns.prompt))
    ids = whole.texts(columns.id) if columns.id else ()
    if names_students(str(columns.prompt), {str(columns.prompt): prompts}, ids):
        return set(prompts)
    rows = collections.Counter(prompts)
    has_scores = whole.filled(str(columns.human), str(columns.system))
    scored = collections.Counter(itertools.compress(prompts, has_scores))
    return {name for name in rows if is_apart and (scored[name] or rows[name]) < SMALLEST_GROUP}


# Leaves out the essays that a scorer learnt from, on which it agrees with people too well.


def without_learnt(whole: Rows, columns: Columns) -> Rows:
    """Systems are compared on the same essays, so one that any of them learnt from goes."""
    learnt = np.any([whole.truths(mark) for mark in columns.in_training], axis=0)
    if not learnt.any():
        return whole
    others = Rows(whole.source, list(itertools.compress(whole.rows, ~learnt)))
    scored = others.filled(str(columns.human), str(columns.system), *columns.rivals).sum()
    if scored < FEWEST_TO_PASS:
        raise SkipFlowError(
            f"{whole.source}: no verdict, as the scorer learnt from {learnt.sum():,} of these "
            f"{len(learnt):,} essays (column {' or '.join(map(repr, columns.in_training))}). A "
            f"check needs {FEWEST_TO_PASS} others with both scores, and there are {scored}. "
            "Use new essays, or read the run's own report."
        )
    return others


def read_score_table(
    path: Source | Sequence[Source],
    given: Columns,
    scale: ScoreScale | None = None,
    unscored: Sequence[CellValue] = (),
    encoding: str | None = None,
) -> tuple[str, list[ReportData]]:
    """A title, and the scores of each trait and prompt. `path` may also be a run's folder."""
    sources = sources_of(path)
    file = user_path(sources[0])
    if len(sources) == 1 and (together := RunFolder(file).traits()):
        arguments = given, scale, unscored, encoding
        each = [read_score_table(run.predictions_file, *arguments)[1] for run in together]
        return "/".join(file.resolve().parts[-2:]), [part for parts in each for part in parts]
    if len(sources) == 1 and RunFolder(file).predictions_file.is_file():
        path = file = RunFolder(file).predictions_file
    table = open_table(path, encoding, given.file)
    if not table.head(1):
        raise SkipFlowError(f"{table.name}: has a header but no scores.")
    title, run, from_run = Path(table.name).name, RunFacts(), is_run_predictions(table)
    if from_run and len(sources) == 1 and (folder := RunFolder(file.parent)).exists():
        title, run = "/".join(file.resolve().parent.parts[-2:]), read_run_facts(folder)
        groups = tuple(f"input_{g}" if f"input_{g}" in table.columns else g for g in run.groups)
        given = dataclasses.replace(given, groups=given.groups or groups)
    traits, split = find_traits(table, given), bool(given.prompt)
    parts = read_parts(table, title, traits, scale or run.scale, unscored, split)
    changes: dict[str, Any] = {"histories": run.histories, "synthetic": run.synthetic}
    return title, [dataclasses.replace(part, **changes) for part in parts]


def read_parts(
    table: Table,
    title: str,
    traits: Mapping[str, Columns],
    scale: ScoreScale | None,
    unscored: Sequence[CellValue],
    split: bool,
) -> list[ReportData]:
    """Each trait's scores, by prompt if `split` or if the prompts do not share a rubric."""
    from_run = is_run_predictions(table)
    unused, every_row = unused_columns(table, traits.values()), Rows(table.name, list(table))
    ours = [p + name for p in scored_prefixes(table) for name in ("raw_score", "score")]
    ours *= from_run or "needs_review" in table.columns

    parts = []
    for trait, columns in traits.items():
        raters = list(filter(None, (columns.human, columns.second_rater)))
        # A system may well predict 0 where the raters write 0 for "not rated".
        words = [code for code in unscored if parse_number(code) is None]
        systems = [str(columns.system), *columns.rivals]
        cleared = every_row.without(unscored, raters).without(words, systems)
        unseen = without_learnt(cleared, columns)
        prompts = by_prompt(unseen, columns, split)
        facts = {
            "Source": Path(table.name).name,
            "Human scores": f"Column “{columns.human}”",
            "System scores": None,
            "Second rater": columns.second_rater and f"Column “{columns.second_rater}”",
            "Source of the scale": None if scale else "Inferred from the scores",
            "Codes for no score": ", ".join(map(cell_text, unscored)),
        }
        for prompt, rows in prompts.scored.items():
            each = [dataclasses.replace(columns, system=system) for system in systems]
            ratings = [read_on_one_scale(rows, own, scale, from_run) for own in each]
            # Systems are compared on the essays that all of them scored.
            lacking = np.isnan([scores.raw for scores in ratings]).any(axis=0)
            texts = rows.texts(columns.text) if columns.text else None
            names = [f"Trait: {trait}"] * bool(trait) + [f"Prompt: {prompt}"] * bool(prompt)
            shared: dict[str, Any] = {
                "ids": _ids(rows, columns.id),
                "groups": {column: rows.texts(column) for column in columns.groups},
                "words": _word_counts(rows, columns.words, texts),
                "folds": np.array(rows.texts("fold")) if from_run else None,
                "texts": texts,
                "other_columns": {column: rows.texts(column) for column in unused},
                "prompts": rows.texts(columns.prompt) if columns.prompt and not prompt else None,
                "part": ", ".join(names),
                "in_training": len(cleared.rows) - len(unseen.rows),
                "unscored_prompts": prompts.unscored,
                "real_names": {
                    f"Prompt: {alias}": real
                    for alias, real in prompts.real_names.items()
                    if prompt in (alias, "")
                },
            }
            for system, scores in zip(systems, ratings, strict=True):
                facts["System scores"], name = f"Column “{system}”", system * bool(columns.rivals)
                parts.append(
                    ReportData(
                        title=", ".join(names + [f"System: {name}"] * bool(name)) or title,
                        scale=scores.scale,
                        human=scores.human,
                        raw=np.where(lacking, np.nan, scores.raw),
                        second=scores.second,
                        facts={label: fact for label, fact in facts.items() if fact},
                        doubts=scores.doubts,
                        system=name,
                        **shared,
                        **(_review(rows, scores) if system in ours else {}),
                    )
                )
    return parts


def _review(rows: Rows, scores: Ratings) -> dict[str, Any]:
    """What `score` or a run said about review. Without a priority, the raw scores give one."""
    flagged = None
    if rows.has("needs_review"):
        flagged = np.isin(np.char.lower(rows.texts("needs_review")), TRUE)
    priority = doubt(scores.raw, scores.raw, 0, scores.scale) + (0 if flagged is None else flagged)
    if rows.has("review_priority"):
        given = np.array([parse_number(cell) for cell in rows.cells("review_priority")], float)
        priority = np.where(np.isnan(given), priority, given)
    return {"flagged": flagged, "priority": priority}


def _ids(rows: Rows, column: str | None) -> list[str]:
    names = rows.texts(column) if column else [""] * len(rows.rows)
    ids = [name or f"row {row.number}" for name, row in zip(names, rows.rows, strict=True)]
    counts = collections.Counter(ids)
    rows.warn(np.array([counts[name] > 1 for name in ids]), "ids repeat; each row still counts")
    return ids


def _word_counts(rows: Rows, column: str | None, texts: list[str] | None) -> np.ndarray | None:
    if column:
        counts = np.array([parse_number(cell) for cell in rows.cells(column)], float)
        if (counts >= 0).all():
            return counts
        rows.warn(~(counts >= 0), f"no word count, so column {column!r} is not used")
    return None if texts is None else np.array([len(text.split()) for text in texts])
