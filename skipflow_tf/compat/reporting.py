"""Reports, from before `Report` and `RunFolder`."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from skipflow_tf.reporting.report import Report
from skipflow_tf.reporting.report_data import ReportData
from skipflow_tf.reporting.run_facts import RunFacts, read_run_facts
from skipflow_tf.reporting.verdict import Verdict
from skipflow_tf.run_folder import RunFolder


def write_report(path: Path, data: ReportData) -> Verdict:
    return write_reports(path, data.title, [data])[0]


def write_reports(path: Path, title: str, prompts: Sequence[ReportData]) -> list[Verdict]:
    report = Report(title, prompts)
    report.write_page(Path(path))
    return report.verdicts


def read_run_folder(folder: Path) -> RunFacts:
    return read_run_facts(RunFolder(folder))


def read_histories(folder: Path) -> dict[int, pd.DataFrame]:
    return RunFolder(folder).histories()
