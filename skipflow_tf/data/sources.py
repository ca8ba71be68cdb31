"""What `--data` names, as datasets: ASAP, the sample, or a user's own essays."""

import dataclasses
import logging
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from skipflow_tf.data import asap
from skipflow_tf.data.asap_traits import choose_traits
from skipflow_tf.data.dataset import Dataset
from skipflow_tf.data.own import OwnData, load_own
from skipflow_tf.data.sample import load_sample
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.readers import Source, sources_of
from skipflow_tf.readers.documents import read_document
from skipflow_tf.settings.config import SAMPLE, whole_numbers
from skipflow_tf.storage.files import split_sheet, user_path

logger = logging.getLogger(__name__)

Data: TypeAlias = Source | Sequence[Source] | Dataset | None


def load_asap_or_sample(
    data: str | os.PathLike | None, prompts: Sequence[int], encoding: str | None = None
) -> list[Dataset]:
    if data == SAMPLE:
        return load_sample(prompts)
    return asap.load_asap(user_path(data) if data else asap.default_path(), prompts, encoding)


@dataclasses.dataclass(frozen=True, eq=False)
class DataRequest:
    """The flags that choose the essays. It gives a dataset for each prompt."""

    data: Data = None
    prompt: Any = None  # One prompt, several, or "all".
    prompt_text: str | os.PathLike | None = None
    encoding: str | None = None
    columns: Mapping[str, Any] = dataclasses.field(default_factory=dict)  # By their flags' names.
    traits: str | Sequence[str] | None = None  # Of ASAP: some by name, or "all".
    keep_rare_words: bool = False  # These two give a user's essays what ASAP always has.
    whole_text: bool = False

    def is_sample(self) -> bool:
        return [each if isinstance(each, str) else None for each in self._sources()] == [SAMPLE]

    def is_own(self) -> bool:
        if isinstance(self.data, Dataset):
            return self.data.source == "own"
        if not self._sources() or self.is_sample():
            return False
        if self._columns_given() or not any(p.exists() and asap.is_asap(p) for p in self._paths()):
            return True
        if len(self._sources()) > 1:
            raise SkipFlowError(
                "ASAP cannot be combined with other files. Give --data once or, to read it as your "
                "own essays, give --score_column."
            )
        return False

    def load(self, seed: int) -> list[Dataset]:
        datasets = [self._with_prompt_text(dataset) for dataset in self.read(seed)]
        if any(dataset.prompt_text is None for dataset in datasets):
            logger.info(
                "No `prompt_text`: the copied-prompt advisory and EASE's prompt features are left "
                "out."
            )
        return datasets

    def read(self, seed: int) -> list[Dataset]:
        """As `load`, but it looks for no task's text."""
        if absent := [path for path in self._paths() if not split_sheet(path)[0].exists()]:
            raise SkipFlowError(
                f"{absent[0]}: no such file or folder. To try things out, use --data=sample."
            )
        if self.traits and (self.is_own() or self.is_sample() or isinstance(self.data, Dataset)):
            raise SkipFlowError(
                "--traits is for ASAP's own files. For your own essays, name the traits' columns, "
                "as in --score_column=content,style."
            )
        prompts = None if str(self.prompt) in ("all", "['all']") else self.prompt
        if self.is_own() and not isinstance(self.data, Dataset):
            columns = {**self.columns, "prompts": prompts}
            columns["score_columns"] = columns.pop("score_column", None)
            columns |= {"keep_rare_words": self.keep_rare_words, "whole_text": self.whole_text}
            options = OwnData(**columns, seed=seed, encoding=self.encoding)
            return load_own(self._sources(), options)
        if given := self._columns_given():
            raise SkipFlowError(f"--{given[0]} is for your own essays: give them with --data.")
        if isinstance(self.data, Dataset):
            if prompts is not None and str(prompts) != self.data.prompt:
                raise SkipFlowError(f"--prompt={prompts}, but the dataset is {self.data.name}.")
            return [self.data]
        numbers = range(1, 9) if prompts is None else whole_numbers("prompt", prompts)
        source = SAMPLE if self.is_sample() else next(iter(self._paths()), None)
        datasets = load_asap_or_sample(source, numbers, self.encoding)
        if not self.traits:
            return datasets
        names = self.traits.split(",") if isinstance(self.traits, str) else map(str, self.traits)
        path = user_path(source) if source else asap.default_path()
        return choose_traits(datasets, path, list(names), self.encoding)

    def _sources(self) -> list[Source]:
        given = [] if isinstance(self.data, Dataset | None) else sources_of(self.data)
        return [each for each in given if not isinstance(each, str) or each]

    def _paths(self) -> list[Path]:
        named = [each for each in self._sources() if isinstance(each, str | os.PathLike)]
        return [] if self.is_sample() else list(map(user_path, named))

    def _columns_given(self) -> list[str]:
        return [
            name for name, value in self.columns.items() if str(value) not in ("None", "", "[]")
        ]

    def _with_prompt_text(self, dataset: Dataset) -> Dataset:
        data = next(iter(self._paths()), None)
        if self.prompt_text:
            path = user_path(self.prompt_text)
        elif data and dataset.source == "own":
            path = data.parent / "prompts"
        else:
            return dataset
        if os.path.isdir(path):  # noqa: PTH112 (Path's own fails if it is given the task itself.)
            path = path / f"{dataset.prompt or (data.stem if data else dataset.name)}.txt"
        if os.path.isfile(path):  # noqa: PTH113
            return dataclasses.replace(dataset, prompt_text=read_document(path))
        if self.prompt_text:
            raise SkipFlowError(f"{path}: no such file (--prompt_text).")
        return dataset
