"""Starts Python programs and their workers in processes forked from one that has done the imports.

Importing TensorFlow and Keras takes longer than most of the commands under test. Whatever a test
starts with `subprocess` is a new interpreter, and so are its workers.
"""

import contextlib
import functools
import multiprocessing
import os
import runpy
import subprocess
import sys
import tempfile
from multiprocessing import forkserver, popen_forkserver, reduction
from pathlib import Path

from joblib.externals.loky.backend.process import LokyProcess

from skipflow_tf.storage import scratch
from tests.contract.pages import ROOT

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["tests.preloaded"])
_start_cold = LokyProcess._Popen


class Program:
    """As `python ARGUMENTS`, where those start with `-m MODULE` or a script. Or a shell script."""

    def __init__(self, *arguments, env=None, cwd=None):
        self._arguments, self._streams = list(map(str, arguments)), tempfile.TemporaryDirectory()
        self._paths = [Path(self._streams.name, name) for name in ("out", "err")]
        self.process = _CONTEXT.Process(target=_run, args=(self._arguments, cwd or Path.cwd()))
        with self._paths[0].open("w") as out, self._paths[1].open("w") as err:
            _prepare(self.process, env, [out.fileno(), err.fileno()])
            self.process.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.join()
        self._streams.cleanup()

    def printed(self):
        """Its standard output and error so far."""
        return [path.read_text() for path in self._paths]

    def wait(self, seconds=600):
        self.process.join(seconds)
        assert not self.process.is_alive(), f"{self._arguments} did not finish."
        return subprocess.CompletedProcess(self._arguments, self.process.exitcode, *self.printed())


def finish(*arguments, **place):
    with Program(*arguments, **place) as program:
        return program.wait()


def start_worker(process):
    """In place of loky's own way. The reader of PDFs is measured by its memory, so stays cold."""
    if scratch.SHARED not in (process.env or {}):
        return _start_cold(process)
    _prepare(process, process.env, [1, 2])
    return popen_forkserver.Popen(process)


class _Inherited(int):
    """A file descriptor that the new process gets a copy of."""

    def __reduce__(self):
        return _detach, (reduction.DupFd(int(self)),)


def _detach(descriptor):
    return descriptor.detach()


def _prepare(process, env, streams):
    with contextlib.chdir(ROOT):  # The server finds `tests` from its working directory.
        forkserver.ensure_running()
    setting = {**os.environ, **(env or {})}, list(map(_Inherited, streams))
    process._target = functools.partial(_in_setting, *setting, process._target)


def _in_setting(env, streams, target, *arguments):
    for number, stream in enumerate(streams, 1):
        os.dup2(stream, number)
    os.environ.update(env)
    # The address of the server is inherited, so this process needs none of its own.
    forkserver.ensure_running = forkserver._forkserver.ensure_running = lambda: None
    LokyProcess._Popen = staticmethod(start_worker)
    target(*arguments)


def _run(arguments, cwd):
    os.chdir(cwd)
    if (script := Path(arguments[0])).suffix == ".sh":  # tests/experiments runs the real ones.
        name = script.read_text().split()[-2]  # From `launch NAME "$@"`.
        sweep = ["-m", "experiments.reproduce", name]
        arguments[:1] = [str(script.with_name(name))] if name.endswith(".py") else sweep
    if arguments[0] == "-m":
        sys.argv = arguments[1:]
        runpy.run_module(arguments[1], run_name="__main__", alter_sys=True)
    else:
        sys.argv = arguments
        runpy.run_path(arguments[0], run_name="__main__")
