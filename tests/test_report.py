import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
TABLE = "ref,writing,a,b,c,unit,school\n" + "".join(
    f"{row},A private essay on number {row}.,{row % 4},{row % 4 + shift},{row % 4},{unit},s\n"
    for unit, shift in [("fair", 0), ("lenient", 1)]
    for row in range(12)
)


def report(*flags, python=()):
    command = [sys.executable, *python, "-m", "skipflow_tf.report", *flags]
    return subprocess.run(command, cwd=ROOT, capture_output=True, encoding="utf-8")


def test_each_prompt_gets_its_own_verdict_without_tensorflow_or_students_text(tmp_path):
    (tmp_path / "scores.csv").write_text(TABLE)
    done = report(
        f"--input={tmp_path}/scores.csv",
        f"--output={tmp_path}/out/report.html",
        *["--human_column=a", "--system_column=b", "--second_rater_column=c", "--id_column=ref"],
        *["--text_column=writing", "--prompt_column=unit", "--group_columns=school"],
        *["--scale=0:4", "--hide_text"],
        python=["-X", "importtime"],
    )
    assert done.returncode == 0, done.stderr
    fair, lenient = done.stdout.split("Prompt: lenient")
    assert "discrete QWK 1.000" in fair and "there is only one group" in fair
    # With var H = 1.25 and every score one too high, QWK = 2.5 / (2.5 + 1).
    assert "discrete QWK 0.714" in lenient and "scores too high on average" in lenient
    assert " tensorflow" not in done.stderr
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert page.count("<article") == 2 and "PRMSE" in page and "From length alone" in page
    assert "private" not in page and not (tmp_path / "out/report_essays.html").exists()


def test_the_command_says_where_the_essays_go_and_when_it_removes_them(tmp_path):
    (tmp_path / "scores.csv").write_text(TABLE)
    flags = [f"--input={tmp_path}/scores.csv", f"--output={tmp_path}/term.htm"]
    flags += ["--human_column=a", "--system_column=b"]
    essays = tmp_path / "term_essays.html"
    assert str(essays) in report(*flags).stdout and "A private essay" in essays.read_text()
    hidden = report(*flags, "--hide_text", "--overwrite")
    assert f"Removed {essays}" in hidden.stderr and not essays.exists()
    assert essays.name not in hidden.stdout + (tmp_path / "term.htm").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("output", "message"),
    [
        ("link.html", "would be overwritten"),
        ("class.html", "class_essays.html: is the input"),
        ("other.csv", "end it in .html"),
    ],
)
def test_no_table_is_overwritten(tmp_path, output, message):
    for name in ("scores.csv", "other.csv"):
        (tmp_path / name).write_text(TABLE)
    for name in ("link.html", "class_essays.html"):
        (tmp_path / name).symlink_to("scores.csv")
    done = report(f"--input={tmp_path}/scores.csv", f"--output={tmp_path / output}")
    assert done.returncode == 1 and message in done.stderr and done.stderr.count("\n") == 1
    assert {path.read_text() for path in tmp_path.iterdir()} == {TABLE}


def test_help_imports_nothing_heavy():
    done = report("--help", python=["-X", "importtime"])
    assert "--second_rater_column" in done.stdout and "numpy" not in done.stderr
