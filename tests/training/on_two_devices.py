"""Prints what each of two logical CPUs sees of dropout, and where the run in argv[1] scores."""

import json
import os
import sys

import numpy as np

import skipflow_tf
from skipflow_tf.backend import tf
from skipflow_tf.models.devices import place
from skipflow_tf.models.network.step import Trainer
from skipflow_tf.models.skipflow import build_model
from skipflow_tf.settings.config import Config, Hardware

strategy = place(Hardware("mirrored", 2)).strategy
OFF = {"embedding_dropout": 0.0, "pooled_dropout": 0.0, "word_dropout": 0.0}


def scores_of_one_essay(**dropout):
    config, seen = Config.create("cnn", **OFF | dropout), []
    with strategy.scope():
        model = build_model(config, 30, 20)
    Trainer(model, config, 1, strategy)
    score = tf.function(lambda: strategy.run(lambda: model(np.arange(1, 21)[None], training=True)))
    for _ in range(2):
        seen.append([float(each[0, 0]) for each in strategy.experimental_local_results(score())])
    return seen


with tf.device("CPU:1"):  # As a GPU would be: the default, and not the first CPU.
    engine, devices = skipflow_tf.load(f"{sys.argv[1]}/fold_0").routes[0].model().engine, set()
    devices |= {variable.device for variable in engine._serve.variables}
    serve = engine._serve
    engine._serve = lambda text: devices.add(tf.identity(1.0).device) or serve(text=text)
    engine.read(["An essay."])

found = {
    "dropout": {name: scores_of_one_essay(**{name: 0.5}) for name in OFF},
    "no dropout": scores_of_one_essay(),
    "devices": list(devices),
    "growth": os.environ.get("TF_FORCE_GPU_ALLOW_GROWTH"),
}
print(json.dumps(found))
