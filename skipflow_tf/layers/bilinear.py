from skipflow_tf.backend import keras, tf
from skipflow_tf.layers.base import Shape, serializable, shared_width


@serializable
class BilinearLayer(keras.layers.Layer):
    """s(a, b) = aᵀ M b. a, b: [..., dim] -> s: [...]."""

    def build(self, a_shape: Shape, b_shape: Shape) -> None:
        dim = shared_width(a_shape, b_shape)
        self.m = self.add_weight(name="m", shape=(dim, dim), initializer="glorot_uniform")

    def call(self, a: tf.Tensor, b: tf.Tensor) -> tf.Tensor:
        return tf.reduce_sum(tf.matmul(a, self.m) * b, axis=-1)

    def compute_output_shape(self, a_shape: Shape, b_shape: Shape) -> Shape:
        return tuple(a_shape[:-1])
