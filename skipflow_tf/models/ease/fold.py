"""Fits EASE on one fold."""

from collections.abc import Callable

from skipflow_tf.config import Config, Hardware
from skipflow_tf.data.essays import Dataset, Fold
from skipflow_tf.models.ease.engine import EaseEngine, count_words
from skipflow_tf.models.ease.model import Ease
from skipflow_tf.models.history import Epoch
from skipflow_tf.models.kind import Trained


def train(
    config: Config,
    dataset: Dataset,
    fold: Fold,
    hardware: Hardware,
    on_epoch: Callable[[Epoch], None],
) -> Trained[EaseEngine]:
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
    dev_scores = model.predict(dev_texts)
    return Trained(EaseEngine([model]), dev_scores, count_words(train_texts), model.parameters)
