"""Writes an archive of each kind of marked class, as the installed package makes it.

    PYTHONPATH=experiments python -m tests.stored.make_classes tests/stored/COMMIT/classes

It needs Chromium. Each archive holds whichever of these its kind has:

    given/          the made-up files that the teacher began with
    decided.json    what the teacher did: each student's marks, accepted marks and comment
    browser.json    the browser's local storage afterwards
    scores.*        the sheets that were saved
    upload.csv      the file for the platform
    scorer/         the scorer that was saved, or that the page was served with
"""

import io
import json
import sys
import tempfile
import zipfile
from pathlib import Path

import pandas as pd

import skipflow_tf
from report_picture import browser_page
from server_picture import made_up_names, moodle_download, served
from skipflow_tf.server.app import create_app
from tests.server.teacher import Teacher, as_csv
from tests.stored.make import pack, run_command

SAMPLE = skipflow_tf.load_asap("sample", prompt=2).essays
NAMES = made_up_names(24)
ESSAYS = dict(zip(NAMES, SAMPLE.texts, strict=False))
MARKS = dict(zip(NAMES, SAMPLE.scores.astype(int).tolist(), strict=False))  # From 1 to 6.
COMMENTS = ["A clear argument.", "=> see me, please\nBring your notes.", "3.50"]


def moodle(folder, teacher):
    """One score, with an absent student, and predictions that were accepted together."""
    teacher.drop(keep(folder, moodle_download(ESSAYS | {NAMES[-1]: ""})))
    teacher.state_scale("1 to 6")
    order = teacher.mark_offered(MARKS, 10)
    for name, comment in zip(order, COMMENTS, strict=False):
        teacher.open(name)
        teacher.page.get_by_label("A comment for the student").fill(comment)
    teacher.mark(NAMES[-1], 0)
    teacher.wait()
    teacher.press("3 Hand back")
    teacher.press("Accept ")
    teacher.press("Make the gradebook file")
    (folder / "upload.csv").write_bytes(teacher.download("Download the file").read_bytes())
    with zipfile.ZipFile(teacher.download("Save the scorer")) as scorer:
        scorer.extractall(folder)
    marks = {name: {"": MARKS[name]} for name in order} | {NAMES[-1]: {"": 0}}
    return "Full name", marks, dict(zip(order, COMMENTS, strict=False))


def traits(folder, teacher):
    """Letters for two traits, in a table with names and no ids."""
    teacher.drop(keep(folder, {"class.csv": as_csv(pupil=NAMES, essay=list(ESSAYS.values()))}))
    teacher.state_scale("F, D, C, B, A", "content, use of english")
    letters = {name: ("FFDCBA"[mark - 1], "FDDCBB"[mark - 1]) for name, mark in MARKS.items()}
    order = teacher.mark_offered({name: "\n".join(own) for name, own in letters.items()}, 9)
    teacher.open(next(name for name in NAMES if name not in order))
    teacher.press("Accept the prediction")
    named = ("content", "use_of_english")
    return "pupil", {name: dict(zip(named, letters[name], strict=True)) for name in order}, {}


def trained(folder, teacher):
    """Documents, and a scorer with a scale of its own, so the teacher states none."""
    teacher.drop(keep(folder, {f"{name}.txt": ESSAYS[name].encode() for name in NAMES[:6]}))
    teacher.mark(NAMES[0], 2, COMMENTS[0])
    teacher.mark(NAMES[1], 5)
    teacher.open(NAMES[2])
    teacher.press("Accept the prediction")
    return "id", {NAMES[0]: {"": 2}, NAMES[1]: {"": 5}}, {NAMES[0]: COMMENTS[0]}


def on_the_page(round_of_marking, folder):
    scorer = skipflow_tf.load()
    if round_of_marking is trained:
        fitted = skipflow_tf.EssayScorer("ease_blrr").fit(SAMPLE.texts[30:], SAMPLE.scores[30:])
        fitted.save(folder / "scorer")
        scorer = skipflow_tf.load(folder / "scorer")
    with served(create_app(scorer)) as url, browser_page() as page:
        page.goto(url)
        names, marks, comments = round_of_marking(folder, teacher := Teacher(page))
        teacher.press("3 Hand back")
        for suffix, button in (("xlsx", "Save for Excel"), ("csv", "Save as CSV")):
            (folder / f"scores.{suffix}").write_bytes(teacher.download(button).read_bytes())
        (folder / "browser.json").write_text(teacher.stored())
    record(folder, names, marks, comments)


def with_the_command(folder):
    """Two rounds of `score`, with marks typed into the first round's sheet."""
    keep(folder, moodle_download(ESSAYS))
    given = "--input=given/essays.zip --input=given/worksheet.csv"
    run_command(f"score {given} --scale=1:6 --pick_anchors=10 --output=ranked.csv", folder)
    sheet = pd.read_csv(folder / "ranked.csv", dtype=str)
    picked = sheet["Full name"][sheet["anchor"] == "true"]
    sheet["teacher_score"] = picked.map(MARKS).astype(str)
    sheet["teacher_comment"] = pd.Series(COMMENTS[0], picked.index[:1])
    sheet.to_csv(folder / "ranked.csv", index=False)
    for flags in ("--output=scores.xlsx --gradebook=upload.csv", "--output=scores.csv"):
        run_command(f"score --input=ranked.csv --accept {flags}", folder)
    marks = {name: {"": MARKS[name]} for name in picked}
    record(folder, "Full name", marks, {picked.iloc[0]: COMMENTS[0]})


def keep(folder, files):
    (folder / "given").mkdir()
    for name, content in files.items():
        (folder / "given" / name).write_bytes(content)
    return files


def record(folder, names, marks, comments):
    sheet = pd.read_csv(io.BytesIO((folder / "scores.csv").read_bytes()), index_col=names)
    accepted = {}
    for column in sheet.filter(like="accepted_score"):
        for name, mark in sheet[column].dropna().items():
            accepted.setdefault(name, {})[column.removesuffix("accepted_score")[:-1]] = mark
    decided = {"names": names, "marks": marks, "accepted": accepted, "comments": comments}
    (folder / "decided.json").write_text(json.dumps(decided, indent=2))


def main(target):
    target.mkdir(exist_ok=True, parents=True)
    for kind in (moodle, traits, trained, with_the_command):
        if (archive := target / f"{kind.__name__}.tar.xz").exists():
            continue  # An archive is never rewritten.
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            kind(folder) if kind is with_the_command else on_the_page(kind, folder)
            pack(folder, archive)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
