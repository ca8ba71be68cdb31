"""Whole runs of the models that teams use, against version 0.1.0's `skipflow_plus`."""

import atexit
import functools
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from benchmarks.commands import THIS_CHECKOUT, Cost, command
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.storage import files
from skipflow_tf.storage.files import user_path

RELEASE = "1978042"  # The commit of version 0.1.0.
RELEASED = "`skipflow_plus`, version 0.1.0"


class Finished(NamedTuple):
    folder: Path
    checkout: Path
    cost: Cost


def table(data: str | None) -> pd.DataFrame:
    """`data` is the value of --data. The sample has no traits, so it has no rows for them."""
    runs = {label: [run] for label, run in with_one_score(data).items()}
    for model in ("skipflow_plus", "ridge") if data != "sample" else ():
        runs[f"`{model}`"].append(_run(THIS_CHECKOUT, model, data, "--traits=all"))
    rows = []
    for label, (one, *with_traits) in runs.items():
        row = {
            "Five folds, from command to report": label,
            "Test QWK": files.read_json(one.folder / "metrics.json")["qwk"],
            "Seconds": one.cost.seconds,
            "Times sooner than 0.1.0": runs[RELEASED][0].cost.seconds / one.cost.seconds,
        }
        for six in with_traits:
            row["Seconds with six traits"] = six.cost.seconds
            row["Six traits against one"] = six.cost.seconds / one.cost.seconds
        rows.append(row)
    return pd.DataFrame(rows)


@functools.cache
def with_one_score(data: str | None) -> dict[str, Finished]:
    release = _unpack_release()
    for checkout in (release, THIS_CHECKOUT):  # So that no timed run downloads or compiles.
        _run(checkout, "skipflow_plus", data, "--epochs=1", "--folds=0")
    # A machine's speed drifts, so the short run is made before, between and after the long ones.
    runs, short = {}, [_run(THIS_CHECKOUT, "ridge", data)]
    for label, checkout in {RELEASED: release, "`skipflow_plus`": THIS_CHECKOUT}.items():
        runs[label] = _run(checkout, "skipflow_plus", data)
        short.append(_run(THIS_CHECKOUT, "ridge", data))
    return runs | {"`ridge`": sorted(short, key=lambda run: run.cost.seconds)[1]}


def _run(checkout: Path, model: str, data: str | None, *flags: str) -> Finished:
    folder = scratch_folder()
    if data:
        flags += (f"--data={data if data == 'sample' else user_path(data).absolute()}",)
    cost = command(
        "run", f"--model={model}", "--prompt=1", *flags, folder=folder, checkout=checkout
    )
    return Finished(folder / "runs" / model / "prompt_1", checkout, cost)


def _unpack_release() -> Path:
    folder = scratch_folder()
    archive = ["git", "archive", f"--output={folder / 'release.zip'}", RELEASE, "skipflow_tf"]
    if subprocess.run(archive, cwd=THIS_CHECKOUT, capture_output=True, check=False).returncode:
        raise SkipFlowError(f"This part needs a clone whose history has the commit {RELEASE}.")
    shutil.unpack_archive(folder / "release.zip", folder)
    return folder


def scratch_folder() -> Path:
    """It lasts until the benchmark ends."""
    scratch = tempfile.TemporaryDirectory()
    atexit.register(scratch.cleanup)
    return Path(scratch.name)
