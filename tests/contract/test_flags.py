"""The released commands take their flags, and their values."""

import importlib.metadata
import io
import json
import os
import re

import pandas as pd
import pytest

from tests.contract import released, stand_ins
from tests.contract.pages import ROOT
from tests.contract.terminal import assert_flags_parse, flags_in_help, start, succeed

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("command", released.FLAGS)
def test_a_command_takes_its_flags_and_lists_them(command):
    flags = released.FLAGS[command]
    assert_flags_parse(command, flags)
    assert set(re.findall(r"--\w+", flags)) <= flags_in_help(command)
    assert not command.endswith(".sh") or os.access(ROOT / command, os.X_OK)


@pytest.mark.parametrize("flag", ["--epoch=1", "--epochs=many"])
def test_a_flag_that_does_not_parse_is_noticed(flag):
    with pytest.raises(AssertionError, match="--epoch"):
        assert_flags_parse("skipflow run", flag)


def test_the_extras_can_be_named():
    extras = importlib.metadata.metadata("skipflow_tf").get_all("Provides-Extra")
    assert set(released.EXTRAS.split()) <= set(extras)


def test_every_model_can_be_named(tmp_path):
    models = released.MODELS.split()
    flags = f"--data=sample --models={','.join(models[:-1])} --dry_run"
    planned = succeed(f"experiments/table2.sh {flags}", tmp_path).stdout
    flags = f"--data=sample --model={models[-1]} --dry_run"
    planned += succeed(f"experiments/search.sh {flags}", tmp_path).stdout
    assert set(models) <= set(re.findall(r"\w+", planned))


def test_every_choice_can_be_named(desk):
    for flags in released.CHOICES.strip().splitlines():
        succeed(
            f"experiments/table2.sh --data=sample --model=skipflow_plus --dry_run {flags}", desk
        )


def test_runs_flags_choose_the_columns_the_scale_and_the_split(tmp_path):
    table = stand_ins.school()[:100]
    pd.DataFrame(
        {
            "ключ": table["id"],
            "first": table["essay"],
            "second": table["essay"][::-1].tolist(),
            "points": table["score"].astype(str).where(table.index != 99, "TD"),
            "part": ["train", "train", "dev", "test"] * 25,
        }
    ).to_csv(tmp_path / "marks.csv", index=False, encoding="cp1251")
    flags = "--data=marks.csv --encoding=cp1251 --id_column=ключ --text_column=first"
    flags += " --score_column=points --unscored=TD --scale=0:9 --split_column=part"
    succeed(f"skipflow run {flags} --model=ease_blrr --output_dir=mine", tmp_path)

    run = tmp_path / "mine/ease_blrr/marks"
    held_out = pd.read_csv(run / "predictions.csv", dtype=str)
    assert held_out.iloc[:, 0].tolist() == table["id"][3:99:4].tolist()
    assert json.loads((run / "metrics.json").read_text())["qwk"] > 0.4


def test_other_settings_replace_a_run_only_with_overwrite(desk):
    flags = "--data=essays.csv --model=ease_blrr --folds=0"
    succeed(f"skipflow run {flags}", desk)
    refused = start("skipflow run", f"{flags} --score_column=style", desk)
    assert refused.returncode and "--overwrite" in refused.stderr
    succeed(f"skipflow run {flags} --score_column=style --overwrite", desk)


def test_scores_flags_choose_the_columns_and_the_share_to_review(prompt_runs, tmp_path):
    texts = stand_ins.sample(3)["essay"][40:80]
    table = pd.DataFrame({"who": [f"pupil{row}" for row in texts.index], "a": texts, "b": texts})
    table.assign(question="task3").to_csv(tmp_path / "class.csv", index=False)
    flags = "--input=class.csv --text_column=b --id_column=who --prompt_column=question"
    flags += f" --model_dir={prompt_runs} --review_share=0.5"
    scored = pd.read_csv(io.StringIO(succeed(f"skipflow score {flags}", tmp_path).stdout))
    assert scored["score"].between(0, 3).all() and scored["needs_review"].sum() == 20


def test_reports_flags_choose_the_columns_and_compare_systems(tmp_path):
    table = stand_ins.school()
    columns = {"a": table["score"], "b": table["second_score"], "school": table["school"]}
    columns |= {"old": table["score"][::-1].tolist(), "new": table["style"]}
    pd.DataFrame(columns).to_csv(tmp_path / "both.csv", index=False)
    flags = "--human_column=a --second_rater_column=b --system_column=old,new"
    flags += " --group_columns=school --scale=1:6 --input=both.csv --output=report.json"
    succeed(f"skipflow report {flags}", tmp_path)

    report = json.loads((tmp_path / "report.json").read_text())
    (comparison,) = report["comparisons"]
    assert set(released.REPORT_COMPARISON.split()) <= comparison.keys()
    assert [comparison[key] for key in ("baseline", "system", "outcome")] == [
        "old",
        "new",
        "better",
    ]
    assert report["verdict"] == "missed" and "Upland" in str(report["parts"][1]["groups"])
    assert report["parts"][1]["measures"]["raters"] and report["parts"][1]["review"] is None


def test_a_sweep_records_its_cells_and_prints_them_in_each_format(tmp_path):
    sweep = "experiments/table2.sh --data=sample --models=ease_blrr"
    markdown = succeed(sweep, tmp_path).stdout
    cells = pd.read_csv(tmp_path / "runs/experiments_synthetic/table2.csv")
    assert set(released.CELL_COLUMNS.split()) <= set(cells)
    printed = {"|": markdown}
    for separator, name in {",": "csv", "&": "latex"}.items():
        printed[separator] = succeed(f"{sweep} --recorded_only --format={name}", tmp_path).stdout
    for separator, text in printed.items():
        figures = map(float, re.findall(rf"[{separator}] *(0\.\d+)", text))
        assert pytest.approx(cells["test_qwk"].item(), abs=5e-4) in list(figures)
