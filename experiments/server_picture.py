"""Photographs the page while a made-up class is marked. Needs Playwright, and Chromium on the PATH.

python experiments/server_picture.py --output=docs/figures/server.png
"""

import contextlib
import io
import itertools
import re
import threading
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path

import pandas as pd
from absl import flags
from fastapi import FastAPI
from playwright.sync_api import FilePayload, Page

import skipflow_tf
from report_picture import browser_page
from skipflow_tf.commands import launch
from skipflow_tf.server.app import create_app
from skipflow_tf.server.listening import bound_socket, server_for, url_of
from skipflow_tf.storage import files

FLAGS = flags.FlagValues()
flags.DEFINE_string("output", "server.png", "The picture to write.", flag_values=FLAGS)

_FIRST = "Ana Ben Cleo Dev Eli Fay Gus Hana Ivo Jun Kit Lena Max Nia Omar"
_LAST = "Alder Birch Cedar Elm Hazel Larch Maple Oak Pine Rowan Willow"
_FOR_PLACEHOLDER = {"NUM": "forty", "PERCENT": "half", "CITY": "our town"}


@contextlib.contextmanager
def served(app: FastAPI, port: int = 0) -> Iterator[str]:
    """The app's address on loopback, for as long as the block lasts."""
    server = server_for(app)
    with bound_socket("127.0.0.1", port) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield url_of(listener)
        finally:
            server.should_exit = True
            thread.join()


def made_up_names(count: int) -> list[str]:
    pairs = zip(itertools.cycle(_FIRST.split()), itertools.cycle(_LAST.split()))
    return list(map(" ".join, itertools.islice(pairs, count)))


def moodle_download(essays: Mapping[str, str]) -> dict[str, bytes]:
    """The zip and the grading worksheet. A student whose essay is "" handed in nothing."""
    packed, rows = io.BytesIO(), []
    with zipfile.ZipFile(packed, "w") as archive:
        for number, (name, text) in enumerate(essays.items(), 4101):
            if text:
                archive.writestr(f"{name}_{number}_assignsubmission_file_/Essay.txt", text)
            rows.append([f"Participant {number}", name, "", "100.00", "-", "-", ""])
    times = ["Last modified (submission)", "Last modified (grade)"]
    columns = ["Identifier", "Full name", "Grade", "Maximum Grade", *times, "Feedback comments"]
    worksheet = pd.DataFrame(rows, columns=columns).to_csv(index=False)
    return {"essays.zip": packed.getvalue(), "worksheet.csv": worksheet.encode()}


def choose_files(page: Page, contents: Mapping[str, bytes]) -> None:
    page.wait_for_selector(".choose:visible")
    chosen = [FilePayload(name=name, mimeType="", buffer=data) for name, data in contents.items()]
    page.set_input_files("#files", chosen)


def mark_offered(page: Page, marks: Mapping[str, object], count: int) -> list[str]:
    """Types the marks of the essays that the page offers, and returns their students' names."""
    names: list[str] = []
    for _ in range(count):
        names.append(page.locator("#essay-title:focus").inner_text())
        page.keyboard.type(f"{marks[names[-1]]}\n")
        page.wait_for_selector("#essay-title:focus")
    return names


def main() -> None:
    sample, names = skipflow_tf.load_asap("sample", prompt=3).essays, made_up_names(150)
    texts = [
        re.sub(r"@([A-Z]+)\d", lambda found: _FOR_PLACEHOLDER.get(found[1], "Ms Lee"), text)
        for text in sample.texts
    ]
    marks = dict(zip(names, sample.scores.astype(int), strict=False))
    with served(create_app(skipflow_tf.load())) as url, browser_page() as page:
        page.set_viewport_size({"width": 1200, "height": 670})
        page.goto(url)
        choose_files(page, moodle_download(dict(zip(names, texts, strict=False))))
        page.get_by_label("The lowest and the highest mark").fill("0 to 3", timeout=120_000)
        page.keyboard.press("Enter")
        mark_offered(page, marks, 30)
        with files.atomic(Path(FLAGS.output)) as draft:
            draft.write_bytes(page.screenshot())


if __name__ == "__main__":
    launch(main, FLAGS, __doc__)
