"""A user's own essays in place of ASAP, read by `run`'s flags and dealt into the same folds.

A sweep keeps no model, so they get the paper's vocabulary and text, where `run` protects students.
"""

import dataclasses
import logging
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from absl import flags

from skipflow_tf import run
from skipflow_tf.commands import paths_in
from skipflow_tf.data.dataset import Dataset
from skipflow_tf.data.sources import DataRequest
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.readers import essay_text
from skipflow_tf.readers.cells import quoted
from skipflow_tf.settings.config import whole_numbers
from skipflow_tf.storage.files import user_path

from .sweep.records import Prompt, Record

# Where `run`'s words would promise what a table does not do.
_HELP = {
    "prompt_column": "The column that names each essay's prompt. Each gets a column of the table.",
    "score_column": "The column of human scores. A table is for one.",
    "second_rater_column": "The column of a second rater's scores, which may widen the scale.",
    "group_columns": "Columns of groups, such as schools. They are not taken for ids or scores.",
}
_NOT_OF_COLUMNS = ("data", "encoding", "prompt", "prompt_text", "traits")


def define_data(given: flags.FlagValues) -> None:
    """Replaces --data with `run`'s, and adds the flags that say how to read it."""
    of_run = _flags_of_run()
    delattr(given, "data")
    for name in ("data", "encoding", *_column_flags()):
        of_run[name].help = _HELP.get(name, of_run[name].help)
        given[name] = of_run[name]
    flags.DEFINE_alias("prompt", "prompts", flag_values=given)
    given["prompts"].help += " Of your own essays, names from --prompt_column."


def request_from(given: flags.FlagValues) -> DataRequest:
    request = DataRequest(given.data, given.prompts, given.prompt_text)
    if "score_column" not in given:
        return request
    columns = {name: given[name].value for name in _column_flags()}
    return dataclasses.replace(
        request, encoding=given.encoding, columns=columns, keep_rare_words=True, whole_text=True
    )


def is_named(given: flags.FlagValues) -> bool:
    """Whether the flags name a user's own essays, to a command that takes them."""
    return "score_column" in given and request_from(given).is_own()


def folder_of(given: flags.FlagValues) -> Path:
    """Named for the files and the score column, so that each has a results file of its own."""
    if len(scores := given.score_column or []) > 1:
        raise SkipFlowError(
            f"A table is for one score column, not {len(scores)}. Run this once for each, "
            f"starting with --score_column={scores[0]}."
        )
    stems = "_".join(user_path(path).resolve().stem for path in paths_in(given.data))
    safe = (re.sub(r"[^\w.-]+", "_", name)[:60].strip("._") for name in (stems, *scores))
    return Path(*(name or "unnamed" for name in safe))


def load(given: flags.FlagValues, seed: int) -> tuple[dict[Prompt, Dataset], dict[Prompt, Dataset]]:
    """The prompts that were asked for, and all of them, by which the corpus is recognised."""
    folder_of(given)  # It refuses several score columns.
    request = request_from(given)
    logging.getLogger(essay_text.__name__).setLevel(logging.WARNING)  # No heading is left out.
    try:
        chosen = _by_prompt(request.load(seed))
    finally:
        logging.getLogger(essay_text.__name__).setLevel(logging.NOTSET)
    if not given.prompts or given.prompts == ["all"]:
        return chosen, chosen
    logging.disable(logging.WARNING)  # All that concerns the chosen prompts has been said.
    try:
        whole = dataclasses.replace(request, prompt=None, prompt_text=None).load(seed)
    finally:
        logging.disable(logging.NOTSET)
    return chosen, _by_prompt(whole) | chosen


def folds_of(given: flags.FlagValues, datasets: Mapping[Prompt, Dataset]) -> Sequence[int]:
    """With --split_column there may be any number, and not the same for each prompt."""
    counts = {prompt: len(dataset.folds) for prompt, dataset in datasets.items()}
    poorest = min(counts, key=counts.__getitem__)
    folds = _named_folds(given) or range(max(counts.values()))
    if max(folds) >= counts[poorest]:
        owner = f"Prompt {quoted(poorest)}" if poorest else "This corpus"
        have = "fold 0" if counts[poorest] == 1 else f"folds 0 to {counts[poorest] - 1}"
        raise SkipFlowError(f"{owner} has only {have}, and no fold {max(folds)}. Change --folds.")
    return folds


def recorded_places(
    given: flags.FlagValues, records: Sequence[Record], path: Path
) -> tuple[Sequence[Prompt], Sequence[int]]:
    """The prompts and folds to show without the data: by default, all that have a cell."""
    if other := next((record for record in records if record.data_source != "own"), None):
        raise SkipFlowError(
            f"{path}, row {other.row}: is a cell of {other.data_source} data, not of your own "
            "essays. Name another --results."
        )
    if not records:
        raise SkipFlowError(f"{path}: has no cells yet.")
    recorded = {record.prompt for record in records}
    prompts = recorded if given.prompts in (None, [], ["all"]) else set(given.prompts)
    if unknown := prompts - recorded:
        raise SkipFlowError(f"{path}: has no cell of prompt {quoted(unknown.pop())}.")
    return list(prompts), _named_folds(given) or list({record.fold for record in records})


def _named_folds(given: flags.FlagValues) -> list[int]:
    return [] if given.folds in (None, ["all"]) else sorted(whole_numbers("folds", given.folds))


def _by_prompt(datasets: Sequence[Dataset]) -> dict[Prompt, Dataset]:
    return {dataset.prompt or "": dataset for dataset in datasets}


def _flags_of_run() -> flags.FlagValues:
    run.define_data(defined := flags.FlagValues())
    return defined


def _column_flags() -> list[str]:
    return [name for name in _flags_of_run() if name not in _NOT_OF_COLUMNS]
