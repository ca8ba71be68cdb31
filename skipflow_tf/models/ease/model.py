"""EASE as a scorer: features, then support vector or Bayesian ridge regression."""

import dataclasses
import importlib.metadata
import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from skipflow_tf.data.scale import ScoreScale
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.evaluation.kappa import quadratic_weighted_kappa
from skipflow_tf.models.ease import regressors, storage
from skipflow_tf.models.ease.features import Features
from skipflow_tf.models.ease.regressors import Linear, SupportVectors
from skipflow_tf.text.batches import batch_slices

logger = logging.getLogger(__name__)

_REGRESSORS = {"svr": SupportVectors, "blrr": Linear}
_RESOURCES = {
    "nltk": "Treebank word tokenizer, Porter stemmer",
    "textblob": "lexicon tagger, and its lexicon as the speller's dictionary",
}


@dataclasses.dataclass(frozen=True, eq=False)
class Ease:
    features: Features
    regressor: Linear | SupportVectors
    scale: ScoreScale
    resources: dict[str, dict[str, str]]  # Package -> its version at training, and its use.

    @classmethod
    def fit(
        cls,
        regressor: str,
        train_texts: Sequence[str],
        train_scores: ArrayLike,
        dev_texts: Sequence[str],
        dev_scores: ArrayLike,
        scale: ScoreScale,
        prompt_text: str | None,
        fewest_sharing: int = 1,
    ) -> "Ease":
        """`regressor` is svr or blrr. The dev essays choose the SVR's C and gamma alone."""
        _check_training_set(regressor, train_texts)
        scores = np.asarray(train_scores, float)
        features, rows = Features.fit(train_texts, scores, prompt_text, fewest_sharing)
        targets = 2 * scale.to_unit(scores) - 1
        if regressor == "blrr":
            return cls(features, regressors.fit_blrr(rows, targets), scale, _resources())

        dev_rows = features.transform(dev_texts)

        def dev_qwk(machine: SupportVectors) -> float:
            predicted = _to_scores(machine.predict(dev_rows), scale)
            return np.nan_to_num(quadratic_weighted_kappa(dev_scores, predicted, scale), nan=-1)

        return cls(features, regressors.fit_svr(rows, targets, dev_qwk), scale, _resources())

    def predict(self, texts: Sequence[str]) -> np.ndarray:
        """Raw scores: on the prompt's scale, clipped to it, and not rounded."""
        outputs = np.empty(len(texts))
        for batch in batch_slices(texts) if len(texts) else ():
            outputs[batch] = self.regressor.predict(self.features.transform(texts[batch]))
        return _to_scores(outputs, self.scale)

    @property
    def parameters(self) -> int:
        """One weight for each feature (BLRR) or support vector (SVR), and the intercept."""
        return len(self.regressor.weights) + 1

    def save(self, folder: str | Path) -> None:
        description = {
            "regressor": "blrr" if isinstance(self.regressor, Linear) else "svr",
            "scale": dataclasses.asdict(self.scale),
            "resources": self.resources,
            "features": dataclasses.asdict(self.features),
        }
        storage.write(Path(folder), description, dataclasses.asdict(self.regressor))

    @classmethod
    def load(cls, folder: str | Path) -> "Ease":
        description, arrays = storage.read(Path(folder))
        for package, installed in _resources().items():
            trained = description["resources"][package]["version"]
            if trained != installed["version"]:
                logger.warning(
                    f"warning: {folder} was trained with {package} {trained}, and "
                    f"{installed['version']} is installed. Scores may differ slightly."
                )
        return cls(
            Features(**description["features"]),
            _REGRESSORS[description["regressor"]](**arrays),
            ScoreScale(**description["scale"]),
            description["resources"],
        )


def _to_scores(outputs: np.ndarray, scale: ScoreScale) -> np.ndarray:
    """From the regressors' [-1, 1] back to the scale."""
    return scale.from_unit((outputs + 1) / 2).clip(scale.minimum, scale.maximum)


def _resources() -> dict[str, dict[str, str]]:
    return {
        package: {"version": importlib.metadata.version(package), "use": use}
        for package, use in _RESOURCES.items()
    }


def _check_training_set(regressor: str, texts: Sequence[str]) -> None:
    if regressor not in _REGRESSORS:
        raise SkipFlowError(f"EASE has no regressor {regressor!r}. Choose svr or blrr.")
    if len(texts) == 0:
        raise SkipFlowError("EASE needs at least one training essay.")
    if regressor == "svr" and len(texts) > regressors.SVR_MAX_ESSAYS:
        raise SkipFlowError(
            f"EASE with SVR trains on at most {regressors.SVR_MAX_ESSAYS:,} essays, and this fold "
            f"has {len(texts):,}. Use --model=ease_blrr."
        )
    kept = sum(len(text.encode("ascii", "ignore")) for text in texts)
    if 2 * kept < sum(map(len, texts)):
        raise SkipFlowError(
            "EASE reads only the English alphabet, and would drop most of these essays' "
            "characters. Choose another --model."
        )
