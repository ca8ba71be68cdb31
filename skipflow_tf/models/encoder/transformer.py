"""A frozen BERT or RoBERTa, from core TensorFlow ops: text -> the mean of one layer's states."""

from collections.abc import Mapping

import numpy as np

from skipflow_tf.backend import tf
from skipflow_tf.models.devices import ENCODER_WEIGHT
from skipflow_tf.models.encoder.checkpoint import PIECES, POSITIONS, Checkpoint
from skipflow_tf.models.encoder.pieces import pieces_of
from skipflow_tf.text.graph import row_ids
from skipflow_tf.text.sentences import opens_sentence

# An essay is read in passages. The first sentence to start in each stretch of so many pieces opens
# a new one, and a passage that is longer than the limit is cut. By `context`: (stretch, limit).
LONGEST_PASSAGE = 62
CONTEXTS = {"sentence": (1, LONGEST_PASSAGE), "passage": (128, 254)}
PIECES_A_STEP = 1024


class Encoder(tf.Module):
    def __init__(self, checkpoint: Checkpoint, context: str = "sentence") -> None:
        super().__init__()
        self.pieces = pieces_of(checkpoint)
        self.width, self.layers = checkpoint.width, checkpoint.layers
        # For each layer, a name for all but the text that decides its features.
        self.readings = tuple(f"{context} {checksum}" for checksum in checkpoint.checksums)
        self._heads, self._epsilon = checkpoint.heads, checkpoint.epsilon
        self._opening, self._closing = (checkpoint.vocabulary[m] for m in checkpoint.rules.marks)
        self._stretch, limit = CONTEXTS[context]
        self._limit = min(limit, len(checkpoint.weights[POSITIONS]) - 2)
        with tf.device("CPU"):  # Half precision halves each SavedModel. The sums are in float32.
            self._weights = {
                name: tf.Variable(
                    _laid_out(name, value).astype(np.float16), trainable=False, name=ENCODER_WEIGHT
                )
                for name, value in checkpoint.weights.items()
            }

    def __call__(self, text: tf.Tensor) -> tf.Tensor:
        """string [batch] -> float32 [batch, width]"""
        return self.every_layer(text)[:, -1]

    def every_layer(self, text: tf.Tensor) -> tf.Tensor:
        """string [batch] -> float32 [batch, layers, width]"""
        pieces = self.pieces(text)
        passages, owners = self._passages(pieces)
        lengths = tf.cast(passages.row_lengths(), tf.int32)
        longest_first = tf.argsort(lengths, direction="DESCENDING", stable=True)
        weights = {k: tf.cast(v, tf.float32) for k, v in self._weights.items() if k != PIECES}

        def encode_some(done: tf.Tensor, sums: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            width = lengths[longest_first[done]] + 2
            rows = longest_first[done : done + PIECES_A_STEP // width]
            ends, step = tf.gather(lengths, rows)[:, None] + 1, tf.range(width)[None]
            ids = tf.pad(tf.gather(passages, rows).to_tensor(), [[0, 0], [1, 1]])
            ids = tf.where(step == 0, self._opening, ids)
            ids = tf.where(step == ends, self._closing, ids)
            real = step <= ends
            # The marks around a passage belong to no essay, which -1 says.
            essays = tf.where((step > 0) & (step < ends), tf.gather(owners, rows)[:, None], -1)
            some = [
                tf.math.unsorted_segment_sum(states, essays[real], tf.size(text))
                for states in self._states(ids, real, weights)
            ]
            return done + tf.size(rows), sums + tf.stack(some, 1)

        start = (0, tf.zeros([tf.size(text), self.layers, self.width]))
        sums = tf.while_loop(
            lambda done, _: done < tf.size(lengths), encode_some, start, parallel_iterations=1
        )[1]
        return tf.math.divide_no_nan(sums, tf.cast(pieces.row_lengths(), tf.float32)[:, None, None])

    def _passages(self, pieces: tf.RaggedTensor) -> tuple[tf.RaggedTensor, tf.Tensor]:
        """[batch, (pieces)] -> [passages, (pieces)], and the essay that each comes from."""
        flat, essays = pieces.flat_values, row_ids(pieces)
        position = tf.range(tf.size(flat, tf.int64))

        def latest(opens: tf.Tensor) -> tf.Tensor:
            return tf.gather(position[opens], tf.cumsum(tf.cast(opens, tf.int32)) - 1)

        stops = tf.constant(self.pieces.stops, tf.int32)
        sentence_start = latest(opens_sentence(pieces, tf.reduce_any(flat[:, None] == stops, 1)))
        into_essay = sentence_start - tf.gather(pieces.row_starts(), essays)
        stretch_start = sentence_start - into_essay % self._stretch
        passage_start = latest(stretch_start != tf.concat([[-1], stretch_start], 0)[:-1])
        starts = position[(position - passage_start) % self._limit == 0]
        passages = tf.RaggedTensor.from_row_starts(flat, starts, validate=False)
        return passages, tf.gather(essays, starts)

    def _states(
        self, ids: tf.Tensor, real: tf.Tensor, weights: Mapping[str, tf.Tensor]
    ) -> list[tf.Tensor]:
        """`ids` and `real` are [passages, time]. -> each layer's states, [real pieces, width].

        Only attention sees the padding. The large products are over the real pieces alone.
        """
        size, places = self.width // self._heads, tf.cast(tf.where(real), tf.int32)
        head, time = tf.range(self._heads), tf.shape(ids)[1]
        # Rows of `size` numbers, from [real pieces, heads] to [passages, heads, time], and back.
        piece = tf.reshape(tf.cumsum(tf.cast(tf.reshape(real, [-1]), tf.int32)) - 1, tf.shape(ids))
        to_grid = piece[:, None] * self._heads + head[:, None]
        from_grid = (places[:, :1] * self._heads + head) * time + places[:, 1:]
        padding = tf.where(real, 0.0, -1e9)[:, None, None]

        def dense(x: tf.Tensor, name: str) -> tf.Tensor:
            return tf.nn.bias_add(x @ weights[f"{name}.weight"], weights[f"{name}.bias"])

        def normalise(x: tf.Tensor, name: str) -> tf.Tensor:
            x -= tf.reduce_mean(x, 1, keepdims=True)
            x *= tf.math.rsqrt(tf.reduce_mean(x * x, 1, keepdims=True) + self._epsilon)
            return x * weights[f"{name}.LayerNorm.weight"] + weights[f"{name}.LayerNorm.bias"]

        def attend(x: tf.Tensor, name: str) -> tf.Tensor:
            q, k, v = (
                tf.gather(tf.reshape(dense(x, f"{name}.{role}"), [-1, size]), to_grid)
                for role in ("query", "key", "value")
            )
            mixed = tf.nn.softmax(tf.matmul(q / size**0.5, k, transpose_b=True) + padding) @ v
            return tf.reshape(tf.gather(tf.reshape(mixed, [-1, size]), from_grid), [-1, self.width])

        x = tf.cast(tf.gather(self._weights[PIECES], ids[real]), tf.float32)
        x += tf.gather(weights[POSITIONS], places[:, 1])
        x = normalise(x + weights["embeddings.token_type_embeddings.weight"][0], "embeddings")
        states = []
        for layer in (f"encoder.layer.{number}" for number in range(self.layers)):
            attended, name = attend(x, f"{layer}.attention.self"), f"{layer}.attention.output"
            x = normalise(x + dense(attended, f"{name}.dense"), name)
            hidden = tf.nn.gelu(dense(x, f"{layer}.intermediate.dense"), approximate=True)
            x = normalise(x + dense(hidden, f"{layer}.output.dense"), f"{layer}.output")
            states.append(x)
        return states


def _laid_out(name: str, weight: np.ndarray) -> np.ndarray:
    """A layer's matrices as [inputs, outputs], in which order TensorFlow multiplies faster."""
    return weight.T if name.startswith("encoder.") else weight
