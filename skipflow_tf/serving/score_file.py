"""`score_file`: a file of any size in, and the same rows with their scores out."""

import collections
import contextlib
import dataclasses
import functools
import logging
import os
import pickle
import re
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd
from tqdm import tqdm

from skipflow_tf.data.columns import find_text_column, require_column, student_names
from skipflow_tf.data.grades import Grades
from skipflow_tf.data.marks import open_class, stated_scale
from skipflow_tf.data.scores import ScaleLike, as_scale
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.evaluation import measures
from skipflow_tf.keywords import from_python
from skipflow_tf.models.across import UNANCHORED
from skipflow_tf.readers import (
    Row,
    Table,
    cell_text,
    check_output,
    table_writer,
    text_in,
)
from skipflow_tf.readers.sheet import is_decision
from skipflow_tf.serving import loading
from skipflow_tf.serving.advisories import told_once
from skipflow_tf.serving.class_table import ClassOptions, score_class
from skipflow_tf.serving.decisions import (
    Batches,
    Decisions,
    check_gradebook_path,
    flag_copies,
    with_copies,
)
from skipflow_tf.serving.scorer import Scorer
from skipflow_tf.storage.files import user_path
from skipflow_tf.text.batches import batched

logger = logging.getLogger(__name__)

BATCHES_AHEAD = 8  # Of 2 MB at most.


@dataclasses.dataclass
class Tally:
    essays: int = 0
    for_review: int = 0
    advisories: collections.Counter[str] = dataclasses.field(default_factory=collections.Counter)


@from_python
def score_file(
    model_dir: str | os.PathLike | None = None,
    input: str | os.PathLike | Sequence[str | os.PathLike] = "-",
    output: str | os.PathLike = "-",
    *,
    text_column: str | None = None,
    id_column: str | None = None,
    prompt_column: str | None = None,
    file_column: str | None = None,
    encoding: str | None = None,
    explain: bool = False,
    review_share: float | None = None,
    overwrite: bool = False,
    scale: ScaleLike | None = None,
    pick_anchors: int | None = None,
    anchor_column: str | None = None,
    save_scorer: str | os.PathLike | None = None,
    guess_level: bool = False,
    name_column: str | None = None,
    accept: bool = False,
    gradebook: str | os.PathLike | None = None,
    gradebook_column: str | None = None,
    gradebook_score: str | None = None,
    grades: Grades | None = None,
) -> Tally:
    """What `skipflow score` does, a batch at a time. Returns how many essays need review.

    `pick_anchors` to `guess_level` are for a scorer that was trained across prompts, such as the
    built-in one, which is used if there is no `model_dir`. `gradebook` is a file to write for the
    learning platform. If it is all that is asked for, nothing is scored.
    """
    is_share = isinstance(review_share, int | float) and 0 <= review_share <= 1
    if review_share is not None and not is_share:
        raise SkipFlowError(
            f"--review_share={review_share}: give a share from 0 to 1, such as 0.2."
        )
    inputs = [input] if isinstance(input, str | os.PathLike) else list(input)
    named = user_path("scores" if output == "-" else output)
    stem = named.parent / f"{named.stem}_explained"
    earlier_pages = _pages_at(stem) if explain else []
    for path in (output, *earlier_pages):
        check_output(str(path), [*inputs, *filter(None, [model_dir])], overwrite)
    if gradebook:
        check_gradebook_path(gradebook, output, inputs, overwrite)

    table = open_class(inputs, encoding, file_column, text_column)
    for flag, column in {"id_column": id_column, "name_column": name_column}.items():
        if column:
            require_column(table, column, flag)
    stated = stated_scale(table) if scale is None else as_scale(scale)
    decisions = Decisions(
        table, stated, accept, gradebook, gradebook_column, gradebook_score, grades
    )
    needs_scores = model_dir or accept or explain or anchor_column or pick_anchors or save_scorer
    if gradebook and output == "-" and not needs_scores:
        decisions.write_gradebook()
        return Tally()

    loaded = loading.load(None if model_dir is None else user_path(model_dir))
    if prompt_column and not loaded.prompt_column:
        raise SkipFlowError("--prompt_column has no effect: this scorer has one model.")
    if loaded.synthetic:
        logger.warning("warning: this model learnt from the synthetic sample, not real essays.")
    if loaded.prompt_column:
        prompt_column = require_column(
            table, prompt_column or loaded.prompt_column, "prompt_column"
        )
    options, advice = ClassOptions(stated, anchor_column, pick_anchors, guess_level), ""
    if isinstance(loaded, Scorer):
        unused = {"scale": None if gradebook else scale, "save_scorer": save_scorer}
        _check_ordinary(loaded, model_dir, vars(options) | unused)
        decisions.check_scorer(loaded, prompt_column)
        scorer, text_column = loaded, find_text_column(table, text_column)
        batches = _scored(scorer, table, text_column, prompt_column)
        no_scores = scorer.score([])
    else:
        _check_unused(save_scorer)
        text_column = find_text_column(table, text_column)
        marked = score_class(loaded, table, text_column, options, bool(explain or save_scorer))
        batches, no_scores = [(marked.rows, marked.scores)], marked.scores[:0]
        scorer, advice = cast(Scorer, marked.scorer), marked.advice

    added = list(decisions.added_to([], flag_copies(no_scores, [])))
    decisions.ask(added)
    names = functools.cache(lambda: student_names(table, name_column, id_column))
    batches = with_copies(batches, table, text_column, names, loaded.tasks)
    if review_share is not None:
        batches = _within_share(batches, review_share)
    batches = ((rows, decisions.added_to(rows, scored)) for rows, scored in batches)
    if explain:
        from skipflow_tf.serving.explanation_pages import ExplanationPages

        pages, next_names = ExplanationPages(scorer, stem), iter(names())

    def add_page(row: Row, scored: dict[str, Any]) -> None:
        prompt = row.cells[prompt_column] if prompt_column else None
        pages.add(next(next_names), text_in(row.cells[text_column]), row.cells | scored, prompt)

    target = "-" if output == "-" else Path(output)
    tally = _write(batches, target, table.columns, added, add_page if explain else None)
    if explain:
        pages.finish(earlier_pages)
    if advice:
        logger.info(advice)
    if save_scorer:
        scorer.save(user_path(save_scorer))
        logger.info(f"Saved this prompt's scorer in {save_scorer}.")
    if gradebook:
        decisions.write_gradebook()
    return tally


