"""The part of `score_file` for a class that is being marked. The whole of it is in memory."""

import dataclasses
import logging
import os
from pathlib import Path
from typing import Any

import numpy as np

from skipflow_tf.data.columns import find_task_column
from skipflow_tf.data.scores import ScaleLike, as_scale
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.evaluation import measures
from skipflow_tf.marking.doubts import Asking
from skipflow_tf.marking.gradebook import Upload, hand_back
from skipflow_tf.marking.markbook import Choices
from skipflow_tf.marking.opening import ClassFiles
from skipflow_tf.marking.predictions import Predictions, misfit
from skipflow_tf.marking.second_look import second_looks
from skipflow_tf.marking.students import Columns
from skipflow_tf.models.across import ANCHORS, FEWEST_ESSAYS
from skipflow_tf.readers import check_output
from skipflow_tf.serving.across import AcrossScorer
from skipflow_tf.serving.classes import ReadClass, fit_to
from skipflow_tf.serving.scorer import Scorer
from skipflow_tf.storage.files import atomic, user_path

logger = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class MarkingOptions:
    """`score_file`'s keywords of the same names."""

    scale: ScaleLike | None
    accept: bool
    gradebook: str | os.PathLike | None
    choices: Choices
    replace_grades: bool
    overwrite: bool
    encoder: str | None
    pick_anchors: int | None
    guess_level: bool
    save_scorer: str | os.PathLike | None

    @property
    def is_marking(self) -> bool:
        return bool(self.scale is not None or self.accept or self.gradebook)

    @property
    def uploads(self) -> list[Path]:
        """Moodle may need a second file."""
        first = user_path(str(self.gradebook))
        return [first, first.with_stem(f"{first.stem}_2")]

    def check_paths(self, output: str | os.PathLike, inputs: list[Any]) -> None:
        for name, given in (*vars(self.choices).items(), ("replace_grades", self.replace_grades)):
            if given not in (None, False) and not self.gradebook:
                raise SkipFlowError(f"--{name} has no effect without --gradebook.")
        if self.gradebook:
            self._check_upload(self.uploads[0], output, inputs)
        folder = user_path(self.save_scorer) if self.save_scorer else None
        if folder and folder.exists() and (folder.is_file() or any(folder.iterdir())):
            raise SkipFlowError(f"{folder}: is in use. Give --save_scorer a new or empty folder.")

    def _check_upload(self, path: Path, output: str | os.PathLike, inputs: list[Any]) -> None:
        if path.suffix.lower() != ".csv" or path.resolve() == user_path(output).resolve():
            raise SkipFlowError(f"{self.gradebook}: give --gradebook a .csv file of its own.")
        check_output(path, inputs, self.overwrite, flag="gradebook")

    def check_ordinary(self, folder: object) -> None:
        for name in ("encoder", "pick_anchors", "guess_level", "save_scorer"):
            if getattr(self, name):
                raise SkipFlowError(
                    f"--{name} is for the built-in scorer or one from --across_prompts, and "
                    f"{folder} is an ordinary one."
                )


