import multiprocessing
import os
import signal
import subprocess
import sys
import types
from concurrent.futures import ThreadPoolExecutor

import joblib
import psutil
import pytest

from skipflow_tf.errors import SkipFlowError
from skipflow_tf.training import workers

pytestmark = pytest.mark.cold_workers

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
def machine(monkeypatch, tmp_path):
    monkeypatch.setattr(workers, "_CGROUP", tmp_path)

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


@pytest.mark.parametrize("version", [0, 1])
@pytest.mark.parametrize(("limit", "jobs"), [(8 * 10**9, 4), (2**63, 16), ("max", 16)])
def test_the_default_jobs_fit_a_containers_memory(machine, tmp_path, version, limit, jobs):
    machine(16, 100)
    (tmp_path / "memory").mkdir()
    texts = limit, 5 * 10**9, f"active_file 7\ninactive_file {3 * 10**9}"
    for name, text in zip(workers._CGROUP_FILES[version], texts, strict=True):
        (tmp_path / name).write_text(f"{text}\n")
    assert workers.default_jobs() == jobs


@pytest.mark.parametrize(
    ("error", "lacks"),
    [
        (type("ResourceExhaustedError", (Exception,), {})("Graph execution error"), True),
        (RuntimeError("CUDA_ERROR_OUT_OF_MEMORY"), True),
        (RuntimeError("Could not create cudnn handle: CUDNN_STATUS_NOT_INITIALIZED"), True),
        (ValueError("Shapes (2, 3) and (2, 4) have no room"), False),
        (SkipFlowError("mine.py: cannot be fitted. Out of memory"), False),
        (None, False),
    ],
)
def test_only_some_errors_on_a_gpu_mean_a_lack_of_memory(error, lacks):
    assert workers.may_lack_memory(error, on_gpu=True) == lacks
    assert not workers.may_lack_memory(error, on_gpu=False)


def test_long_messages_that_are_sent_at_once_arrive_whole(monkeypatch):
    (reader, writer), heard = multiprocessing.Pipe(duplex=False), []
    monkeypatch.setattr(workers, "_to_parent", writer, raising=False)
    messages = [letter * 300_000 for letter in "abcd"]
    with ThreadPoolExecutor(5) as threads:
        threads.submit(workers._listen, reader, heard.append)
        with writer:
            list(threads.map(workers.tell_parent, messages))
    assert sorted(heard) == messages


def test_ridge_fits_more_folds_of_a_large_set_at_once_than_a_network(machine):
    machine(8, 16)
    assert workers.default_jobs(1, 200_000_000) == 1
    assert workers.default_jobs(1, 200_000_000, is_light=True) == 3
    assert workers.default_jobs(1, 1_000_000, is_light=True) == workers.default_jobs(1, 1_000_000)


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
