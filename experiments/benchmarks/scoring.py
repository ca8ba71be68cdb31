"""Scoring speed, from raw text."""

import functools
import itertools
import statistics
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import joblib
import numpy as np
import pandas as pd

from benchmarks import contenders, runs, scoring_rate
from benchmarks.commands import THIS_CHECKOUT, command, with_package
from benchmarks.contenders import STOCK, in_new_process
from skipflow_tf.data.dataset import Dataset
from skipflow_tf.readers import table_writer
from skipflow_tf.settings.config import Config
from skipflow_tf.storage import files
from skipflow_tf.training.workers import worker_pool

STOCK_BATCH = 256
TURNS = 3  # The scorers take turns, and each figure is a median.
RATE, COLD = "Essays a second", "Seconds for one essay, from a cold start"


def throughput(dataset: Dataset, data: str | None) -> pd.DataFrame:
    """Stock Keras gets a process for each core, since NLTK holds the GIL."""
    scorers = {
        f"{label}, five folds": (run.folder, run.checkout)
        for label, run in runs.with_one_score(data).items()
    }
    scorers["`skipflow_tensor`, one fold"] = _trained_fold(dataset), THIS_CHECKOUT
    scratch = runs.scratch_folder()
    files.write_json(scratch / "essays.json", list(dataset.essays.texts))
    files.write_text(scratch / "essay.txt", dataset.essays.texts[0])
    turns = [{label: _timed(*s, scratch) for label, s in scorers.items()} for _ in range(TURNS)]
    rates, colds = (
        {label: statistics.median(turn[label][figure] for turn in turns) for label in scorers}
        for figure in (RATE, COLD)
    )
    with worker_pool(cores := joblib.cpu_count()) as pool:
        stock = sum(pool.map(_stock_rate, [dataset] * cores))
    rates["The same in NLTK and stock Keras, without advisories"] = stock

    table = pd.DataFrame({RATE: pd.Series(rates)}).rename_axis("Scorer")
    table["Times 0.1.0's"] = table[RATE] / table[RATE].iloc[0]
    table[COLD] = pd.Series(colds)
    table["Against 0.1.0's"] = table[COLD] / table[COLD].iloc[0]
    table["SavedModel, MB"] = pd.Series({label: _megabytes(s[0]) for label, s in scorers.items()})
    return table.reset_index()


def stream(dataset: Dataset) -> pd.DataFrame:
    fold, rows = _trained_fold(dataset), []
    for count in (10_000, 100_000):
        scratch = runs.scratch_folder()
        with table_writer(scratch / "essays.csv", ["id", "essay"]) as writer:
            for number, text in zip(range(count), itertools.cycle(dataset.essays.texts)):
                writer.write([number, text])
        flags = [f"--model_dir={fold}", "--input=essays.csv", "--output=scores.csv"]
        cost = command("score", *flags, folder=scratch)
        rows.append([count, cost.seconds, cost.megabytes])
    return pd.DataFrame(rows, columns=["Essays, CSV to CSV", "Seconds, with start-up", "Peak MB"])


def _timed(scorer: Path, checkout: Path, scratch: Path) -> dict[str, float]:
    script = [sys.executable, "-P", scoring_rate.__file__, str(scorer), "essays.json"]
    rate = subprocess.check_output(script, cwd=scratch, env=with_package(checkout))
    flags = [f"--model_dir={scorer}", "--input=essay.txt"]
    cold = command("score", *flags, folder=scratch, checkout=checkout)
    return {RATE: float(rate), COLD: cold.seconds}


def _megabytes(scorer: Path) -> float:
    return sum(file.stat().st_size for file in (scorer / "saved_model").rglob("*")) / 1e6


@functools.cache
def _trained_fold(dataset: Dataset) -> Path:
    folder = runs.scratch_folder() / "fold_0"
    in_new_process(train_briefly, contenders.config_of(epochs=1), dataset, folder)
    return folder


def train_briefly(config: Config, dataset: Dataset, folder: Path) -> None:
    from skipflow_tf.training.fold import run_fold, write_fold

    write_fold(folder, run_fold(config, dataset, 0), config, dataset, 0)


def _stock_rate(dataset: Dataset) -> float:
    from skipflow_tf.models.network.fit import Examples
    from skipflow_tf.text.nltk_tokens import tokenize

    config = contenders.config_of()
    task, vocabulary, _ = contenders.set_up(STOCK, 1, config, dataset)
    model = task.new_model(config, "keras")
    model.compile(jit_compile=False)

    def score(texts: Sequence[str]) -> None:
        ids = [vocabulary.encode(tokenize(text)) for text in texts]
        padded = Examples(ids, np.zeros(len(ids)), task.train.min_width).padded(np.arange(len(ids)))
        model.predict(padded, STOCK_BATCH, verbose=0)

    return scoring_rate.rate(score, dataset.essays.texts)
