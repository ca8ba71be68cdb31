"""The graph that gives all of a prompt's traits from one reading of the text."""

from pathlib import Path

from skipflow_tf.backend import tf
from skipflow_tf.data.scale import ScoreScale
from skipflow_tf.models.card import Card, named_for
from skipflow_tf.models.engine import Readings
from skipflow_tf.models.neural.engine import GraphEngine, Outputs
from skipflow_tf.models.plus.engine import PlusEngine

BY_TRAIT = ("raw_score", "spread", "penalty")  # The readings that are [batch, traits].


class JointEngine(PlusEngine):
    """Its own scale is [0, 1]. The members know each trait's."""

    def _read_in_graph(self, text: tf.Tensor) -> Outputs:
        readings, fitted = super()._read_in_graph(text), self._blends[0].blend
        width = fitted["highest"] - fitted["lowest"]  # Negative for a trait that is best when low.
        sizes = {name: tf.abs(width) * tf.transpose(readings[name]) for name in BY_TRAIT}
        raw = fitted["lowest"] + width * tf.transpose(readings["raw_score"])
        return {**readings, **sizes, "raw_score": raw}

    def _served(self, readings: Outputs, text: tf.Tensor, card: Card) -> Outputs:
        outputs: Outputs = {}
        for column, trait in enumerate(card.traits):
            own = super()._served(one_trait(readings, column), text, card.of_trait(trait))
            outputs |= named_for(trait, own)
        return outputs | readings


class NarrowedEngine(GraphEngine):
    """One trait of an exported `JointEngine`, for a SavedModel with a single score."""

    def __init__(self, folder: Path, column: int, scale: ScoreScale) -> None:
        super().__init__([], scale)
        self._whole, self._column = tf.saved_model.load(str(folder)), column

    def _resources(self) -> list:
        return [self._whole]

    def _read_in_graph(self, text: tf.Tensor) -> Outputs:
        outputs = self._whole.signatures["serving_default"](text=text)
        return one_trait({name: outputs[name] for name in Readings._fields}, self._column)


def one_trait(readings: Outputs, column: int) -> Outputs:
    return {name: x[:, column] if name in BY_TRAIT else x for name, x in readings.items()}
