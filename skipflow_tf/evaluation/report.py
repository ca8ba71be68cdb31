"""A whole report, and its three forms: text, data and a page."""

import dataclasses
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from skipflow_tf import files
from skipflow_tf.data.tables.paths import user_path
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.evaluation import page
from skipflow_tf.evaluation.analysis import Analysis, analyse
from skipflow_tf.evaluation.checks import OUTCOMES
from skipflow_tf.evaluation.report_data import ReportData
from skipflow_tf.evaluation.subgroups import FALSE_ALARMS, SMALLEST_GROUP
from skipflow_tf.evaluation.verdict import Verdict, judge, worst


class Report:
    """Judges each part (a prompt, a trait or the only one) by itself. The worst is the verdict."""

    def __init__(self, title: str, parts: Sequence[ReportData]) -> None:
        self.title = title
        self.analyses = [analyse(data, SMALLEST_GROUP, FALSE_ALARMS / len(parts)) for data in parts]
        self.verdicts = [judge(analysis) for analysis in self.analyses]
        self.synthetic = any(data.synthetic for data in parts)

    @property
    def verdict(self) -> str:
        """One of "met", "missed" and "not settled"."""
        return OUTCOMES[worst(verdict.status for verdict in self.verdicts)]

    def to_dict(self) -> dict[str, Any]:
        """What report.json holds: no single essay's scores, and None for what is undefined."""
        whole = {"verdict": self.verdict, "title": self.title, "synthetic": self.synthetic}
        return _plain(whole | {"parts": list(map(_figures, self.analyses, self.verdicts))})

    def save(self, path: str | Path) -> None:
        """Writes a page or JSON, as the suffix says."""
        path = user_path(path)
        if path.suffix.lower() == ".json":
            files.write_json(path, self.to_dict())
        elif path.suffix.lower() in (".html", ".htm"):
            parts = list(map(page.lay_out, self.analyses, self.verdicts))
            page.write_page(path, "page.html", report=self, parts=parts)
        else:
            raise SkipFlowError(f"{path}: end it in .html for a page, or in .json.")

    def __repr__(self) -> str:
        lines = []
        for analysis, verdict in zip(self.analyses, self.verdicts, strict=True):
            lines.append(f"{analysis.data.title}{' (synthetic data)' * analysis.data.synthetic}")
            lines.append(f"  {verdict.headline}.")
            lines += [f"  - {finding}" for finding in verdict.findings]
            lines += [f"  {line}" for line in (verdict.figures, *verdict.cautions)]
        return "\n".join([*lines, f"Verdict: {self.verdict}."])


def write_report(path: Path, data: ReportData) -> Verdict:
    return write_reports(path, data.title, [data])[0]


def write_reports(path: Path, title: str, prompts: Sequence[ReportData]) -> list[Verdict]:
    report = Report(title, prompts)
    parts = list(map(page.lay_out, report.analyses, report.verdicts))
    page.write_page(Path(path), "page.html", report=report, parts=parts)
    return report.verdicts


def _figures(analysis: Analysis, verdict: Verdict) -> dict[str, Any]:
    fields = ("question", "measure", "threshold", "estimate", "outcome", "essays_needed")
    return {
        "title": analysis.data.title,
        "verdict": verdict.outcome,
        "headline": verdict.headline,
        "findings": list(map(str, verdict.findings)),
        "cautions": verdict.cautions,
        "essays": len(analysis.data.ids),
        "essays_needed": verdict.essays_needed,
        "left_out": analysis.rows - len(analysis.data.ids),
        "double_scored": analysis.double_scored,
        "scale": analysis.data.scale,
        "checks": [{name: getattr(check, name) for name in fields} for check in verdict.checks],
        "measures": analysis.estimates,
        "fold_qwks": analysis.fold_qwks,
        "pooling": analysis.pooling,
        "groups": analysis.groupings,
        "by_prompt": analysis.by_prompt,
    }


def _plain(value: Any) -> Any:
    """As strict JSON can hold it."""
    if dataclasses.is_dataclass(value):
        value = vars(value)
    if isinstance(value, dict):
        return {_plain(key): _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    return value.encode("utf-8", "replace").decode() if isinstance(value, str) else value
