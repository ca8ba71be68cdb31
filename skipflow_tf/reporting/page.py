"""Writes pages. Each is one HTML file with no scripts, which asks for nothing outside itself."""

import functools
import math
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

import skipflow_tf
from skipflow_tf import files
from skipflow_tf.evaluation import bootstrap
from skipflow_tf.reporting import charts, subgroups
from skipflow_tf.reporting.analysis import Analysis
from skipflow_tf.reporting.review import Reading
from skipflow_tf.reporting.verdict import Verdict

_DISAGREEMENTS = 10


def write_page(path: Path, template: str, **values: Any) -> None:
    files.write_text(path, _render(template, values))


def write_private_page(path: Path, template: str, **values: Any) -> None:
    """Only its owner can read it, from the first byte on."""
    with files.atomic(path) as draft:
        draft.touch(mode=0o600)
        draft.write_text(_render(template, values), encoding="utf-8", newline="")


def _render(template: str, values: dict[str, Any]) -> str:
    page = _environment().get_template(template).render(values)
    # JSON can carry half of a surrogate pair, which UTF-8 cannot.
    return page.encode("utf-8", "replace").decode()


def lay_out(analysis: Analysis, verdict: Verdict) -> dict[str, Any]:
    """What the templates need for one part of a report."""
    data = analysis.data
    scorers = {"Human": data.human, "System": analysis.rounded}
    if data.second is not None:
        scorers["Second rater"] = data.second[np.isfinite(data.second)]
    bins = charts.bin_scores(data.scale, np.concatenate(list(scorers.values())))
    gaps = np.abs(analysis.trimmed - data.human)
    widest = np.argsort(-gaps, kind="stable")[:_DISAGREEMENTS]
    return {
        "analysis": analysis,
        "verdict": verdict,
        "resamples": bootstrap.resample_count(len(data.ids)),
        "scorers": scorers,
        "bins": bins,
        "confusion": charts.confusion(bins, data.human, analysis.rounded),
        "distribution": charts.distribution(bins, scorers),
        "loss": charts.learning_curves(data.histories, "loss"),
        "dev_qwk": charts.learning_curves(data.histories, "dev_qwk"),
        "review": _review_chart(analysis.review.curve if analysis.review else []),
        "disagreements": [row for row in widest if analysis.rounded[row] != data.human[row]],
    }


def _review_chart(curve: list[Reading]) -> charts.Chart | None:
    lines = {"At random": [at.random for at in curve], "By priority": [at.ranked for at in curve]}
    return charts.share_curves([at.share for at in curve], lines) if curve else None


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("skipflow_tf.reporting"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "figure": _figure,
        "commas": "{:,}".format,
        "cut": _cut,
        "score_name": charts.score_name,
    }
    environment.tests["nan"] = math.isnan
    environment.globals |= {
        "area": charts,
        "dsm_limit": subgroups.DSM_LIMIT,
        "fewest_for_interval": bootstrap.FEWEST_FOR_INTERVAL,
        "smallest_group": subgroups.SMALLEST_GROUP,
        "version": skipflow_tf.__version__,
    }
    return environment


def _figure(value: float, digits: int = 3, signed: bool = False) -> str:
    value = round(float(value), digits) + 0.0  # Adding zero turns -0.0 into 0.0.
    return f"{value:{'+' if signed and value else ''},.{digits}f}".replace("-", "−")


def _cut(text: object, length: int = 80) -> str:
    text = str(text)
    return text if len(text) <= length else f"{text[: length - 1]}…"
