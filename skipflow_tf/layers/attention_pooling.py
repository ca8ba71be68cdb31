from skipflow_tf.backend import tf
from skipflow_tf.layers.base import SequenceReader, Shape, real_steps, serializable, weighted_sum


@serializable
class AttentionPooling(SequenceReader):
    """e = Σₜ αₜ hₜ, with α = softmaxₜ(vᵀ tanh(W hₜ)). [batch, time, dim] -> [batch, dim]."""

    def build(self, states_shape: Shape) -> None:
        dim = states_shape[-1]
        self.w = self.add_weight(name="w", shape=(dim, dim), initializer="glorot_uniform")
        self.v = self.add_weight(name="v", shape=(dim, 1), initializer="glorot_uniform")

    def call(
        self, states: tf.Tensor, lengths: tf.Tensor | None = None, mask: tf.Tensor | None = None
    ) -> tf.Tensor:
        real = real_steps(states, lengths, mask)
        logits = tf.matmul(tf.tanh(tf.matmul(states, self.w)), self.v)[..., 0]  # [batch, time]
        attention = tf.nn.softmax(tf.where(real, logits, logits.dtype.min))
        return weighted_sum(attention * tf.cast(real, states.dtype), states)

    def compute_output_shape(self, states_shape: Shape) -> Shape:
        return states_shape[0], states_shape[2]
