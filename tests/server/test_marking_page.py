"""The page in Chromium, with the built-in scorer, which learns as the teacher marks."""

import io
import json
import shutil
import urllib.parse
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import skipflow_tf
from server_picture import made_up_names, moodle_download, served
from skipflow_tf.server.app import create_app
from tests.marking.importers import Moodle
from tests.server.teacher import IN_CHROMIUM, as_csv

pytestmark = IN_CHROMIUM
NAMES = made_up_names(43)
SAMPLE = skipflow_tf.load_asap("sample", prompt=3).essays
ESSAYS = dict(zip(NAMES, SAMPLE.texts, strict=False))
MARKS = dict(zip(NAMES, SAMPLE.scores.astype(int).tolist(), strict=False))  # From 0 to 3.
CLASS = {"class.csv": as_csv(name=NAMES[:24], essay=list(ESSAYS.values())[:24])}


@pytest.fixture(scope="module")
def url():
    with served(create_app(skipflow_tf.load())) as url:
        yield url


def test_a_hurried_teachers_week(visit, tmp_path):
    moodle, ids = Moodle(), {str(number): name for number, name in enumerate(NAMES, 4101)}
    absent, late = NAMES[-1], NAMES[-3:-1]
    in_time = {
        "essays.zip": moodle_download(ESSAYS | dict.fromkeys([absent, *late], ""))["essays.zip"]
    }

    def worksheet():
        return {"worksheet.csv": moodle.worksheet(ids).encode()}

    def upload(teacher):
        """Gives the grades that changed."""
        before, is_ticked = dict(moodle.grades), "Allow updating" in teacher.dialog.inner_text()
        moodle.upload(teacher.download("Download the file").read_bytes(), is_ticked)
        teacher.wait()
        return {ids[who]: grade for who, grade in moodle.grades.items() - before.items()}

    with served(create_app(skipflow_tf.load())) as url:
        teacher = visit(url)
        page = teacher.page
        teacher.drop(in_time)
        teacher.state_scale("0 to 3")
        given = {name: MARKS[name] for name in teacher.mark_offered(MARKS, 8)}
        assert "redict" not in page.locator("#essay").inner_text()

        # A slip stays to be typed over. Double clicks, and a click on the essay, do no harm.
        name = page.locator("#essay-title").inner_text()
        page.locator("#essay .text").click()
        page.keyboard.type("22\n")
        expect(page.locator(".refusal")).to_contain_text("'22' is off the scale of 0 to 3")
        page.keyboard.type(str(given.setdefault(name, MARKS[name])))
        teacher.double_click(str(MARKS[name]), "#marks")
        page.get_by_label("A comment for the student").fill("A clear argument.")
        teacher.double_click("Next essay")
        expect(page.locator("#progress h2")).to_have_text("9 of 40 essays marked")
        page.get_by_label("A comment for the student").press_sequentially("cle")
        page.keyboard.press("ArrowDown")
        notes = {
            name: "A clear argument.",
            page.locator("#essay-title").inner_text(): "A clear argument.",
        }
        page.locator("#essay-title").focus()
        teacher.wait()
        kept = page.context.storage_state()
        secrets = [*NAMES, *(text[20:40] for text in ESSAYS.values())]
        assert not [secret for secret in secrets if secret in str(kept)]
        page.close()

    # The next day: the browser was closed, and the server restarted.
    with served(create_app(skipflow_tf.load()), urllib.parse.urlsplit(url).port):
        teacher = visit(url, storage_state=kept)
        page = teacher.page
        teacher.drop(in_time | worksheet())
        expect(page.locator("#progress h2")).to_have_text("9 of 43 essays marked")
        given |= {name: MARKS[name] for name in teacher.mark_offered(MARKS, 11)}
        expect(page.locator("#progress .verdict")).to_contain_text("expect about")
        for name in (absent, late[0]):
            teacher.mark(name, given.setdefault(name, 0))
        read = next(name for name in NAMES if name not in given)
        teacher.open(read)
        teacher.double_click("Accept the prediction")
        teacher.press("3 Hand back")
        accept = page.locator("#accepting .primary")
        accept.dblclick()
        teacher.press("Take back the")
        expect(accept).to_be_enabled()
        assert teacher.listed().keys() == {*given, read}
        teacher.press("3 Hand back")
        accept.click()
        teacher.press("Make the gradebook file")
        teacher.press("Convert differently")
        page.get_by_label("The grade for 1").fill("40")
        page.keyboard.press("Enter")
        expect(teacher.dialog.locator("tbody td")).to_have_text(["100", "66.67", "40", "0"])
        assert len(upload(teacher)) > 35
        teacher.sheet()
        older = teacher.saved

        # Late work, the wrong files, and changes of mind.
        teacher.add(moodle_download(ESSAYS | {absent: ""}) | worksheet())
        news = f"2 new essays. These have changed, so please mark them again: {late[0]}."
        expect(page.locator("#news")).to_contain_text(news)
        teacher.drop(
            {"9b.csv": as_csv(name=[f"Pupil {n}" for n in range(30)], essay=SAMPLE.texts[50:80])}
        )
        teacher.press("Add to this class")
        teacher.press("They did the same task")
        teacher.wait()
        corrected, cleared = [name for name in given if given[name] > 1][:2]
        changes = {late[0]: 3, corrected: 1}
        for name, mark in changes.items():
            teacher.mark(name, mark)
        teacher.press("Undo")
        expect(page.locator("#class-title")).to_have_text("The class: 43 essays")
        teacher.open(cleared)
        teacher.double_click("Clear")
        teacher.add({"scores.xlsx": older})
        given = {name: mark for name, mark in (given | changes).items() if name != cleared}
        teacher.sheet()

        elsewhere = visit(url)
        elsewhere.drop({"scores.xlsx": teacher.saved})
        expect(elsewhere.page.locator("#progress tbody th").first).to_have_text(corrected)
        elsewhere.press("3 Hand back")
        elsewhere.press("Make the gradebook file")
        expect(elsewhere.dialog).to_contain_text(f"remove the grade yourself: {cleared}.")
        assert upload(elsewhere) == {late[0]: 100, corrected: 40}
        zipfile.ZipFile(elsewhere.download("Save the scorer")).extractall(tmp_path)
        sheet, listed, printed = (
            elsewhere.sheet("Full name"),
            elsewhere.listed(),
            elsewhere.printed(),
        )

    assert sheet["teacher_score"].dropna().to_dict() == given
    assert (
        sheet["final_score"].dropna().to_dict() == listed == printed == teacher_listed(older, sheet)
    )
    grades = {ids[who]: grade for who, grade in moodle.grades.items() if ids[who] != cleared}
    assert grades == {name: [0, 40, 66.67, 100][int(mark)] for name, mark in listed.items()}
    assert {ids[who]: text for who, text in moodle.comments.items() if text} == notes
    scores = skipflow_tf.load(tmp_path / "scorer").score([ESSAYS[name] for name in late])
    np.testing.assert_allclose(scores["raw_score"], sheet["raw_score"][late], atol=1e-3)


