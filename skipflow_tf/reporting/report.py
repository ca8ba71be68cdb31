"""A whole report, from scores in memory or in a file, as text, data or a page."""

import collections
import copy
import dataclasses
import logging
import math
import statistics
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from skipflow_tf.data.scores import ScaleLike, as_scale
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.evaluation.subgroups import FALSE_ALARMS
from skipflow_tf.keywords import from_python
from skipflow_tf.readers import CellValue, Row, Source, Table, check_output
from skipflow_tf.reporting import page
from skipflow_tf.reporting.analysis import Analysis, analyse
from skipflow_tf.reporting.checks import OUTCOMES, worst
from skipflow_tf.reporting.comparison import compare_systems
from skipflow_tf.reporting.privacy import with_students_unnamed
from skipflow_tf.reporting.report_data import ReportData
from skipflow_tf.reporting.score_columns import Columns
from skipflow_tf.reporting.score_table import read_parts, read_score_table
from skipflow_tf.reporting.verdict import Verdict, judge
from skipflow_tf.storage import files
from skipflow_tf.storage.files import user_path
from skipflow_tf.storage.run_folder import essays_beside

logger = logging.getLogger(__name__)

Column = Iterable[Any]
_CHECK_KEYS = "question measure threshold estimate outcome essays_needed too_close"


class Report:
    """Judges each part (a prompt, trait or system, or the only one). The worst is the verdict.

    None of its forms holds an essay or an id. Those go in a second page, unless `hide_text`.
    """

    def __init__(self, title: str, parts: Sequence[ReportData], hide_text: bool = False) -> None:
        self.title, self.hide_text = title, hide_text
        self.analyses = [
            analyse(with_students_unnamed(data), FALSE_ALARMS / len(parts)) for data in parts
        ]
        self.verdicts = [judge(analysis) for analysis in self.analyses]
        self.comparisons = compare_systems(dict(zip(self.analyses, self.verdicts, strict=True)))
        self.synthetic = any(data.synthetic for data in parts)

    def part(self, number: int) -> "Report":
        """One of its parts by itself, judged as it is here."""
        alone, own = copy.copy(self), slice(number, number + 1)
        alone.analyses, alone.verdicts = self.analyses[own], self.verdicts[own]
        alone.title, alone.comparisons = alone.analyses[0].data.title, []
        return alone

    @property
    def verdict(self) -> str:
        """One of "met", "missed" and "not settled"."""
        return OUTCOMES[worst(verdict.status for verdict in self.verdicts)]

    @property
    def systems(self) -> dict[str, str]:
        """The verdict of each system that is compared."""
        statuses = collections.defaultdict(list)
        for analysis, verdict in zip(self.analyses, self.verdicts, strict=True):
            statuses[analysis.data.system].append(verdict.status)
        return {name: OUTCOMES[worst(each)] for name, each in statuses.items() if name}

    @property
    def cautions(self) -> list[str]:
        """What to know beside the verdict. One that is true of only some parts names them."""
        true_of = collections.defaultdict(list)
        for analysis, verdict in zip(self.analyses, self.verdicts, strict=True):
            for caution in verdict.cautions:
                true_of[caution].append(analysis.data.label)
        return [
            caution if len(parts) == len(self.verdicts) else f"{'; '.join(parts)}: {caution}"
            for caution, parts in true_of.items()
        ]

    @property
    def qwk(self) -> float:
        """QWK of the rounded scores on all essays; with several parts, the mean of theirs."""
        return statistics.fmean(each.estimates["rounded"]["qwk"].value for each in self.analyses)

    @property
    def measures(self) -> pd.DataFrame:
        """`value`, `low` and `high`, as in `.loc["rounded", "qwk"]`; by part first, if several."""
        rows = [
            (analysis.data.title, scores, measure, found.value, found.low, found.high)
            for analysis in self.analyses
            for scores, estimates in analysis.estimates.items()
            for measure, found in estimates.items()
        ]
        index = ["part", "scores", "measure"]
        table = pd.DataFrame(rows, columns=[*index, "value", "low", "high"])
        table = table.set_index(index).sort_index()
        return table if self.analyses[1:] else table.droplevel("part")

    def in_brief(self) -> dict[str, Any]:
        """The verdict, with all that must go wherever it goes."""
        findings = [
            f"{analysis.data.label}: {finding}" if self.analyses[1:] else str(finding)
            for analysis, verdict in zip(self.analyses, self.verdicts, strict=True)
            for finding in verdict.findings
        ]
        return _plain({"verdict": self.verdict, "findings": findings, "cautions": self.cautions})

    def to_dict(self) -> dict[str, Any]:
        """What report.json holds: no single essay's scores, and None for what is undefined."""
        whole = self.in_brief() | {"title": self.title, "synthetic": self.synthetic}
        whole["systems"] = self.systems
        parts = list(map(_figures, self.analyses, self.verdicts))
        return _plain(whole | {"parts": parts, "comparisons": self.comparisons})

    @staticmethod
    def files_at(path: str | Path) -> list[Path]:
        """The files that `save(path)` replaces: the JSON, or the page and then its essays.

        The essays' file counts even with `hide_text`, which removes an earlier one.
        """
        path = user_path(path)
        if path.suffix.lower() == ".json":
            return [path]
        if path.suffix.lower() in (".html", ".htm"):
            return [path, essays_beside(path)]
        raise SkipFlowError(f"{path}: end it in .html for a page, or in .json.")

    @from_python
    def save(self, path: str | Path, overwrite: bool = False) -> None:
        """Writes JSON or a page, as the suffix says. A page has its essays in STEM_essays.html."""
        path, *beside = self.files_at(path)
        for each in (path, *beside):
            check_output(each, overwrite=overwrite)
        if beside:
            self._write_pages(path, *beside)
        else:
            files.write_json(path, self.to_dict())

    def _write_pages(self, path: Path, essays: Path) -> None:
        parts = list(map(page.lay_out, self.analyses, self.verdicts))
        page.write_page(path, "page.html", report=self, parts=parts, essays_name=essays.name)
        if not self.hide_text:
            page.write_private_page(
                essays, "essays.html", report=self, parts=parts, page_name=path.name
            )
        elif essays.is_file():  # It would pass for a part of this report.
            essays.unlink()
            logger.warning("Removed %s, which went with the report that was replaced.", essays)

    def __repr__(self) -> str:
        lines = [
            f"{each.part}{'. ' * bool(each.part)}{each.decision}\n  {each.summary}"
            for each in self.comparisons
        ]
        for analysis, verdict in zip(self.analyses, self.verdicts, strict=True):
            lines.append(f"{analysis.data.title}{' (synthetic data)' * analysis.data.synthetic}")
            lines.append(f"  {verdict.headline}.")
            lines += [f"  - {finding}" for finding in verdict.findings]
            lines += [f"  {line}" for line in (verdict.figures, *verdict.cautions)]
            lines += [f"  {analysis.review.summary}"] if analysis.review else []
            lines += [f"  Scorer: {name}" for name in list(analysis.data.scorer_counts)[:3]]
        each = ", ".join(f"“{name}” {verdict}" for name, verdict in self.systems.items())
        return "\n".join([*lines, f"Verdict: {each or self.verdict}."])


