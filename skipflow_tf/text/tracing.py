"""Parts of the scorer's graph that a process traces only once."""

import functools
import threading
from collections.abc import Callable
from typing import Any, TypeVar, cast

from skipflow_tf.backend import tf

Function = TypeVar("Function", bound=Callable)

TEXTS = tf.TensorSpec([None], tf.string)
TOKENS = tf.RaggedTensorSpec([None, None], tf.string)  # [batch, (tokens)]
SENTENCES = tf.RaggedTensorSpec([None, None, None], tf.string)  # [batch, (sentences), (tokens)]

_TRACING = threading.RLock()  # Batches are scored on several threads.


def traced_once(*specs: tf.TypeSpec) -> Callable[[Function], Function]:
    """Like `tf.function`, which would trace again for every SavedModel that holds the function."""

    def decorate(function: Function) -> Function:
        @functools.cache
        def graph() -> Callable:
            with tf.init_scope():
                return tf.function(function, specs, autograph=False).get_concrete_function()

        @functools.wraps(function)
        def call(*arguments: Any, **named: Any) -> Any:
            with _TRACING:
                traced = graph()
            return traced(*arguments, **named)

        return cast(Function, call)

    return decorate
