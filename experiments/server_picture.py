"""Photographs the server's page with a class on it. Needs Playwright, and Chromium on the PATH.

python -m skipflow_tf.run --data=sample --prompt=1 --model=ridge --folds=0
python experiments/server_picture.py --model_dir=runs/ridge/prompt_1 \\
    --output=docs/figures/server.png
"""

import contextlib
import threading
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from absl import flags
from fastapi import FastAPI

import skipflow_tf
from report_picture import browser_page
from skipflow_tf.commands import launch
from skipflow_tf.server.app import create_app
from skipflow_tf.server.listening import bound_socket, server_for, url_of
from skipflow_tf.storage import files

FLAGS = flags.FlagValues()
flags.DEFINE_string("model_dir", None, "A run on the sample.", flag_values=FLAGS, required=True)
flags.DEFINE_string("output", "server.png", "The picture to write.", flag_values=FLAGS)


@contextlib.contextmanager
def served(app: FastAPI) -> Iterator[str]:
    """The app's address on loopback, for as long as the block lasts."""
    server = server_for(app)
    with bound_socket("127.0.0.1", 0) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield url_of(listener)
        finally:
            server.should_exit = True
            thread.join()


def made_up_class() -> bytes:
    """The sample's essays, three of them spoilt so that there is something to review."""
    texts = list(skipflow_tf.load_asap("sample", prompt=1).essays.texts[:27])
    texts[4], texts[11], texts[19] = f"{texts[4]} {texts[4]}", texts[11][:60], ""
    names = [f"Student {number}" for number in range(1, len(texts) + 1)]
    return pd.DataFrame({"name": names, "essay": texts}).to_csv(index=False).encode()


def main() -> None:
    with served(create_app(skipflow_tf.load(FLAGS.model_dir))) as url, browser_page() as page:
        page.set_viewport_size({"width": 1180, "height": 900})
        page.goto(url)
        page.wait_for_selector("#choose")
        page.set_input_files(
            "#files", {"name": "class.csv", "mimeType": "text/csv", "buffer": made_up_class()}
        )
        page.get_by_role("button", name="Student 5").click()
        page.get_by_label("Your score").select_option(index=5)
        page.wait_for_selector("#explanation h3")
        page.evaluate("scrollTo(0, 0)")
        with files.atomic(Path(FLAGS.output)) as draft:
            draft.write_bytes(page.screenshot())


if __name__ == "__main__":
    launch(main, FLAGS, __doc__)
