"""The columns of `score`'s sheet that no scorer gives: copies, and what people have decided."""

import dataclasses
import itertools
import logging
import os
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from skipflow_tf.data.columns import submission_of
from skipflow_tf.data.copies import Spooled, copy_of
from skipflow_tf.data.dataset import ScoreScale
from skipflow_tf.data.grades import Grades, Upload, hand_back
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.readers import Row, Table, cell_text, check_output
from skipflow_tf.readers.cells import is_missing, plain_cell
from skipflow_tf.readers.sheet import (
    ACCEPTED_SCORE,
    COPY_OF,
    FINAL_SCORE,
    TEACHER_COMMENT,
    TEACHER_SCALE,
    TEACHER_SCORE,
    is_decision,
    traits_of,
)
from skipflow_tf.serving.scorer import Scorer
from skipflow_tf.storage.files import atomic, user_path

Batches = Iterable[tuple[list[Row], pd.DataFrame]]  # Some rows, and their scores.

_BYTES_IN_MEMORY = 2**24

logger = logging.getLogger(__name__)


def with_copies(
    batches: Batches,
    table: Table,
    text_column: str,
    names: Callable[[], Sequence[str]],
    tasks: Sequence[str],
) -> Batches:
    """An essay's copy may be anywhere in the table, so the whole of it is read first."""
    batches = iter(batches)
    first = list(itertools.islice(batches, 1))  # The next ones are scored in the meantime.
    with tempfile.SpooledTemporaryFile(_BYTES_IN_MEMORY) as nameless:
        texts, owners = Spooled(nameless), []
        for row in table:
            texts.append(cell_text(row.cells[text_column]))
            owners.append(submission_of(row))
        found = copy_of(texts, owners, tasks)
    others = {place: names()[other] for place, other in found.items()}
    places = itertools.count()
    for rows, scored in itertools.chain(first, batches):
        yield rows, flag_copies(scored, [others.get(next(places)) for _ in rows])


def flag_copies(scored: pd.DataFrame, others: Sequence[str | int | None]) -> pd.DataFrame:
    """`others` has, for each essay, the one that it is nearly the same as."""
    columns = ["advisories", "needs_review", "review_priority"]
    rows = scored[columns].to_dict("records")
    changed = [own | as_copy(own, other) for own, other in zip(rows, others, strict=True)]
    return scored.assign(**{c: [own[c] for own in changed] for c in [*columns, COPY_OF]})


def as_copy(scored: Mapping[Any, Any], other: str | int | None) -> dict[str, Any]:
    """What changes in an essay's row if it is nearly the same as `other`. No score does."""
    raised = list(filter(None, scored["advisories"].split(";")))
    if other is None or "unknown_prompt" in raised:  # Then nothing about its wording is judged.
        return {COPY_OF: None}
    return {
        "advisories": ";".join([*raised, "copy"]),
        "needs_review": True,
        "review_priority": scored["review_priority"] + (not raised),
        COPY_OF: other,
    }


