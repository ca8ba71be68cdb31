"""The docs' commands and code run, and their links lead somewhere."""

import os
import re
import subprocess
import sys
from pathlib import Path

import nbclient
import nbformat
import numpy as np
import pandas as pd
import pytest

import skipflow_tf
from skipflow_tf.data.sample import load_sample

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "data/README.md", *sorted(ROOT.glob("docs/*.md"))]


def code_blocks(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)


@pytest.mark.slow
def test_the_guide_runs_from_top_to_bottom(tmp_path):
    (dataset,) = load_sample([1])
    essays = dataset.essays
    table = pd.DataFrame(
        {
            "id": [f"{row:03}" for row in range(len(essays))],
            "essay": essays.texts,
            "score": essays.scores,
            "second_score": essays.second_scores,
            "school": essays.groups["synthetic_school"],
            "writer": [f"s{row // 2}" for row in range(len(essays))],
        }
    )
    table[:200].to_excel(tmp_path / "essays.xlsx", index=False)
    table[200:].drop(columns="second_score").to_excel(tmp_path / "next_term.xlsx", index=False)
    (tmp_path / "task.txt").write_text(dataset.prompt_text)

    env = {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    brief_and_offline = "skipflow run --embeddings=random --epochs=15 --folds=0"
    for language, code in code_blocks("docs/guide.md"):
        interpreter = "bash" if language == "sh" else sys.executable
        code = code.replace("skipflow run", brief_and_offline)
        subprocess.run([interpreter, "-c", code], check=True, cwd=tmp_path, env=env, timeout=600)

    scores = pd.read_excel(tmp_path / "scores.xlsx", engine="openpyxl", dtype={"id": str})
    assert scores["id"].tolist() == table["id"][200:].tolist()
    assert np.corrcoef(scores["input_score"], scores["raw_score"])[0, 1] > 0.7
    assert "PRMSE" in (tmp_path / "runs/skipflow_plus/essays/report.html").read_text()
    shared = (tmp_path / "next_term.html").read_text()
    assert table["school"][200] in shared
    assert not any(text[:40] in shared for text in table["essay"])


def test_the_layer_examples_build_a_model():
    names = {}
    for _, code in code_blocks("docs/layers.md"):
        exec(code, names)
    tokens = np.array([[5, 6, 7, 0]])
    assert names["model"](tokens).shape == (1, 1)
    assert names["keras"].Model(names["tokens"], names["states"])(tokens).shape == (1, 3, 50)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.S)
    for link in re.findall(r'(?:\]\(|src=")(?!http)([^)"\s]+)[)"]', prose):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings], link


@pytest.mark.slow
def test_the_python_page_runs_and_covers_every_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for _, code in code_blocks("docs/python.md"):
        exec(code, names)
    assert names["report"].qwk > 0.5 and skipflow_tf.load("my_scorer")
    page = (ROOT / "docs/python.md").read_text()
    assert [name for name in skipflow_tf.__all__ if f"`{name}`" not in page] == []


@pytest.mark.slow
def test_the_notebook_runs(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    notebook = nbformat.read(ROOT / "docs/tour.ipynb", as_version=4)
    nbclient.execute(notebook, cwd=str(tmp_path), timeout=600)
    compared = notebook.cells[-1].outputs[0]["data"]["text/plain"].splitlines()[1:]
    qwk = {name: float(test) for name, _, test in map(str.split, compared)}
    assert qwk.keys() == {"tensor", "cosine"} and min(qwk.values()) > 0.4
