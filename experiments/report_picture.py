"""Photographs the top of a report, for the manual. Needs Playwright, and Chromium on the PATH.

python -m skipflow_tf.run --data=sample --prompt=1
python experiments/report_picture.py --input=runs/skipflow_tensor/prompt_1/report.html \\
    --output=docs/figures/report.png
"""

import contextlib
import shutil
from collections.abc import Iterator
from pathlib import Path

from absl import flags
from playwright.sync_api import Page, sync_playwright

from skipflow_tf.commands import launch
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.storage import files

FLAGS = flags.FlagValues()
flags.DEFINE_string("input", None, "A report.html.", flag_values=FLAGS, required=True)
flags.DEFINE_string("output", "report.png", "The picture to write.", flag_values=FLAGS)

_WIDTH = 1000
_STAY_OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@contextlib.contextmanager
def browser_page() -> Iterator[Page]:
    if not (chromium := shutil.which("chromium")):
        raise SkipFlowError("There is no `chromium` on the PATH. Install it first.")
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=chromium, args=_STAY_OFFLINE) as browser,
    ):
        yield browser.new_page(viewport={"width": _WIDTH, "height": 800}, device_scale_factor=1.5)


def photograph(page: Page, report: Path, picture: Path) -> None:
    """From the title to the end of the table of thresholds."""
    page.goto(report.resolve().as_uri())
    checks = page.query_selector(".checks")
    if not (box := checks and checks.bounding_box()):
        raise SkipFlowError(f"{report}: is not a report.")
    height = box["y"] + box["height"] + 24
    png = page.screenshot(full_page=True, clip={"x": 0, "y": 0, "width": _WIDTH, "height": height})
    with files.atomic(picture) as draft:
        draft.write_bytes(png)


def main() -> None:
    if not Path(FLAGS.input).is_file():
        raise SkipFlowError(f"{FLAGS.input}: there is no such file.")
    with browser_page() as page:
        photograph(page, Path(FLAGS.input), Path(FLAGS.output))


if __name__ == "__main__":
    launch(main, FLAGS, __doc__)
