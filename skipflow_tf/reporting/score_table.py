"""Reads any table of human and system scores, or runs, as the parts of a report."""

import collections
import dataclasses
import itertools
import logging
import re
from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from skipflow_tf.data.dataset import ScoreScale
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.evaluation.measures import doubt
from skipflow_tf.evaluation.pooling import share_a_rubric
from skipflow_tf.evaluation.subgroups import SMALLEST_GROUP, one_spelling_each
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
from skipflow_tf.reporting.analysis import FEWEST_TO_PASS, MOST_PROMPTS
from skipflow_tf.reporting.privacy import aliases_of, names_students
from skipflow_tf.reporting.report_data import ReportData, part_name
from skipflow_tf.reporting.runs import Run, Scores, are_rivals, on_shared_essays, runs_in, scorer_of
from skipflow_tf.reporting.score_columns import (
    Columns,
    find_traits,
    is_ours,
    is_run_predictions,
    scored_prefixes,
    unused_columns,
)
from skipflow_tf.reporting.score_scales import TRUE, Ratings, Rows, read_on_one_scale
from skipflow_tf.storage.files import user_path

logger = logging.getLogger(__name__)

_CHECKSUM = re.compile("s?[0-9a-f]{6,}")


@dataclasses.dataclass(frozen=True, eq=False)
class _Prompts:
    scored: dict[str, Rows]  # Prompts that share a verdict are together, under "".
    unscored: list[str]
    real_names: dict[str, str]  # Of those that the report shows under an alias.

    def real_names_in(self, prompt: str) -> dict[str, str]:
        names = self.real_names.items()
        return {f"Prompt: {alias}": real for alias, real in names if prompt in (alias, "")}


def read_score_table(
    path: Source | Sequence[Source],
    given: Columns,
    scale: ScoreScale | None = None,
    unscored: Sequence[CellValue] = (),
    encoding: str | None = None,
) -> tuple[str, list[ReportData]]:
    """A title, and the scores of each trait, prompt and system. `path` may also be runs."""
    sources = sources_of(path)
    found = [runs_in(source, encoding) for source in sources]

    def read(runs: list[Run], split: bool) -> Scores:
        scores = [(run, part) for run in runs for part in _read(run, given, scale, unscored, split)]
        if not (scorer := scorer_of(runs)):
            return scores
        return [(run, dataclasses.replace(x, scorers=[scorer] * len(x.ids))) for run, x in scores]

    split = bool(given.prompt)
    if len(sources) > 1 and are_rivals(sources, found):
        # Each prompt of a run stands alone, as it does in the figures that `run` prints.
        return on_shared_essays([read(runs, split or not runs[0].is_scoring) for runs in found])
    runs = found[0] if len(sources) == 1 else []
    runs = runs or [Run(open_table(path, encoding, given.file))]
    title = _last_two(user_path(sources[0])) if runs[1:] else _title_of(runs[0])
    return title, [part for _, part in read(runs, split)]


def _read(
    run: Run, given: Columns, scale: ScoreScale | None, unscored: Sequence[CellValue], split: bool
) -> list[ReportData]:
    """With the scale, the groups and the learning curves from its folder, if it has one."""
    if not run.table.head(1):
        raise SkipFlowError(f"{run.table.name}: has a header but no scores.")
    histories = run.folder.histories() if run.folder else {}
    traits = find_traits(run.table, dataclasses.replace(given, groups=given.groups or run.groups))
    parts = read_parts(run.table, _title_of(run), traits, scale or run.scale, unscored, split)
    known: dict[str, Any] = {"histories": histories, "synthetic": run.synthetic}
    return [
        dataclasses.replace(p, prompt=p.prompt or run.prompt, trait=p.trait or run.trait, **known)
        for p in parts
    ]


def _title_of(run: Run) -> str:
    return _last_two(run.folder.path) if run.folder else Path(run.table.name).name


def _last_two(folder: Path) -> str:
    return "/".join(folder.resolve().parts[-2:])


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
    ranked_for_review = ours if from_run or "needs_review" in table.columns else []
    # A system may well predict 0 where the raters write 0 for "not rated".
    unscored_words = [code for code in unscored if parse_number(code) is None]

    parts = []
    for trait, columns in traits.items():
        raters = list(filter(None, (columns.human, columns.second_rater)))
        systems = [str(columns.system), *columns.rivals]
        cleared = every_row.without(unscored, raters).without(unscored_words, systems)
        unseen = _without_learnt(cleared, columns)
        prompts = _by_prompt(unseen, columns, split)
        for prompt, rows in prompts.scored.items():
            each = [dataclasses.replace(columns, system=system) for system in systems]
            ratings = [read_on_one_scale(rows, own, scale, from_run) for own in each]
            # Systems are compared on the essays that all of them scored.
            lacking = np.isnan([scores.raw for scores in ratings]).any(axis=0)
            essays = _essay_facts(rows, columns, unused)
            keys = _essay_keys(rows, columns, essays["ids"])
            for system, scores in zip(systems, ratings, strict=True):
                name = system if columns.rivals else ""
                facts = {
                    "Source": Path(table.name).name,
                    "Human scores": f"Column “{columns.human}”",
                    "System scores": f"Column “{system}”",
                    "Second rater": columns.second_rater and f"Column “{columns.second_rater}”",
                    "Source of the scale": None if scale else "Inferred from the scores",
                    "Codes for no score": ", ".join(map(cell_text, unscored)),
                }
                part = ReportData(
                    title=part_name(Trait=trait, Prompt=prompt, System=name) or title,
                    part=part_name(Trait=trait, Prompt=prompt),
                    prompt=prompt,
                    trait=trait,
                    system=name,
                    scale=scores.scale,
                    human=scores.human,
                    raw=np.where(lacking, np.nan, scores.raw),
                    second=scores.second,
                    doubts=scores.doubts,
                    folds=np.array(rows.texts("fold")) if from_run else None,
                    prompts=rows.texts(columns.prompt) if columns.prompt and not prompt else None,
                    facts={label: fact for label, fact in facts.items() if fact},
                    in_training=len(cleared.rows) - len(unseen.rows),
                    unscored_prompts=prompts.unscored,
                    real_names=prompts.real_names_in(prompt),
                    **essays,
                    **(_review(rows, scores) if system in ranked_for_review else {}),
                    **(_from_scorer(rows, system, scores) if is_ours(table, system) else {}),
                )
                who = list(map(rows.texts, columns.raters))
                parts.append(_with_ratings(part, who, keys) if who else part)
    return parts


