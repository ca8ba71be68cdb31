"""Each page's examples run as written, from top to bottom, in a folder of stand-in files.

A new example runs too. If it needs a file, add that to stand_ins.py. If it is slow or cannot run
here, add it to a table below.
"""

import contextlib
import importlib.metadata
import re
import shlex
import shutil
import string

import nbclient
import nbformat
import numpy as np
import pandas as pd
import pytest

import skipflow_tf
from tests.contract import stand_ins
from tests.contract.pages import NOTEBOOKS, PAGES, ROOT, examples, name_of, text_of
from tests.contract.terminal import OFFLINE, assert_flags_parse, command_in, serving, succeed

ONE_CELL = "--prompts=8 --folds=0"
ONE_POINT = "--learning_rate=0.003 --batch_size=32 --slices=4 --delta=20"

# The first pattern that matches a command adds its flags. Of a repeated flag, the last counts.
ADDED_FLAGS = {
    r"skipflow run .*--across_prompts": "--jobs=1",
    r"skipflow run .*--prompt=(all|\d,)": "--prompt=1 --folds=0 --jobs=1",
    r"skipflow run .*--encoder=": "--folds=0 --jobs=1 --encoder_layer=1",
    r"skipflow run": "--folds=0 --jobs=1",
    r"rebuild\.sh": "--check",  # Or it would write to the checkout.
    r"table1\.sh|--dry_run|--recorded_only": "",
    r"table2\.sh( --data=sample)?$": f"--models=ease_blrr {ONE_CELL}",
    r"table2\.sh --model=my_models": ONE_CELL,
    r"search\.sh": f"{ONE_CELL} {ONE_POINT}",
    # The other sweeps read the data, check their settings and list their cells, but train none.
    r"--table2=": "--table2=runs/experiments/table2.csv --dry_run",
    r"--settings=|traits\.sh": f"{ONE_CELL} --dry_run",
    r"experiments/\w+\.sh": "--dry_run",
}

# `check_without_running` looks at these instead.
NOT_RUN = {
    r"^make (demo|test)$": "It makes an environment, and so needs the network.",
    r"\bpip install ": "It needs the network.",
    r"-m (venv|pytest)\b": "It runs all these tests again, in another environment.",
    r"^tensorflow_model_server |^docker .* tensorflow/serving ": "Serving is not a Python package.",
    r"^dask | --scheduler=": "It is for several machines. tests/sweep has a local cluster.",
    r"/(server_)?benchmark\.py": "A benchmark takes ten minutes or more.",
    r"/encoders\.py": "It takes an hour, and measures real encoders.",
    r"/acceptance\.py": "It takes ten minutes. tests/experiments runs it small.",
    r"/fairness\.py": "It needs Feedback Prize 3 and an hour. tests/experiments runs it small.",
}

# Runs that several pages make, or use without making. Each is trained once and copied.
SHARED_RUNS = {
    "skipflow_plus/essays": "--data=essays.xlsx",
    "skipflow_tensor/prompt_8": "--model=skipflow_tensor --prompt=8",
}


class Reader:
    """Follows one page, and remembers its variables, its Python names and its server."""

    def __init__(self, folder, trained, monkeypatch):
        self.folder, self.trained, self.monkeypatch = folder, trained, monkeypatch
        self.variables, self.names = {}, {}
        self.server, self.address = contextlib.ExitStack(), None

    def python(self, code):
        if module := re.match(r"# (\w+\.py)\n", code):
            (self.folder / module[1]).write_text(code)
            return
        self.supply_shared_runs(code)
        with self.monkeypatch.context() as patch:
            patch.chdir(self.folder)
            for name, value in OFFLINE.items():
                patch.setenv(name, value)
            exec(code, self.names)

    def sh(self, line):
        line = string.Template(line).safe_substitute(self.variables)
        command, flags = command_in(line)
        flags = flags.replace("=/", "=./")  # Nothing is written outside the folder.
        self.supply_shared_runs(line)
        if any(re.search(pattern, line) for pattern in NOT_RUN):
            check_without_running(line)
        elif assigned := re.match(r"(?:export )?([A-Z_]+)=", line):
            self.variables[assigned[1]] = succeed(f'{line}; printf %s "${assigned[1]}"').stdout
        elif command == "skipflow serve" and "--export" not in flags:
            self.server.close()
            self.address = self.server.enter_context(serving(flags, self.folder, self.variables))
        elif line.startswith("curl localhost:8501/") and self.address:
            succeed(f"{line.replace('localhost:8501', self.address)} --fail --silent --show-error")
        elif command:
            succeed(made_tiny(command + flags), self.folder, self.variables)
        elif re.match(r"cat \S+ \| skipflow score ", line):
            succeed(line, self.folder, self.variables)
        else:
            pytest.fail(f"Teach this test to run this example, or list it in NOT_RUN: {line}")

    def supply_shared_runs(self, code):
        for run, flags in SHARED_RUNS.items():
            makes_it = command_in(code) == ("skipflow run", f" {flags}")
            if (makes_it or f"runs/{run}" in code) and not (self.folder / "runs" / run).exists():
                shutil.copytree(
                    self.trained(f"{flags} --folds=0") / run, self.folder / "runs" / run
                )


