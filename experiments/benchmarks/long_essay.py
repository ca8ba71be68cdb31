"""What one essay of 98,000 tokens adds to the peak memory of `run` and of `score`."""

import tempfile
from pathlib import Path

import pandas as pd

from benchmarks.commands import command
from skipflow_tf.data.dataset import Dataset

LONG_ESSAY = "a " + "!?" * 49_000
TRAINED_ON, SCORED = 40, 300


def peaks(dataset: Dataset) -> pd.DataFrame:
    """All five folds are trained, so the long essay is a training, a dev and a test essay."""
    essays = pd.DataFrame({"essay": dataset.essays.texts, "score": dataset.essays.scores})
    run, score = [], []
    with tempfile.TemporaryDirectory() as scratch:
        for name in ("without", "with"):
            if name == "with":
                essays.loc[0, "essay"] = LONG_ESSAY
            for count in (TRAINED_ON, SCORED):
                essays[:count].to_csv(Path(scratch, f"{count}.csv"), index=False)
            brief = ["--epochs=1", "--embeddings=random", "--jobs=1"]
            run.append(
                _peak(scratch, "run", f"--data={TRAINED_ON}.csv", f"--output_dir={name}", *brief)
            )
            files = [f"--input={SCORED}.csv", f"--output={name}.csv"]
            score.append(
                _peak(scratch, "score", f"--model_dir=without/skipflow_plus/{TRAINED_ON}", *files)
            )
    rows = [[f"`run` on {TRAINED_ON} essays", *run], [f"`score` on {SCORED} essays", *score]]
    table = pd.DataFrame(rows, columns=["Peak MB", "Without the long essay", "With it"])
    return table.assign(Difference=table["With it"] - table["Without the long essay"])


def _peak(folder: str, name: str, *flags: str) -> float:
    return command(name, *flags, folder=folder).megabytes
