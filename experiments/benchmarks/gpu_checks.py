"""Whether a GPU trains and scores as a CPU does. Each side runs in a process of its own."""

import json
import os
import platform
import statistics
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import joblib
import numpy as np

import skipflow_tf
from benchmarks.contenders import config_of, in_new_process
from reproduce.experiment import COMMITTED_TABLE2
from reproduce.sweep.records import read_records
from skipflow_tf.data.dataset import Dataset
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.serving.loading import load_one
from skipflow_tf.settings.config import SAMPLE, Hardware
from skipflow_tf.training.workers import NO_GPU

SIDES = (None, NO_GPU)  # As `worker_pool` takes them: with the GPUs, and without.
MODEL = "skipflow_tensor"
ONE_FOR_EACH_KERNEL = (MODEL, "gru_mean", "rnn_mean")
QWK_BETWEEN_SEEDS = 0.04  # A GPU draws other dropout, so it differs as another seed does.
ROUNDING = 1e-4  # Of the scale's width.


class Row(NamedTuple):
    measure: str
    with_gpu: float | str | None
    without: float | str | None = None
    passes: bool = True

    def __str__(self) -> str:
        values = [f"{v:.4g}" if isinstance(v, float) else v for v in self[1:3] if v is not None]
        return f"{self.measure}: {', without the GPU '.join(values)}{' FAILED' * (not self.passes)}"


def machine() -> list[Row]:
    gpus, version = in_new_process(_gpus_and_tensorflow)
    lines = path.read_text().splitlines() if (path := Path("/proc/cpuinfo")).exists() else []
    names = [line.partition(": ")[2] for line in lines if line.startswith("model name")]
    cores = f"{joblib.cpu_count()} cores of {next(iter(names), platform.machine())}"
    hardware = Row("Hardware", ", ".join(gpus) or "No GPU was found", cores)
    return [
        hardware,
        Row("Software", f"TensorFlow {version}", f"Python {platform.python_version()}"),
    ]


def _gpus_and_tensorflow() -> tuple[list[str], str]:
    from skipflow_tf.backend import tf

    details = map(tf.config.experimental.get_device_details, tf.config.list_physical_devices("GPU"))
    return [each["device_name"] for each in details], tf.__version__


def main_job(dataset: Dataset, data: str | None, folder: Path) -> list[Row]:
    flags = [f"--model={MODEL}", "--prompt=8", *[f"--data={data}"] * bool(data)]
    if is_sample := dataset.source == SAMPLE:
        flags += ["--folds=0", "--epochs=2"]

    def run(gpu: str | None) -> tuple[float, Path]:
        output = folder / ("with" if gpu is None else "without")
        command = [sys.executable, "-m", "skipflow_tf.run", *flags, f"--output_dir={output}"]
        hidden, started = {} if gpu is None else {"CUDA_VISIBLE_DEVICES": gpu}, time.perf_counter()
        if subprocess.run(command, env=os.environ | hidden, stdout=subprocess.DEVNULL).returncode:
            raise SkipFlowError(f"This failed: {' '.join(command)}")
        return time.perf_counter() - started, output / MODEL / "prompt_8"

    # Both at once, if every fold of each can have a core.
    with ThreadPoolExecutor(1 + (joblib.cpu_count() > 2 * len(dataset.folds))) as threads:
        seconds, runs = zip(*threads.map(run, SIDES), strict=True)
        texts = dataset.essays.texts[:200]
        there = threads.submit(in_new_process, _score, runs[0], texts)
        served = threads.submit(in_new_process, _serve, runs[0] / "saved_model", texts, gpu=NO_GPU)
    gap = _gap(there.result()[0], served.result(), dataset)
    qwks = [_test_qwk(each) for each in runs]
    committed = [r for r in read_records(COMMITTED_TABLE2) if (r.model, r.prompt) == (MODEL, 8)]
    expected = statistics.fmean(record.test_qwk or 0 for record in committed)
    is_close = is_sample or abs(qwks[0] - expected) < QWK_BETWEEN_SEEDS
    return [
        Row("The main job, seconds", *seconds),
        Row("Its test QWK", qwks[0], qwks[1], is_close),
        *[Row("The test QWK of the committed cells", None, expected)] * (not is_sample),
        Row("Its SavedModel served on a CPU, largest difference", gap, None, gap < ROUNDING),
    ]


