"""Scoring speed, from raw text, through one fold's skipflow_tensor."""

import atexit
import functools
import itertools
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

import skipflow_tf
from benchmarks import contenders
from benchmarks.contenders import OURS, STOCK, in_new_process
from skipflow_tf.config import Config
from skipflow_tf.data.essays import Dataset
from skipflow_tf.data.tables import table_writer
from skipflow_tf.training.workers import available_cores, worker_pool

STOCK_BATCH = 256


def throughput(dataset: Dataset) -> pd.DataFrame:
    """Once warm. Stock Keras gets a process for each core, since NLTK holds the GIL."""
    texts, cores = dataset.essays.texts, available_cores()
    ours = in_new_process(our_rate, _trained_fold(dataset), texts * 3)
    with worker_pool(cores) as pool:
        stock = sum(pool.map(_stock_rate, [dataset] * cores))
    rows = [
        [f"{OURS}, with intervals and advisories", ours, 1.0],
        [f"NLTK and {STOCK[0].lower()}{STOCK[1:]}", stock, ours / stock],
    ]
    return pd.DataFrame(rows, columns=["Scoring", "Essays a second", "Time against ours"])


def stream(dataset: Dataset) -> pd.DataFrame:
    fold, rows = _trained_fold(dataset), []
    source, output = fold.parent / "essays.csv", fold.parent / "scores.csv"
    for count in (10_000, 100_000):
        with table_writer(source, ["id", "essay"]) as writer:
            for number, text in zip(range(count), itertools.cycle(dataset.essays.texts)):
                writer.write([number, text])
        flags = [f"--model_dir={fold}", f"--input={source}", f"--output={output}"]
        started = time.perf_counter()
        process = subprocess.Popen([sys.executable, "-m", "skipflow_tf.score", *flags])
        _, status, usage = os.wait4(process.pid, 0)
        seconds, memory = time.perf_counter() - started, contenders.peak_megabytes(usage)
        assert status == 0
        rows.append([count, seconds, count / seconds, memory])
    header = ["Essays, CSV to CSV", "Seconds, with start-up", "Essays a second", "Peak MB"]
    return pd.DataFrame(rows, columns=header)


@functools.cache
def _trained_fold(dataset: Dataset) -> Path:
    scratch = tempfile.TemporaryDirectory()
    atexit.register(scratch.cleanup)
    in_new_process(
        train_briefly, contenders.config_of(epochs=1), dataset, Path(scratch.name) / "fold_0"
    )
    return Path(scratch.name) / "fold_0"


def train_briefly(config: Config, dataset: Dataset, folder: Path) -> None:
    from skipflow_tf.training.fold import run_fold
    from skipflow_tf.training.fold_files import write_fold

    write_fold(folder, run_fold(config, dataset, 0), config, dataset, 0)


def our_rate(fold: Path, texts: Sequence[str]) -> float:
    return _rate(skipflow_tf.load(fold).score, texts)


def _stock_rate(dataset: Dataset) -> float:
    from skipflow_tf.models.neural.batches import Examples
    from skipflow_tf.text.nltk_tokens import tokenize

    config = contenders.config_of()
    task, vocabulary, _ = contenders.set_up(STOCK, 1, config, dataset)
    model = task.new_model(config, "keras")
    model.compile(jit_compile=False)

    def score(texts: Sequence[str]) -> None:
        ids = [vocabulary.encode(tokenize(text)) for text in texts]
        padded = Examples(ids, np.zeros(len(ids)), task.train.min_width).padded(np.arange(len(ids)))
        model.predict(padded, STOCK_BATCH, verbose=0)

    return _rate(score, dataset.essays.texts)


def _rate(score: Callable[[Sequence[str]], object], texts: Sequence[str]) -> float:
    for warm_up in (texts[:STOCK_BATCH], texts[:10]):  # Keras traces anew for a second shape.
        score(warm_up)
    started = time.perf_counter()
    score(texts)
    return len(texts) / (time.perf_counter() - started)
