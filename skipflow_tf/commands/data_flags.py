"""The flags that choose `run`'s essays."""

import dataclasses
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from absl import flags

from skipflow_tf.commands.training_flags import SAMPLE, whole_numbers
from skipflow_tf.data.tables.paths import split_sheet, user_path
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


class _PathsFlag(flags.MultiFlag):
    """Its value is a path, or a list of paths if the flag is given more than once."""

    def __init__(self, name: str, default: str | None, text: str) -> None:
        super().__init__(flags.ArgumentParser(), flags.ArgumentSerializer(), name, default, text)
        self.help = text

    def parse(self, arguments: Any) -> None:
        self.value = [*paths_in(self.value), arguments] if self.present else arguments
        self.present += 1

    def _parse(self, arguments: Any) -> Any:
        return arguments

    def _serialize(self, value: Any) -> str:
        return super()._serialize(paths_in(value))


def paths_in(value: str | Sequence[str] | None) -> list[str]:
    return list(value) if isinstance(value, list | tuple) else [str(value)] if value else []


def define_paths(name: str, default: str | None, text: str, flag_values: flags.FlagValues) -> None:
    flags.DEFINE_flag(_PathsFlag(name, default, text), flag_values)


def define_encoding(flag_values: flags.FlagValues) -> None:
    text = "The encoding of the text files to read, such as cp1251. Detected if not given."
    flags.DEFINE_string("encoding", None, text, flag_values=flag_values)


def define_data(flag_values: flags.FlagValues) -> None:
    text = (
        "ASAP (folder, .tsv, .xlsx or zip), your own essays, or `sample`. Repeat it to read "
        "several files of your own as one. [$ASAP_DIR, else data/asap]"
    )
    define_paths("data", None, text, flag_values)
    define_encoding(flag_values)
    text = (
        "A file with the task, for EASE and the copied-prompt advisory; or a folder "
        "with PROMPT.txt for each. [prompts/ beside the data]"
    )
    flags.DEFINE_string("prompt_text", None, text, flag_values=flag_values)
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

    if paths_in(given.data) == [SAMPLE]:
        return load_sample(prompts)
    return asap.load_asap(_paths(given)[0], prompts, getattr(given, "encoding", None))


def _paths(given: flags.FlagValues) -> list[Path]:
    from skipflow_tf.data import asap

    return [user_path(path) for path in paths_in(given.data)] or [asap.default_path()]


def names_own_essays(given: flags.FlagValues) -> bool:
    if paths_in(given.data) in ([], [SAMPLE]):
        return False
    from skipflow_tf.data import asap

    paths = _paths(given)
    if _columns_given(given) or not any(path.exists() and asap.is_asap(path) for path in paths):
        return True
    if len(paths) > 1:
        raise SkipFlowError("ASAP is read alone: give --data once, or name its --score_column.")
    return False


def _columns_given(given: flags.FlagValues) -> list[str]:
    return [name for name in (*_COLUMNS, *_COLUMN_LISTS) if given[name].value]


def load_datasets(given: flags.FlagValues, seed: int) -> "list[Dataset]":
    paths = _paths(given)
    absent = [path for path in paths if not split_sheet(path)[0].exists()]
    if absent and paths_in(given.data) not in ([], [SAMPLE]):
        raise SkipFlowError(
            f"{absent[0]}: no such file or folder. To try things out, use --data=sample."
        )
    if not names_own_essays(given):
        if columns := _columns_given(given):
            raise SkipFlowError(f"--{columns[0]} is for your own essays: give them with --data.")
        datasets = load_asap_or_sample(given, _asap_prompts(given.prompt))
    else:
        datasets = _load_own(paths, given, seed)
    datasets = [_with_prompt_text(dataset, given.prompt_text, paths[0]) for dataset in datasets]
    if any(dataset.prompt_text is None for dataset in datasets):
        logger.info(
            "No --prompt_text: the copied-prompt advisory and EASE's prompt features are left out."
        )
    return datasets


def _asap_prompts(values: list[str] | None) -> list[int]:
    return list(range(1, 9)) if values in (None, ["all"]) else whole_numbers("prompt", values or [])


def _load_own(paths: list[Path], given: flags.FlagValues, seed: int) -> "list[Dataset]":
    from skipflow_tf.data.own import OwnData, load_own

    options = OwnData(
        **{name: given[name].value for name in _COLUMNS},
        score_columns=given.score_column,
        second_rater_column=given.second_rater_column,
        group_columns=given.group_columns,
        seed=seed,
        unscored=given.unscored,
        prompts=() if given.prompt == ["all"] else given.prompt,
        encoding=given.encoding,
    )
    return load_own(paths, options)


def _with_prompt_text(dataset: "Dataset", flag: str | None, data: Path) -> "Dataset":
    from skipflow_tf.data.tables.documents import read_document

    if flag is None and dataset.source != "own":
        return dataset
    path = user_path(flag) if flag else data.parent / "prompts"
    if path.is_dir():
        path = path / f"{dataset.prompt or data.stem}.txt"
    if not path.is_file():
        if flag:
            raise SkipFlowError(f"{path}: no such file (--prompt_text).")
        return dataset
    return dataclasses.replace(dataset, prompt_text=read_document(path))
