"""Which devices a run takes, on machines that are only described."""

import dataclasses
import types

import pytest

from skipflow_tf.data.sources import DataRequest
from skipflow_tf.models import devices
from skipflow_tf.settings.config import Config, Hardware
from skipflow_tf.training import forecast, layout, workers

(SAMPLE,) = DataRequest("sample", 8).read(0)


def machine(monkeypatch, cores, gpus):
    monkeypatch.setattr(layout.workers, "may_have_gpu", lambda: bool(gpus))

    def place(config, hardware):
        strategy = types.SimpleNamespace(num_replicas_in_sync=hardware.replicas or gpus)
        found = devices.Placement(strategy, "cudnn", "mirrored", on_gpu=True)
        return found if config.variant.neural else None

    monkeypatch.setattr(devices, "gpu_count", lambda: gpus)
    monkeypatch.setattr(layout, "placement_of", place)
    monkeypatch.setattr(workers, "default_jobs", lambda *_: cores)
    monkeypatch.setattr(forecast.Words, "of", lambda _: forecast.Words(270_000, 370_000))


@pytest.mark.parametrize(
    ("model", "folds", "cores", "gpus", "hardware", "processes", "on_gpu"),
    [
        ("skipflow_tensor", 5, 16, 1, Hardware(), 5, True),
        ("skipflow_tensor", 40, 16, 1, Hardware(), 16, False),
        ("skipflow_tensor", 40, 2, 1, Hardware(), 2, True),
        ("lstm_300", 40, 16, 1, Hardware(), 5, True),
        ("lstm_300", 5, 16, 4, Hardware(), 1, True),
        ("lstm_300", 5, 16, 4, Hardware(replicas=1), 5, True),
        ("att_lstm", 1, 16, 1, Hardware(), 1, False),
        ("att_lstm", 5, 16, 1, Hardware("mirrored"), 5, True),
        ("ridge", 5, 16, 1, Hardware(), 5, False),
    ],
)
def test_a_run_takes_the_gpus_unless_the_cores_are_quicker(
    monkeypatch, model, folds, cores, gpus, hardware, processes, on_gpu
):
    machine(monkeypatch, cores, gpus)
    found = layout.lay_out([(Config.create(model), SAMPLE)] * folds, hardware, None)
    assert (found.processes, found.on_gpu, found.hides_gpus) == (processes, on_gpu, not on_gpu)
    assert found.in_workers or on_gpu


@pytest.mark.parametrize("model", ["ridge", "skipflow_plus"])
def test_a_pretrained_encoder_always_sees_the_gpu(monkeypatch, model):
    machine(monkeypatch, 64, 1)
    config = dataclasses.replace(Config.create(model), encoder="some/encoder")
    assert not layout.lay_out([(config, SAMPLE)] * 40, Hardware(), None).hides_gpus
