"""EASE as a scorer: features, then support vector or Bayesian ridge regression.

scikit-learn fits the regressors. What it learns is kept as plain arrays, so nothing is pickled.
"""

import dataclasses
import hashlib
import importlib.metadata
import io
import json
import logging
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.linear_model import BayesianRidge
from sklearn.svm import SVR

from skipflow_tf.data.dataset import Dataset, Fold, ScoreScale
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.evaluation.kappa import quadratic_weighted_kappa
from skipflow_tf.models.card import Card
from skipflow_tf.models.ease.features import Features
from skipflow_tf.models.kind import MAX_CHARACTERS, Readings, Trained
from skipflow_tf.settings.config import Config
from skipflow_tf.storage import files
from skipflow_tf.text.batches import batch_slices
from skipflow_tf.text.spelling import count_words, has_words, visible

logger = logging.getLogger(__name__)

SVR_COSTS = (1.0, 10.0)
SVR_GAMMAS = (1e-4, 1e-3, 1e-2)
SVR_EPSILON = 0.1
SVR_MAX_ESSAYS = 10_000  # The kernel matrix of so many takes 800 MB.

DESCRIPTION_FILE = "ease.json"
ARRAYS_FILE = "ease.npz"
FORMAT = 1
_RESOURCES = {
    "nltk": "Treebank word tokenizer, Porter stemmer",
    "textblob": "lexicon tagger, and its lexicon as the speller's dictionary",
}


def train(config: Config, dataset: Dataset, fold: Fold) -> Trained["EaseEngine"]:
    essays = dataset.essays
    train_texts, dev_texts = essays.texts_at(fold.train), essays.texts_at(fold.dev)
    model = Ease.fit(
        str(config.variant.regressor),
        train_texts,
        essays.scores[fold.train],
        dev_texts,
        essays.scores[fold.dev],
        essays.scale,
        dataset.prompt_text,
        essays.fewest_sharing,
    )
    dev_scores = model.predict(dev_texts)[:, None]
    return Trained(EaseEngine([model]), dev_scores, count_words(train_texts), model.parameters)


class EaseEngine:
    guarded = mends = False

    def __init__(self, members: Sequence["Ease"]) -> None:
        self.members = members

    @classmethod
    def load(cls, folder: Path) -> "EaseEngine":
        count = len(list(folder.glob("member_*")))
        if not count:
            raise SkipFlowError(f"{folder}: is damaged: it has no member_0.")
        return cls([Ease.load(folder / f"member_{number}") for number in range(count)])

    def read(self, texts: Sequence[str]) -> Readings:
        seen = (visible(text) if len(text) <= MAX_CHARACTERS else "" for text in texts)
        texts = [text if has_words(text) else "" for text in seen]
        words = count_words(texts)
        scores = np.where(words > 0, [member.predict(texts) for member in self.members], np.nan)
        return Readings(scores.mean(axis=0)[:, None], scores.std(axis=0)[:, None], words)

    def export(self, folder: Path, card: Card) -> None:
        for number, member in enumerate(self.members):
            member.save(folder / f"member_{number}")