def evaluate(
    human: Column,
    system: Column | Mapping[str, Column] | pd.DataFrame,
    scale: ScaleLike | None = None,
    *,
    second_rater: Column | None = None,
    raters: Column | pd.DataFrame | None = None,
    groups: Column | Mapping[str, Column] | pd.DataFrame | None = None,
    prompts: Column | None = None,
    texts: Column | None = None,
    ids: Column | None = None,
    unscored: CellValue | Sequence[CellValue] = (),
    title: str = "Scores",
    hide_text: bool = False,
) -> Report:
    """Judges a system's scores against human ones, as the `report` command does.

    Each of the columns is a list, an array or a Series with one entry for each essay, in the same
    order. Scores are numbers or labels, and None or NaN is a missing one.

    system         Its scores. Several by name are compared, each with the first.
    scale          "1:6", (1, 6), (1, 6, 0.5), or labels, lowest first. Inferred if None.
    second_rater   An independent second rating of some or all essays.
    raters         Who gave each human score. A DataFrame's second column names the second rater.
    groups         Subgroups to check for fairness: one column, or several by name.
    prompts        Gives each prompt its own scale and verdict.
    texts, ids     For the length-only baseline, and the file of the largest disagreements.
    unscored       Codes that mean "no score".
    hide_text      Makes `save` leave that file out.
    """
    if groups is None or not isinstance(groups, Mapping | pd.DataFrame):
        groups = {} if groups is None else {getattr(groups, "name", None) or "group": groups}
    who = [raters[name] for name in raters] if isinstance(raters, pd.DataFrame) else [raters]
    by_rater = {f"raters {k}": each for k, each in enumerate(who, 1) if each is not None}
    others = {"second_rater": second_rater, "texts": texts, "ids": ids, "prompts": prompts}
    roles = {"human": human} | others | by_rater
    named = system if isinstance(system, Mapping | pd.DataFrame) else {"system": system}
    systems = {f"{name}{' system' * (name in roles)}": each for name, each in named.items()}
    if not systems:
        raise SkipFlowError("There is no system to evaluate.")
    first, *rivals = systems
    roles |= systems
    given = {role: column for role, column in roles.items() if column is not None}
    by_group = {f"{name}{' group' * (name in roles)}": each for name, each in groups.items()}
    second, text, essay_id, prompt = (role if role in given else None for role in others)
    columns = Columns("human", first, second, text, essay_id, prompt, raters=(*by_rater,))
    columns = dataclasses.replace(columns, groups=(*by_group,), rivals=(*rivals,))
    table, codes = _table(title, given | by_group), np.ravel(np.array(unscored, object)).tolist()
    scale = None if scale is None else as_scale(scale)
    parts = read_parts(table, title, {"": columns}, scale, codes, split=True)
    return Report(title, parts, hide_text)


