import contextlib
import functools
import logging
import signal
import sys
import types

import pytest

from reproduce.__main__ import main
from reproduce.experiment import FOLDS, PROMPTS
from reproduce.sweep import session
from reproduce.sweep.records import Record
from reproduce.sweep.runner import run_sweep
from tests.sweep.conftest import InProcess, datasets, results, stand_ins  # noqa: F401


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
def command(monkeypatch, capsys, tmp_path, stand_ins):  # noqa: F811
    """Runs a command in this process and in `tmp_path`, with a stand-in for the training."""
    logger = logging.getLogger("skipflow_tf")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(logger, "propagate", logger.propagate)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    monkeypatch.setattr(session, "check_inputs", lambda planned: None)
    monkeypatch.setattr(session, "workers_for", lambda *_: contextlib.nullcontext([InProcess()]))

    def run(name, *arguments, train=stand_ins.measure):
        monkeypatch.setattr(logger, "handlers", [])
        monkeypatch.setattr(session, "run_sweep", functools.partial(run_sweep, train=train))
        monkeypatch.setattr(sys, "argv", ["reproduce", name, *arguments])
        with pytest.raises(SystemExit) as stopped:
            main()
        out, err = capsys.readouterr()
        return types.SimpleNamespace(status=stopped.value.code, out=out, err=err)

    return run
