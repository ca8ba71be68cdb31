"""The graph that gives all of a prompt's traits from one reading of the text."""

from skipflow_tf.backend import tf
from skipflow_tf.models.card import Card
from skipflow_tf.models.neural.engine import Outputs
from skipflow_tf.models.plus.engine import PlusEngine

BY_TRAIT = ("raw_score", "spread", "penalty")  # The readings that are [batch, traits].


class JointEngine(PlusEngine):
    """Its own scale is [0, 1]. The members know each trait's."""

    def _read_in_graph(self, text: tf.Tensor) -> Outputs:
        readings, fitted = super()._read_in_graph(text), self._blends[0].blend
        width = fitted["highest"] - fitted["lowest"]
        points = {name: width * tf.transpose(readings[name]) for name in BY_TRAIT}
        return {**readings, **points, "raw_score": fitted["lowest"] + points["raw_score"]}

    def _served(self, readings: Outputs, text: tf.Tensor, card: Card) -> Outputs:
        """Each trait's numbers go by the names of their columns: `style_score`, and so on."""
        outputs = {}
        for column, trait in enumerate(card.traits):
            own = super()._served(one_trait(readings, column), text, card.of_trait(trait))
            outputs |= {f"{trait}_{name}": own.pop(name) for name in ("score", "low", "high")}
            outputs |= {f"{trait}_{name}": own.pop(name) for name in BY_TRAIT} | own
        return outputs | readings


def one_trait(readings: Outputs, column: int) -> Outputs:
    return {name: x[:, column] if name in BY_TRAIT else x for name, x in readings.items()}
