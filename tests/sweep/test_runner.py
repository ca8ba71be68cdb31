import collections
import functools
import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import skipflow_tf
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.training.sweep import dask_workers as dask
from skipflow_tf.training.sweep import runner, session
from skipflow_tf.training.sweep.cell import commit_of
from skipflow_tf.training.sweep.dask_workers import dask_workers
from skipflow_tf.training.sweep.ledger import Ledger
from skipflow_tf.training.sweep.records import read_records
from skipflow_tf.training.sweep.runner import run_sweep
from skipflow_tf.training.workers import worker_pool


def test_resuming_adds_rows_and_changes_none(plan_of, fill, results):
    fill(plan_of("cnn", folds=[3]))
    before = results.read_text()
    assert [record.fold for record in fill(plan_of("cnn"))] == [3, 0, 1, 2, 4]
    assert results.read_text().startswith(before)


def test_failed_and_killed_cells_do_not_stop_the_rest(plan_of, results, stand_ins, fill):
    plan = plan_of("cnn")
    with worker_pool(2) as workers:
        failures = run_sweep(plan, Ledger(results, plan), workers, stand_ins.misbehave)
    causes = {cell.fold: cause for cell, cause in failures.items()}
    assert causes.pop(2).startswith("its process was killed")
    assert causes == {1: "RuntimeError: out of luck", 3: "its dev_qwk is undefined."}
    assert sorted(record.fold for record in read_records(results)) == [0, 4]
    assert len(fill(plan)) == 5


def test_two_sweeps_at_once_train_each_cell_once(
    plan_of, results, stand_ins, in_process, tmp_path, monkeypatch
):
    monkeypatch.setattr(runner, "_POLL_SECONDS", 0.02)
    plan, train = plan_of("cnn", "bilstm"), functools.partial(stand_ins.leave_a_trace, tmp_path)

    def sweep(_):
        return run_sweep(plan, Ledger(results, plan), in_process, train), len(read_records(results))

    with ThreadPoolExecutor(2) as threads:
        assert list(threads.map(sweep, range(2))) == [({}, 10), ({}, 10)]


def test_each_worker_keeps_its_gpu_when_replaced(plan_of, results, stand_ins):
    plan = plan_of("cnn")
    with worker_pool(2, gpus=["3", "5"], tasks_per_process=2) as workers:
        assert not run_sweep(plan, Ledger(results, plan), workers, stand_ins.identify)
    seen = collections.Counter(tuple(record.device.split()) for record in read_records(results))
    assert {(gpu, tensorflow) for _, gpu, tensorflow in seen} == {("3", "false"), ("5", "false")}
    assert len({process for process, _, _ in seen}) == len(seen)
    assert max(seen.values()) == 2


@pytest.mark.parametrize(
    ("jobs", "gpus", "workers"), [(None, "", 3), (None, "01", 2), (None, "0123", 3), (5, "01", 5)]
)
def test_the_default_is_a_worker_for_each_gpu_that_fits(plan_of, monkeypatch, jobs, gpus, workers):
    monkeypatch.setattr(session, "usable_gpus", lambda: list(gpus))
    monkeypatch.setattr(session, "default_jobs", lambda characters: 3)
    with session.workers_for(plan_of("cnn"), jobs) as pool:
        assert pool.capacity() == workers


@pytest.fixture
def cluster_of(tmp_path):
    return functools.partial(
        pytest.importorskip("distributed").LocalCluster,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        local_directory=tmp_path,
    )


@pytest.mark.slow
def test_dask_workers_take_a_gpu_each_and_give_every_cell_its_essays_and_a_new_process(
    plan_of, results, stand_ins, datasets, cluster_of
):
    plan, cluster = plan_of("cnn", prompts=[1, 2], folds=[0, 1, 2]), cluster_of(n_workers=2)
    with cluster, cluster.get_client() as client, dask_workers(client.scheduler.address) as workers:
        client.run(stand_ins.pretend_to_have_gpus)
        failures = run_sweep(plan, Ledger(results, plan), workers, stand_ins.fail_on_fold_1)
        own_processes = set(map(str, client.run(os.getpid).values()))
    assert [cell.fold for cell in failures] == [1, 1]
    records = read_records(results)
    assert sorted((r.prompt, r.fold) for r in records) == [(1, 0), (1, 2), (2, 0), (2, 2)]
    assert all(record.commit == datasets[record.prompt].checksum() for record in records)
    processes, gpus, _ = zip(*(record.device.split() for record in records), strict=True)
    assert len(set(processes) - own_processes) == 4
    assert set(gpus) <= {"3", "5"}


@pytest.mark.slow
def test_a_lost_scheduler_is_named(plan_of, results, cluster_of):
    plan, config = plan_of("cnn"), pytest.importorskip("dask.config")
    with (
        config.set({"distributed.comm.timeouts.connect": "2s"}),
        cluster_of(n_workers=0) as cluster,
    ):
        address = cluster.scheduler_address
        with dask_workers(address) as workers, ThreadPoolExecutor(1) as thread:
            sweep = thread.submit(run_sweep, plan, Ledger(results, plan), workers)
            while not cluster.scheduler.tasks and not sweep.done():
                time.sleep(0.05)
            cluster.close()
            with pytest.raises(SkipFlowError, match=f"{address}: the Dask scheduler no longer"):
                sweep.result()


def test_dask_workers_share_a_gpu_only_when_all_are_taken(monkeypatch, tmp_path):
    monkeypatch.setenv("SKIPFLOW_CACHE", str(tmp_path))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3,5")
    monkeypatch.setattr(dask, "usable_gpus", lambda: ["3", "5"])

    def start_worker():
        return dask._claim_gpu.__wrapped__(), os.environ["CUDA_VISIBLE_DEVICES"]

    claims = [start_worker() for _ in range(4)]
    assert [gpu for _, gpu in claims] == ["3", "5", "3", "5"]
    claims[1][0].release()
    assert start_worker()[1] == "5"


def test_only_changes_to_the_package_mark_the_commit(tmp_path):
    def git(*arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        return subprocess.check_output(["git", *identity, *arguments], cwd=tmp_path, text=True)

    commit, package = commit_of.__wrapped__, tmp_path / "package"
    package.mkdir()
    (package / "__init__.py").touch()
    git("init", "-q")
    assert commit(package) == f"v{skipflow_tf.__version__}"
    git("add", ".")
    git("commit", "-qm", "Start")
    (tmp_path / "results.csv").touch()
    head = git("rev-parse", "HEAD").strip()
    assert commit(package) == head
    (package / "new.py").touch()
    assert commit(package) == f"{head}-dirty"
