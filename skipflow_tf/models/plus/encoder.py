"""A frozen BERT-style encoder, from core TensorFlow ops: text -> the mean of one layer's states."""

from collections.abc import Mapping

import numpy as np

from skipflow_tf.backend import tf
from skipflow_tf.models.plus.checkpoint import Checkpoint
from skipflow_tf.text.graph_pieces import WordPieces
from skipflow_tf.text.graph_sentences import opens_sentence
from skipflow_tf.text.ragged import row_ids
from skipflow_tf.text.spelling import STOPS

LONGEST_PASSAGE = 62  # Pieces. Each sentence is encoded alone, and a longer one in parts.
PIECES_A_STEP = 2048


class Encoder(tf.Module):
    def __init__(self, checkpoint: Checkpoint) -> None:
        super().__init__()
        self.pieces = WordPieces(checkpoint.vocabulary)
        self.width = checkpoint.width
        self._heads, self._layers = checkpoint.heads, checkpoint.layers
        self._opening, self._closing = (checkpoint.vocabulary[m] for m in ("[CLS]", "[SEP]"))
        self._stops = [checkpoint.vocabulary.get(stop, -1) for stop in STOPS]
        with tf.device("CPU"):  # Half precision halves each SavedModel. The sums are in float32.
            self._weights = {
                name: tf.Variable(value.astype(np.float16), trainable=False)
                for name, value in checkpoint.weights.items()
            }

    def __call__(self, text: tf.Tensor) -> tf.Tensor:
        """string [batch] -> float32 [batch, width]"""
        pieces = self.pieces(text)
        passages, owners = self._passages(pieces)
        lengths = tf.cast(passages.row_lengths(), tf.int32)
        longest_first = tf.argsort(lengths, direction="DESCENDING", stable=True)
        table = self._weights["embeddings.word_embeddings.weight"]
        weights = {k: tf.cast(v, tf.float32) for k, v in self._weights.items() if v is not table}

        def encode_some(done: tf.Tensor, sums: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            width = lengths[longest_first[done]] + 2
            rows = longest_first[done : done + PIECES_A_STEP // width]
            ends, step = tf.gather(lengths, rows)[:, None] + 1, tf.range(width)[None]
            ids = tf.pad(tf.gather(passages, rows).to_tensor(), [[0, 0], [1, 1]])
            ids = tf.where(step == 0, self._opening, tf.where(step == ends, self._closing, ids))
            states = self._states(tf.cast(tf.gather(table, ids), tf.float32), step <= ends, weights)
            inside = tf.cast((step > 0) & (step < ends), tf.float32)
            some = tf.reduce_sum(states * inside[..., None], 1)
            sums = tf.tensor_scatter_nd_add(sums, tf.gather(owners, rows)[:, None], some)
            return done + tf.size(rows), sums

        start = (0, tf.zeros([tf.size(text), self.width]))
        sums = tf.while_loop(lambda done, _: done < tf.size(lengths), encode_some, start)[1]
        return tf.math.divide_no_nan(sums, tf.cast(pieces.row_lengths(), tf.float32)[:, None])

    def _passages(self, pieces: tf.RaggedTensor) -> tuple[tf.RaggedTensor, tf.Tensor]:
        """[batch, (pieces)] -> [passages, (pieces)], and the essay that each comes from."""
        flat, essays = pieces.flat_values, row_ids(pieces)
        opens = opens_sentence(pieces, tf.reduce_any(flat[:, None] == self._stops, 1))
        position = tf.range(tf.size(flat, tf.int64))
        sentence_start = tf.gather(tf.where(opens)[:, 0], tf.cumsum(tf.cast(opens, tf.int32)) - 1)
        starts = tf.where((position - sentence_start) % LONGEST_PASSAGE == 0)[:, 0]
        passages = tf.RaggedTensor.from_row_starts(flat, starts, validate=False)
        return passages, tf.gather(essays, starts)

    def _states(self, x: tf.Tensor, real: tf.Tensor, weights: Mapping[str, tf.Tensor]) -> tf.Tensor:
        """Embedded pieces [passages, time, width] -> the last kept layer's states."""
        passages, time, size = tf.shape(x)[0], tf.shape(x)[1], self.width // self._heads

        def dense(x: tf.Tensor, name: str) -> tf.Tensor:
            product = tf.matmul(x, weights[f"{name}.weight"], transpose_b=True)
            return tf.nn.bias_add(product, weights[f"{name}.bias"])

        def normalise(x: tf.Tensor, name: str) -> tf.Tensor:
            x -= tf.reduce_mean(x, 1, keepdims=True)
            x *= tf.math.rsqrt(tf.reduce_mean(x * x, 1, keepdims=True) + 1e-12)
            return x * weights[f"{name}.LayerNorm.weight"] + weights[f"{name}.LayerNorm.bias"]

        def heads(x: tf.Tensor) -> tf.Tensor:
            return tf.transpose(tf.reshape(x, [passages, time, self._heads, size]), [0, 2, 1, 3])

        x += weights["embeddings.position_embeddings.weight"][:time]
        x += weights["embeddings.token_type_embeddings.weight"][0]
        x = normalise(tf.reshape(x, [-1, self.width]), "embeddings")
        padding = tf.where(real, 0.0, -1e9)[:, None, None]
        for layer in (f"encoder.layer.{number}" for number in range(self._layers)):
            roles = ("query", "key", "value")
            q, k, v = (heads(dense(x, f"{layer}.attention.self.{role}")) for role in roles)
            attended = tf.nn.softmax(tf.matmul(q, k, transpose_b=True) / size**0.5 + padding) @ v
            attended = tf.reshape(tf.transpose(attended, [0, 2, 1, 3]), [-1, self.width])
            name = f"{layer}.attention.output"
            x = normalise(x + dense(attended, f"{name}.dense"), name)
            hidden = tf.nn.gelu(dense(x, f"{layer}.intermediate.dense"), approximate=True)
            x = normalise(x + dense(hidden, f"{layer}.output.dense"), f"{layer}.output")
        return tf.reshape(x, [passages, time, self.width])
