"""Cheap cell functions, in a module of their own so that worker processes can import them."""

import math
import os
import signal
import sys
import time
from pathlib import Path


def measure(config, dataset, fold, score_test):
    """QWK is a known function of the cell. On dev, even folds like rate .001 and odd ones .01."""
    best_rate = 0.01 if fold % 2 else 0.001
    test = 0.5 + int(dataset.prompt) / 100 + fold / 50 + config.slices / 1000 + config.delta / 1e4
    return {
        "dev_qwk": round(0.8 - abs(math.log10(config.learning_rate / best_rate)) / 10, 6),
        "test_qwk": round(test, 6) if score_test else None,
        "epochs": config.epochs,
        "best_epoch": "1",
        "seconds": 4.0 + 2 * config.epochs,
        "epoch_seconds": 2.0,
        "parameters": 220251,
        "embedding_parameters": 200000,
        "device": "cpu",
        "commit": "abc",
    }


def identify(config, dataset, fold, score_test):
    """Reports its process, GPU and data through the columns of text."""
    where = f"{os.getpid()} {os.environ.get('CUDA_VISIBLE_DEVICES')} {'tensorflow' in sys.modules}"
    return measure(config, dataset, fold, score_test) | {
        "device": where,
        "commit": dataset.checksum(),
    }


def misbehave(config, dataset, fold, score_test):
    if fold == 1:
        raise RuntimeError("out of\nluck")
    if fold == 2:
        os.kill(os.getpid(), signal.SIGKILL)
    return measure(config, dataset, fold, score_test) | ({"dev_qwk": math.nan} if fold == 3 else {})


def fail_on_fold_1(config, dataset, fold, score_test):
    return (misbehave if fold == 1 else identify)(config, dataset, fold, score_test)


def leave_a_trace(folder, config, dataset, fold, score_test):
    Path(folder, f"{config.model}_{fold}").touch(exist_ok=False)
    time.sleep(0.05)
    return measure(config, dataset, fold, score_test)


def pretend_to_have_gpus():
    from skipflow_tf.training import dask_worker

    dask_worker.usable_gpus = lambda: ["3", "5"]
