"""Fitted parameters, which a graph reads and a file stores."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from skipflow_tf.backend import tf


class Arrays(tf.Module):
    """Named float32 arrays. As variables, they are saved once and not copied into each graph."""

    def __init__(self, values: Mapping[str, ArrayLike]) -> None:
        super().__init__()
        with tf.device("CPU"):
            self._held = {
                name: tf.Variable(np.asarray(value, np.float32), trainable=False)
                for name, value in values.items()
            }

    def __getitem__(self, name: str) -> tf.Variable:
        return self._held[name]

    def __contains__(self, name: str) -> bool:
        return name in self._held

    def numpy(self) -> dict[str, np.ndarray]:
        return {name: variable.numpy() for name, variable in self._held.items()}
