"""A scorer's checksum follows what it would score, and nothing else."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import skipflow_tf
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.models.across import AcrossFolder
from skipflow_tf.storage import checksum
from skipflow_tf.storage.run_folder import RunFolder

STORED = Path(__file__).parents[1] / "stored"
# People have recorded these, so they must never change.
RECORDED = {
    "8970490/ridge": ("runs/ridge/prompt_3/saved_model", "s4dc0eba33b9"),
    "8970490/ease": ("runs/ease_blrr/prompt_3/ease", "sa41477dd01b"),
    "6ad2d56/traits": ("runs/ridge/prompt_3/saved_model", "sea486f9b938"),
    "format_1": ("ease_blrr/prompt_3/ease", "scb577b71285"),
}


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stored")
    for name in (*RECORDED, "8970490/across", "8970490/traits"):
        shutil.unpack_archive(STORED / f"{name}.tar.xz", folder / name)
    return folder


@pytest.fixture(params=RECORDED)
def export(request, unpacked, tmp_path):
    """A copy of a stored scorer, and its checksum."""
    inside, recorded = RECORDED[request.param]
    return shutil.copytree(unpacked / request.param / inside, tmp_path / "copy"), recorded


def test_it_is_the_same_after_what_other_machines_do_to_a_folder(export):
    folder, recorded = export
    for path in list(folder.rglob("*.*")):
        if path.suffix == ".json":
            text = json.dumps(json.loads(path.read_bytes()), indent=1)
            path.write_text(text, encoding="utf-8-sig", newline="\r\n")
        if path.suffix == ".npz":
            np.savez(path, **dict(np.load(path)))
        for litter in (f"._{path.name}", ".DS_Store", "Thumbs.db", "advisories.json.bak"):
            path.with_name(litter).write_bytes(b"\xff")
    assert checksum.of_export(folder) == recorded


@pytest.mark.slow
def test_it_is_the_same_after_saving(export, tmp_path):
    skipflow_tf.load(export[0]).save(tmp_path / "saved")
    assert checksum.of_export(tmp_path / "saved") == export[1]


@pytest.mark.parametrize(
    ("name", "key"), [("advisories.json", "max_copied_share"), ("scorer.json", "most_words")]
)
def test_an_edited_limit_changes_it(export, name, key):
    path = export[0] / "assets.extra" / name
    stored = json.loads(path.read_bytes())
    stored.get("thresholds", stored)[key] += 1
    path.write_text(json.dumps(stored))
    assert checksum.of_export(export[0]) != export[1]


def assert_every_file_counts(folder):
    seen = {checksum.of_export(folder)}
    unread = ("scorer.json", "fingerprint.pb")  # Without the first, it is no scorer.
    for path in [p for p in folder.rglob("*") if p.is_file() and p.name not in unread]:
        if path.suffix == ".json":
            path.write_text("[1]")
        elif path.suffix == ".npz":
            np.savez(path, **{name: array + 1e-9 for name, array in np.load(path).items()})
        else:
            path.write_bytes(path.read_bytes()[:-1] + b"?!")
        assert (changed := checksum.of_export(folder)) not in seen, path
        seen.add(changed)
    assert len(seen) > 3


def test_every_file_of_a_stored_scorer_counts(export):
    assert_every_file_counts(export[0])


def test_every_file_that_is_exported_today_counts(sample_run, tmp_path):
    assert_every_file_counts(shutil.copytree(sample_run / "saved_model", tmp_path / "copy"))


def test_a_run_and_the_traits_that_it_fitted_together_have_its_scorers(unpacked, tmp_path):
    run = unpacked / "8970490/traits/runs/ridge/prompt_3"
    found = {checksum.of_run(RunFolder(path)) for path in (run, run / "level", run / "score")}
    assert found == {checksum.of_export(run / "saved_model")}
    assert checksum.of_run(RunFolder(tmp_path)) == ""


def test_a_scorer_across_prompts_is_its_model_and_not_its_report(unpacked):
    config = AcrossFolder(unpacked / "8970490/across/runs/across_prompts").config()
    assert checksum.of_across(config | {"report": None, "versions": {}}) == "s69c75e1a586"
    assert checksum.of_across(config | {"text_rules": 1}) != "s69c75e1a586"
    config["fitted"]["weights"][0] += 1e-9
    assert checksum.of_across(config) != "s69c75e1a586"


def test_several_runs_count_with_their_tasks_in_any_order():
    one, two = ("1", None), ("2", None)
    both = checksum.combined({one: "a", two: "b"})
    assert both == checksum.combined({two: "b", one: "a"})
    assert both != checksum.combined({one: "b", two: "a"})
    assert checksum.combined({one: "a"}) == "a"


def test_a_folder_that_is_no_scorer_is_refused(tmp_path):
    with pytest.raises(SkipFlowError, match="scorer.json: cannot be read"):
        checksum.of_export(tmp_path)
