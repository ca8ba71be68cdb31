"""Where a model runs: one device, mirrored replicas, or several workers."""

import contextlib
import dataclasses
import functools
import json
import os
import threading
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from skipflow_tf.backend import tf
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.settings.config import Hardware

if TYPE_CHECKING:  # It imports Keras, which `ridge` does without.
    from skipflow_tf.models.network.encoders import RecurrentPath

# The name of an encoder's weights, by which a SavedModel shows that it has one.
ENCODER_WEIGHT = "pretrained_encoder"
_TF32_LOCK = threading.Lock()
_tf32_before: list[bool] = []


@dataclasses.dataclass(frozen=True)
class Placement:
    strategy: tf.distribute.Strategy = dataclasses.field(default_factory=tf.distribute.get_strategy)
    path: "RecurrentPath" = "packed"
    name: str = "single"
    on_gpu: bool = False
    is_chief: bool = True

    def __str__(self) -> str:
        replicas = self.strategy.num_replicas_in_sync
        devices = f"{replicas} {'GPU' if self.on_gpu else 'CPU'} replica{'s' * (replicas > 1)}"
        return f"{self.name} strategy, {devices}, {self.path} recurrent layers"

    @property
    def takes_turns(self) -> bool:
        """Whether a fold has all the devices to itself. One GPU has room for several folds."""
        has_one_gpu = self.on_gpu and self.strategy.num_replicas_in_sync == 1
        return self.name == "multi_worker" or (self.name == "mirrored" and not has_one_gpu)

    def from_chief(self, values: ArrayLike) -> np.ndarray:
        """The chief's `values`, on every worker. Each passes an array of the same shape."""
        if self.name != "multi_worker":
            return np.asarray(values)
        return _from_first_replica(self.strategy, tf.constant(np.asarray(values, float))).numpy()


@tf.function(autograph=False, reduce_retracing=True)
def _from_first_replica(strategy: tf.distribute.Strategy, values: tf.Tensor) -> tf.Tensor:
    def offer() -> tf.Tensor:
        replica = tf.distribute.get_replica_context().replica_id_in_sync_group
        return tf.where(tf.equal(replica, 0), values, tf.zeros_like(values))

    return strategy.reduce("SUM", strategy.run(offer), axis=None)


def gpu_count() -> int:
    """Without those that the program has hidden from TensorFlow."""
    return len(tf.config.get_visible_devices("GPU"))


def scoring_device(has_encoder: bool) -> contextlib.AbstractContextManager:
    """Only a pretrained encoder has products large enough to repay the copies to a GPU."""
    return _on_gpu_in_float32() if has_encoder and gpu_count() else tf.device("CPU:0")


@contextlib.contextmanager
def _on_gpu_in_float32() -> Iterator[None]:
    """By default a GPU rounds its factors to TF32, and would give other scores than a CPU.

    Training keeps that default, with which cuDNN's kernels take less of the GPU.
    """
    with _TF32_LOCK:  # Of several threads, the last to leave restores what the first found.
        _tf32_before.append(tf.config.experimental.tensor_float_32_execution_enabled())
        tf.config.experimental.enable_tensor_float_32_execution(False)
    try:
        with tf.device(None):  # TensorFlow then gives the GPU every op that it can run.
            yield
    finally:
        with _TF32_LOCK:
            tf.config.experimental.enable_tensor_float_32_execution(_tf32_before.pop())


@functools.cache
def place(hardware: Hardware) -> Placement:
    """Sets up the devices. Call it before TensorFlow runs an op: they are fixed from then on."""
    gpus = gpu_count()
    name = hardware.strategy
    if name == "auto":
        name = "mirrored" if gpus or hardware.replicas else "single"
    paths: dict[str, RecurrentPath] = {"packed": "packed", "keras": "keras"}
    path = paths.get(hardware.recurrent, "cudnn" if gpus else "packed")

    with contextlib.suppress(RuntimeError):  # A program that already uses TensorFlow has chosen.
        # The packed path's ops are too small to split. Leaving them whole also fixes the order of
        # sums, so a seed gives one result.
        threads = 1 if path == "packed" else hardware.threads
        tf.config.threading.set_intra_op_parallelism_threads(threads)
        if not gpus:
            _configure_cpu(hardware)

    if name == "multi_worker":
        is_chief = _is_chief(os.environ.get("TF_CONFIG"))
        strategy = tf.distribute.MultiWorkerMirroredStrategy()
        return Placement(strategy, path, name, bool(gpus), is_chief)
    if name == "single":
        return Placement(path=path, on_gpu=bool(gpus))
    devices = tf.config.list_logical_devices("GPU" if gpus else "CPU")
    if (hardware.replicas or 0) > len(devices):
        kind = "GPUs" if gpus else "CPU devices, fixed when TensorFlow started"
        raise SkipFlowError(f"--replicas={hardware.replicas}, but there are {len(devices)} {kind}.")
    strategy = tf.distribute.MirroredStrategy(devices[: hardware.replicas])
    return Placement(strategy, path, name, bool(gpus))


def _configure_cpu(hardware: Hardware) -> None:
    if hardware.replicas:
        logical = [tf.config.LogicalDeviceConfiguration()] * hardware.replicas
        cpu = tf.config.list_physical_devices("CPU")[0]
        tf.config.set_logical_device_configuration(cpu, logical)
    elif hardware.strategy != "multi_worker":
        tf.config.threading.set_inter_op_parallelism_threads(hardware.threads)


def _is_chief(tf_config: str | None) -> bool:
    try:
        parsed = json.loads(tf_config or "")
        cluster, role, index = parsed["cluster"], parsed["task"]["type"], parsed["task"]["index"]
        cluster[role][index]
    except (ValueError, LookupError, TypeError) as error:
        raise SkipFlowError(
            "--strategy=multi_worker needs TF_CONFIG to name the cluster and this task, as in "
            '{"cluster": {"worker": ["a:2222", "b:2222"]}, "task": {"type": "worker", "index": 0}}.'
        ) from error
    return role == ("chief" if "chief" in cluster else "worker") and index == 0