def _check_ordinary(scorer: Scorer, folder: object, for_new_prompts: dict[str, object]) -> None:
    if given := [name for name, value in for_new_prompts.items() if value not in (None, False)]:
        raise SkipFlowError(
            f"--{given[0]} is for a scorer from --across_prompts, and {folder} is an ordinary one, "
            "with a scale of its own."
        )
    if scorer.routes[0].card.model == UNANCHORED:
        logger.warning(
            "warning: this scorer was saved with no anchors, so the level and spread of its "
            "scores are a guess."
        )


def _check_unused(save_scorer: str | os.PathLike | None) -> None:
    folder = user_path(save_scorer) if save_scorer else None
    if folder and folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise SkipFlowError(f"{folder}: is in use. Give --save_scorer a new or empty folder.")


def _scored(scorer: Scorer, table: Table, text_column: str, prompt_column: str | None) -> Batches:
    """Another thread scores a few batches ahead, while this one reads and writes."""
    pool, started = ThreadPoolExecutor(1), collections.deque[tuple[list[Row], Future]]()

    def oldest() -> tuple[list[Row], pd.DataFrame]:
        rows, future = started.popleft()
        scored = future.result()
        progress.update(len(rows))
        return rows, scored

    with contextlib.ExitStack() as stack:
        stack.callback(pool.shutdown, cancel_futures=True)
        progress = stack.enter_context(tqdm(unit=" essays", delay=5, leave=False, disable=None))
        for rows in batched(table, lambda row: cell_text(row.cells[text_column])):
            texts = [text_in(row.cells[text_column]) for row in rows]
            prompts = [row.cells[prompt_column] for row in rows] if prompt_column else None
            started.append((rows, pool.submit(scorer.score, texts, prompts)))
            if len(started) > BATCHES_AHEAD:
                yield oldest()
        while started:
            yield oldest()


def _within_share(batches: Batches, share: float) -> Batches:
    """The same batches, with `needs_review` set for `share` of all their essays.

    The last essay can displace the first, so the batches wait in a file that has no name.
    """
    priorities, flagged = [], 0
    with tempfile.TemporaryFile() as waiting:
        for rows, scored in batches:
            pickle.dump((rows, scored), waiting)
            priorities.append(scored["review_priority"].to_numpy(float))
            flagged += int(scored["needs_review"].sum())
        chosen = measures.first(np.concatenate([[], *priorities]), share)
        if flagged > chosen.sum():
            logger.warning(
                f"warning: {flagged:,} of {len(chosen):,} essays have advisories, which is more "
                f"than a `review_share` of {share:g}. All of them need review."
            )
        waiting.seek(0)
        for priority in priorities:
            rows, scored = pickle.load(waiting)
            own, chosen = np.split(chosen, [len(priority)])
            scored["needs_review"] |= own
            yield rows, scored


def _write(
    batches: Batches,
    output: str | Path,
    columns: list[str],
    added: list[str],
    on_essay: Callable[[Row, dict[str, Any]], None] | None,
) -> Tally:
    """The input's `columns`, and then the `added` ones, among which are any marks of the input."""
    columns = [column for column in columns if not (is_decision(column) and column in added)]
    tally = Tally()
    with table_writer(output, [*carried_names(columns, added), *added]) as writer, told_once():
        for rows, scored in batches:
            results = zip(*(scored[name].tolist() for name in added), strict=True)
            for row, result in zip(rows, results, strict=True):
                writer.write([*map(row.cells.get, columns), *map(_tidy, result)])
                if on_essay:
                    on_essay(row, dict(zip(added, result, strict=True)))
            tally.essays += len(rows)
            tally.for_review += int(scored["needs_review"].sum())
            tally.advisories.update(filter(None, ";".join(scored["advisories"]).split(";")))
    return tally


def carried_names(columns: list[str], added: list[str]) -> list[str]:
    """An input column that has the name of an added one gets the prefix `input_`."""
    taken, names = {*columns, *added}, []
    for name in columns:
        if name in added:
            while name in taken:
                name = f"input_{name}"
            taken.add(name)
        names.append(name)
    return names


def _tidy(value: object) -> object:
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _pages_at(stem: Path) -> list[Path]:
    """Those that `ExplanationPages` has written under this name."""
    page = re.compile(rf"{re.escape(stem.name)}(_\d+)?\.html")
    return sorted(path for path in stem.parent.glob("*.html") if page.fullmatch(path.name))
