"""Runs commands as a user would, and measures them."""

import atexit
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import skipflow_tf
from benchmarks.contenders import peak_megabytes
from skipflow_tf.errors import SkipFlowError


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float  # Of all its processes.
    megabytes: float  # The peak of its largest process.


def command(name: str, *flags: str, folder: Path | str) -> Cost:
    """`python -m skipflow_tf.NAME FLAGS`, in `folder`."""
    return python("-m", f"skipflow_tf.{name}", *flags, folder=folder)


def python(*arguments: str, folder: Path | str) -> Cost:
    arguments = (sys.executable, "-P", *arguments)
    environment = os.environ | {"PYTHONPATH": str(Path(skipflow_tf.__file__).parents[1])}
    started = time.perf_counter()
    process = subprocess.Popen(arguments, cwd=folder, env=environment, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    seconds, process.returncode = time.perf_counter() - started, status
    if status:
        raise SkipFlowError(f"This failed: {' '.join(arguments)}")
    return Cost(seconds, usage.ru_utime + usage.ru_stime, peak_megabytes(usage))


def scratch_folder() -> Path:
    """It lasts until the benchmark ends."""
    scratch = tempfile.TemporaryDirectory()
    atexit.register(scratch.cleanup)
    return Path(scratch.name)