def made_tiny(line):
    added = (flags for pattern, flags in ADDED_FLAGS.items() if re.search(pattern, line))
    return f"{line} {next(added, '')}"


def check_without_running(line):
    command, flags = command_in(line)
    program, *words = shlex.split(line)
    if command:
        assert_flags_parse(command, flags)
    elif program == "make":
        succeed(f"{line} --dry-run", ROOT)
    elif program == "dask":
        said = succeed(f"dask {words[0]} --help").stdout
        assert [flag for flag in re.findall(r"--[\w-]+", line) if flag not in said] == []
    elif program.endswith("pip"):
        extras = importlib.metadata.metadata("skipflow_tf").get_all("Provides-Extra")
        assert set(re.findall(r"[\[,](\w+)", line)) <= set(extras)
        assert all((ROOT / word).exists() for word in words if word.endswith(".txt"))


def sheet(path):
    return pd.read_excel(path, engine="openpyxl", dtype={"id": str})


def after_the_guide(folder, _):
    new, scores = stand_ins.next_term(), sheet(folder / "scores.xlsx")
    assert scores["id"].tolist() == new["id"].tolist()
    assert np.corrcoef(scores["input_score"], scores["raw_score"])[0, 1] > 0.7
    assert "PRMSE" in (folder / "runs/skipflow_plus/essays/report.html").read_text()
    shared = (folder / "next_term.html").read_text()
    assert new["school"][0] in shared and not any(text[:40] in shared for text in new["essay"])


def after_the_export(folder, _):
    scored = pd.read_csv(folder / "scored.csv")
    assert scored["Full name"].tolist() == ["Ana Diaz", "Bo Li"]
    assert scored["text"].tolist() == stand_ins.next_term()["essay"][:2].tolist()
    assert scored["score"].notna().all() and scored["Grade"].isna().all()


def after_the_new_prompt(folder, _):
    assert sheet(folder / "ranked.xlsx")["anchor"].sum() == 10
    batch, late = (sheet(folder / name) for name in ("scores.xlsx", "late_scores.xlsx"))
    assert late["raw_score"][0] == pytest.approx(batch["raw_score"][0], abs=1e-3)


def after_the_experiments(folder, _):
    cells = pd.read_csv(folder / "runs/experiments/table2.csv").set_index("model")
    assert cells.loc["my_models:COSINE", ["test_qwk", "source_checksum"]].notna().all()


def after_the_python_page(folder, names):
    assert names["report"].qwk > 0.5
    assert skipflow_tf.load(folder / "my_scorer").traits == [None]
    tokens = np.array([[5, 6, 7, 0]])
    assert names["model"](tokens).shape == (1, 1)
    assert names["keras"].Model(names["tokens"], names["states"])(tokens).shape == (1, 3, 50)


OUTCOMES = {
    "docs/guide.md": after_the_guide,
    "docs/files.md": after_the_export,
    "docs/marking.md": after_the_new_prompt,
    "docs/experiments.md": after_the_experiments,
    "docs/python.md": after_the_python_page,
}

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("page", [p for p in PAGES if any(examples(text_of(p)))], ids=name_of)
def test_a_pages_examples_run(page, desk, trained, monkeypatch):
    steps = list(examples(text_of(page)))
    written = {name for _, code in steps for name in re.findall(r" --output=(\w[\w.]+)", code)}
    for name in written:
        (desk / name).unlink(missing_ok=True)

    reader = Reader(desk, trained, monkeypatch)
    with reader.server:
        for language, code in steps:
            assert language in ("sh", "python"), f"No test runs a block of {language}."
            getattr(reader, language)(code)

    assert [name for name in written if not (desk / name).exists()] == []
    if outcome := OUTCOMES.get(name_of(page)):
        outcome(desk, reader.names)


@pytest.mark.parametrize("page", NOTEBOOKS, ids=name_of)
def test_a_notebook_runs(page, desk, monkeypatch):
    for name, value in OFFLINE.items():
        monkeypatch.setenv(name, value)
    notebook = nbclient.execute(nbformat.read(page, as_version=4), cwd=str(desk), timeout=600)
    if page.name == "tour.ipynb":
        compared = notebook.cells[-1].outputs[0]["data"]["text/plain"].splitlines()[1:]
        qwk = {name: float(test) for name, _, test in map(str.split, compared)}
        assert qwk.keys() == {"tensor", "cosine"} and min(qwk.values()) > 0.4
