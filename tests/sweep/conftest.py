import importlib
from concurrent.futures import Future
from pathlib import Path

import pytest

from reproduce.experiment import FOLDS, PROMPTS
from reproduce.sweep.ledger import Ledger
from reproduce.sweep.plan import Arm, Plan
from reproduce.sweep.records import read_records
from reproduce.sweep.runner import run_sweep
from skipflow_tf.data.sample import load_sample
from skipflow_tf.training.choices import Choices


class InProcess:
    on_gpu = False

    def capacity(self):
        return 1

    def submit(self, task):
        future = Future()
        try:
            future.set_result(task())
        except Exception as error:
            future.set_exception(error)
        return future


@pytest.fixture
def in_process():
    return InProcess()


@pytest.fixture
def stand_ins(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parent)
    return importlib.import_module("sweep_stand_ins")


@pytest.fixture(scope="session")
def datasets():
    return dict(zip(PROMPTS, load_sample(PROMPTS), strict=True))


@pytest.fixture
def plan_of(datasets):
    def make(*models, prompts=(1,), folds=FOLDS, **flags):
        chosen = {prompt: datasets[prompt] for prompt in prompts}
        return Plan([Arm(model) for model in models], chosen, folds, Choices(flags=flags))

    return make


@pytest.fixture
def results(tmp_path):
    return tmp_path / "results.csv"


@pytest.fixture
def fill(results, stand_ins):
    def run(plan):
        assert not run_sweep(plan, Ledger(results, plan), [InProcess()], stand_ins.measure)
        return read_records(results)

    return run
