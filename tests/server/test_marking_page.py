"""The page in Chromium, with the built-in scorer, which learns as the teacher marks."""

import urllib.parse
import zipfile

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import skipflow_tf
from server_picture import made_up_names, moodle_download, served
from skipflow_tf.server.app import create_app
from tests.server.teacher import IN_CHROMIUM, as_csv

pytestmark = IN_CHROMIUM
NAMES = made_up_names(43)
SAMPLE = skipflow_tf.load_asap("sample", prompt=2).essays
ESSAYS = dict(zip(NAMES, SAMPLE.texts, strict=False))
MARKS = dict(zip(NAMES, SAMPLE.scores.astype(int).tolist(), strict=False))  # From 1 to 6.
CLASS = {"class.csv": as_csv(name=NAMES, essay=list(ESSAYS.values()))}


@pytest.fixture(scope="module")
def url():
    with served(create_app(skipflow_tf.load())) as url:
        yield url


def test_the_whole_round(visit, tmp_path):
    absent, late = NAMES[-1], NAMES[-3:-1]
    in_time = moodle_download(ESSAYS | dict.fromkeys([absent, *late], ""))
    with served(create_app(skipflow_tf.load())) as url:
        teacher = visit(url)
        expect(teacher.page.locator("#promise")).to_contain_text("20 essays")
        teacher.drop({"essays.zip": in_time["essays.zip"]})
        teacher.state_scale("1 to 6")
        first = teacher.mark_offered(MARKS, 8)
        expect(teacher.page.locator("#progress .verdict")).to_contain_text("predicted exactly")
        assert "redict" not in teacher.page.locator("#essay").inner_text()
        teacher.mark(first[0], MARKS[first[0]], "A clear argument.")
        kept = teacher.page.context.storage_state()
        secrets = [*NAMES, *(text[20:40] for text in ESSAYS.values())]
        assert not [secret for secret in secrets if secret in str(kept)]
        teacher.page.close()

    # The second sitting: the browser was closed, and the server restarted.
    with served(create_app(skipflow_tf.load()), urllib.parse.urlsplit(url).port):
        teacher = visit(url, storage_state=kept)
        teacher.drop(in_time)
        expect(teacher.page.locator("#progress h2")).to_have_text("8 of 43 essays marked")
        marked = first + teacher.mark_offered(MARKS, 6)
        teacher.mark(late[0], 0)
        teacher.add(moodle_download(ESSAYS | {absent: ""}))
        news = f"2 new essays. These have changed, so please mark them again: {late[0]}."
        expect(teacher.page.locator("#news")).to_contain_text(news)
        teacher.mark(absent, 0)
        teacher.open(late[0])
        teacher.press("Accept the prediction")
        before = teacher.sheet("Full name")
        assert list(before.index) == NAMES and before["score"][late].notna().all()

        elsewhere = visit(url)
        elsewhere.drop({"scores.xlsx": teacher.saved})
        expect(elsewhere.page.locator("#progress h2")).to_contain_text("15 of 43")
        pd.testing.assert_frame_equal(elsewhere.sheet("Full name"), before)

        elsewhere.press("3 Hand back")
        ready = before["accepted_score"].isna() & before["teacher_score"].isna()
        elsewhere.press(f"Accept {(ready & ~before['needs_review']).sum()} predictions")
        elsewhere.press("1 Mark")
        marked += elsewhere.mark_offered(MARKS, (ready & before["needs_review"]).sum())
        expect(elsewhere.page.locator("#essay-title")).to_have_text("Every essay has a final mark")
        elsewhere.press("3 Hand back")
        elsewhere.press("Make the gradebook file")
        expect(elsewhere.dialog.locator("tbody tr").nth(3).locator("*")).to_have_text(["3", "50"])
        upload = pd.read_csv(elsewhere.download("Download the file"), index_col="Full name")
        zipfile.ZipFile(elsewhere.download("Save the scorer")).extractall(tmp_path)
        after = elsewhere.sheet("Full name")

    given = {name: MARKS[name] for name in marked} | {absent: 0}
    assert after["teacher_score"].dropna().to_dict() == given
    final = pd.Series(before["score"].to_dict() | given)
    np.testing.assert_allclose(upload["Grade"][NAMES], final[NAMES] / 6 * 100, atol=0.01)
    assert upload["Feedback comments"].dropna().to_dict() == {first[0]: "A clear argument."}
    scores = skipflow_tf.load(tmp_path / "scorer").score([ESSAYS[name] for name in late])
    np.testing.assert_allclose(scores["raw_score"], after["raw_score"][late], atol=1e-3)


