"""Checks and times a machine with a GPU against the same machine with its GPU hidden.

experiments/gpu.sh [--parts=run,agreement,...] [--results=FOLDER]

run        the main job, its QWK beside the committed cells, and its SavedModel served on a CPU
agreement  an epoch on two mirrored replicas, against the same epoch on one core
encoder    a pretrained encoder's scores and speed
epochs     an epoch of each row of Table 2, and from those the hours that the whole table would take
sweep      the cells an hour of a short sweep

It writes gpu.csv and gpu_epochs.csv, and fails if a check does. Without a GPU, the CPU stands in
for it, which tries only the script.
"""

import tempfile
from pathlib import Path

import pandas as pd
from absl import flags

from reproduce.study_tables import show
from skipflow_tf.commands import define_asap_or_sample, launch, load_asap_or_sample
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.settings.variants import TABLE_2

PARTS = ["run", "agreement", "encoder", "epochs", "sweep"]
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"

FLAGS = flags.FlagValues()
flags.DEFINE_list("parts", PARTS, "What to check and time.", flag_values=FLAGS)
flags.DEFINE_list("models", list(TABLE_2), "The rows, for epochs and sweep.", flag_values=FLAGS)
define_asap_or_sample(FLAGS)
flags.DEFINE_string("encoder", ENCODER, "For the part encoder.", flag_values=FLAGS)
flags.DEFINE_string("results", "runs/experiments", "The folder to write to.", flag_values=FLAGS)


def main() -> None:
    from benchmarks import gpu_checks, gpu_speed

    for name, known in {"parts": PARTS, "models": TABLE_2}.items():
        if unknown := set(getattr(FLAGS, name)) - set(known):
            raise SkipFlowError(
                f"--{name} has no {min(unknown)!r}. Choose from {', '.join(known)}."
            )
    datasets = dict(enumerate(load_asap_or_sample(FLAGS, range(1, 9)), 1))
    rows = gpu_checks.machine()

    def epochs(_: Path) -> list[gpu_checks.Row]:
        table, hours = gpu_speed.epochs(datasets, FLAGS.models)
        show("gpu_epochs", table, datasets.values(), FLAGS.results)
        return hours

    parts = {
        "run": lambda folder: gpu_checks.main_job(datasets[8], FLAGS.data, folder),
        "agreement": lambda _: gpu_checks.agreement(datasets[3]),
        "encoder": lambda folder: gpu_checks.encoder(datasets, FLAGS.data, FLAGS.encoder, folder),
        "epochs": epochs,
        "sweep": lambda folder: gpu_speed.sweep(datasets[3], FLAGS.models, folder),
    }
    for part in FLAGS.parts:
        with tempfile.TemporaryDirectory() as folder:
            for row in parts[part](Path(folder)):
                print(row, flush=True)
                rows.append(row)
    table = pd.DataFrame(
        [row[:3] for row in rows], columns=["Measure", "With the GPU", "Without it"]
    )
    show("gpu", table, datasets.values(), FLAGS.results)
    if failures := [row.measure for row in rows if not row.passes]:
        raise SkipFlowError(f"These checks failed: {'; '.join(failures)}.")


if __name__ == "__main__":
    launch(main, FLAGS, __doc__)
