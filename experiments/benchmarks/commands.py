"""Runs the package's commands as a user would, and measures them."""

import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import skipflow_tf
from benchmarks.contenders import peak_megabytes
from skipflow_tf.errors import SkipFlowError

THIS_CHECKOUT = Path(skipflow_tf.__file__).parents[1]


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float  # Of all its processes.
    megabytes: float  # The peak of its largest process.


def command(
    name: str, *flags: str, folder: Path | str, checkout: Path = THIS_CHECKOUT, **variables: str
) -> Cost:
    """`python -m skipflow_tf.NAME FLAGS` in `folder`, with the package that `checkout` holds."""
    arguments = [sys.executable, "-m", f"skipflow_tf.{name}", *flags]
    environment, started = with_package(checkout) | variables, time.perf_counter()
    process = subprocess.Popen(arguments, cwd=folder, env=environment, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - started
    if status:
        raise SkipFlowError(f"This failed: {' '.join(arguments)}")
    return Cost(seconds, usage.ru_utime + usage.ru_stime, peak_megabytes(usage))


def with_package(checkout: Path) -> dict[str, str]:
    """The environment in which Python imports the package from `checkout`."""
    return {**os.environ, "PYTHONPATH": str(checkout)}
