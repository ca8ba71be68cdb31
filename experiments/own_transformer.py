"""An example: a model that trains in its own way, and stands in the paper's table and test.

This transformer is tiny and starts from nothing, so that it runs offline. To fine-tune a
pretrained one, with any library, replace the bodies of `fit` and `predict`.
"""

from typing import Self

import keras
import numpy as np
from sklearn.base import BaseEstimator

import skipflow_tf


class Transformer(BaseEstimator):
    def __init__(self, random_state: int | None = None) -> None:
        self.random_state = random_state  # Left unset, it becomes the cell's seed.

    def fit(self, X: list[str], y: np.ndarray, X_val: list[str], y_val: np.ndarray) -> Self:
        """`X_val` and `y_val` are the fold's dev essays and their scores."""
        keras.utils.set_random_seed(self.random_state)
        self.ids_ = keras.layers.TextVectorization(4000, output_sequence_length=256)
        self.ids_.adapt(X)

        ids = keras.Input((256,), dtype="int64")
        words = keras.layers.Embedding(4000, 16)(ids)
        states = words + keras.layers.MultiHeadAttention(num_heads=1, key_dim=16)(words, words)
        score = keras.layers.Dense(1)(keras.layers.GlobalAveragePooling1D()(states))
        self.model_ = keras.Model(ids, score * y.std() + y.mean())
        self.model_.compile(keras.optimizers.Adam(0.01), "mse")

        stop = keras.callbacks.EarlyStopping(patience=3, restore_best_weights=True)
        dev = self.ids_(X_val), y_val
        self.model_.fit(self.ids_(X), y, epochs=30, validation_data=dev, callbacks=stop, verbose=0)
        return self

    def predict(self, X: list[str]) -> np.ndarray:
        return self.model_.predict(self.ids_(X), verbose=0)


TINY = skipflow_tf.Variant("Tiny transformer", regressor=Transformer())
