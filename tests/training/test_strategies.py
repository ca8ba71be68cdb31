import json
import socket
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from skipflow_tf.backend import tf
from skipflow_tf.data.sample import load_sample
from skipflow_tf.models import devices
from skipflow_tf.settings.config import Config, Hardware
from skipflow_tf.training.layout import lay_out
from tests.warm_start import Program, finish

STEPS = Path(__file__).with_name("replica_steps.py")
NO_GPU = {"CUDA_VISIBLE_DEVICES": "-1"}
TINY_RUN = ["--data=sample", "--prompt=3", "--folds=0", "--epochs=2", "--model=lstm_mean"]
NO_DROPOUT = ["--embedding_dropout=0", "--pooled_dropout=0", "--word_dropout=0"]


def steps(output, strategy, replicas=0, recurrent="packed", env=NO_GPU):
    done = finish(STEPS, strategy, replicas, recurrent, output, env=env)
    assert done.returncode == 0, done.stderr
    return np.load(output)


def two_workers(arguments_of):
    """Runs two real processes on loopback, and returns what each printed."""
    with socket.create_server(("127.0.0.1", 0)) as a, socket.create_server(("127.0.0.1", 0)) as b:
        cluster = {"worker": [f"127.0.0.1:{server.getsockname()[1]}" for server in (a, b)]}

    def start(index):
        config = json.dumps({"cluster": cluster, "task": {"type": "worker", "index": index}})
        return Program(*arguments_of(index), env={**NO_GPU, "TF_CONFIG": config})

    with start(0) as chief, start(1) as other:
        done = [chief.wait(), other.wait()]
    assert [worker.returncode for worker in done] == [0, 0], done
    return [worker.stdout for worker in done]


def assert_same_training(actual, expected, tolerance=1e-5):
    np.testing.assert_allclose(actual["losses"], expected["losses"], atol=tolerance)
    np.testing.assert_allclose(actual["weights"], expected["weights"], atol=tolerance)


@pytest.fixture(scope="module")
def one_replica(tmp_path_factory):
    return steps(tmp_path_factory.mktemp("single") / "out.npz", "single")


@pytest.mark.parametrize("recurrent", ["packed", "keras"])
@pytest.mark.slow
def test_two_replicas_give_the_weights_of_one(one_replica, recurrent, tmp_path):
    mirrored = steps(tmp_path / "out.npz", "mirrored", 2, recurrent)
    assert mirrored["replicas"] == 2
    assert_same_training(mirrored, one_replica)


@pytest.mark.slow
def test_two_workers_give_the_weights_of_one(one_replica, tmp_path):
    two_workers(lambda i: [STEPS, "multi_worker", "0", "packed", tmp_path / f"{i}.npz"])
    for index in range(2):
        worker = np.load(tmp_path / f"{index}.npz")
        assert worker["replicas"] == 2
        assert_same_training(worker, one_replica)


def test_a_run_is_the_same_mirrored_or_on_two_workers_and_only_the_chief_writes(command, tmp_path):
    flags = [*TINY_RUN, *NO_DROPOUT]
    mirrored = ["--strategy=mirrored", "--replicas=2", "--recurrent=keras"]
    done = command("run", *flags, *mirrored, f"--output_dir={tmp_path}/mirrored", env=NO_GPU)
    assert "mirrored strategy, 2 CPU replicas, keras recurrent layers" in done.stderr

    worker = ["-m", "skipflow_tf.run", *flags, "--strategy=multi_worker"]
    chief, other = two_workers(lambda i: [*worker, f"--output_dir={tmp_path}/worker_{i}"])
    assert "test QWK" in chief
    assert not other and not (tmp_path / "worker_1").exists()

    by_workers, by_replicas = (
        pd.read_csv(tmp_path / name / "lstm_mean/prompt_3/predictions.csv")["raw_score"]
        for name in ("worker_0", "mirrored")
    )
    np.testing.assert_allclose(by_workers, by_replicas, atol=1e-4)


def test_replicas_drop_different_values_and_scoring_keeps_to_the_first_cpu(sample_run):
    done = finish(STEPS.with_name("on_two_devices.py"), sample_run, env=NO_GPU)
    assert done.returncode == 0, done.stderr
    seen = json.loads(done.stdout)
    for scores in seen["dropout"].values():  # [steps, replicas], all of one essay.
        assert len(set(np.ravel(scores))) == 4
    assert np.ptp(seen["no dropout"]) == 0
    assert [device[-5:] for device in seen["devices"]] == ["CPU:0"]
    assert seen["growth"] == "true"


def test_multi_worker_needs_tf_config(command, tmp_path):
    flags = [*TINY_RUN, "--strategy=multi_worker", f"--output_dir={tmp_path}"]
    assert "needs TF_CONFIG" in command("run", *flags, status=1, env={"TF_CONFIG": "{}"}).stderr


def test_auto_mirrors_all_gpus(monkeypatch):
    gpus, mirrored = ["gpu0", "gpu1"], []
    monkeypatch.setattr(tf.config, "get_visible_devices", lambda kind: gpus)
    monkeypatch.setattr(tf.config, "list_logical_devices", {"GPU": gpus}.get)
    monkeypatch.setattr(tf.config.threading, "set_intra_op_parallelism_threads", lambda _: None)
    monkeypatch.setattr(tf.distribute, "MirroredStrategy", mirrored.extend)
    placement = devices.place.__wrapped__(Hardware())
    assert (placement.name, placement.path, mirrored) == ("mirrored", "cudnn", gpus)


def test_a_gpu_that_the_program_has_hidden_is_left_alone(monkeypatch):
    monkeypatch.setattr(tf.config, "list_physical_devices", lambda kind: ["gpu0"])
    monkeypatch.setattr(tf.config, "get_visible_devices", lambda kind: [])
    placement = devices.place.__wrapped__(Hardware())
    assert (placement.name, placement.path, placement.on_gpu) == ("single", "packed", False)
    (dataset,) = load_sample([3])
    assert lay_out([(Config.create("rnn_mean"), dataset)] * 2, Hardware(), jobs=2).hides_gpus


def test_tf32_is_off_only_while_an_encoder_reads(monkeypatch):
    monkeypatch.setattr(devices, "gpu_count", lambda: 1)
    is_on = tf.config.experimental.tensor_float_32_execution_enabled
    with devices.scoring_device(has_encoder=True):
        with devices.scoring_device(has_encoder=True):  # As another thread's batch.
            pass
        assert not is_on()
    assert is_on()


@pytest.mark.gpu
@pytest.mark.slow
def test_gpus_train_as_a_cpu_does(one_replica, tmp_path):
    if not tf.config.list_physical_devices("GPU"):
        pytest.skip("needs a GPU")
    on_gpus = steps(tmp_path / "out.npz", "auto", 0, "auto", {"NVIDIA_TF32_OVERRIDE": "0"})
    assert_same_training(on_gpus, one_replica, tolerance=1e-4)
