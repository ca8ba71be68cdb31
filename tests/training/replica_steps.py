"""Takes a few steps under a strategy and saves the weights: STRATEGY REPLICAS RECURRENT FILE.

A script, since TensorFlow's devices are fixed once in a process.
"""

import sys

import numpy as np

from skipflow_tf.backend import keras
from skipflow_tf.models.devices import place
from skipflow_tf.models.network.network import assign_weights, weights_of
from skipflow_tf.models.network.step import Trainer
from skipflow_tf.models.skipflow import build_model
from skipflow_tf.settings.config import Config, Hardware

strategy, replicas, recurrent, output = sys.argv[1:]
placement = place(Hardware(strategy, int(replicas) or None, recurrent))
no_dropout = {"embedding_dropout": 0.0, "pooled_dropout": 0.0, "word_dropout": 0.0}
config = Config.create(delta=5, clip_norm=0.01, **no_dropout)
keras.utils.set_random_seed(0)
with placement.strategy.scope():
    model = build_model(config, 30, 20, path=placement.path)
rng = np.random.default_rng(0)
assign_weights(model, [rng.normal(size=w.shape).astype("float32") / 5 for w in weights_of(model)])
trainer = Trainer(model, config, 4, placement.strategy)

losses = []
for rows in (8, 5, 1, 8, 3):  # Uneven batches, and one that leaves a replica without a row.
    tokens = rng.integers(1, 30, (rows, 20)) * (np.arange(20) < rng.integers(1, 21, (rows, 1)))
    losses.append(trainer.step(tokens.astype("int32"), rng.random(rows).astype("float32")))
weights = [weight.numpy() for weight in weights_of(model)]
flat = np.concatenate([part.ravel() for part in (*weights, *trainer.averaged_weights())])
np.savez(output, weights=flat, losses=losses, replicas=placement.strategy.num_replicas_in_sync)
