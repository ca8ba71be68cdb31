"""What a teacher does on the page, for the tests that drive it in Chromium."""

import io
import shutil
from pathlib import Path

import pandas as pd
import pytest
from playwright.sync_api import expect

from server_picture import choose_files, mark_offered

IN_CHROMIUM = [
    pytest.mark.browser,
    pytest.mark.slow,
    pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium"),
]
INPUTS = Path(__file__).parents[1] / "inputs" / "class"
PATIENCE = 120_000  # In milliseconds. The first class waits for TensorFlow to load.

expect.set_options(timeout=PATIENCE)


def as_csv(**columns):
    return pd.DataFrame(columns).to_csv(index=False).encode()


class Teacher:
    def __init__(self, page):
        self.page, self.dialog = page, page.locator("dialog").last
        page.set_default_timeout(PATIENCE)

    def press(self, name, within="body"):
        button = self.page.locator(within).get_by_role("button", name=name).first
        button.click(trial=True)  # Waits until no dialog is in the way.
        button.press("Enter")

    def drop(self, files):
        """Bytes by name, or the names of files in `INPUTS`."""
        named = files if isinstance(files, dict) else {f: (INPUTS / f).read_bytes() for f in files}
        choose_files(self.page, {Path(name).name: content for name, content in named.items()})

    def add(self, files):
        self.drop(files)
        self.press("Add to this class")
        self.wait()

    def wait(self):
        expect(self.page.locator("#status")).to_have_text("")
        expect(self.page.locator("body")).not_to_have_attribute("aria-busy", "true")

    def choose(self, question, answer):
        self.page.get_by_role("combobox", name=question).select_option(
            **answer if isinstance(answer, dict) else {"value": answer}
        )
        self.dialog.get_by_role("button", name="Continue").click()

    def state_scale(self, scale, traits=None):
        if traits:
            self.page.get_by_label("If you give several marks").fill(traits)
        self.page.get_by_label("The lowest and the highest mark").fill(scale)
        self.page.keyboard.press("Enter")

    def mark_offered(self, marks, count):
        return mark_offered(self.page, marks, count)

    def open(self, name):
        self.press("2 Review")
        self.page.locator("#class").get_by_role("button", name=name, exact=True).press("Enter")

    def mark(self, name, mark, comment=None):
        self.open(name)
        self.page.keyboard.type(str(mark))
        self.page.keyboard.press("Tab")
        if comment:
            self.page.get_by_label("A comment for the student").fill(comment)
        self.page.locator("#essay-title").focus()
        self.wait()

    def double_click(self, name, within="body"):
        self.page.locator(within).get_by_role("button", name=name, exact=True).first.dblclick()
        self.wait()

    def listed(self):
        """The final marks in the class's list."""
        self.press("2 Review")
        self.wait()
        rows = self.page.locator("#class tbody tr", has=self.page.locator(".mark:not(.predicted)"))
        shown = "all => all.map(r => [r.cells[0].innerText, +r.querySelector('.mark').innerText])"
        return dict(rows.evaluate_all(shown))

    def printed(self):
        self.press("3 Hand back")
        self.page.evaluate("void (window.print = () => {})")
        self.press("Print ")
        self.wait()
        shown = "all => all.map(t => ['th', 'strong'].map(tag => t.querySelector(tag).textContent))"
        marks = self.page.locator("#sheets table").evaluate_all(shown)
        self.page.evaluate("dispatchEvent(new Event('afterprint'))")
        return {name: float(mark) for name, mark in marks}

    def row(self, name):
        return self.page.locator("#class tbody tr", has=self.page.get_by_text(name, exact=True))

    def download(self, button):
        with self.page.expect_download() as download:
            self.press(button)
        return download.value.path()

    def sheet(self, index=None):
        self.saved = self.download("Save the sheet").read_bytes()
        return pd.read_excel(io.BytesIO(self.saved), engine="openpyxl", index_col=index)

    def stored(self):
        return self.page.evaluate("JSON.stringify(localStorage)")