def _test_qwk(run: Path) -> float:
    results = [json.loads(path.read_text()) for path in run.glob("fold_*/result.json")]
    return statistics.fmean(result["test_qwk"] for result in results)


def _score(run: Path, texts: Sequence[str]) -> tuple[np.ndarray, float]:
    """The raw scores, and the essays scored in a second once the scorer is warm."""
    scorer = load_one(run)
    scorer.score(texts[:2])
    started = time.perf_counter()
    scores = scorer.score(texts)["raw_score"].to_numpy(float)
    return scores, len(texts) / (time.perf_counter() - started)


def _serve(saved_model: Path, texts: Sequence[str]) -> np.ndarray:
    from skipflow_tf.backend import tf

    serve = tf.saved_model.load(str(saved_model)).signatures["serving_default"]
    return serve(text=tf.constant(texts))["raw_score"].numpy()


def _gap(some: np.ndarray, others: np.ndarray, dataset: Dataset) -> float:
    """The largest difference between two sets of raw scores, as a share of the scale."""
    scale = dataset.essays.scale
    return float(np.max(np.abs(some - others)) / (scale.maximum - scale.minimum))


def agreement(dataset: Dataset) -> list[Row]:
    models = ONE_FOR_EACH_KERNEL[:1] if dataset.source == SAMPLE else ONE_FOR_EACH_KERNEL
    with ThreadPoolExecutor() as threads:
        mirrored = threads.submit(in_new_process, _after_an_epoch, models, dataset, 2)
        on_a_core = threads.submit(
            in_new_process, _after_an_epoch, models, dataset, None, gpu=NO_GPU
        )
    gaps = np.max(np.abs(mirrored.result() - on_a_core.result()), axis=1)
    measure = "An epoch of {} on two replicas and on a core, largest difference"
    return [
        Row(measure.format(model), float(gap), None, gap < ROUNDING)
        for model, gap in zip(models, gaps, strict=True)
    ]


def _after_an_epoch(models: Sequence[str], dataset: Dataset, replicas: int | None) -> np.ndarray:
    """[models, dev essays]: scores in [0, 1]. With no dropout, only rounding can change them."""
    from skipflow_tf.backend import tf
    from skipflow_tf.models.devices import place
    from skipflow_tf.models.network.fit import train_epochs
    from skipflow_tf.models.network.fold import prepare

    tf.config.experimental.enable_tensor_float_32_execution(False)  # So that small faults show.
    if replicas and len(gpus := tf.config.list_physical_devices("GPU")) == 1:
        halves = [tf.config.LogicalDeviceConfiguration(memory_limit=1024)] * replicas
        tf.config.set_logical_device_configuration(gpus[0], halves)
    placement, scores = place(Hardware(replicas=replicas)), []
    for model in models:
        no_dropout = dict.fromkeys(("word_dropout", "embedding_dropout", "pooled_dropout"), 0.0)
        config = config_of(model, learning_rate=0.001, **no_dropout)
        task, *_ = prepare(config, dataset.essays, dataset.folds[0])
        scores.append(next(train_epochs(config, task, placement))[2])
    return np.array(scores)


def encoder(
    datasets: Mapping[int, Dataset], data: str | None, name: str, folder: Path
) -> list[Row]:
    """A scorer is trained with the GPU. Its SavedModel has no cache, and encodes each essay."""
    run, texts = (
        in_new_process(_train_with_encoder, data, name, folder),
        datasets[8].essays.texts[:128],
    )
    (on_gpu, gpu_rate), (on_cpu, cpu_rate) = (
        in_new_process(_score, run, texts, gpu=gpu) for gpu in SIDES
    )
    gap = _gap(on_gpu, on_cpu, datasets[8])
    return [
        Row("Essays scored in a second with a pretrained encoder", gpu_rate, cpu_rate),
        Row("Those scores, largest difference", gap, None, gap < ROUNDING),
    ]


def _train_with_encoder(data: str | None, name: str, folder: Path) -> Path:
    skipflow_tf.train(data, "ridge", prompt=8, folds=[0], encoder=name, output_dir=folder)
    return folder / "ridge/prompt_8/saved_model"
