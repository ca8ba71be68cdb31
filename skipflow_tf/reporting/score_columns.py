"""Works out which column is which in a table of human and system scores."""

import csv
import dataclasses
import itertools
import logging
import re
from collections.abc import Iterable

from skipflow_tf.data.columns import (
    find_id_column,
    find_text_column,
    question_score,
    require_column,
)
from skipflow_tf.data.scores import is_known_label
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.readers import Table, parse_score
from skipflow_tf.readers.cells import is_missing
from skipflow_tf.readers.names import SCORE_WORDS, is_id_name, name_words, word_set

_SYSTEM_WORDS = word_set(
    "system sys machine model engine auto automated automatic computer",
    "predicted prediction pred ai aes llm gpt",
)
_HUMAN_WORDS = word_set(
    "human rater marker grader teacher examiner expert manual",
    "gold true truth actual reference resolved h sc",
)
_NOT_A_SCORE = word_set(
    "confidence probability version name time seconds date count",
    "max maximum changed modified",  # As in Moodle's worksheet.
)
_PROMPT_NAMES = word_set("prompt promptid promptname essayset task taskid")
_WORD_COUNT_NAMES = word_set("words wordcount nwords numwords")
_ADDED_BY_SCORING = word_set("score raw_score label low high penalty teacher_comment teacher_scale")
# `score` marks the essays that the scorer learnt from. An input's own mark gets the prefix.
TRAINING_MARK = re.compile(r"(input_)*in_training", re.IGNORECASE)

logger = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class Columns:
    """Column names. Given to `find_traits`, None means "infer it" and "" means "use none"."""

    human: str | None = None
    system: str | None = None
    second_rater: str | None = None
    text: str | None = None
    id: str | None = None
    prompt: str | None = None
    words: str | None = None
    groups: tuple[str, ...] = ()
    rivals: tuple[str, ...] = ()  # More systems, to compare with `system`.
    in_training: tuple[str, ...] = ()  # They mark the essays that these systems learnt from.
    raters: tuple[str, ...] = ()  # They name who gave `human`, and then who gave `second_rater`.
    file: str | None = None  # It names each row's document, where the table is joined to some.


def find_traits(table: Table, given: Columns) -> dict[str, Columns]:
    """The columns of each trait that `score` wrote and a person also scored; else of "" alone."""
    given = _split_systems(table, given)
    traits = [prefix[:-1] for prefix in scored_prefixes(table) if prefix.endswith("_")]
    if not traits or "advisories" not in table.columns or (given.human and given.system):
        return {"": _find_columns(table, given)}
    found = {}
    for trait in traits:
        system = f"{trait}_raw_score"
        own = system, f"{trait}_score"
        if given.system and require_column(table, given.system, "system_column") not in own:
            continue
        names = trait, f"input_{trait}", f"input_{trait}_score", f"{trait}_teacher_score"
        added = _added_by_scoring(table)
        human = next((name for name in names if name in table.columns and name not in added), None)
        if given.human and require_column(table, given.human, "human_column") != human:
            continue
        if human:
            found[trait] = dataclasses.replace(given, human=human, system=given.system or system)
        else:
            logger.warning("warning: %s: no column has human scores for %r.", table.name, trait)
    if len(found) > 1 and given.second_rater:
        raise SkipFlowError(
            f"{table.name}: has several traits. Say which one --second_rater_column rates, "
            "with --human_column."
        )
    if len(found) > 1:
        found = {t: dataclasses.replace(each, second_rater="") for t, each in found.items()}
    return {trait: _find_columns(table, each) for trait, each in (found or {"": given}).items()}


def is_run_predictions(table: Table) -> bool:
    columns = set(table.columns)
    is_held_out = {"essay_id", "fold", "human_score"} <= columns and "advisories" not in columns
    return _is_scored_by_us(table) and is_held_out


def scored_prefixes(table: Table) -> list[str]:
    """What stands before `score` and `raw_score` in our own output: "", or each "trait_"."""
    prefixes = [c.removesuffix("raw_score") for c in table.columns if c.endswith("raw_score")]
    prefixes = [p for p in prefixes if f"{p}score" in table.columns]
    # Scoring a scored table again keeps the earlier scores under `input_`.
    return [p for p in prefixes if not (p.startswith("input_") and p[6:] in prefixes)]


