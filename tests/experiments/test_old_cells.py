"""A sweep after an edit to the code or the word vectors, with a stand-in for the training."""

import dataclasses
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from reproduce.sweep.records import CHECKOUT, COMMITTED, read_records, write_records
from skipflow_tf.text.vectors import inputs_checksum

FLAGS = "--data=sample", "--folds=0,1", "--embeddings=vectors.txt"
TABLE2 = "table2", *FLAGS, "--models=skipflow_tensor,bilstm,ease_svr"
RESULTS = Path("runs/experiments_synthetic/table2.csv")
KEEP, REPLACE = "--old_cells=keep", "--old_cells=replace"


@pytest.fixture
def vectors(tmp_path):
    (tmp_path / "vectors.txt").write_text("the 1 2\n")
    return tmp_path / "vectors.txt"


@pytest.fixture
def edited(command, vectors):
    """The results file, as it was before the vectors were edited."""
    assert command(*TABLE2).status == 0
    vectors.write_text("the 1 3\n")
    return RESULTS.read_bytes()


def without_checksums(path):
    """As the first release wrote it."""
    records = read_records(path)
    write_records(
        path, [dataclasses.replace(r, code_checksum="", inputs_checksum="") for r in records]
    )


@pytest.mark.parametrize("more", [[], ["--dry_run"], ["--prompts=2"]])
def test_other_vectors_stop_the_sweep(command, edited, more):
    run = command(*TABLE2, *more)
    assert (
        "row 2: skipflow_tensor, prompt 1, fold 0 was made before a change to the files"
        in run.status
    )
    assert KEEP in run.status and REPLACE in run.status
    assert (run.out, RESULTS.read_bytes()) == ("", edited)


def test_old_cells_are_kept_by_saying_so_once(command, edited):
    assert "All 6 cells" in command(*TABLE2, KEEP).err
    assert "All 6 cells" in command(*TABLE2).err


def test_replacing_trains_the_cells_concerned_and_loses_none(command, edited, vectors):
    before = read_records(RESULTS)
    assert "4 of 6 cells" in command(*TABLE2, REPLACE, "--dry_run").out
    assert RESULTS.read_bytes() == edited

    assert "4 of 6 cells" in command(*TABLE2, REPLACE).err
    assert "All 6 cells" in command(*TABLE2, REPLACE).err
    vectors.write_text("the 1 4\n")
    assert "2 of 2 cells" in command("table2", *FLAGS, "--models=bilstm", REPLACE).err
    first, second = (read_records(RESULTS.with_name(f"table2_old_{n}.csv")) for n in (1, 2))
    assert first == [record for record in before if record.model != "ease_svr"]
    assert [record.model for record in second] == ["bilstm"] * 2


def test_other_sweeps_neither_copy_nor_show_old_cells_unless_told_to(command, edited):
    assert "6 of 6 cells" in command("figure3", *FLAGS, "--dry_run").out
    assert "4 of 6 cells" in command("figure3", *FLAGS, "--dry_run", KEEP).out
    left_out, shown = (command("table3", *FLAGS, *more) for more in ([], [KEEP]))
    assert left_out.out.count("missing") == shown.out.count("missing") + 2
    assert KEEP in left_out.err


def test_a_file_without_checksums_resumes_and_then_notices_edits(command, vectors):
    command(*TABLE2)
    without_checksums(RESULTS)
    assert "6 of 6 cells" in command(*TABLE2, REPLACE, "--dry_run").out
    assert "6 of 6 cells" in command("figure3", *FLAGS, REPLACE, "--dry_run").out
    assert "All 6 cells" in command(*TABLE2).err
    vectors.write_text("the 1 3\n")
    assert "before a change" in command(*TABLE2).status


def test_an_encoder_is_known_by_the_files_that_are_read(tiny_bert, tmp_path):
    folder = shutil.copytree(tiny_bert, tmp_path / "copy")
    (folder / "README.md").write_text("Notes.")
    before = inputs_checksum({"encoder": str(tiny_bert)})
    assert inputs_checksum({"encoder": str(folder)}) == before
    (folder / "model.safetensors").write_bytes(b"other weights")
    assert inputs_checksum({"encoder": str(folder)}) != before
    assert inputs_checksum({"embeddings": "random", "encoder": "someone/model"}) == ""


@pytest.fixture
def checkout(tmp_path):
    """A copy of the package, to edit."""
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(CHECKOUT / "skipflow_tf", tmp_path / "copy/skipflow_tf", ignore=ignore)
    shutil.copytree(CHECKOUT / "experiments/reproduce", tmp_path / "copy/experiments/reproduce")
    return tmp_path / "copy"


def edit(checkout, pattern, change):
    (path,) = checkout.glob(f"skipflow_tf/**/{pattern}")
    before = path.read_text()
    path.write_text(change(before))
    assert path.read_text() != before


def sweep_in(checkout, *flags):
    arguments = [sys.executable, "-m", "experiments.reproduce", "table2", *FLAGS, *flags]
    environment = os.environ | {"PYTHONPATH": str(checkout)}
    return subprocess.run(arguments, env=environment, capture_output=True, text=True).stderr


def test_an_edited_layer_stops_the_sweep_but_a_comment_or_another_file_does_not(
    command, vectors, checkout
):
    command(*TABLE2)
    edit(checkout, "coherence.py", lambda text: f'"""A remark."""\n\n# Another.\n{text}')
    edit(checkout, "verdict.py", lambda text: f"{text}UNRELATED = 1\n")
    assert "All 6 cells" in sweep_in(checkout, TABLE2[-1])
    edit(checkout, "coherence.py", lambda text: text.replace("tanh", "relu"))
    assert "before a change to the training code" in sweep_in(checkout, TABLE2[-1])


def test_committed_cells_hold_for_the_commit_and_are_never_rewritten(command, vectors, checkout):
    path = checkout / COMMITTED / "table2.csv"
    flags = "--models=bilstm", f"--results={path}"
    command("table2", *FLAGS, *flags)
    without_checksums(path)
    before = path.read_bytes()
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for arguments in (["init"], ["add", "."], ["commit", "-m", "Start"]):
        subprocess.run([*git, *arguments], cwd=checkout, capture_output=True, check=True)

    assert "All 2 cells" in sweep_in(checkout, *flags)
    edit(checkout, "step.py", lambda text: text.replace("optimizers.Adam", "optimizers.SGD"))
    assert "before a change to the training code" in sweep_in(checkout, *flags)
    assert "All 2 cells" in sweep_in(checkout, *flags, KEEP)
    assert "holds committed cells" in sweep_in(checkout, *flags, REPLACE)
    assert path.read_bytes() == before
