import contextlib
import contextvars
import functools
from collections.abc import Callable, Iterator
from typing import Any

from skipflow_tf.backend import keras, tf
from skipflow_tf.layers.base import Shape, Tensors
from skipflow_tf.layers.packing import BLOCK, rows_per_block

_FORWARD_ONLY = contextvars.ContextVar("forward_only", default=False)


class PackedRecurrence(keras.layers.Layer):
    """Runs a cell over a packed batch, block by block. [slots, dim] -> [slots, units].

    The weights belong to `self.cell`, an ordinary Keras cell, so they have the shapes, order and
    initial values of the stock layer's. A subclass supplies a fast way through one block.
    """

    def __init__(self, units: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units = units
        self.cell = self.make_cell()
        self.supports_jit = False  # So that `compile` does not choose XLA on a GPU.

    def make_cell(self) -> keras.layers.Layer:
        raise NotImplementedError

    def run_block(
        self, x: tf.Tensor, state: Tensors, weights: Tensors
    ) -> tuple[tf.Tensor, Tensors]:
        """x: [BLOCK, rows, dim] -> the outputs [BLOCK, rows, units] and the state after them."""
        raise NotImplementedError

    def block_weights(self) -> Tensors:
        """The weights as `run_block` wants them, prepared once for the whole batch."""
        return [tf.convert_to_tensor(weight) for weight in self.cell.weights]

    def state_sizes(self) -> list[int]:
        return tf.nest.flatten(self.cell.state_size)

    def build(self, packed_shape: Shape) -> None:
        self.cell.build(packed_shape)

    def call(self, packed: tf.Tensor, lengths: tf.Tensor) -> tf.Tensor:
        rows, dim, weights = rows_per_block(lengths), packed.shape[-1], self.block_weights()
        count, sizes = tf.size(rows), self.state_sizes()

        def blocks_of(width: int) -> tf.TensorArray:
            return tf.TensorArray(
                packed.dtype, count, element_shape=[None, width], infer_shape=False
            )

        inputs = blocks_of(dim).split(packed, rows * BLOCK)

        def advance(block: tf.Tensor, state: Tensors, outputs: tf.TensorArray) -> tuple:
            x = tf.reshape(inputs.read(block), [BLOCK, -1, dim])
            y, state = self.run_block(x, [part[: rows[block]] for part in state], weights)
            state = [tf.reshape(part, [-1, size]) for part, size in zip(state, sizes, strict=True)]
            return block + 1, state, outputs.write(block, tf.reshape(y, [-1, self.units]))

        # No block is ever empty, which matters: BlockLSTM's gradient is garbage on no rows.
        zeros = [tf.zeros([tf.size(lengths), size], packed.dtype) for size in sizes]
        shrinking = [tf.TensorShape([None, size]) for size in sizes]
        *_, outputs = tf.while_loop(
            lambda block, *_: block < count,
            advance,
            (0, zeros, blocks_of(self.units)),
            shape_invariants=(tf.TensorShape([]), shrinking, tf.TensorShape(None)),
            parallel_iterations=4,  # A second thread can take a block's weight gradients.
        )
        return tf.reshape(outputs.concat(), [-1, self.units])

    def compute_output_shape(self, packed_shape: Shape) -> Shape:
        return packed_shape[0], self.units

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "units": self.units}


def written_gradient(function: Callable[..., tuple[Any, Callable]]) -> Callable[..., Any]:
    """`tf.custom_gradient`, except within `forward_only`."""
    with_gradient = tf.custom_gradient(function)

    @functools.wraps(function)
    def call(*tensors: tf.Tensor) -> Any:
        return function(*tensors)[0] if _FORWARD_ONLY.get() else with_gradient(*tensors)

    return call


@contextlib.contextmanager
def forward_only() -> Iterator[None]:
    """For a graph that only scores. TensorFlow warns of each custom gradient in a SavedModel."""
    token = _FORWARD_ONLY.set(True)
    try:
        yield
    finally:
        _FORWARD_ONLY.reset(token)


def flat(block: tf.Tensor) -> tf.Tensor:
    """[BLOCK, rows, dim] -> [BLOCK * rows, dim], so that one product serves all the steps."""
    return tf.reshape(block, [-1, block.shape[-1]])


def steps(flattened: tf.Tensor) -> list[tf.Tensor]:
    """[BLOCK * rows, dim] -> BLOCK of [rows, dim]."""
    return tf.split(flattened, BLOCK)


def transposed(matrix: tf.Tensor) -> tf.Tensor:
    """A transposed copy. On a few rows, a product with it is faster than `transpose_b=True`.

    The shape check keeps TensorFlow's graph optimiser from folding the copy back into the product.
    """
    return tf.ensure_shape(tf.transpose(matrix), matrix.shape[::-1])
