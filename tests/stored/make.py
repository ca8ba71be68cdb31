"""Writes an archive of each kind of run, as the installed package makes it, with its scores.

    python -m tests.stored.make tests/stored/COMMIT

Run it once for each release that brings a new format, at that release's commit. It uses only the
commands, so it can also be pointed at an older checkout with PYTHONPATH. Each archive holds:

    commands.json    the arguments of the commands that made the rest, in order
    essays.csv       made-up essays with their scores, some of them untidy
    new.csv          other essays, in every untidy form
    runs/            what the commands trained: two folds of the five
    scores.csv       what `score` gave for new.csv
"""

import json
import lzma
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import pandas as pd

import skipflow_tf
from tests.encoders import write_model
from tests.untidy import FORMS

ESSAYS, NEW = 60, 24
TINY = "--embeddings=random --vocabulary_size=200 --embedding_dim=4 --units=4 --epochs=2"
RUN = "run --data=essays.csv --folds=0,1 --jobs=1"
SCORE = "score --input=new.csv --output=scores.csv"
ONE_TASK = "--prompt_column=task --prompt=3"

KINDS = {
    "network": [
        f"run --data=sample --prompt=3 --folds=0,1 --jobs=1 {TINY}",
        f"{SCORE} --model_dir=runs/skipflow_tensor/prompt_3",
    ],
    "plus": [
        f"{RUN} {ONE_TASK} {TINY} --score_column=score",
        f"{SCORE} --model_dir=runs/skipflow_plus/prompt_3",
    ],
    "ridge": [
        f"{RUN} {ONE_TASK} --model=ridge --score_column=score",
        f"{SCORE} --model_dir=runs/ridge/prompt_3",
    ],
    "ease": [
        f"{RUN} --prompt_column=task --model=ease_blrr --score_column=score",
        f"{SCORE} --model_dir=runs/ease_blrr",
    ],
    "traits": [
        f"{RUN} {ONE_TASK} --model=ridge --score_column=score,level",
        f"{SCORE} --model_dir=runs/ridge/prompt_3",
    ],
    "encoder": [
        f"{RUN} {ONE_TASK} --model=ridge --score_column=score --encoder=bert --encoder_layer=2",
        f"{SCORE} --model_dir=runs/ridge/prompt_3",
    ],
    "across": [
        "run --data=essays.csv --prompt_column=task --score_column=score --across_prompts",
        f"{SCORE} --model_dir=runs/across_prompts --scale=0:3 --anchor_column=teacher "
        "--save_scorer=this_prompt",
    ],
    "sweep": [f"table2.sh --data=sample --prompts=3 --folds=0 --models=lstm_mean,ease_blrr {TINY}"],
}


def write_essays(folder):
    forms, tables = list(FORMS.values()), []
    for task in (3, 4):
        essays = skipflow_tf.load_asap("sample", task).essays
        levels = [("low", "medium", "high", "high")[int(s)] for s in essays.second_scores]
        table = {"task": task, "essay": essays.texts, "score": essays.scores, "level": levels}
        tables.append(pd.DataFrame(table)[: ESSAYS + NEW])

    old = pd.concat([table[:ESSAYS] for table in tables], ignore_index=True)
    old.loc[::4, "essay"] = old["essay"][::4].map(FORMS["paragraphs"])
    old.to_csv(folder / "essays.csv", index=False)

    new = tables[0][ESSAYS:].reset_index(drop=True)
    new["essay"] = [forms[row % len(forms)](text) for row, text in enumerate(new["essay"])]
    new["teacher"] = new["score"][::3]
    new[["task", "essay", "teacher"]].to_csv(folder / "new.csv", index=False)


def run_command(line, folder):
    name, *flags = line.split()
    script = Path(skipflow_tf.__file__).parents[1] / "experiments" / name
    start = [script] if name.endswith(".sh") else [sys.executable, "-m", f"skipflow_tf.{name}"]
    subprocess.run([*start, *flags], cwd=folder, check=True)


def pack(folder, archive):
    def plain(member):
        if member.name.endswith(".lock"):
            return None
        return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)

    # The largest dictionary finds what the folds' SavedModels have in common.
    with lzma.open(archive, "xb", preset=9) as file, tarfile.open(fileobj=file, mode="w") as tar:
        for path in sorted(folder.iterdir()):
            tar.add(path, path.name, filter=plain)


def main(target):
    target.mkdir(exist_ok=True)
    for kind, commands in KINDS.items():
        if (archive := target / f"{kind}.tar.xz").exists():
            continue  # An archive is never rewritten.
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            (folder / "commands.json").write_text(json.dumps(commands, indent=2))
            write_essays(folder)
            if kind == "encoder":
                (folder / "bert").mkdir()
                write_model("uncased", folder / "bert")
            for line in commands:
                run_command(line, folder)
            pack(folder, archive)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
