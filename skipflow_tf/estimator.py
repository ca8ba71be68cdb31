"""`EssayScorer`: any of the models as a scikit-learn estimator."""

import dataclasses
import os
import tempfile
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from skipflow_tf.api import quadratic_weighted_kappa
from skipflow_tf.data.dataset import Dataset, Fold
from skipflow_tf.data.own import OwnData, load_own
from skipflow_tf.data.scores import ScaleLike
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.keywords import from_python, listing_settings
from skipflow_tf.models import scorer_kind_of
from skipflow_tf.serving import loading
from skipflow_tf.serving.scorer import Scorer, as_texts
from skipflow_tf.settings import custom
from skipflow_tf.settings.config import OWN_ESSAYS_MODEL, SETTINGS, Config
from skipflow_tf.settings.variants import Variant
from skipflow_tf.storage import files, scratch
from skipflow_tf.storage.files import user_path
from skipflow_tf.text.reading import Reading
from skipflow_tf.training.cross_validation import check_inputs
from skipflow_tf.training.fold import model_of, run_fold


class EssayScorer(RegressorMixin, BaseEstimator):
    """One model, fitted in memory. It takes the settings of `train`, such as `epochs`.

    `fit` keeps a fifth of the essays as the dev set, which chooses the epoch and sets the
    intervals. Afterwards `scorer_` is a `Scorer`, whose `score` adds intervals and advisories.
    """

    @listing_settings
    def __init__(
        self,
        model: str | Variant = OWN_ESSAYS_MODEL,
        *,
        scale: ScaleLike | None = None,
        recipe: str = "tuned",
        keep_rare_words: bool = False,
        **settings: Any,
    ) -> None:
        if unknown := [name for name in settings if name not in SETTINGS]:
            raise TypeError(f"EssayScorer has no setting {unknown[0]!r}.")
        self.model, self.scale, self.recipe = model, scale, recipe
        self.keep_rare_words = keep_rare_words
        for name in SETTINGS:
            setattr(self, name, settings.get(name))

    @from_python
    def fit(self, X: Any, y: Any) -> Self:
        """`X` holds the essays, and `y` their scores, as numbers or labels."""
        given = {name: value for name in SETTINGS if (value := getattr(self, name)) is not None}
        config = Config.create(custom.name_of(self.model), self.recipe, **given)
        scorer_kind_of(config)  # It refuses a user's regressor, before anything is fitted.
        dataset = self._dataset(_texts(X), np.ravel(np.asarray(y, object)), config.seed)
        check_inputs([(config, dataset)])
        trained = run_fold(config, reading := Reading(dataset), 0, score_test=False).trained
        self.scorer_ = Scorer.of(model_of(trained, config, reading, dataset.folds[0]))
        self.scale_ = dataset.essays.scale
        self.history_ = pd.DataFrame(trained.history)
        return self

    @from_python
    def predict(self, X: Any) -> np.ndarray:
        """Points of the scale, or its labels. A blank essay gets NaN, or None."""
        check_is_fitted(self)
        scores = self.scorer_.score(_texts(X))["score"].to_numpy()
        return np.array(self.scale_.labels_of(scores), object) if self.scale_.labels else scores

    def score(self, X: Any, y: Any, sample_weight: None = None) -> float:
        """Quadratic weighted kappa, over the essays that have both scores."""
        if sample_weight is not None:
            raise SkipFlowError("Quadratic weighted kappa takes no sample_weight.")
        system, human = self.predict(X), np.ravel(np.asarray(y, object))
        both = ~(pd.isna(system) | pd.isna(human))
        scale = self.scale_
        if not scale.labels:  # The training essays may have lacked the highest or lowest score.
            ends = np.round(scale.to_unit(human[both]) * (scale.size - 1)) * scale.step
            low, high = ends.min(initial=0), ends.max(initial=scale.maximum - scale.minimum)
            scale = dataclasses.replace(
                scale, minimum=scale.minimum + low, maximum=scale.minimum + high
            )
        return quadratic_weighted_kappa(human[both], system[both], scale)

    @from_python
    def save(self, folder: str | os.PathLike, overwrite: bool = False) -> None:
        """Writes what `load` and `skipflow score` open: a SavedModel, unless the model is EASE."""
        check_is_fitted(self)
        self.scorer_.save(user_path(folder), overwrite)

    def _dataset(self, texts: list[str], scores: np.ndarray, seed: int) -> Dataset:
        if len(texts) != len(scores):
            raise SkipFlowError(f"There are {len(texts):,} essays, but {len(scores):,} scores.")
        options = OwnData(
            "essay", ("score",), scale=self.scale, seed=seed, keep_rare_words=self.keep_rare_words
        )
        (dataset,) = load_own(pd.DataFrame({"essay": texts, "score": scores}), options)
        fold = dataset.folds[0]
        whole = Fold(np.union1d(fold.train, fold.test), fold.dev, fold.test[:0])
        return dataclasses.replace(dataset, folds=(whole,))

    def __getstate__(self) -> dict[str, Any]:
        """A graph cannot be pickled, so the scorer travels as its saved files."""
        state = dict(super().__getstate__())
        if "scorer_" in state:
            with scratch.folder() as folder:
                self.scorer_.save(root := folder / "scorer")
                paths = (path for path in root.rglob("*") if path.is_file())
                state["scorer_"] = {p.relative_to(root).as_posix(): p.read_bytes() for p in paths}
        state.pop("_scratch", None)
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__({"keep_rare_words": False} | state)  # An older pickle lacks it.
        if "scorer_" in state:
            # The folder lasts as long as this estimator, since `save` copies from it.
            self._scratch = tempfile.TemporaryDirectory(dir=scratch.root())
            for name, content in state["scorer_"].items():
                with files.atomic(Path(self._scratch.name, name)) as draft:
                    draft.write_bytes(content)
            self.scorer_ = loading.load_one(Path(self._scratch.name))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags


def _texts(essays: Any) -> list[str]:
    """A pipeline's earlier step may hand the essays over as a table of one column."""
    if getattr(essays, "ndim", 1) == 2:
        if essays.shape[1] != 1:
            raise SkipFlowError(f"Give one column of essays, not {essays.shape[1]} columns.")
        essays = np.asarray(essays, object)[:, 0]
    return as_texts(essays)