def teacher_listed(older, sheet):
    """What was accepted before the first upload, under the marks that are given now."""
    accepted = pd.read_excel(io.BytesIO(older), engine="openpyxl", index_col="Full name")[
        "accepted_score"
    ]
    return sheet["teacher_score"].fillna(accepted).dropna().to_dict()


def test_the_marks_that_a_release_kept_come_back(visit, url, tmp_path):
    shutil.unpack_archive(
        Path(__file__).parents[1] / "stored/8970490/classes/moodle.tar.xz", tmp_path
    )
    teacher, stored = visit(url), json.loads((tmp_path / "browser.json").read_text())
    teacher.page.evaluate(
        "all => void Object.assign(localStorage, all)", stored | {"skipflow-class-0": "{"}
    )
    teacher.page.reload()
    expect(teacher.page.locator("#kept li")).to_contain_text(["11 marked by you", "damaged"])
    teacher.drop({path.name: path.read_bytes() for path in (tmp_path / "given").iterdir()})
    expect(teacher.page.locator("#summary")).to_contain_text("11 marked by you")
    then = pd.read_csv(tmp_path / "scores.csv", index_col="Full name")
    assert teacher.listed() == then["final_score"].to_dict()


def test_scales_and_traits_are_asked_about_and_marks_follow(visit, url):
    teacher = visit(url)
    teacher.drop(CLASS)
    teacher.state_scale("what")
    expect(teacher.dialog.get_by_role("alert")).to_contain_text("what is not a scale")
    assert "scale=" not in teacher.dialog.inner_text()
    teacher.state_scale("4,3,2,1")
    teacher.choose("Which of these is your scale?", "4,3,2,1 (1 is best)")
    marked = teacher.mark_offered({name: 4 - mark for name, mark in MARKS.items()}, 8)
    labels = teacher.sheet().sort_values("rank")["label"]
    assert labels.iloc[0] < 2.5 < labels.iloc[-1]

    teacher.press("Scale: 4 to 1")
    teacher.state_scale("4 < 3 < 2 < 1", "Ideas, Use of English")
    teacher.press("Use of English", within="dialog >> nth=-1")
    expect(teacher.page.get_by_label("Your mark for Ideas")).to_be_visible()
    sheet = teacher.sheet("name")
    assert set(sheet["Use_of_English_final_score"].dropna().index) == set(marked)

    teacher.press("Scale: 4 to 1")
    teacher.state_scale("A to F")
    teacher.choose("Which of these is your scale?", "A, B, C, D, E, F")
    teacher.press("Clear them")
    expect(teacher.page.locator("#marks .points").first.get_by_role("button")).to_have_text(
        [*"FEDCBA"]
    )
    assert teacher.sheet()["Use_of_English_teacher_score"].isna().all()