@dataclasses.dataclass(frozen=True)
class Decisions:
    """People's marks in a table that is being scored. The fields are `score_file`'s keywords."""

    table: Table
    scale: ScoreScale | None  # One that a person stated.
    accept: bool
    gradebook: str | os.PathLike | None
    gradebook_column: str | None
    gradebook_score: str | None
    grades: Grades | None
    _decided: list[Row] = dataclasses.field(default_factory=list)

    def __post_init__(self) -> None:
        for name in ("gradebook_column", "gradebook_score", "grades"):
            if getattr(self, name) is not None and not self.gradebook:
                raise SkipFlowError(f"--{name} has no effect without --gradebook.")

    def added_to(self, rows: list[Row], scored: pd.DataFrame) -> pd.DataFrame:
        """The scores, followed by the marks, unless nobody is marking these essays."""
        has_marks = self.table.is_sheet and any(map(is_decision, self.table.columns))
        if not (has_marks or self.accept or self.gradebook or any(map(is_decision, scored))):
            return scored

        def decided(column: str) -> pd.Series:
            """A scorer that learns from marks gives them, from whichever column they were in."""
            cells = pd.Series([row.cells.get(column) for row in rows], scored.index, object)
            if column in scored:
                cells = cells.mask(scored[column].notna(), scored[column])
            return cells.mask(cells.map(is_missing).astype(bool))

        added: dict[str, pd.Series | str] = {}
        for trait in traits_of(list(scored)):
            predicted = scored[f"{trait}score"].astype(object)
            if (labels := scored.get(f"{trait}label")) is not None:
                predicted = predicted.mask(labels.notna(), labels)
            given, accepted = decided(trait + TEACHER_SCORE), decided(trait + ACCEPTED_SCORE)
            if self.accept:
                is_open = given.isna() & accepted.isna() & ~scored["needs_review"]
                accepted = accepted.mask(is_open, predicted)
            final = given.mask(given.isna(), accepted.mask(accepted.isna(), predicted))
            added |= {trait + TEACHER_SCORE: given, trait + ACCEPTED_SCORE: accepted}
            added[trait + FINAL_SCORE] = final
        comments = [row.cells.get(TEACHER_COMMENT) for row in rows]
        added[TEACHER_COMMENT] = pd.Series(comments, scored.index, object)
        added[TEACHER_SCALE] = str(self.scale or "")
        if self.gradebook:
            marks = pd.DataFrame(added, scored.index).to_dict("records")
            for (number, cells), own in zip(rows, marks, strict=True):
                self._decided.append(Row(number, cells | {str(c): plain_cell(own[c]) for c in own}))
        return scored.drop(columns=list(added), errors="ignore").assign(**added)

    def check_scorer(self, scorer: Scorer, prompt_column: str | None) -> None:
        """An accepted 8 must mean what the teacher's 8 does."""
        if not (self.accept and (stated := self.scale)):
            return
        prompts = {row.cells[prompt_column] for row in self.table} if prompt_column else {None}
        for route in itertools.chain.from_iterable(map(scorer.routes_for, prompts)):
            for own in (trait.scale for trait in route.card.traits):
                # Its training essays may have lacked the best marks, but hardly the better half.
                is_within = stated.minimum <= own.minimum and own.maximum <= stated.maximum
                fits = is_within and stated.to_unit(own.maximum) > 0.5 and not stated.labels
                if not (set(own.labels) <= set(stated.labels) if own.labels else fits):
                    raise SkipFlowError(
                        f"This scorer's scale is {own}, so its scores are no marks on {stated}. "
                        "--scale is your rubric's, and not the platform's."
                    )

    def ask(self, added: list[str]) -> None:
        """Raises any question about the gradebook, before anything has been written."""
        if self.gradebook:
            blank = {c: None for c in filter(is_decision, added) if c not in self.table.columns}
            self._upload([Row(number, cells | blank) for number, cells in self.table])

    def write_gradebook(self) -> None:
        """From the rows that have been through `added_to`, or else from the table as it is."""
        if not (upload := self._upload(self._decided or list(self.table))).count:
            raise SkipFlowError(
                f"{self.gradebook}: is not written, as it would hold no grade. Put your marks in "
                f"a column {TEACHER_SCORE!r}, or take the predictions with --accept, which replace "
                "no grade that is there."
            )
        with atomic(user_path(str(self.gradebook))) as draft:
            draft.write_bytes(upload.content)
        logger.info("\n".join([f"Wrote {self.gradebook}.", *upload.summary]))

    def _upload(self, rows: list[Row]) -> Upload:
        columns = list(rows[0].cells) if rows else self.table.columns
        table = Table(self.table.name, columns, rows.__iter__)
        trait, column = self.gradebook_score, self.gradebook_column
        return hand_back(table, self.scale, trait=trait, column=column, grades=self.grades)


def check_gradebook_path(
    gradebook: str | os.PathLike, output: str | os.PathLike, inputs: list[Any], overwrite: bool
) -> None:
    path = user_path(gradebook)
    if path.suffix.lower() != ".csv" or path.resolve() == user_path(output).resolve():
        raise SkipFlowError(f"{gradebook}: give --gradebook a .csv file of its own.")
    check_output(path, inputs, overwrite, flag="gradebook")
