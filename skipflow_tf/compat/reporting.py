"""Reports, from before `Report`."""

from collections.abc import Sequence
from pathlib import Path

from skipflow_tf.reporting.report import Report
from skipflow_tf.reporting.report_data import ReportData
from skipflow_tf.reporting.verdict import Verdict


def write_report(path: Path, data: ReportData) -> Verdict:
    return write_reports(path, data.title, [data])[0]


def write_reports(path: Path, title: str, prompts: Sequence[ReportData]) -> list[Verdict]:
    report = Report(title, prompts)
    report.write_page(Path(path))
    return report.verdicts
