"""The flags that choose `run`'s essays."""

import logging
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from absl import flags

if TYPE_CHECKING:
    from skipflow_tf.data.essays import Dataset

logger = logging.getLogger(__name__)

_COLUMNS = {
    "text_column": "The essays. Inferred where clear, as are the score and the id.",
    "id_column": "The essays' ids.",
    "prompt_column": "The essays' prompts. Each gets a model, unless --across_prompts is given.",
    "writer_column": "Keeps each writer's essays in one fold.",
    "split_column": "Your own split: train, dev and test, or fold numbers.",
    "scale": "0:60, 1:6:0.5 or, lowest first, A1,A2,B1. Inferred if not given.",
}
_COLUMN_LISTS = {
    "score_column": "The human score. Several, with commas, are traits.",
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
    text = "ASAP: the traits to score, as all or content,voice. [the overall score alone]"
    flags.DEFINE_list("traits", None, text, flag_values=flag_values)
    for name, text in _COLUMNS.items():
        flags.DEFINE_string(name, None, f"Own essays: {text}", flag_values=flag_values)
    for name, text in _COLUMN_LISTS.items():
        flags.DEFINE_list(name, None, f"Own essays: {text}", flag_values=flag_values)


def define_asap_or_sample(flag_values: flags.FlagValues) -> None:
    """For the scripts in `experiments/`."""
    text = "ASAP, or sample. [$ASAP_DIR, else data/asap]"
    flags.DEFINE_string("data", None, text, flag_values=flag_values)


def load_asap_or_sample(given: flags.FlagValues, prompts: Sequence[int]) -> "list[Dataset]":
    from skipflow_tf.data import sources

    data = next(iter(paths_in(given.data)), None)
    return sources.load_asap_or_sample(data, prompts, getattr(given, "encoding", None))
