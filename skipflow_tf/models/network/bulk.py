"""SkipFlow's scores for many essays at once, in about half the time that its layers take.

Scoring needs no gradient, which allows two savings. A word's embedding times the LSTM's input
kernel is computed once, and gathered wherever the word stands. And of the states, only their sum
and those in SkipFlow's pairs are kept. The model's own layers do the rest.
"""

import numpy as np

from skipflow_tf import layers
from skipflow_tf.backend import keras, tf
from skipflow_tf.layers.packing import BLOCK

# The layers that may lead to the states, besides the one LSTM.
_AROUND_THE_LSTM = (
    *(keras.layers.InputLayer, layers.TokenLengths, layers.Pack, keras.layers.Embedding),
    *(keras.layers.Dropout, layers.ByteDropout, layers.Unpack),
)
_SHUT = -100.0  # An output gate's input past an essay's end, so that the states there are zero.


class BulkSkipFlow:
    def __init__(
        self, model: keras.Model, mean: layers.MeanOverTime, pairs: layers.SkipFlowPairs
    ) -> None:
        self._embedding, self._lstm = model.get_layer("embedding"), model.get_layer("forward_0")
        self._least_divisor, self._pairs = mean.padded_length or 1, pairs.positions
        self._head = keras.Model([mean.output, *pairs.output], model.output)  # Eq. 2 to 4

    @classmethod
    def of(cls, model: keras.Model) -> "BulkSkipFlow | None":
        """None for any model but SkipFlow as the paper has it: one LSTM, and padded pairs."""
        by_type = {type(layer): layer for layer in model.layers}
        mean, pairs = by_type.get(layers.MeanOverTime), by_type.get(layers.SkipFlowPairs)
        if mean is None or pairs is None or pairs.wrap_at_own_length:
            return None
        encoder = keras.Model(model.input, pairs.input[0]).layers
        rest = [type(layer) for layer in encoder if type(layer) not in _AROUND_THE_LSTM]
        return cls(model, mean, pairs) if rest == [layers.PackedLSTM] else None

    def __call__(self, ids: tf.RaggedTensor) -> tf.Tensor:
        """int32 [batch, (tokens)], the longest first -> float32 [batch], in [0, 1]."""
        positions, places = np.unique(np.ravel(self._pairs), return_inverse=True)
        total, picked = self._read(ids, tf.constant(positions, tf.int32))
        mean = (
            total / tf.maximum(tf.cast(ids.row_lengths(), tf.float32), self._least_divisor)[:, None]
        )
        a, b = (tf.transpose(tf.gather(picked, side), [1, 0, 2]) for side in np.split(places, 2))
        return self._head([mean, a, b], training=False)[:, 0]

    def _read(self, ids: tf.RaggedTensor, positions: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """The sum of the states [batch, units], and those at `positions` [positions, batch, units].

        As σ(x) = (1 + tanh(x / 2)) / 2, one tanh serves all four gates. `h` is twice the state.
        """
        units, (kernel, recurrent, bias) = self._lstm.units, self._lstm.cell.weights
        halved = np.repeat(np.array([0.5, 0.5, 1, 0.5], np.float32), units)  # i, f, g, o
        words = tf.range(self._embedding.input_dim)
        inputs = (self._embedding(words) @ kernel + bias) * halved  # [words, 4 * units]
        inputs = tf.concat([inputs, np.full((1, 4 * units), _SHUT, np.float32)], 0)
        tokens, recurrent = tf.concat([ids.values, [tf.size(words)]], 0), recurrent * (halved / 2)

        starts, lengths = (tf.cast(x, tf.int32) for x in (ids.row_starts(), ids.row_lengths()))
        batch, nowhere = tf.size(lengths), tf.size(positions)
        stops = tf.concat([positions + 1, [tf.int32.max]], 0)

        def read_some(
            done: tf.Tensor, h: tf.Tensor, c: tf.Tensor, total: tf.Tensor, picked: tf.TensorArray
        ) -> tuple:
            """Up to the next of `positions`, or a BLOCK of steps, on the essays that go so far."""
            place = tf.searchsorted(stops, [done], side="right")[0]
            stop = tf.minimum(done + BLOCK, stops[place])
            live = tf.math.count_nonzero(lengths > done, dtype=tf.int32)
            times = tf.range(done, stop)[:, None]
            at = tf.where(times < lengths[:live], starts[:live] + times, tf.size(tokens) - 1)
            block = tf.gather(tokens, at)  # [steps, live]

            def step(t: tf.Tensor, h: tf.Tensor, c: tf.Tensor, part: tf.Tensor) -> tuple:
                gates = tf.tanh(tf.gather(inputs, block[t]) + h @ recurrent)
                i, f, g, o = tf.split(gates, 4, axis=1)
                c = ((f + 1) * c + (i + 1) * g) * 0.5
                h = (o + 1) * tf.tanh(c)
                return t + 1, h, c, part + h

            start, steps = (0, h[:live], c[:live], tf.zeros([live, units])), stop - done
            _, h, c, part = tf.while_loop(
                lambda t, *_: t < steps, step, start, parallel_iterations=1
            )
            ended = [[0, batch - live], [0, 0]]
            place = tf.where(tf.equal(stop, stops[place]), place, nowhere)
            picked = picked.write(place, tf.pad(h, ended))
            return stop, h, c, total + tf.reshape(tf.pad(part, ended), [-1, units]), picked

        zeros, longest = tf.zeros([batch, units]), tf.reduce_max(lengths)
        # What is never written stacks as zeros, of the shape of what is.
        picked = tf.TensorArray(tf.float32, nowhere + 1, element_shape=[None, units])
        start = (0, zeros, zeros, zeros, picked.write(nowhere, zeros))
        *_, total, picked = tf.while_loop(
            lambda done, *_: done < longest, read_some, start, parallel_iterations=1
        )
        return total / 2, picked.stack()[:-1] / 2
