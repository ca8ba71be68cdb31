import contextlib
import functools
import importlib
import logging
import runpy
import signal
import sys
import types
from concurrent.futures import Future
from pathlib import Path

import pytest

from reproduce.experiment import CHECKOUT, FOLDS, PROMPTS
from skipflow_tf.data.sample import load_sample
from skipflow_tf.training.choices import Choices
from skipflow_tf.training.sweep import session
from skipflow_tf.training.sweep.ledger import Ledger
from skipflow_tf.training.sweep.plan import Arm, Plan
from skipflow_tf.training.sweep.records import Record, read_records
from skipflow_tf.training.sweep.runner import run_sweep


class InProcess:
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
        assert not run_sweep(plan, Ledger(results, plan), InProcess(), stand_ins.measure)
        return read_records(results)

    return run


@pytest.fixture
def made_up():
    """Records for every prompt and fold, whose test QWK is `qwk(prompt, fold)`."""

    def make(model, qwk, folds=FOLDS, **settings):
        settings = {"epochs": 50, "patience": 12, "ensemble": 1, **settings}
        rest = 50, "7", 60.0, 1.25, 220251, 200000, 0, settings, "asap", "standard", "c", "", "cpu"
        return [
            Record(model, prompt, fold, 0.5, qwk(prompt, fold), *rest, "abc")
            for prompt in PROMPTS
            for fold in folds
        ]

    return make


@pytest.fixture
def command(monkeypatch, capsys, tmp_path, stand_ins):
    """Runs a command in this process and in `tmp_path`, with a stand-in for the training."""
    logger = logging.getLogger("skipflow_tf")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(logger, "propagate", logger.propagate)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    monkeypatch.setattr(session, "check_inputs", lambda planned: None)
    monkeypatch.setattr(session, "workers_for", lambda *_: contextlib.nullcontext(InProcess()))

    def run(name, *arguments, train=stand_ins.measure):
        monkeypatch.setattr(logger, "handlers", [])
        monkeypatch.setattr(session, "run_sweep", functools.partial(run_sweep, train=train))
        monkeypatch.setattr(sys, "argv", [name, *arguments])
        # It becomes sys.argv[0], which importing TensorFlow reads as a string.
        script = str(CHECKOUT / f"experiments/reproduce/{name}.py")
        with pytest.raises(SystemExit) as stopped:
            runpy.run_path(script, run_name="__main__")
        out, err = capsys.readouterr()
        return types.SimpleNamespace(status=stopped.value.code, out=out, err=err)

    return run
