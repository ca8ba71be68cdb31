"""What plots share. A PNG also holds its figures as text, so a test can tell when it is stale."""

import dataclasses
import logging
import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from reproduce.scores import Score
from skipflow_tf.storage import files

logger = logging.getLogger(__name__)

OUR_COLOR, PAPER_COLOR, _FAINT = "#1f5fa8", "#d9772b", "#e3e3e3"


@dataclasses.dataclass(frozen=True)
class Plot:
    draw: Callable[[Any], None]  # On a matplotlib Figure.
    size: tuple[float, float]  # In inches.
    title: str
    figures: str


def write_plot(plot: Plot, path: Path) -> None:
    from matplotlib.figure import Figure  # Late, so that --help answers at once.

    figure = Figure(plot.size, dpi=120, layout="constrained")
    plot.draw(figure)
    figure.suptitle(plot.title, fontsize="medium")
    with files.atomic(path) as draft:
        figure.savefig(draft, metadata={"Title": plot.title, "Description": plot.figures})


def save_plot(plot: Plot, path: Path) -> None:
    write_plot(plot, path)
    logger.info(f"The plot is in {path}.")


def is_saved_at(plot: Plot, path: Path) -> bool:
    from PIL import Image

    try:
        with Image.open(path) as image:
            saved = image.info.get("Title"), image.info.get("Description")
    except OSError:
        return False
    return saved == (plot.title, plot.figures)


def error_bars(scores: Sequence[Score | None]) -> tuple[list[float], list[float]]:
    """Means and spreads. Matplotlib leaves out a NaN."""
    means = [score.mean if score else math.nan for score in scores]
    return means, [score.spread if score and score.spread else math.nan for score in scores]


def tidy(axes: Any, grid: str) -> None:
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis=grid, color=_FAINT)
    axes.set_axisbelow(True)
    axes.tick_params(labelsize="small")