@dataclasses.dataclass(frozen=True, eq=False)
class Ease:
    features: Features
    regressor: "Linear | SupportVectors"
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
            return cls(features, fit_blrr(rows, targets), scale, _resources())

        dev_rows = features.transform(dev_texts)

        def dev_qwk(machine: SupportVectors) -> float:
            predicted = _to_scores(machine.predict(dev_rows), scale)
            return np.nan_to_num(quadratic_weighted_kappa(dev_scores, predicted, scale), nan=-1)

        return cls(features, fit_svr(rows, targets, dev_qwk), scale, _resources())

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
        _write(Path(folder), description, dataclasses.asdict(self.regressor))

    @classmethod
    def load(cls, folder: str | Path) -> "Ease":
        description, arrays = _read(Path(folder))
        for package, installed in _resources().items():
            trained = description["resources"][package]["version"]
            if trained != installed["version"]:
                logger.warning(
                    f"warning: {folder} was trained with {package} {trained}, and "
                    f"{installed['version']} is installed. Scores may differ slightly."
                )
        return cls(
            Features(**description["features"]),
            (Linear if description["regressor"] == "blrr" else SupportVectors)(**arrays),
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
    if regressor not in ("svr", "blrr"):
        raise SkipFlowError(f"EASE has no regressor {regressor!r}. Choose svr or blrr.")
    if len(texts) == 0:
        raise SkipFlowError("EASE needs at least one training essay.")
    if regressor == "svr" and len(texts) > SVR_MAX_ESSAYS:
        raise SkipFlowError(
            f"EASE with SVR trains on at most {SVR_MAX_ESSAYS:,} essays, and this fold "
            f"has {len(texts):,}. Use --model=ease_blrr."
        )
    kept = sum(len(text.encode("ascii", "ignore")) for text in texts)
    if 2 * kept < sum(map(len, texts)):
        raise SkipFlowError(
            "EASE reads only the English alphabet, and would drop most of these essays' "
            "characters. Choose another --model."
        )


@dataclasses.dataclass(frozen=True, eq=False)
class Linear:
    """y = w.x + b"""

    weights: np.ndarray  # [features]
    intercept: float

    def predict(self, rows: np.ndarray) -> np.ndarray:
        return rows @ self.weights + self.intercept


@dataclasses.dataclass(frozen=True, eq=False)
class SupportVectors:
    """y = sum_i w_i exp(-gamma |x - v_i|^2) + b"""

    weights: np.ndarray  # [vectors]
    intercept: float
    vectors: np.ndarray  # [vectors, features]
    gamma: float
    cost: float  # The C that dev chose. Predictions do not use it.

    def predict(self, rows: np.ndarray) -> np.ndarray:
        return _rbf_kernel(rows, self.vectors, self.gamma) @ self.weights + self.intercept


def fit_blrr(rows: np.ndarray, targets: np.ndarray) -> Linear:
    ridge = BayesianRidge().fit(rows, targets)
    return Linear(ridge.coef_, float(ridge.intercept_))


def fit_svr(
    rows: np.ndarray, targets: np.ndarray, merit: Callable[[SupportVectors], float]
) -> SupportVectors:
    """The machine of greatest `merit` on the grid; the smoothest, if several tie."""
    machines = (machine for gamma in SVR_GAMMAS for machine in machines_at(rows, targets, gamma))
    return max(machines, key=merit)


def machines_at(rows: np.ndarray, targets: np.ndarray, gamma: float) -> list[SupportVectors]:
    # One matrix product gives the kernel many times sooner than libsvm's own loop does.
    kernel, machines = _rbf_kernel(rows, rows, gamma), []
    for cost in SVR_COSTS:
        svr = SVR(kernel="precomputed", C=cost, epsilon=SVR_EPSILON).fit(kernel, targets)
        weights, intercept = svr.dual_coef_[0], float(svr.intercept_[0])
        machines.append(SupportVectors(weights, intercept, rows[svr.support_], gamma, cost))
    return machines


def _rbf_kernel(a: np.ndarray, b: np.ndarray, gamma: float) -> np.ndarray:
    """exp(-gamma |a_i - b_j|^2), computed in place. [len(a), len(b)]"""
    kernel = (2 * gamma * a) @ b.T
    kernel -= gamma * np.square(a).sum(axis=1)[:, None]
    kernel -= gamma * np.square(b).sum(axis=1)
    return np.exp(kernel, out=kernel)


def _write(folder: Path, description: dict[str, Any], arrays: dict[str, Any]) -> None:
    """A description and arrays, under one checksum. It leaves the folder's other files alone."""
    buffer = io.BytesIO()
    np.savez_compressed(buffer, **arrays)
    with files.atomic(folder / ARRAYS_FILE) as draft:
        draft.write_bytes(buffer.getvalue())
    description = {"format": FORMAT, **description}
    checksum = _checksum(description, buffer.getvalue())
    files.write_json(folder / DESCRIPTION_FILE, {"checksum": checksum, **description})


def _read(folder: Path) -> tuple[dict[str, Any], dict[str, Any]]:
    path = folder / DESCRIPTION_FILE
    description = files.read_json(path)
    if not (isinstance(description, dict) and isinstance(description.get("format"), int)):
        raise SkipFlowError(f"{path}: does not describe an EASE model. Train the model again.")
    if description["format"] > FORMAT:
        raise SkipFlowError(
            f"{path}: has format {description['format']}, and this version reads {FORMAT}. "
            "Upgrade skipflow_tf."
        )
    try:
        content = (folder / ARRAYS_FILE).read_bytes()
    except OSError as error:
        raise SkipFlowError(f"{folder / ARRAYS_FILE}: cannot be read: {error.strerror}.") from error
    if description.pop("checksum", None) != _checksum(description, content):
        raise SkipFlowError(
            f"{folder}: {DESCRIPTION_FILE} or {ARRAYS_FILE} is damaged or has been changed. "
            "Copy both again, or train the model again."
        )
    with np.load(io.BytesIO(content), allow_pickle=False) as arrays:
        return description, {name: array[()] for name, array in arrays.items()}


def _checksum(description: dict[str, Any], arrays: bytes) -> str:
    """Of what the JSON says rather than its bytes, so that other line ends do no harm."""
    return hashlib.sha256(json.dumps(description, sort_keys=True).encode() + arrays).hexdigest()
