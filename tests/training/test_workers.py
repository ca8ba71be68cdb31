import os
import signal
import subprocess
import sys
import types

import joblib
import psutil
import pytest

from skipflow_tf.training import workers

# No guard, a function of its own, and a module that only its own sys.path leads to.
SCRIPT = """
import os, sys, time
from skipflow_tf.training.workers import tell_parent, worker_pool
sys.path.append("hidden")

def work(seconds):
    import mine
    tell_parent(f"{os.getpid()} {mine.WORD}")
    time.sleep(seconds)

print("started", flush=True)
try:
    with worker_pool(1, lambda message: print(message, flush=True)) as pool:
        list(pool.map(work, [600] * 5))
except KeyboardInterrupt:
    print("interrupted")
"""


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_a_plain_scripts_workers_run_and_end_with_it(tmp_path, ending):
    (tmp_path / "script.py").write_text(SCRIPT)
    (tmp_path / "hidden").mkdir()
    (tmp_path / "hidden/mine.py").write_text("WORD = 'found'")
    with subprocess.Popen(
        [sys.executable, "script.py"],
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as script:
        assert script.stdout.readline() == "started\n"
        worker, word = script.stdout.readline().split()
        script.send_signal(ending)
        out, err = script.communicate(timeout=60)  # The worker holds these pipes while it lives.
    assert word == "found"
    if ending == signal.SIGINT:
        assert (out, err) == ("interrupted\n", "")
        assert not psutil.pid_exists(int(worker))


def test_a_worker_that_has_grown_is_replaced_in_silence(recwarn):
    def grow(megabytes):
        import time

        sys.kept = b"x" * (megabytes * 2**20)
        time.sleep(megabytes and 1.1)  # loky looks for a leak once a second.
        return os.getpid()

    with workers.worker_pool(1) as pool:
        first, grown, after = pool.map(grow, [0, 320, 0])
    assert first == grown != after
    assert not recwarn.list


@pytest.fixture
def machine(monkeypatch):
    def pretend(cores, gigabytes):
        memory = types.SimpleNamespace(available=gigabytes * 10**9)
        monkeypatch.setattr(joblib, "cpu_count", lambda: cores)
        monkeypatch.setattr(psutil, "virtual_memory", lambda: memory)

    return pretend


@pytest.mark.parametrize(
    ("gigabytes", "threads", "characters", "jobs"),
    [(100, 1, 0, 16), (100, 4, 0, 4), (8, 1, 0, 5), (8, 1, 10**7, 3), (1, 1, 0, 1)],
)
def test_the_default_jobs_fit_the_memory(machine, gigabytes, threads, characters, jobs):
    machine(16, gigabytes)
    assert workers.default_jobs(threads, characters) == jobs


def test_ridge_fits_more_folds_of_a_large_set_at_once_than_a_network(machine):
    machine(8, 16)
    assert workers.default_jobs(1, 200_000_000) == 1
    assert workers.default_jobs(1, 200_000_000, is_ridge=True) == 3
    assert workers.default_jobs(1, 1_000_000, is_ridge=True) == workers.default_jobs(1, 1_000_000)


@pytest.mark.parametrize(
    ("visible", "names"), [(None, ["0", "1"]), ("3, GPU-8f2, -1", ["3", "GPU-8f2"]), ("", [])]
)
def test_gpus_keep_the_names_that_the_user_gave(monkeypatch, visible, names):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    if visible is not None:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    monkeypatch.setattr("shutil.which", lambda name: name)
    monkeypatch.setattr(subprocess, "run", lambda *_, **__: types.SimpleNamespace(stdout=b"2\n"))
    assert workers.usable_gpus() == names