def is_ours(table: Table, system: str) -> bool:
    """Whether the table's other columns from `score` go with this one. It may have been renamed."""
    prefixes = scored_prefixes(table)
    return not prefixes or any(
        system in (f"{p}score", f"{p}raw_score", f"{p}label") for p in prefixes
    )


def unused_columns(table: Table, used: Iterable[Columns]) -> list[str]:
    taken = _added_by_scoring(table) | ({"fold"} if is_run_predictions(table) else set())
    for each in used:
        taken |= {each.human, each.system, each.second_rater, each.text, each.words, *each.groups}
        taken |= set(each.rivals)
    return [column for column in table.columns if column not in taken]


def _find_columns(table: Table, given: Columns) -> Columns:
    """Spells the given columns as the table does, and infers the others where that is clear."""

    def named(role: str) -> str | None:
        name = getattr(given, role)
        return require_column(table, name, f"{role}_column") if name else None

    human, system, second = named("human"), named("system"), named("second_rater")
    prompt, text, essay_id = named("prompt"), named("text"), named("id")
    groups = tuple(require_column(table, name, "group_columns") for name in given.groups)
    raters = tuple(require_column(table, name, "rater_column") for name in given.raters)
    taken = {human, system, second, prompt, text, essay_id, *groups, *raters, *given.rivals}
    if mark := next((mark for mark in _training_marks(table) if mark in taken), None):
        raise SkipFlowError(
            f"{table.name}: column {mark!r} marks the essays that the scorer learnt from, which "
            "the report leaves out. It holds no scores, groups or prompts."
        )
    if _is_scored_by_us(table):
        system = system or "raw_score"
    taken |= _added_by_scoring(table)
    free = [column for column in table.columns if column not in taken]

    human = human or question_score(table, [text] if text else free, "human_column")
    human, system, likely_second = _score_columns(table, free, human, system)
    second = likely_second if given.second_rater is None else second
    roles = [human, system, second, *given.rivals, *raters]
    if repeated := next((name for name in roles if roles.count(name) > 1), None):
        raise SkipFlowError(f"{table.name}: column {repeated!r} is given for two purposes.")
    if len(raters) > 1 + bool(second):
        raise SkipFlowError(
            f"{table.name}: --rater_column names {len(raters)} columns. Give one for the human "
            "scores, and another only for those of --second_rater_column."
        )
    if human in _with_predictions(table):
        raise SkipFlowError(
            f"{table.name}: column {human!r} holds predictions that were accepted, which agree "
            "with themselves. Give --human_column a person's own marks, such as teacher_score."
        )
    systems = " and ".join(map(repr, (system, *given.rivals)))
    if not is_run_predictions(table):  # Its columns leave nothing to choose.
        notice = "%s: the human scores are in column %r, and the system's in %s."
        logger.info(notice, table.name, human, systems)
        if second:
            logger.info("%s: the second rater's are in column %r.", table.name, second)

    free = [column for column in free if column not in (human, system, second)]
    # A run is judged as it was trained, on all of its essays together.
    may_split = given.prompt is None and not is_run_predictions(table)
    if may_split and (prompt := _one_called(free, _PROMPT_NAMES)):
        free.remove(prompt)
    if given.id is None and is_run_predictions(table):
        essay_id = "essay_id"
    elif given.id is None:
        essay_id = find_id_column(dataclasses.replace(table, columns=free), None)
    if given.text is None and not is_run_predictions(table):
        text = _text_column(table, free, human)
    words = _one_called(free, _WORD_COUNT_NAMES)
    # `in_training` goes with the latest scoring, and `input_in_training` with any other system.
    latest = {is_ours(table, each) for each in (system, *given.rivals)}
    marks = tuple(m for m in _training_marks(table) if (not m.startswith("input_")) in latest)
    return Columns(
        human, system, second, text, essay_id, prompt, words, groups, given.rivals, marks, raters
    )


def _split_systems(table: Table, given: Columns) -> Columns:
    """a,b names two systems, unless a column is called just that. CSV's quotes are understood."""
    if not given.system or "," not in given.system or given.system in table.columns:
        return given
    names = next(csv.reader([given.system], skipinitialspace=True))
    first, *rivals = (require_column(table, name, "system_column") for name in names)
    return dataclasses.replace(given, system=first, rivals=(*rivals, *given.rivals))


