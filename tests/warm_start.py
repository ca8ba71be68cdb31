"""Starts Python programs in processes of their own, forked from one that has done the imports.

Importing TensorFlow takes as long as most of the commands under test. It is safe to fork until the
first op runs, and the server never runs one.
"""

import multiprocessing
import os
import runpy
import subprocess
import sys
import tempfile
from pathlib import Path

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["skipflow_tf.api", "skipflow_tf.models.plus.fold"])


class Program:
    """As `python ARGUMENTS`, where those start with `-m MODULE` or with a script."""

    def __init__(self, *arguments, env=None, cwd=None):
        self._arguments, self._streams = list(map(str, arguments)), tempfile.TemporaryDirectory()
        setting = {**os.environ, **(env or {})}, cwd or Path.cwd(), Path(self._streams.name)
        self.process = _CONTEXT.Process(target=_run, args=(self._arguments, *setting))
        self.process.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.join()
        self._streams.cleanup()

    def wait(self, seconds=600):
        self.process.join(seconds)
        assert not self.process.is_alive(), f"{self._arguments} did not finish."
        out, err = (Path(self._streams.name, str(stream)).read_text() for stream in (1, 2))
        return subprocess.CompletedProcess(self._arguments, self.process.exitcode, out, err)


def _run(arguments, env, cwd, streams):
    for stream in (1, 2):
        os.dup2(os.open(streams / str(stream), os.O_WRONLY | os.O_CREAT), stream)
    os.environ.update(env)
    os.chdir(cwd)
    if arguments[0] == "-m":
        sys.argv = arguments[1:]
        runpy.run_module(arguments[1], run_name="__main__", alter_sys=True)
    else:
        sys.argv = arguments
        runpy.run_path(arguments[0], run_name="__main__")
