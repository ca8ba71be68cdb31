from typing import Any

from skipflow_tf.backend import keras, tf
from skipflow_tf.layers.base import Shape, serializable


@serializable
class ByteDropout(keras.layers.Layer):
    """Dropout that draws one random byte for each value, where Keras draws four.

    Drawing the numbers is otherwise a tenth of a training step. The rate is rounded to a multiple
    of 1/256, and the scaling uses the rounded rate, so the mean is kept exactly.
    """

    def __init__(self, rate: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.rate = rate
        self.seed_generator = keras.random.SeedGenerator()

    def call(self, x: tf.Tensor, training: bool = False) -> tf.Tensor:
        dropped = min(round(self.rate * 256), 255)
        if not training or not dropped:
            return x
        seed, size = tf.cast(self.seed_generator.next(), tf.int32), tf.size(x)
        words = tf.random.stateless_uniform([size // 4 + 1], seed, None, None, tf.int32)
        draws = tf.reshape(tf.reshape(tf.bitcast(words, tf.uint8), [-1])[:size], tf.shape(x))
        return x * (tf.cast(draws >= dropped, x.dtype) * (256 / (256 - dropped)))

    def compute_output_shape(self, x_shape: Shape) -> Shape:
        return x_shape

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "rate": self.rate}
