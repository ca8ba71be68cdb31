import os
import signal
import subprocess
import sys
import types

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


def test_a_worker_that_has_grown_keeps_its_process():
    def grow(megabytes):
        import time

        sys.kept = b"x" * (megabytes * 2**20)
        time.sleep(megabytes and 1.1)  # loky looks for a leak once a second.
        return os.getpid()

    with workers.worker_pool(1) as pool:
        assert len(set(pool.map(grow, [0, 320, 0]))) == 1


@pytest.mark.parametrize(
    ("gigabytes", "threads", "characters", "jobs"),
    [(100, 1, 0, 16), (100, 4, 0, 4), (8, 1, 0, 5), (8, 1, 10**7, 3), (1, 1, 0, 1)],
)
def test_the_default_jobs_fit_the_memory(monkeypatch, gigabytes, threads, characters, jobs):
    monkeypatch.setattr(workers, "available_cores", lambda: 16)
    monkeypatch.setattr(workers, "available_memory", lambda: gigabytes * 10**9)
    assert workers.default_jobs(threads, characters) == jobs


def test_ridge_fits_more_folds_of_a_large_set_at_once_than_a_network(monkeypatch):
    monkeypatch.setattr(workers, "available_cores", lambda: 8)
    monkeypatch.setattr(workers, "available_memory", lambda: 16e9)
    assert workers.default_jobs(1, 200_000_000) == 1
    assert workers.default_jobs(1, 200_000_000, is_ridge=True) == 3
    assert workers.default_jobs(1, 1_000_000, is_ridge=True) == workers.default_jobs(1, 1_000_000)


@pytest.mark.parametrize(
    ("groups", "limits", "gigabytes"),
    [
        ("0::/", {"memory.max": "max"}, 64),
        ("0::/", {"memory.max": 4 * 10**9}, 3),
        ("0::/job/step", {"job/memory.max": 8 * 10**9, "job/step/memory.max": "max"}, 7),
        ("1:cpu:/\n4:memory:/docker/abc", {"memory/memory.limit_in_bytes": 2 * 10**9}, 1),
    ],
)
def test_a_containers_limit_counts(monkeypatch, tmp_path, groups, limits, gigabytes):
    for name, text in {"own": groups, **limits}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(workers, "_OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(workers, "_GROUPS", tmp_path)
    memory = types.SimpleNamespace(available=64 * 10**9, rss=10**9)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: memory)
    monkeypatch.setattr(psutil.Process, "memory_info", lambda self: memory)
    assert workers.available_memory() == gigabytes * 10**9


def test_gpus_keep_the_names_that_the_user_gave():
    assert workers.gpu_names(2, None) == ["0", "1"]
    assert workers.gpu_names(2, "3, GPU-8f2, -1") == ["3", "GPU-8f2"]
    assert workers.gpu_names(0, "") == []
