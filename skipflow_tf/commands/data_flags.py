"""The flags that choose `run`'s essays."""

import logging
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from absl import flags

if TYPE_CHECKING:
    from skipflow_tf.data.essays import Dataset

logger = logging.getLogger(__name__)

SCALE_HELP = (
    "The possible scores, as lowest:highest (0:60), with a step (1:6:0.5), or as labels from the "
    "lowest up (A1,A2,B1). Inferred if not given."
)
FILE_COLUMN_HELP = (
    "Where a table is joined to documents: its column that names each row's file or student. "
    "Found without a flag if there is no doubt."
)
_COLUMNS = {
    "text_column": (
        "The column of essays. This column, the ids and the scores are found without a flag if "
        "there is no doubt."
    ),
    "id_column": "The column of the essays' ids.",
    "prompt_column": (
        "The column that names each essay's prompt (writing task). Each prompt gets its own "
        "model, unless --across_prompts is given."
    ),
    "writer_column": (
        "The column that names each essay's writer, so that no model is tested on a writer whom "
        "it learnt from."
    ),
    "split_column": "A column with your own split, as train, dev and test, or as fold numbers.",
    "file_column": FILE_COLUMN_HELP,
    "scale": SCALE_HELP,
}
_COLUMN_LISTS = {
    "score_column": (
        "The column of human scores. To score several traits, name their columns with commas "
        "between them."
    ),
    "second_rater_column": "The column of a second rater's scores. Name one for each score column.",
    "group_columns": "Columns of groups, such as schools, for the report to compare.",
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
        "A file with the wording of the task, or a folder with a file PROMPT.txt for each prompt. "
        "EASE reads it, and essays that mostly copy it are flagged. [prompts/ beside the data]"
    )
    flags.DEFINE_string("prompt_text", None, text, flag_values=flag_values)
    flags.DEFINE_list(
        "prompt", None, "The prompts to train, as 8 or 1,2 or all. [all]", flag_values=flag_values
    )
    text = "ASAP: the traits to score, as all or content,voice. [the overall score alone]"
    flags.DEFINE_list("traits", None, text, flag_values=flag_values)
    for name, text in _COLUMNS.items():
        flags.DEFINE_string(name, None, text, flag_values=flag_values)
    for name, text in _COLUMN_LISTS.items():
        flags.DEFINE_list(name, None, text, flag_values=flag_values)


def define_asap_or_sample(flag_values: flags.FlagValues) -> None:
    """For the scripts in `experiments/`."""
    text = "ASAP, or sample. [$ASAP_DIR, else data/asap]"
    flags.DEFINE_string("data", None, text, flag_values=flag_values)


def load_asap_or_sample(given: flags.FlagValues, prompts: Sequence[int]) -> "list[Dataset]":
    from skipflow_tf.data import sources

    data = next(iter(paths_in(given.data)), None)
    return sources.load_asap_or_sample(data, prompts, getattr(given, "encoding", None))
