"""The flags that choose `run`'s essays."""

import dataclasses
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from absl import flags

from skipflow_tf.commands.training_flags import SAMPLE, whole_numbers
from skipflow_tf.errors import SkipFlowError

if TYPE_CHECKING:
    from skipflow_tf.data.essays import Dataset

logger = logging.getLogger(__name__)

_COLUMNS = {
    "text_column": "The essays. Inferred where clear, as are the score and the id.",
    "id_column": "The essays' ids.",
    "prompt_column": "Trains one model for each of its values.",
    "writer_column": "Keeps each writer's essays in one fold.",
    "split_column": "Your own split: train, dev and test, or fold numbers.",
    "scale": "0:60, 1:6:0.5 or, lowest first, A1,A2,B1. Inferred if not given.",
}
_COLUMN_LISTS = {
    "score_column": "The human score. Several, with commas, train one model each.",
    "second_rater_column": "An independent second rating, for each score column.",
    "group_columns": "Subgroups for the report to compare.",
    "unscored": "Codes that mean no score, such as TD,0. Their essays are left out.",
}


def define_data(flag_values: flags.FlagValues) -> None:
    for name, text in {
        "data": "ASAP (folder, .tsv, .xlsx or zip), your own essays, or `sample`. "
        "[$ASAP_DIR, else data/asap]",
        "prompt_text": "A file with the task, for EASE and the copied-prompt advisory; or a folder "
        "with PROMPT.txt for each. [prompts/ beside the data]",
    }.items():
        flags.DEFINE_string(name, None, text, flag_values=flag_values)
    flags.DEFINE_list(
        "prompt", None, "Prompts to train, as 8 or 1,2 or all.", flag_values=flag_values
    )
    for name, text in _COLUMNS.items():
        flags.DEFINE_string(name, None, f"Own essays: {text}", flag_values=flag_values)
    for name, text in _COLUMN_LISTS.items():
        flags.DEFINE_list(name, None, f"Own essays: {text}", flag_values=flag_values)


def define_asap_or_sample(flag_values: flags.FlagValues) -> None:
    """For the scripts in `experiments/`."""
    text = "ASAP, or sample. [$ASAP_DIR, else data/asap]"
    flags.DEFINE_string("data", None, text, flag_values=flag_values)


def load_asap_or_sample(given: flags.FlagValues, prompts: Sequence[int]) -> "list[Dataset]":
    from skipflow_tf.data import asap
    from skipflow_tf.data.sample import load_sample

    if given.data == SAMPLE:
        return load_sample(prompts)
    return asap.load_asap(
        Path(given.data).expanduser() if given.data else asap.default_path(), prompts
    )


def names_own_essays(given: flags.FlagValues) -> bool:
    if not given.data or given.data == SAMPLE:
        return False
    from skipflow_tf.data import asap

    path = Path(given.data).expanduser()
    return bool(_columns_given(given)) or not (path.exists() and asap.is_asap(path))


def _columns_given(given: flags.FlagValues) -> list[str]:
    return [name for name in (*_COLUMNS, *_COLUMN_LISTS) if given[name].value]


def load_datasets(given: flags.FlagValues, seed: int) -> "list[Dataset]":
    from skipflow_tf.data import asap

    path = Path(given.data).expanduser() if given.data else asap.default_path()
    if given.data and given.data != SAMPLE and not path.exists():
        raise SkipFlowError(
            f"{path}: no such file or folder. To try things out, use --data=sample."
        )
    if not names_own_essays(given):
        if columns := _columns_given(given):
            raise SkipFlowError(f"--{columns[0]} is for your own essays: give them with --data.")
        datasets = load_asap_or_sample(given, _asap_prompts(given.prompt))
    else:
        datasets = _load_own(path, given, seed)
    datasets = [_with_prompt_text(dataset, given.prompt_text, path) for dataset in datasets]
    if any(dataset.prompt_text is None for dataset in datasets):
        logger.info(
            "No --prompt_text: the copied-prompt advisory and EASE's prompt features are left out."
        )
    return datasets


def _asap_prompts(values: list[str] | None) -> list[int]:
    return list(range(1, 9)) if values in (None, ["all"]) else whole_numbers("prompt", values or [])


def _load_own(path: Path, given: flags.FlagValues, seed: int) -> "list[Dataset]":
    from skipflow_tf.data.own import OwnData, load_own

    if given.prompt and not given.prompt_column:
        raise SkipFlowError("With your own essays, --prompt needs --prompt_column.")
    options = OwnData(
        **{name: given[name].value for name in _COLUMNS},
        score_columns=given.score_column,
        second_rater_column=given.second_rater_column,
        group_columns=given.group_columns,
        seed=seed,
        unscored=given.unscored,
    )
    datasets = load_own(path, options)
    if given.prompt in (None, ["all"]):
        return datasets
    known = list(dict.fromkeys(str(dataset.prompt) for dataset in datasets))
    if unknown := [prompt for prompt in given.prompt if prompt not in known]:
        raise SkipFlowError(f"{path}: has no prompt {unknown[0]!r}, only {', '.join(known[:20])}.")
    return [dataset for dataset in datasets if dataset.prompt in given.prompt]


def _with_prompt_text(dataset: "Dataset", flag: str | None, data: Path) -> "Dataset":
    from skipflow_tf.data.tables.documents import read_document

    if flag is None and dataset.source != "own":
        return dataset
    path = Path(flag).expanduser() if flag else data.parent / "prompts"
    if path.is_dir():
        path = path / f"{dataset.prompt or data.stem}.txt"
    if not path.is_file():
        if flag:
            raise SkipFlowError(f"{path}: no such file (--prompt_text).")
        return dataset
    return dataclasses.replace(dataset, prompt_text=read_document(path))