def _essay_facts(rows: Rows, columns: Columns, unused: list[str]) -> dict[str, Any]:
    """The fields of `ReportData` that are about the essays, and not about their scores."""
    texts = rows.texts(columns.text) if columns.text else None
    ids = rows.texts(columns.id) if columns.id else [""] * len(rows.rows)
    return {
        "ids": [name or f"row {row.number}" for name, row in zip(ids, rows.rows, strict=True)],
        "texts": texts,
        "words": _word_counts(rows, columns.words, texts),
        "groups": {column: rows.texts(column) for column in columns.groups},
        "other_columns": {column: rows.texts(column) for column in unused},
    }


def _without_learnt(whole: Rows, columns: Columns) -> Rows:
    """A scorer agrees with people too well on the essays that it learnt from.

    Systems are compared on the same essays, so one that any of them learnt from goes.
    """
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


def _by_prompt(whole: Rows, columns: Columns, split: bool) -> _Prompts:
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
                "`prompt_column` gives each its own.",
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
    return _Prompts(scored, unscored, real_names)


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


def _review(rows: Rows, scores: Ratings) -> dict[str, Any]:
    """What `score` or a run said about review. Without a priority, the raw scores give one."""
    flagged = None
    if rows.has("needs_review"):
        flagged = np.isin(np.char.lower(rows.texts("needs_review")), TRUE)
    priority = doubt(scores.raw, scores.raw, 0, scores.scale) + (0 if flagged is None else flagged)
    if rows.has("review_priority"):
        given = rows.numbers_or_nan("review_priority")
        priority = np.where(np.isnan(given), priority, given)
    return {"flagged": flagged, "priority": priority}


def _from_scorer(rows: Rows, system: str, scores: Ratings) -> dict[str, Any]:
    """Its checksums, and whether its intervals hold the human scores."""
    found: dict[str, Any] = {}
    if rows.has("scorer"):  # Another program's table may name its raters there.
        found["scorers"] = [x if _CHECKSUM.fullmatch(x) else "" for x in rows.texts("scorer")]
    prefix = system.removesuffix("score").removesuffix("raw_")
    if rows.has(f"{prefix}low", f"{prefix}high"):
        # The ranks of labels may be counted from another label here than in the table.
        human = scores.human - scores.raw + rows.numbers_or_nan(system)
        low, high = (rows.numbers_or_nan(prefix + end) for end in ("low", "high"))
        room = np.minimum(human - low, high - human)
        found["inside"] = np.where(np.isnan(room), np.nan, room > -1e-6)
    return found


def _essay_keys(rows: Rows, columns: Columns, ids: list[str]) -> Sequence[Hashable]:
    """The same for rows that are several raters' marks of one essay. An id may be a student's."""
    keys = list(zip(ids, *map(rows.texts, filter(None, [columns.prompt])), strict=True))
    alike = zip(keys, *map(rows.texts, filter(None, [columns.system, columns.text])), strict=True)
    counts = collections.Counter(ids)
    if columns.raters and len(set(alike)) == len(set(keys)):
        return keys
    rows.warn(np.array([counts[name] > 1 for name in ids]), "ids repeat; each row still counts")
    return range(len(ids))


def _with_ratings(
    data: ReportData, raters: Sequence[Sequence[str]], essays: Sequence[Hashable]
) -> ReportData:
    """`raters` names who gave the first score of each row, and perhaps who gave the second.

    Rows with the same entry in `essays` become one, whose second rating is the next person's.
    """
    columns = [*raters, ["(second rater)"] * len(essays)][:2]
    names = one_spelling_each([*columns[0], *columns[1]])[0].to_numpy().reshape(2, -1).T
    second = np.full(len(essays), np.nan) if data.second is None else data.second
    ratings: dict[Hashable, dict[str, float]] = collections.defaultdict(dict)
    for essay, who, *scores in zip(essays, names, data.human, second, strict=True):
        given = {name: x for name, x in zip(who, scores, strict=True) if np.isfinite(x)}
        ratings[essay] |= {name: x for name, x in given.items() if name not in ratings[essay]}
    if len(ratings) < len(essays):
        human, second = np.array(
            [[*own.values(), np.nan, np.nan][:2] for own in ratings.values()]
        ).T
        data = data.take(np.flatnonzero(~pd.Series(essays).duplicated()))
        data = dataclasses.replace(data, human=human, second=second)
    return dataclasses.replace(data, ratings=list(ratings.values()))


def _word_counts(rows: Rows, column: str | None, texts: list[str] | None) -> np.ndarray | None:
    if column:
        counts = rows.numbers_or_nan(column)
        if (counts >= 0).all():
            return counts
        rows.warn(~(counts >= 0), f"no word count, so column {column!r} is not used")
    return None if texts is None else np.array([len(text.split()) for text in texts])
