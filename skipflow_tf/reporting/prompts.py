"""Parts a table's rows by their prompts."""

import collections
import dataclasses
import itertools
import logging

from skipflow_tf.data.tables import Row
from skipflow_tf.data.tables.cells import quoted
from skipflow_tf.data.tables.table import list_rows
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.reporting.analysis import MOST_PROMPTS
from skipflow_tf.reporting.rows import Rows
from skipflow_tf.reporting.score_columns import Columns
from skipflow_tf.reporting.students import aliases_of, names_students
from skipflow_tf.reporting.subgroups import SMALLEST_GROUP
from skipflow_tf.reporting.tasks import share_a_rubric

logger = logging.getLogger(__name__)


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
