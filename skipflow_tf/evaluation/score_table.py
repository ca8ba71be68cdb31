"""Reads any table of human and system scores as what a report is made from."""

import collections
import dataclasses
import logging
from pathlib import Path

import numpy as np

from skipflow_tf.data.scale import ScoreScale
from skipflow_tf.data.tables import Row, Table, cell_text, open_table, parse_number
from skipflow_tf.data.tables.cells import is_missing, quoted
from skipflow_tf.data.tables.table import list_rows
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.evaluation.report_data import ReportData
from skipflow_tf.evaluation.run_folder import RunFolder, read_run_folder
from skipflow_tf.evaluation.score_columns import Columns, find_columns, is_run_predictions
from skipflow_tf.evaluation.score_scales import Rows, read_on_one_scale

MOST_PROMPTS = 100

logger = logging.getLogger(__name__)


def read_score_table(
    path: str | Path, given: Columns, scale: ScoreScale | None = None, hide_text: bool = False
) -> tuple[str, list[ReportData]]:
    """A title, and the scores of each prompt. `path` may also be a run's folder."""
    file = Path(path).expanduser()
    if (file / "predictions.csv").is_file():
        path = file = file / "predictions.csv"
    table = open_table(path)
    if not table.head(1):
        raise SkipFlowError(f"{table.name}: has a header but no scores.")
    title, run, from_run = Path(table.name).name, RunFolder(), is_run_predictions(table)
    if from_run and file.with_name("config.json").is_file():
        title, run = "/".join(file.resolve().parent.parts[-2:]), read_run_folder(file.parent)
        given = dataclasses.replace(given, groups=given.groups or run.groups)
    columns = find_columns(table, given)
    scale = scale or run.scale
    by_prompt, unscored = _by_prompt(table, columns)

    facts = {
        "File": Path(table.name).name,
        "Human scores": f"Column “{columns.human}”",
        "System scores": f"Column “{columns.system}”",
        "Second rater": columns.second_rater and f"Column “{columns.second_rater}”",
        "Source of the scale": None if scale else "Inferred from the scores",
        "Prompts left out, with no scored essay": ", ".join(unscored),
    }
    prompts = []
    for prompt, rows in by_prompt.items():
        scores = read_on_one_scale(rows, columns, scale, from_run)
        texts = rows.texts(columns.text) if columns.text else None
        prompts.append(
            ReportData(
                title=f"Prompt: {prompt}" if columns.prompt else title,
                scale=scores.scale,
                ids=_ids(rows, columns.id),
                human=scores.human,
                raw=scores.raw,
                second=scores.second,
                groups={column: rows.texts(column) for column in columns.groups},
                words=_word_counts(rows, columns.words, texts),
                folds=np.array(rows.texts("fold")) if from_run else None,
                texts=None if hide_text else texts,
                histories=run.histories,
                facts={label: fact for label, fact in facts.items() if fact},
                synthetic=run.synthetic,
            )
        )
    return title, prompts


def _by_prompt(table: Table, columns: Columns) -> tuple[dict[str, Rows], list[str]]:
    """The rows of each prompt that can be evaluated, and a description of each that cannot."""
    rows_of: dict[str, list[Row]] = collections.defaultdict(list)
    for row in table:
        prompt = cell_text(row.cells[columns.prompt]).strip() if columns.prompt else ""
        rows_of[prompt or "(not given)"].append(row)
        if len(rows_of) > MOST_PROMPTS:
            raise SkipFlowError(
                f"{table.name}: column {columns.prompt!r} has over {MOST_PROMPTS} prompts, the "
                "limit for one report. Split the file, or pool them with an empty --prompt_column=."
            )
    scored, unscored = {}, []
    needed = str(columns.human), str(columns.system)
    for prompt, rows in rows_of.items():
        source = f"{table.name}, prompt {quoted(prompt)}" if columns.prompt else table.name
        if any(not any(is_missing(row.cells[column]) for column in needed) for row in rows):
            scored[prompt] = Rows(source, rows)
        else:
            unscored.append(f"{quoted(prompt)} ({list_rows([row.number for row in rows])})")
    if not scored:
        raise SkipFlowError(
            f"{table.name}: no row has a score in both {needed[0]!r} and {needed[1]!r}."
        )
    for prompt in unscored:
        logger.warning(
            "warning: %s, prompt %s: left out, with no scored essay.", table.name, prompt
        )
    return scored, unscored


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
