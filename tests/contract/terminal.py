"""Starts the product as a user's terminal does, and asks its commands what they take."""

import contextlib
import functools
import os
import re
import shlex
import subprocess
import sys
import time
from pathlib import Path

from tests.contract.pages import ROOT
from tests.warm_start import Program, finish

COMMAND = re.compile(
    r"(?:skipflow |python -m skipflow_tf\.)(?P<name>\w+)"
    r"|(?:python )?(?P<script>experiments/\w+\.(?:sh|py))"
)
OFFLINE = {
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    "SKIPFLOW_PYTHON": sys.executable,
    "ASAP_DIR": "data/asap",
    "HF_HUB_OFFLINE": "1",
    "SKIPFLOW_TRAITS_URL": (ROOT / "nowhere").as_uri(),
    "SKIPFLOW_TOKEN": "",
    "no_proxy": "*",
}
_SECONDS = 600
_OPENED = re.compile(r"Open (http://127\.0\.0\.1:\d+)/")


def command_in(line):
    """The command that a line starts with, under its name in `released.FLAGS`, and the rest."""
    if match := COMMAND.match(line):
        return match["script"] or f"skipflow {match['name']}", line[match.end() :]
    return None, line


def in_bash(line, folder=None, env=None):
    return subprocess.run(
        ["bash", "-o", "pipefail", "-c", line],
        cwd=folder,
        env=os.environ | OFFLINE | (env or {}),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=_SECONDS,
    )


def start(command, flags, folder=None, env=None):
    """It is forked warm. A script is the checkout's, wherever it is run."""
    is_script = command.startswith("experiments/")
    program = [ROOT / command] if is_script else ["-m", command.replace(" ", "_tf.")]
    return finish(*program, *shlex.split(flags), env=OFFLINE | (env or {}), cwd=folder)


def succeed(line, folder=None, env=None):
    command, flags = command_in(line)
    is_plain = command and not re.search(r"[|<>]", flags)
    done = start(command, flags, folder, env) if is_plain else in_bash(line, folder, env)
    assert done.returncode == 0 and "Traceback" not in done.stderr, f"{line}\n{done.stderr}"
    return done


@functools.cache
def flags_in_help(command):
    return set(re.findall(r"^ +(--\w+)", succeed(f"{command} --help").stdout, re.M))


def assert_flags_parse(command, flags):
    """Nothing runs: a command that gets as far as a made-up last flag has taken all the others."""
    done = start(command, f"{' '.join(flags.split())} --made_up_flag")
    assert done.returncode and "made_up_flag" in done.stderr, f"{command}: {done.stderr}"


@contextlib.contextmanager
def serving(flags, folder=None, env=None):
    """Gives the address of `skipflow serve`, which is on loopback and a free port in any case."""
    flags = [*shlex.split(flags), "--host=127.0.0.1", "--port=0"]
    with Program(
        "-m", "skipflow_tf.serve", *flags, env=OFFLINE | (env or {}), cwd=folder
    ) as server:
        give_up = time.monotonic() + _SECONDS
        while not (opened := _OPENED.search(said := "".join(server.printed()))):
            assert server.process.is_alive() and time.monotonic() < give_up, said
            time.sleep(0.05)
        yield opened[1]
        server.process.terminate()
        assert "Traceback" not in server.wait().stderr