def test_an_encoder_is_offered_and_reads_while_the_teacher_marks(
    visit, url, tiny_bert, monkeypatch
):
    monkeypatch.setattr("skipflow_tf.server.service.USUAL_ENCODER", str(tiny_bert))
    teacher, marks = (
        visit(url),
        {name: 30 * mark + 10 * (n % 2) for n, (name, mark) in enumerate(MARKS.items())},
    )
    teacher.drop(CLASS)
    teacher.state_scale("0-100%")
    teacher.mark_offered(marks, 8)
    progress = teacher.page.locator("#progress")
    expect(progress).to_contain_text("downloads")
    before = teacher.sheet()["raw_score"]
    teacher.press("Let a language model read the essays")
    expect(progress).to_contain_text("has read the essays too")
    assert (teacher.sheet()["raw_score"] - before).abs().max() > 0.1


def test_traits_and_a_class_too_small_to_predict(visit, url):
    teacher = visit(url)
    teacher.drop(["canvas_upload/submissions.zip", "canvas_upload/gradebook.csv"])
    teacher.state_scale("1 to 4", "Content, style")
    expect(teacher.page.locator("#progress")).to_contain_text("at least 20 different essays")
    name = teacher.page.locator("#essay-title").inner_text()
    teacher.mark_offered({name: "4\n2"}, 1)
    sheet = teacher.sheet("Student")
    assert sheet.loc[name, ["Content_teacher_score", "style_teacher_score"]].tolist() == [4, 2]

    elsewhere = visit(url)
    elsewhere.drop({"scores.xlsx": teacher.saved})
    elsewhere.press("3 Hand back")
    elsewhere.press("Make the gradebook file")
    elsewhere.choose("Which mark becomes the grade?", "total")
    upload = pd.read_csv(elsewhere.download("Download the file"), index_col="Student")
    assert upload.iloc[:, -1].to_dict() == {name: 3.75}  # 6 of 8, out of 5.