def _score_columns(
    table: Table, free: list[str], human: str | None, system: str | None
) -> tuple[str, str, str | None]:
    """The human's column, the system's, and a second rater's if the names make that plain."""
    head = table.head(200)
    words = {column: set(name_words(column)) for column in table.columns}

    def holds_scores(column: str) -> bool:
        if words[column] & SCORE_WORDS or words[column] <= _HUMAN_WORDS | _SYSTEM_WORDS:
            return True
        cells = [row.cells[column] for row in head if not is_missing(row.cells[column])]
        return sum(parse_score(x) is not None or is_known_label(x) for x in cells) >= len(cells) / 2

    free = [c for c in free if words[c] & (_SYSTEM_WORDS | _HUMAN_WORDS | SCORE_WORDS)]
    free = [c for c in free if not (is_id_name(c) or words[c] & _NOT_A_SCORE) and holds_scores(c)]
    systems = [column for column in free if words[column] & _SYSTEM_WORDS]
    people = [c for c in free if c not in systems]
    seconds = [column for column in people if words[column] & {"2", "second"}]
    firsts = [column for column in people if column not in seconds]
    raters = [column for column in firsts if words[column] & _HUMAN_WORDS]
    if not human:
        ours: list[str] = [column for column in ("human_score", "input_score") if column in firsts]
        plain = [column for column in firsts if words[column] == {"score"}] if systems else []
        human = _only(table, ours[:1] or raters or plain or firsts, "human")
    if not system:
        unclaimed = [column for column in firsts if column != human and column not in raters]
        system = _only(table, systems or unclaimed, "system")
    # "rater 2" is a second opinion on "rater 1", but is part of a resolved score.
    is_first = bool(words[human] & {"1", "first"})
    seconds = [c for c in seconds if "second" in words[c] or is_first]
    return human, system, seconds[0] if len(seconds) == 1 else None


def _only(table: Table, candidates: list[str], role: str) -> str:
    if len(candidates) == 1:
        return candidates[0]
    listed = ", ".join(repr(column[:60]) for column in (candidates or table.columns)[:30])
    cause = f"cannot tell which column holds the {role} scores. Its columns are {listed}"
    if candidates:
        cause = f"the {role} scores could be in {listed}"
    raise SkipFlowError(f"{table.name}: {cause}. Choose with --{role}_column.")


def _one_called(columns: list[str], names: frozenset[str]) -> str | None:
    return next((column for column in columns if "".join(name_words(column)) in names), None)


def _text_column(table: Table, free: list[str], human: str) -> str | None:
    try:  # With `human` beside it, a lone free column is not simply taken for the essays.
        text = find_text_column(dataclasses.replace(table, columns=[*free, human]), None)
    except SkipFlowError:
        logger.info("%s: no column is clearly the essays; `text_column` names one.", table.name)
        return None
    return None if text == human else text


def _is_scored_by_us(table: Table) -> bool:
    return {"score", "raw_score"} <= set(table.columns)


def _added_by_scoring(table: Table) -> set[str | None]:
    prefixes = scored_prefixes(table)
    shared = {"advisories", "needs_review", "review_priority"} if prefixes else set()
    added = {*shared, *(prefix + name for prefix in prefixes for name in _ADDED_BY_SCORING)}
    # An earlier scoring's columns have the prefix `input_`, as a person's `score` may have too.
    # The earlier model's own is the one just before its raw score.
    earlier = {f"input_{name}" for name in added if not name.endswith("score")}
    for before, column in itertools.pairwise(table.columns):
        if column.endswith("raw_score") and column.replace("input_", "") in added:
            earlier |= {column, before} if before.endswith("score") else {column}
    return {*added, *earlier, *_training_marks(table), *_with_predictions(table)}


def _with_predictions(table: Table) -> set[str]:
    """A sheet's columns of marks that may be accepted predictions."""
    sheets = [p for p in scored_prefixes(table) if f"{p}accepted_score" in table.columns]
    return {prefix + name for prefix in sheets for name in ("accepted_score", "final_score")}


def _training_marks(table: Table) -> list[str]:
    """A run's predictions are all held out, whatever its groups are called."""
    return [] if is_run_predictions(table) else list(filter(TRAINING_MARK.fullmatch, table.columns))