def test_a_correction_and_a_changed_scale_reach_the_whole_class(visit, url):
    teacher, marks = visit(url), {name: 16 * mark for name, mark in MARKS.items()}
    teacher.drop(CLASS)
    teacher.state_scale("0-100")
    marked = teacher.mark_offered(marks, 10)
    right, best = teacher.sheet("name"), max(marked, key=marks.get)
    teacher.mark(best, marks[best] // 2)
    others = right["teacher_score"].isna()
    assert (teacher.sheet("name")["raw_score"] - right["raw_score"])[others].mean() < -1
    teacher.mark(best, marks[best])
    pd.testing.assert_frame_equal(teacher.sheet("name"), right)

    teacher.mark(best, 101)
    assert "is not a mark" in teacher.page.get_by_label("Your mark").evaluate(
        "e => e.validationMessage"
    )
    teacher.press("Scale: 0 to 100")
    teacher.state_scale("A,B,C,D,F")
    expect(teacher.page.locator("#summary")).to_contain_text("0 marked by you")
    teacher.press("1 Mark")
    teacher.mark_offered({name: "FFDCBA"[mark - 1] for name, mark in MARKS.items()}, 8)
    labels = teacher.sheet("name").sort_values("rank")["label"]
    assert labels.iloc[0] in "AB" and labels.iloc[-1] in "DF"


def test_falling_numbers_are_asked_about_and_equal_marks_predict_nothing(visit, url):
    teacher = visit(url)
    teacher.drop(CLASS)
    teacher.state_scale("what")
    expect(teacher.dialog.get_by_role("alert")).to_contain_text("what is not a scale")
    assert "scale=" not in teacher.dialog.inner_text()
    teacher.state_scale("6,5,4,3,2,1")
    teacher.choose("Which end of the scale is best?", "6,5,4,3,2,1 (1 is best)")
    marked = teacher.mark_offered(dict.fromkeys(NAMES, 3), 6)
    assert teacher.sheet()["score"].isna().all()

    for name in marked:
        teacher.mark(name, 7 - MARKS[name])
    labels = teacher.sheet().sort_values("rank")["label"]
    assert labels.iloc[0] < 3 < labels.iloc[-1]


def test_traits_and_a_class_too_small_to_predict(visit, url):
    teacher = visit(url)
    teacher.drop(["canvas_upload/submissions.zip", "canvas_upload/gradebook.csv"])
    teacher.state_scale("1 to 4", "Content, style")
    expect(teacher.page.locator("#progress")).to_contain_text("20 essays or more")
    name = teacher.page.locator("#essay-title").inner_text()
    teacher.mark_offered({name: "4\n2"}, 1)
    sheet = teacher.sheet("Student")
    assert sheet.loc[name, ["content_teacher_score", "style_teacher_score"]].tolist() == [4, 2]

    elsewhere = visit(url)
    elsewhere.drop({"scores.xlsx": teacher.saved})
    elsewhere.press("3 Hand back")
    elsewhere.press("Make the gradebook file")
    elsewhere.choose("Which mark becomes the grade?", "total")
    upload = pd.read_csv(elsewhere.download("Download the file"), index_col="Student")
    assert upload.iloc[:, -1].to_dict() == {name: 3.75}  # 6 of 8, out of 5.
