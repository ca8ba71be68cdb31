"""Reads the manual as it is today: its pages, their examples, and their words in backticks."""

import json
import re
import textwrap
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = [
    page
    for pattern in ("README.md", "data/README.md", "docs/**/*.md", "experiments/*.md")
    for page in sorted(ROOT.glob(pattern))
]
NOTEBOOKS = sorted(ROOT.glob("docs/**/*.ipynb"))

_FENCED = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.M | re.S)
_NOT_CODE = ("", "text", "json", "bibtex")


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def text_of(page):
    """A notebook reads as Markdown with blocks of Python."""
    text = page.read_text(encoding="utf-8")
    if page.suffix != ".ipynb":
        return text
    forms = {"code": "```python\n{}\n```", "markdown": "{}"}
    cells = json.loads(text)["cells"]
    return "\n\n".join(forms[cell["cell_type"]].format("".join(cell["source"])) for cell in cells)


def examples(text):
    """In order: ("sh", one command), or (the block's language, the whole block)."""
    for language, code in _FENCED.findall(text):
        code = textwrap.dedent(code)
        if language in ("sh", "bash", "console"):
            prompt = r"\$ " if language == "console" else ""
            lines = re.findall(rf"^{prompt}([^#\s].*?)(?: +#.*)?$", _unfolded(code), re.M)
            yield from (("sh", line) for line in lines)
        elif language not in _NOT_CODE:
            yield language, code


def spans(text):
    return re.findall(r"`([^`]+)`", _FENCED.sub("", text).replace("\n", " "))


def _unfolded(code):
    return re.sub(r" *\\\n *", " ", code)
