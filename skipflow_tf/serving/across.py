"""A scorer that was trained across prompts, such as the built-in one. It needs a whole class."""

import dataclasses
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from skipflow_tf.data.scores import ScaleLike
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.keywords import from_python
from skipflow_tf.models.across import ANCHORS, BUILT_IN, FEWEST_ESSAYS, AcrossFolder
from skipflow_tf.models.across.model import AcrossModel, StoredModel
from skipflow_tf.serving.scorer import Scorer, as_texts
from skipflow_tf.storage import checksum, files

if TYPE_CHECKING:
    from skipflow_tf.serving.marking import Given, RankedClass

MODEL_KEY = "fitted"  # In the folder's config.


class AcrossScorer(StoredModel):
    """It scores nothing itself. `read` ranks a class, and `for_batch` gives a `Scorer` for one."""

    # What a caller of `load` may ask, before it knows which of the two it has.
    needs_batch = True
    prompt_column = None
    tasks = ()

    @property
    def traits(self) -> list[str | None]:
        return [None]

    @classmethod
    def open(cls, run: AcrossFolder) -> "AcrossScorer":
        return cls._of(run.config(), run.config_file)

    @classmethod
    def built_in(cls) -> "AcrossScorer":
        return dataclasses.replace(cls._of(files.read_json(BUILT_IN), BUILT_IN), is_built_in=True)

    @classmethod
    def _of(cls, config: dict[str, Any], file: Path) -> "AcrossScorer":
        try:
            model, data = AcrossModel.from_json(config[MODEL_KEY]), config["data"]
            is_synthetic = data["source"] == "sample"
            return cls(
                model,
                is_synthetic,
                data["prompt_column"],
                config["text_rules"],
                checksum.of_across(config),
            )
        except (KeyError, TypeError, ValueError) as error:
            raise SkipFlowError(f"{file}: is damaged: {error}.") from error

    def read(self, texts: Iterable[str | None], encoder: str | None = None) -> "RankedClass":
        """Ranks the essays on one task. This takes seconds; the result's `mark` does not.

        An `encoder` is a pretrained model's name or folder. With one, this may take minutes.
        """
        from skipflow_tf.serving.marking import RankedClass  # It imports TensorFlow.

        return RankedClass(self, as_texts(texts), encoder)

    def pick_anchors(self, texts: Iterable[str | None], count: int = ANCHORS) -> list[int]:
        """The positions, from 0, of the essays that a person should score, in order."""
        return self.read(texts).mark().pick_anchors(count)

    @from_python
    def for_batch(
        self,
        texts: Iterable[str | None],
        scale: ScaleLike,
        marks: "Given | None" = None,
        guess_level: bool = False,
    ) -> Scorer:
        """An ordinary scorer for the prompt that `texts` answer, which can be saved.

        The other arguments are those of `RankedClass.mark`.
        """
        essays = as_texts(texts)
        marking = self.read(essays).mark(scale, marks, guess_level)
        scorer = marking.scorer(essays)
        marking.warn()
        return scorer

    def __repr__(self) -> str:
        what = "built in" if self.is_built_in else f"across {len(self.model.prompts)} prompts"
        return f"<Scorer: {what}, for a class of {FEWEST_ESSAYS} essays or more>"
