import dataclasses
import functools
import os
import pickle
import signal
import subprocess
import time
import types
from concurrent.futures import ThreadPoolExecutor

import pytest
from filelock import FileLock

import skipflow_tf
from reproduce.sweep import runner, schedule, session
from reproduce.sweep.dask_workers import dask_workers
from reproduce.sweep.ledger import Ledger
from reproduce.sweep.old_cells import commit_of
from reproduce.sweep.records import read_records
from reproduce.sweep.runner import run_sweep
from reproduce.sweep.session import Machines
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.training import dask_worker as dask
from skipflow_tf.training.workers import NO_GPU, worker_pool


def test_resuming_adds_rows_and_changes_none(plan_of, fill, results):
    fill(plan_of("cnn", folds=[3]))
    before = results.read_text()
    assert [record.fold for record in fill(plan_of("cnn"))] == [3, 0, 1, 2, 4]
    assert results.read_text().startswith(before)


def test_a_qwk_that_rounds_to_zero_is_said_without_a_sign(plan_of, results, stand_ins):
    plan = plan_of("cnn", folds=[0])
    (cell,) = plan.cells
    measured = stand_ins.measure(cell.config, plan.datasets[1], 0, True)
    said = Ledger(results, plan).enter(cell, measured | {"dev_qwk": -2e-16, "test_qwk": -0.0})
    assert said.startswith("dev QWK 0.000, test 0.000")


def test_failed_and_killed_cells_do_not_stop_the_rest(plan_of, results, stand_ins, fill):
    plan = plan_of("cnn")
    with worker_pool(2) as workers:
        failures = run_sweep(plan, Ledger(results, plan), [workers], stand_ins.misbehave)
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
        return run_sweep(plan, Ledger(results, plan), [in_process], train), len(
            read_records(results)
        )

    with ThreadPoolExecutor(2) as threads:
        assert list(threads.map(sweep, range(2))) == [({}, 10), ({}, 10)]


def test_cells_that_are_killed_in_a_crowd_are_trained_fewer_at_a_time(
    plan_of, results, stand_ins, tmp_path, caplog
):
    def die_in_company(*cell):
        try:
            with FileLock(tmp_path / "memory", blocking=False):
                time.sleep(0.5)
        except TimeoutError:
            os.kill(os.getpid(), signal.SIGKILL)
        return stand_ins.measure(*cell)

    plan = plan_of("cnn")
    with worker_pool(4) as pool:
        assert not run_sweep(plan, Ledger(results, plan), [pool], die_in_company)
    assert len(read_records(results)) == 5
    assert "Trying again with 1 at a time" in caplog.text


def test_a_cell_too_large_for_the_gpu_goes_to_the_cores(plan_of, results, stand_ins):
    def overflow_on_fold_0(config, dataset, fold, score_test):
        if fold == 0 and config.model == "gru_300" and os.environ["CUDA_VISIBLE_DEVICES"]:
            raise RuntimeError("OOM when allocating tensor")
        return stand_ins.identify(config, dataset, fold, score_test)

    plan = plan_of("att_lstm", "gru_300", folds=[0, 1])
    with worker_pool(2, gpu="3") as gpu, worker_pool(1, gpu=NO_GPU) as cores:
        assert not run_sweep(plan, Ledger(results, plan), [gpu, cores], overflow_on_fold_0)
    on_gpu = {(r.model, r.fold): " 3 " in r.device for r in read_records(results)}
    assert len(on_gpu) == 4
    assert not any(on_gpu[cell] for cell in [("gru_300", 0), ("att_lstm", 0), ("att_lstm", 1)])


def pool_of(on_gpu, size):
    return types.SimpleNamespace(on_gpu=on_gpu, capacity=lambda: size)


def test_gpus_take_the_dearest_cudnn_rows_and_the_cores_work_towards_them(plan_of):
    plan = plan_of("lstm_mean", "cnn", "gru_300", "att_lstm", "ml_lstm_2", folds=[0])
    order = schedule.queues(plan, plan.cells, [pool_of(True, 1), pool_of(False, 1)])
    gpus, cores = ([cell.config.model for cell in order[on_gpu]] for on_gpu in (True, False))
    assert gpus == ["gru_300", "ml_lstm_2", "lstm_mean"]
    assert cores == ["att_lstm", "cnn", "lstm_mean", "ml_lstm_2", "gru_300"]
    assert schedule.queues(plan, plan.cells, [pool_of(False, 2)]) == {False: plan.cells}


def test_the_timetable_takes_each_devices_own_times(plan_of, fill):
    plan = plan_of("lstm_300")
    on_core = dataclasses.replace(fill(plan)[0], seconds=100, epoch_seconds=None)
    timed = [on_core, dataclasses.replace(on_core, seconds=30, device="gpu")]
    bookings = schedule.timetable(plan, plan.cells, [pool_of(True, 1), pool_of(False, 1)], timed)
    ends = sorted((each.start + each.seconds, each.on_gpu) for each in bookings)
    assert ends == [(30, True), (60, True), (90, True), (100, False), (120, True)]


@pytest.mark.parametrize(
    ("models", "gpus", "machines", "pools"),
    [
        (["bilstm", "cnn"], "", Machines(), [(False, 9)]),
        (["bilstm", "cnn"], "0", Machines(), [(True, 3), (False, 6)]),
        (["bilstm", "cnn"], "01", Machines(jobs=5), [(True, 2), (True, 2), (False, 1)]),
        (["bilstm", "cnn"], "0", Machines(device="cpu"), [(False, 9)]),
        (["bilstm", "cnn"], "01", Machines(device="gpu"), [(True, 3), (True, 3)]),
        (["att_lstm", "cnn"], "0", Machines(), [(False, 9)]),
    ],
)
def test_the_workers_are_shared_between_the_gpus_and_the_cores(
    plan_of, monkeypatch, models, gpus, machines, pools
):
    monkeypatch.setattr(session, "usable_gpus", lambda: list(gpus))
    monkeypatch.setattr(session, "default_jobs", lambda characters: 9)
    with session.workers_for(plan_of(*models, prompts=[1, 2]), machines) as found:
        assert [(pool.on_gpu, pool.capacity()) for pool in found] == pools


def test_a_sweep_for_gpus_alone_needs_one(plan_of, results, monkeypatch):
    monkeypatch.setattr(session, "usable_gpus", list)
    with pytest.raises(SkipFlowError, match="--device=gpu, but TensorFlow finds no GPU"):
        session.preview(plan_of("bilstm"), results, Machines(device="gpu"))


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
        failures = run_sweep(plan, Ledger(results, plan), [workers], stand_ins.fail_on_fold_1)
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
            sweep = thread.submit(run_sweep, plan, Ledger(results, plan), [workers])
            while not cluster.scheduler.tasks and not sweep.done():
                time.sleep(0.05)
            cluster.close()
            with pytest.raises(SkipFlowError, match=f"{address}: the Dask scheduler no longer"):
                sweep.result()


def test_a_worker_needs_nothing_of_the_checkout_but_the_package(plan_of, results, in_process):
    sent, submit = [], in_process.submit
    in_process.submit = lambda task: submit(lambda: sent.append(pickle.dumps(task)))
    run_sweep(plan := plan_of("cnn", folds=[0]), Ledger(results, plan), [in_process])
    assert b"train_cell" in sent[0] and b"reproduce" not in sent[0]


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
