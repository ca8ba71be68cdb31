"""A user's scikit-learn regressor on raw texts. Only a pickle could store it, so nothing does."""

import contextlib
import inspect
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from skipflow_tf.data.dataset import Fold, ScoreScale
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.models.kind import ModelKind, OnEpoch, Readings, Trained
from skipflow_tf.settings.config import Config, Hardware
from skipflow_tf.text.reading import Reading
from skipflow_tf.text.spelling import count_words, has_words


class RegressorKind(ModelKind):
    fits_traits_together = True  # A clone for each trait, but on the folds that they share.

    def train(
        self, config: Config, reading: Reading, fold: Fold, hardware: Hardware, on_epoch: OnEpoch
    ) -> Trained["Regressors"]:
        dataset = reading.dataset
        essays, fitted = dataset.essays, []
        for scores in dataset.scores.T:
            rows = (part[~np.isnan(scores[part])] for part in (fold.train, fold.dev))
            train, dev = ((essays.texts_at(part), scores[part]) for part in rows)
            with _blaming(config.model, "be fitted to a list of texts"):
                fitted.append(regressor := _seeded_clone(config))
                _fit(regressor, *train, *dev)
        regressors = Regressors(config.model, fitted, dataset.scales)
        dev_scores = regressors.read(essays.texts_at(fold.dev)).raw_score
        return Trained(regressors, dev_scores, count_words(essays.texts_at(fold.train)), 0)


class Regressors:
    """One fold's fitted clones: one for each trait."""

    def __init__(self, model: str, fitted: Sequence[Any], scales: Sequence[ScoreScale]) -> None:
        self._model, self._fitted, self._scales = model, fitted, scales

    def read(self, texts: Sequence[str]) -> Readings:
        written = np.array(list(map(has_words, texts)), bool)
        essays = [text for text, is_written in zip(texts, written, strict=True) if is_written]
        raw = np.full((len(texts), len(self._scales)), np.nan)
        for column, (regressor, scale) in enumerate(zip(self._fitted, self._scales, strict=True)):
            scores = self._predict(regressor, essays)
            raw[written, column] = scores.clip(scale.minimum, scale.maximum)
        return Readings(raw, np.zeros_like(raw), count_words(texts) * written)

    def _predict(self, regressor: Any, essays: list[str]) -> np.ndarray:
        with _blaming(self._model, "score a list of texts"):
            scores = np.ravel(np.asarray(regressor.predict(essays), float))
        if len(scores) != len(essays):
            raise SkipFlowError(
                f"{self._model}: gave {len(scores):,} scores for {len(essays):,} essays."
            )
        if missing := np.sum(~np.isfinite(scores)):  # To leave them out would flatter its QWK.
            raise SkipFlowError(
                f"{self._model}: gave no finite score for {missing:,} of {len(essays):,} essays."
            )
        return scores


def _fit(regressor: Any, X: Any, y: np.ndarray, X_val: Any, y_val: np.ndarray) -> None:
    """A pipeline's last step gets the dev essays as the steps before it leave them."""
    from sklearn.pipeline import Pipeline

    if not _takes_dev_essays(regressor):
        regressor.fit(X, y)
    elif isinstance(regressor, Pipeline):
        if (before := regressor[:-1]).steps:
            X, X_val = before.fit_transform(X, y), before.transform(X_val)
            regressor.steps[:-1] = before.steps  # With a `memory`, it has fitted clones of them.
        _fit(regressor[-1], X, y, X_val, y_val)
    else:
        regressor.fit(X, y, X_val=X_val, y_val=y_val)


def _takes_dev_essays(regressor: Any) -> bool:
    from sklearn.pipeline import Pipeline

    if isinstance(regressor, Pipeline):
        return _takes_dev_essays(regressor[-1])
    # scikit-learn's boosting has these parameters, but refuses them unless it stops early.
    refuses = type(regressor).__module__.startswith("sklearn.") and (
        getattr(regressor, "early_stopping", True) is not True
    )
    return {"X_val", "y_val"} <= inspect.signature(regressor.fit).parameters.keys() and not refuses


def _seeded_clone(config: Config) -> Any:
    """Any `random_state` that the user left unset is the run's seed."""
    from sklearn.base import clone

    regressor = clone(config.variant.estimator)
    unset = [
        name
        for name, value in regressor.get_params().items()
        if name.rpartition("__")[2] == "random_state" and value is None
    ]
    return regressor.set_params(**dict.fromkeys(unset, config.seed)) if unset else regressor


@contextlib.contextmanager
def _blaming(model: str, doing: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # The user's code can raise anything.
        cause = " ".join(str(error).split())[:200]
        raise SkipFlowError(f"{model}: cannot {doing}. {type(error).__name__}: {cause}") from error
