"""How to read a user's table: which column holds what, and on which scale."""

import collections
import dataclasses
from collections.abc import Iterable
from typing import Any

from skipflow_tf.data.columns import (
    find_id_column,
    find_score_column,
    find_text_column,
    require_column,
)
from skipflow_tf.data.scores import ScaleLike, as_scale
from skipflow_tf.data.tables import Table, cell_text
from skipflow_tf.errors import SkipFlowError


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
    together: bool = False  # Gives a prompt's traits as one `JointDataset`.

    def __post_init__(self) -> None:
        lists = "score_columns", "second_rater_column", "group_columns", "unscored", "prompts"
        for field in lists:
            object.__setattr__(self, field, _as_texts(getattr(self, field)))
        seconds, firsts = len(self.second_rater_column), len(self.score_columns) or 1
        if seconds not in (0, firsts):
            raise SkipFlowError(
                f"--second_rater_column needs one name for each score column: {firsts}, "
                f"not {seconds}."
            )
        for field in ("text", "id", "prompt", "writer", "split"):
            name = getattr(self, f"{field}_column")  # A DataFrame's may be a number.
            object.__setattr__(self, f"{field}_column", cell_text(name) or None)
        if self.prompts and not self.prompt_column:
            raise SkipFlowError("With your own essays, --prompt needs --prompt_column.")
        if isinstance(self.scale, str) and not self.scale:
            object.__setattr__(self, "scale", None)
        if self.scale is not None:
            as_scale(self.scale)


def _as_texts(given: Any) -> tuple[str, ...]:
    """Callers give one value, several or None."""
    if isinstance(given, str) or not isinstance(given, Iterable):
        given = [] if given in (None, "") else [given]
    return tuple(map(cell_text, given))


def with_real_columns(table: Table, given: OwnData) -> OwnData:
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