def evaluate_table(
    path: Source | Sequence[Source],
    columns: Columns | None = None,
    scale: ScaleLike | None = None,
    *,
    hide_text: bool = False,
    unscored: Sequence[CellValue] = (),
    encoding: str | None = None,
) -> Report:
    """Judges the scores in a table, or in a run's folder. Columns not given are inferred.

    Several tables are read as one. Runs, or scorings of the same essays, are compared.
    """
    scale = None if scale is None else as_scale(scale)
    title, parts = read_score_table(path, columns or Columns(), scale, unscored, encoding)
    return Report(title, parts, hide_text)


def _table(name: str, given: dict[str, Any]) -> Table:
    """Its rows are numbered from 0, as the caller's are."""
    cells = {role: _cells(role, column) for role, column in given.items()}
    essays = len(cells["human"])
    for role, column in cells.items():
        if len(column) != essays:
            raise SkipFlowError(f"{role} has {len(column):,} entries, but human has {essays:,}.")
    if not essays:
        raise SkipFlowError("There are no scores to evaluate.")
    indexes = [(role, each.index) for role, each in given.items() if isinstance(each, pd.Series)]
    for role, index in indexes[1:]:
        if not index.equals(indexes[0][1]) and set(index) == set(indexes[0][1]):
            raise SkipFlowError(
                f"{indexes[0][0]} and {role} have the same index in different orders. Align them "
                "with reindex(), or pair them by position with to_numpy()."
            )
    rows = [Row(row, {role: each[row] for role, each in cells.items()}) for row in range(essays)]
    return Table(name, list(cells), rows.__iter__)


def _cells(role: str, column: Any) -> list[CellValue]:
    is_column = isinstance(column, Iterable) and not isinstance(column, str | Mapping | set)
    values = np.array(column if hasattr(column, "shape") or not is_column else [*column], object)
    if values.ndim == 0 or values.size != len(values):  # Keras predicts [essays, 1].
        raise SkipFlowError(f"{role} must be a list, array or Series with an entry for each essay.")
    return [None if pd.isna(value) else value for value in values.ravel().tolist()]


def _figures(analysis: Analysis, verdict: Verdict) -> dict[str, Any]:
    return {
        "title": analysis.data.title,
        "scorers": analysis.data.scorer_counts,
        "verdict": verdict.outcome,
        "headline": verdict.headline,
        "findings": list(map(str, verdict.findings)),
        "cautions": verdict.cautions,
        "essays": len(analysis.data.ids),
        "essays_needed": verdict.essays_needed,
        "left_out": analysis.rows - len(analysis.data.ids),
        "in_training": analysis.data.in_training,
        "double_scored": analysis.double_scored,
        "scale": analysis.data.scale,
        "checks": [{k: getattr(check, k) for k in _CHECK_KEYS.split()} for check in verdict.checks],
        "measures": analysis.estimates,
        "fold_qwks": analysis.fold_qwks,
        "pooling": analysis.pooling,
        "groups": analysis.groupings,
        "by_prompt": analysis.by_prompt,
        "raters": analysis.raters,
        "review": analysis.review,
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
