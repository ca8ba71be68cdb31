"""Scoring speed, from raw text."""

import functools
import statistics
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import joblib
import numpy as np
import pandas as pd

from benchmarks import contenders, peer, runs
from benchmarks.commands import Cost, command, python, scratch_folder
from benchmarks.contenders import STOCK, in_new_process
from benchmarks.runs import OURS, PEER, TURNS
from skipflow_tf.data.dataset import Dataset
from skipflow_tf.serving.loading import load_one
from skipflow_tf.settings.config import Config
from skipflow_tf.storage.files import user_path
from skipflow_tf.text.reading import Reading
from skipflow_tf.training.workers import worker_pool

COUNTS = (30, 8000)  # A class, and a district's essays.
STOCK_BATCH = WARM_UP = 256


def table(dataset: Dataset, turns: int = TURNS, counts: Sequence[int] = COUNTS) -> pd.DataFrame:
    """Whole commands with the scorers that `runs` made, on essays of which no two are alike."""
    trained, rows = runs.finished(dataset, turns, runs.ESSAYS), []
    for count in counts:
        scratch = _folder_with_essays(dataset, count)
        ours = functools.partial(_score, trained[OURS].folder, scratch)
        theirs = functools.partial(_score_with_peer, trained[PEER].folder, scratch)
        costs = runs.in_turns({OURS: ours, PEER: theirs}, turns)
        seconds = costs[OURS].seconds, costs[PEER].seconds
        rows.append([count, *seconds, seconds[1] / seconds[0]])
    header = ["Essays, CSV to CSV", f"Seconds, {OURS}", f"Seconds, {PEER}"]
    return pd.DataFrame(rows, columns=[*header, "Speed against scikit-learn"])


def networks(dataset: Dataset, data: str | None) -> pd.DataFrame:
    """`data` is the value of --data. Stock Keras gets a process a core, as NLTK holds the GIL."""
    essays, scratch = dataset.essays, _folder_with_essays(dataset, 1)
    flags = [f"--data={data if data == 'sample' else user_path(data).absolute()}"] if data else []
    trained = command("run", "--model=skipflow_plus", "--prompt=1", *flags, folder=scratch)
    scorers = [
        ("`skipflow_plus`, five folds", trained.seconds, scratch / "runs/skipflow_plus/prompt_1"),
        ("`skipflow_tensor`, one fold", np.nan, _trained_fold(dataset)),
    ]
    rows = []
    for number, (label, seconds, folder) in enumerate(scorers):
        rate = in_new_process(_our_rate, folder, essays.texts)
        rows.append([label, seconds, rate, _score(folder, scratch, number).seconds])
    with worker_pool(cores := joblib.cpu_count()) as pool:
        stock = sum(pool.map(_stock_rate, [dataset] * cores))
    rows.append(["The same in NLTK and stock Keras, without advisories", np.nan, stock, np.nan])
    header = ["Scorer", "Seconds to train", "Essays a second", "Seconds to start and score one"]
    return pd.DataFrame(rows, columns=header)


def stream(dataset: Dataset) -> pd.DataFrame:
    rows = []
    for count in (10_000, 100_000):
        cost = _score(_trained_fold(dataset), _folder_with_essays(dataset, count), 0)
        rows.append([count, cost.seconds, cost.megabytes])
    return pd.DataFrame(rows, columns=["Essays, CSV to CSV", "Seconds, with start-up", "Peak MB"])


def _folder_with_essays(dataset: Dataset, count: int) -> Path:
    scratch = scratch_folder()
    runs.write_essays(scratch / "essays.csv", runs.recombined(dataset.essays), count)
    return scratch


def _score(scorer: Path, scratch: Path, turn: int) -> Cost:
    flags = f"--model_dir={scorer}", "--input=essays.csv", f"--output=ours_{turn}.csv"
    return command("score", *flags, folder=scratch)


def _score_with_peer(scorer: Path, scratch: Path, turn: int) -> Cost:
    files = str(scorer), "essays.csv", f"theirs_{turn}.csv"
    return python(peer.__file__, "score", *files, folder=scratch)


@functools.cache
def _trained_fold(dataset: Dataset) -> Path:
    folder = scratch_folder() / "fold_0"
    in_new_process(train_briefly, contenders.config_of(epochs=1), dataset, folder)
    return folder


def train_briefly(config: Config, dataset: Dataset, folder: Path) -> None:
    from skipflow_tf.training.fold import run_fold, write_fold

    reading = Reading(dataset)
    write_fold(folder, run_fold(config, reading, 0), config, reading, 0)


def _our_rate(folder: Path, texts: Sequence[str]) -> float:
    return _rate(load_one(folder).score, texts)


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

    return _rate(score, dataset.essays.texts)


def _rate(score: Callable[[Sequence[str]], object], texts: Sequence[str]) -> float:
    """Essays a second."""
    for warm_up in (texts[:WARM_UP], texts[:10]):  # Keras traces anew for a second shape.
        score(warm_up)
    seconds = []
    for _ in range(TURNS):
        started = time.perf_counter()
        score(texts)
        seconds.append(time.perf_counter() - started)
    return len(texts) / statistics.median(seconds)
