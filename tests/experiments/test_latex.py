import re
import shutil
import subprocess

import pytest

from reproduce.experiment import CHECKOUT, COMMITTED
from reproduce.rebuild import BLOCKS
from reproduce.scores import CellScores
from reproduce.sheet import Sheet, UserText
from reproduce.significance import significance
from reproduce.table2 import table2

MODELS = ["cnn", "lstm_300", "bilstm", "skipflow_tensor"]


@pytest.fixture
def scores(made_up):
    """Against the baseline's .7: surely worse, better by chance, and surely better."""
    qwks = [
        lambda _, fold: 0.604 - fold / 1000,
        lambda *_: 0.7,
        lambda prompt, fold: 0.71 + (fold - 2) / 10 + 0.2 * (prompt == 1),
        lambda _, fold: 0.8 + fold / 1000,
    ]
    return CellScores(cell for pair in zip(MODELS, qwks, strict=True) for cell in made_up(*pair))


def ours(latex):
    latex = re.sub(r"\\rlap\{(.*?\$)\}", r"\1", latex)
    rows = [list(map(str.strip, line.removesuffix(r"\\").split("&"))) for line in latex.split("\n")]
    return [row[2:] for row in rows if row[1:2] == ["ours"]]


def test_the_best_is_bold_and_only_significant_differences_are_marked(scores):
    latex = table2(scores, MODELS).render("latex")
    assert [row[:2] for row in ours(latex)] == [
        [r"0.602$^{\downarrow}$"] * 2,
        ["0.700"] * 2,
        [r"\textbf{0.910}", "0.710"],
        ["0.802$^{*}$", r"\textbf{0.802}$^{*}$"],
    ]
    assert ours(latex)[-1][-1] == r"\textbf{0.802}$^{*}$ $\pm$ 0.002"
    rules = [latex.index(rf"\{name}rule") for name in ("top", "mid", "bottom")]
    assert rules == sorted(rules) and r"\hline" not in latex
    assert latex.index(r"\caption") < latex.index(r"\label{tab:results}")
    assert r"+0.102\rlap{$^{*}$}" in significance(scores, MODELS[-1:], "lstm_300").render("latex")


def test_without_the_papers_baseline_the_marks_refer_to_the_first_row(scores):
    latex = table2(scores, ["cnn", "skipflow_tensor"]).render("latex")
    assert [row[0] for row in ours(latex)] == ["0.602", r"\textbf{0.802}$^{*}$"]
    assert "above that of CNN" in latex


def test_one_fold_gets_no_marks(scores):
    latex = table2(scores.on_folds([0]), MODELS).render("latex")
    assert "$^{" not in latex and "significantly" not in latex


def test_the_baseline_is_a_row_of_the_table(command):
    flags = "table2", "--data=sample", "--folds=0,1", "--models=cnn,bilstm", "--format=latex"
    assert "above that of BI-LSTM" in command(*flags, "--baseline=bilstm").out
    assert "is no row of the table" in command(*flags, "--baseline=lstm_mean").status


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex, with booktabs")
def test_the_tables_compile_and_fit_a_page(scores, tmp_path):
    names = [[UserText(name)] for name in ("[a]", "*b", r"\input{x} 5% & _#^~--`")]
    sheets = [table2(scores, MODELS), significance(scores, MODELS[:1], "lstm_300")]
    sheets += [BLOCKS[name](CHECKOUT / COMMITTED) for name in ("table1", "table3", "traits")]
    tables = [sheet.render("latex") for sheet in (*sheets, Sheet(["Prompt"], names))]
    start = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
    (tmp_path / "paper.tex").write_text("\n".join([start, *tables, r"\end{document}"]))
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0 and "Overfull" not in done.stdout, done.stdout