class MarkedFile:
    def __init__(
        self,
        files: ClassFiles,
        columns: Columns,
        options: MarkingOptions,
        scorer: Scorer | AcrossScorer | None = None,
    ) -> None:
        self._options, self._scorer, asking = options, scorer, Asking()
        self.book = book = files.markbook(columns, asking)
        if options.scale is not None:
            book.set_scale(as_scale(options.scale), asking)
        if scorer:
            fit_to(scorer, book)
        if columns.marks and not book.count("given"):
            raise SkipFlowError(
                f"{book.table.name}, column {columns.marks!r}: has no scores. Fill in those of "
                f"about {ANCHORS} essays."
            )
        if options.gradebook:  # Any question comes before the work.
            hand_back(book, options.choices)
        book.require_marks()

    def predict(self, review_share: float | None) -> Predictions:
        book, options, scorer = self.book, self._options, self._scorer
        assert scorer
        if isinstance(scorer, AcrossScorer):
            self._check_class(scorer)
        elif options.accept:
            prompts = {student.prompt for student in book.students}
            for (prompt, _), own in (book.scorers_scales or {}).items():
                if prompt in prompts and (cause := misfit(own, book.scale)):
                    raise SkipFlowError(cause)
        essays, groups = [s.essay for s in book.students], [s.group for s in book.students]
        asked = [student.prompt for student in book.students]
        self._read = read = ReadClass.of(scorer, essays, asked, groups, options.encoder)
        if read.obstacle:
            raise SkipFlowError(f"{book.table.name}: {read.obstacle}")
        predictions = read.predict(book, options.guess_level)
        scores, said = predictions.scores, predictions.advice()
        if review_share is not None:
            priority, flagged = scores["review_priority"].to_numpy(float), scores["needs_review"]
            scores["needs_review"] = flagged | for_review(priority, flagged.sum(), review_share)
            said = (predictions := dataclasses.replace(predictions)).advice()
        if read.ranked:
            marking = read.ranked.marking(book, options.guess_level)
            marking.warn([student.place for student in book.students])
            said = [*marking.progress(), *said]
            where = "`teacher_score`" if book.traits == [""] else "their `teacher_score` columns"
            if options.pick_anchors is not None:
                picked = scores.index.isin(marking.pick_anchors(options.pick_anchors))
                scores.insert(len(scores.columns) - 1, "anchor", picked)
                said.append(
                    f"Mark the essays whose `anchor` is true, in {where}, and score that sheet."
                )
            elif any(trait.no_scores for trait in marking.traits):
                said.append(
                    f"Put the marks in {where}, and score that sheet. `pick_anchors` chooses the "
                    f"essays to mark, and {ANCHORS} are a good start."
                )
        if looks := second_looks(predictions):
            names = "; ".join(book.names[place] for place in list(looks)[:20])
            said.append(f"These marks are worth a `second_look`: {names}.")
        for line in said:
            logger.info(line)
        if options.accept and predictions.refusal:
            logger.warning(f"warning: no prediction is accepted. {predictions.refusal}")
        elif options.accept:
            predictions.accept_together(places := predictions.acceptable())
            logger.info(f"Accepted the predictions for {len(places):,} of the essays.")
        return predictions

    def scorer(self) -> Scorer:
        """An ordinary one, which gives the class these scores."""
        if isinstance(self._scorer, Scorer):
            return self._scorer
        assert self._read.ranked
        marking = self._read.ranked.marking(self.book, self._options.guess_level)
        return marking.scorer([student.essay for student in self.book.students])

    def upload(self) -> Upload:
        upload = hand_back(self.book, self._options.choices, self._options.replace_grades)
        if upload.files[1:]:
            check_output(self._options.uploads[1], flag="gradebook")
        upload.sent.record_in(self.book)
        return upload

    def write_upload(self, upload: Upload, is_recorded: bool) -> None:
        said, options = list(upload.summary), self._options
        if upload.withheld:
            said.append("To replace what someone else put there, set `replace_grades`.")
        if not upload.files:
            said = [
                f"{options.gradebook}: is not written, as it would hold no new grade.",
                *said[2:],
            ]
            if not upload.is_up_to_date:
                remedy = "Put your marks in 'teacher_score', or take predictions with --accept."
                is_decided = self.book.count("given") or self.book.count("accepted")
                raise SkipFlowError(" ".join(said if is_decided else [said[0], remedy]))
        elif not is_recorded:
            said.append(
                "No sheet records this upload. Give an `output` too, so that the next one converts "
                "alike and can tell these grades from a colleague's."
            )
        for path, content in zip(options.uploads, upload.files, strict=False):
            with atomic(path, options.overwrite) as draft:
                draft.write_bytes(content)
            logger.info(f"Wrote {path}.")
        logger.info("\n".join(said))

    def _check_class(self, scorer: AcrossScorer) -> None:
        table = self.book.table
        if scorer.is_built_in:
            logger.info(
                f"This is the built-in scorer, since no other was named. It needs {FEWEST_ESSAYS} "
                "or more English essays on one task."
            )
        if column := find_task_column(table, scorer.prompt_name):
            raise SkipFlowError(
                f"{table.name}: column {column!r} names several prompts, whose essays cannot be "
                "ranked against each other. Give each prompt a file of its own."
            )


def for_review(priorities: np.ndarray, flagged: int, share: float) -> np.ndarray:
    chosen = measures.first(priorities, share)
    if flagged > chosen.sum():
        logger.warning(
            f"warning: {flagged:,} of {len(chosen):,} essays have advisories, which is more than a "
            f"`review_share` of {share:g}. All of them need review."
        )
    return chosen
