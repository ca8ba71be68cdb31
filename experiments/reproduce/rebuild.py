"""Rewrites the tables in README.md and docs/, and the plots, from experiments/results/.

experiments/rebuild.sh            needs neither the data nor TensorFlow
experiments/rebuild.sh --check    changes nothing, and fails if anything is out of date
"""

import logging
import re
from pathlib import Path

from absl import flags

from reproduce.blocks import BLOCKS, PLOTS
from reproduce.experiment import CHECKOUT, COMMITTED
from reproduce.plots import Plot, is_saved_at, write_plot
from skipflow_tf.commands import launch
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.storage import files

_MARKER = re.compile(r"<!-- (BEGIN|END) (\S+) -->\s*")

logger = logging.getLogger("reproduce.rebuild")

FLAGS = flags.FlagValues()
flags.DEFINE_bool("check", False, "Only says what is out of date.", flag_values=FLAGS)


def out_of_date(root: Path) -> list[Path]:
    pages = [page for page in _pages(root) if _text(page) != _rebuilt(page, root)]
    return pages + [path for path, plot in _plots(root).items() if not is_saved_at(plot, path)]


def rebuild(root: Path) -> None:
    for page in _pages(root):
        if (text := _rebuilt(page, root)) != _text(page):
            files.write_text(page, text)
    for path, plot in _plots(root).items():
        write_plot(plot, path)


def _pages(root: Path) -> list[Path]:
    return [*root.glob("README.md"), *sorted(root.glob("docs/*.md"))]


def _plots(root: Path) -> dict[Path, Plot]:
    return {
        root / f"docs/figures/{name}.png": plot(root / COMMITTED) for name, plot in PLOTS.items()
    }


def _text(page: Path) -> str:
    return page.read_text(encoding="utf-8")


def _rebuilt(page: Path, root: Path) -> str:
    """The page, with all between `<!-- BEGIN name -->` and `<!-- END name -->` made anew."""
    lines, opened = [], None
    for number, line in enumerate(_text(page).splitlines(keepends=True), 1):
        if not (marker := _MARKER.fullmatch(line)):
            lines += [line] * (opened is None)
            continue
        kind, name = marker.groups()
        if name not in BLOCKS:
            raise SkipFlowError(
                f"{page}, line {number}: there is no block {name!r}, only {', '.join(BLOCKS)}."
            )
        if opened != (name if kind == "END" else None):
            expected = f"END {opened}" if opened else f"BEGIN {name}"
            raise SkipFlowError(f"{page}, line {number}: needs <!-- {expected} --> before it.")
        if kind == "END":
            lines.append(f"\n{BLOCKS[name](root / COMMITTED).render()}\n\n")
        lines.append(line)
        opened = name if kind == "BEGIN" else None
    if opened:
        raise SkipFlowError(f"{page}: ends without <!-- END {opened} -->.")
    return "".join(lines)


def main() -> None:
    stale = ", ".join(str(path.relative_to(CHECKOUT)) for path in out_of_date(CHECKOUT))
    if not FLAGS.check:
        rebuild(CHECKOUT)
    elif stale:
        raise SkipFlowError(f"Out of date: {stale}. Run experiments/rebuild.sh.")
    logger.info(f"Updated {stale}." if stale else "The docs agree with the recorded cells.")


if __name__ == "__main__":
    launch(main, FLAGS, __doc__)
