"""The training code, whose checksum a cell records, is what decides the cell's figures."""

from pathlib import Path

import pytest

import skipflow_tf
from skipflow_tf.training.cell import code_files
from tests.warm_start import finish

PACKAGE = Path(skipflow_tf.__file__).parent

# In a new process, so that no cache in memory stands in for any code.
TRACE = """
import cProfile, pstats, sys
from skipflow_tf.data.sample import load_sample
from skipflow_tf.settings.config import Config, settings_of
from skipflow_tf.training.cell import train_cell

model, brief = sys.argv[1], {"embeddings": "random", "epochs": 1, "units": 4}
config = Config.create(model, **{k: v for k, v in brief.items() if k in settings_of(model)})
(dataset,) = load_sample([3])
with cProfile.Profile(subcalls=False, builtins=False) as profile:
    train_cell(config, dataset, 0, True)
functions = pstats.Stats(profile).stats
# What is called on import only defines things.
called = {file for file, line, name in functions if name[0].islower() or name[0] == "_"}
print(*called, sep="\\n")
"""
# These hand on settings, which a cell records by value, look up a name, or keep a cache's files.
PLUMBING = ("settings/", "__init__.py", "models/__init__.py", "storage/files.py", "storage/scratch")


def names_of(files):
    ours = (Path(file) for file in files if Path(file).is_relative_to(PACKAGE))
    return {file.relative_to(PACKAGE).as_posix() for file in ours}


@pytest.mark.slow
@pytest.mark.parametrize("model", ["skipflow_tensor", "skipflow_plus", "ease_svr"])
def test_all_that_runs_in_a_cell_is_training_code(model, tmp_path):
    (tmp_path / "trace.py").write_text(TRACE)
    done = finish(tmp_path / "trace.py", model)
    called = names_of(done.stdout.splitlines())
    assert "evaluation/kappa.py" in called, done.stderr
    uncovered = called - names_of(code_files(model))
    assert [name for name in uncovered if not name.startswith(PLUMBING)] == []


@pytest.mark.parametrize("model", ["skipflow_tensor", "skipflow_plus", "ridge", "ease_svr"])
def test_reports_and_serving_are_not_training_code(model):
    parts = {name.split("/")[0] for name in names_of(code_files(model))}
    assert "models" in parts
    assert parts.isdisjoint({"reporting", "report.py", "server", "serve.py", "serving", "readers"})


def test_an_edit_to_ease_leaves_the_networks_cells_alone():
    ease = {name for name in names_of(code_files("ease_svr")) if name.startswith("models/ease/")}
    assert ease and ease.isdisjoint(names_of(code_files("skipflow_tensor")))
