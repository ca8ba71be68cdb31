"""The cores, memory and GPUs that this process may use."""

import contextlib
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

_OWN_GROUPS, _GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
_COUNT_GPUS = "import tensorflow as tf; print(len(tf.config.list_physical_devices('GPU')))"


def available_cores() -> int:
    """Allowing for affinity and a container's quota."""
    import joblib

    return joblib.cpu_count()


def available_memory() -> int:
    """The bytes left for other processes, allowing for a container's or a batch job's limit."""
    import psutil

    own = psutil.Process().memory_info().rss
    return min([psutil.virtual_memory().available, *(limit - own for limit in _memory_limits())])


def _memory_limits() -> Iterator[int]:
    """Of Linux's control groups, versions 2 and 1: ours, and those that it lies in."""
    places = {"": "memory.max", "memory": "memory.limit_in_bytes"}
    for line in _OWN_GROUPS.read_text().splitlines() if _OWN_GROUPS.exists() else ():
        _, controller, name = line.split(":", 2)
        group = Path(name.lstrip("/"))
        for folder in (group, *group.parents) if controller in places else ():
            with contextlib.suppress(OSError, ValueError):  # Not visible from here, or "max".
                yield int((_GROUPS / controller / folder / places[controller]).read_text())


def usable_gpus() -> list[str]:
    """The GPUs that TensorFlow can use. Another process asks, so this one can still choose one."""
    if not shutil.which("nvidia-smi"):
        return []
    answer = subprocess.run([sys.executable, "-c", _COUNT_GPUS], capture_output=True).stdout
    return gpu_names(int(answer or 0), os.environ.get("CUDA_VISIBLE_DEVICES"))


def gpu_names(count: int, visible: str | None) -> list[str]:
    """As CUDA_VISIBLE_DEVICES takes them."""
    names = map(str, range(count)) if visible is None else visible.split(",")
    return [name.strip() for name in names][:count]
