"""What skipflow_plus costs: a whole run, and scoring against skipflow_tensor."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

from benchmarks.contenders import in_new_process
from benchmarks.scoring import our_rate, train_briefly
from skipflow_tf import files
from skipflow_tf.config import DEFAULT_EMBEDDINGS, Config
from skipflow_tf.data.essays import Dataset

ESSAYS = 1024
ENCODED_ESSAYS = 128


def costs(dataset: Dataset, data_flag: str | None) -> dict[str, pd.DataFrame]:
    with tempfile.TemporaryDirectory() as name:
        scratch, started = Path(name), time.perf_counter()
        flags = [f"--prompt={dataset.prompt}", f"--output_dir={scratch}"]
        flags += [f"--data={data_flag}"] if data_flag else []
        command = [sys.executable, "-m", "skipflow_tf.run", "--model=skipflow_plus", *flags]
        subprocess.run(command, check=True)
        minutes = (time.perf_counter() - started) / 60
        run = scratch / "skipflow_plus" / dataset.name
        metrics = files.read_json(run / "metrics.json")
        in_epochs = sum(pd.read_csv(p)["seconds"].sum() for p in run.glob("fold_*/history.csv"))
        slowdown = sum(fold["seconds"] for fold in metrics["folds"]) / in_epochs

        tensor = Config.create("skipflow_tensor", epochs=1)
        encoded = Config.create("skipflow_plus", epochs=1, encoder=DEFAULT_EMBEDDINGS)
        for folder, config in {"tensor": tensor, "encoded": encoded}.items():
            in_new_process(train_briefly, config, dataset, scratch / folder)
        scorers = {
            "`skipflow_tensor`, one fold": (scratch / "tensor", ESSAYS),
            "`skipflow_plus`, one fold": (run / "fold_0", ESSAYS),
            "`skipflow_plus`, five folds": (run, ESSAYS),
            "With `--encoder`, one fold": (scratch / "encoded", ENCODED_ESSAYS),
        }
        rates = {
            label: in_new_process(our_rate, path, dataset.essays.texts[:count])
            for label, (path, count) in scorers.items()
        }
        first = next(iter(rates.values()))
        scoring = [
            [label, rate, first / rate, _megabytes(scorers[label][0])]
            for label, rate in rates.items()
        ]
    training = [["`skipflow_plus`", minutes, slowdown, metrics["qwk"]]]
    of_run = ["Five folds", "Minutes", "A fold, against its epochs alone", "Test QWK"]
    of_scoring = ["Scorer", "Essays a second", "Time against the first", "SavedModel, MB"]
    return {
        "plus_run": pd.DataFrame(training, columns=of_run),
        "plus_scoring": pd.DataFrame(scoring, columns=of_scoring),
    }


def _megabytes(scorer: Path) -> float:
    return sum(file.stat().st_size for file in (scorer / "saved_model").rglob("*")) / 1e6
