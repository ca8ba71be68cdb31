"""`score_file`: a file of any size in, and the same rows with their scores out."""

import collections
import contextlib
import dataclasses
import itertools
import logging
import os
import pickle
import re
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from tqdm import tqdm

from skipflow_tf.data.scores import ScaleLike
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.keywords import from_python
from skipflow_tf.marking.conversion import Grades, as_text
from skipflow_tf.marking.markbook import Choices
from skipflow_tf.marking.opening import ClassFiles
from skipflow_tf.marking.sheet import marked_columns
from skipflow_tf.marking.students import Columns, names_of, students_in
from skipflow_tf.models.across import UNANCHORED
from skipflow_tf.readers import Row, Table, cell_text, check_output, table_writer, text_in
from skipflow_tf.readers.sheet import carried_names
from skipflow_tf.serving import loading
from skipflow_tf.serving.copied import Batches, flag_copies, with_copies
from skipflow_tf.serving.marked_file import MarkedFile, MarkingOptions, for_review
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
    replace_grades: bool = False,
    encoder: str | None = None,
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
    choices = Choices(
        gradebook_column, gradebook_score, None if grades is None else as_text(grades)
    )
    for_classes = encoder, pick_anchors, guess_level, save_scorer
    options = MarkingOptions(
        scale, accept, gradebook, choices, replace_grades, overwrite, *for_classes
    )
    options.check_paths(output, inputs)

    files = ClassFiles(inputs, encoding, file_column)
    columns = Columns(text_column, id_column, name_column, prompt_column, anchor_column)
    needs_scores = model_dir or accept or explain or any(for_classes)
    if gradebook and output == "-" and not needs_scores:
        marked = MarkedFile(files, columns, options)
        marked.write_upload(marked.upload(), is_recorded=False)
        return Tally()

    loaded = loading.load(None if model_dir is None else user_path(model_dir))
    if prompt_column and not loaded.prompt_column:
        raise SkipFlowError("--prompt_column has no effect: this scorer has one model.")
    if loaded.synthetic:
        logger.warning("warning: this model learnt from the synthetic sample, not real essays.")
    columns = dataclasses.replace(columns, prompt=prompt_column or loaded.prompt_column)
    target = "-" if output == "-" else Path(output)
    if isinstance(loaded, Scorer):
        options.check_ordinary(model_dir)
        if loaded.routes[0].card.model == UNANCHORED:
            logger.warning(
                "warning: this scorer was saved with no anchors, so the level and spread of its "
                "scores are a guess."
            )
    if isinstance(loaded, Scorer) and not (files.is_marked or anchor_column or options.is_marking):
        columns = files.resolved(columns)
        batches = _scored(loaded, files.table, str(columns.text), columns.prompt)
        batches = with_copies(batches, files.table, columns, loaded.tasks)
        batches = batches if review_share is None else _within_share(batches, review_share)
        names = names_of(students_in(files.table, columns)) if explain else []
        added = list(flag_copies(loaded.score([]), []))
        with _pages(loaded, stem, earlier_pages, names, columns) as add_page:
            return _write(batches, target, overwrite, files.table.columns, added, add_page)

    marked = MarkedFile(files, columns, options, loaded)
    predictions, book = marked.predict(review_share), marked.book
    scorer = marked.scorer() if explain or save_scorer else None
    upload = marked.upload() if gradebook else None
    added = pd.DataFrame(marked_columns(predictions), dtype=object)
    batches = [([student.row for student in book.students], added)]
    with _pages(scorer, stem, earlier_pages, book.names * explain, book.columns) as add_page:
        tally = _write(batches, target, overwrite, book.table.columns, list(added), add_page)
    if scorer and save_scorer:
        scorer.save(user_path(save_scorer))
        logger.info(f"Saved this prompt's scorer in {save_scorer}.")
    if upload:
        marked.write_upload(upload, is_recorded=True)
    return tally


@contextlib.contextmanager
def _pages(
    scorer: Scorer | None, stem: Path, earlier: list[Path], names: list[str], columns: Columns
) -> Iterator[Callable[[Row, dict[str, Any]], None] | None]:
    """What adds an essay's explanation, if there are `names` to head them with."""
    if not (scorer and names):
        yield None
        return
    from skipflow_tf.serving.explanation_pages import ExplanationPages

    pages, next_names = ExplanationPages(scorer, stem), iter(names)

    def add(row: Row, scored: dict[str, Any]) -> None:
        prompt = row.cells[str(columns.prompt)] if scorer.prompt_column else None
        pages.add(next(next_names), text_in(row.cells[str(columns.text)]), scored, prompt)

    yield add
    pages.finish(earlier)


def _scored(scorer: Scorer, table: Table, text_column: str, prompt_column: str | None) -> Batches:
    """Another thread scores a few batches ahead, while this one reads and writes."""
    texts, asked = itertools.tee(row.cells for row in table)
    scorer = scorer.among(
        (text_in(cells[text_column]) for cells in texts),
        (cells.get(prompt_column or "") for cells in asked),
    )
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
            essays = [text_in(row.cells[text_column]) for row in rows]
            prompts = [row.cells[prompt_column] for row in rows] if prompt_column else None
            started.append((rows, pool.submit(scorer.score, essays, prompts)))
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
        chosen = for_review(np.concatenate([[], *priorities]), flagged, share)
        waiting.seek(0)
        for priority in priorities:
            rows, scored = pickle.load(waiting)
            own, chosen = np.split(chosen, [len(priority)])
            scored["needs_review"] |= own
            yield rows, scored


def _write(
    batches: Batches,
    output: str | Path,
    overwrite: bool,
    columns: list[str],
    added: list[str],
    on_essay: Callable[[Row, dict[str, Any]], None] | None,
) -> Tally:
    """The input's `columns`, and then the `added` ones."""
    tally, header = Tally(), [*carried_names(columns, added), *added]
    with table_writer(output, header, overwrite) as writer:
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


def _tidy(value: object) -> object:
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _pages_at(stem: Path) -> list[Path]:
    """Those that `ExplanationPages` has written under this name."""
    page = re.compile(rf"{re.escape(stem.name)}(_\d+)?\.html")
    return sorted(path for path in stem.parent.glob("*.html") if page.fullmatch(path.name))
