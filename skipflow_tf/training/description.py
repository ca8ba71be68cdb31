"""A finished run in a few lines, which `run` prints at the end."""

from collections.abc import Iterator
from typing import Any

from skipflow_tf import paper
from skipflow_tf.data.asap_traits import OVERALL
from skipflow_tf.run_folder import RunFolder
from skipflow_tf.training.run import Run


def describe(run: Run) -> str:
    metrics, dataset = run.files.metrics(), run.dataset
    folds, model = metrics["folds"], run.configs[0].model
    origin = {"asap": "ASAP ", "sample": "SYNTHETIC sample ", "own": ""}[dataset.source]
    scored = f"{len(run.traits)} traits" if run.traits else f"scored {dataset.essays.scale}"
    lines = [
        f"{model} on {origin}{dataset.name}: {len(dataset.essays):,} essays, {scored}, "
        f"{dataset.fold_source} folds",
        *(_by_trait if run.traits else _by_fold)(run, metrics),
    ]
    lines += _why_not_comparable(run, len(folds))
    if coverages := [fold["coverage"] for fold in folds if fold["coverage"] is not None]:
        share = sum(coverages) / len(coverages)
        lines.append(f"Pretrained vectors cover {share:.1%} of the vocabulary.")
    return "\n".join([*lines, *verdict_and_files(run.files, with_findings=not run.traits)])


def verdict_and_files(folder: RunFolder, with_findings: bool) -> Iterator[str]:
    """The findings of several traits or prompts are too many to print. The cautions never are."""
    if "verdict" in (metrics := folder.metrics()):
        yield f"Verdict: {metrics['verdict']}."
        if with_findings:
            yield from (f"  - {finding}" for finding in metrics["findings"])
        yield from (f"  {caution}" for caution in metrics.get("cautions", ()))
    yield f"Scorer: {folder.path}"
    yield f"Report: {folder.report_file}"
    if folder.essays_file.exists():
        yield f"Its essays, not for sharing: {folder.essays_file}"


def _by_fold(run: Run, metrics: dict[str, Any]) -> Iterator[str]:
    yield "  fold  dev QWK  test QWK  best epoch"
    for fold in metrics["folds"]:
        epochs = ", ".join(map(str, fold["best_epochs"])) or "-"
        yield f"  {fold['fold']:>4}  {_figures(fold, 'dev_qwk', 'test_qwk')}  {epochs:>10}"
    yield f"  mean  {_figures(metrics, 'dev_qwk', 'qwk')}{_beside(run)}"


def _by_trait(run: Run, metrics: dict[str, Any]) -> Iterator[str]:
    width = max(len("trait"), *(len(str(each.dataset.trait)) for each in run.traits))
    yield f"  {'trait':<{width}}  dev QWK  test QWK  verdict"
    for each in run.traits:
        own = each.files.metrics()
        figures = _figures(own, "dev_qwk", "qwk")
        yield f"  {each.dataset.trait:<{width}}  {figures}  {own['verdict']}"
    folds = f"{len(metrics['folds'])} of {len(run.dataset.folds)} folds"
    yield f"  {'mean':<{width}}  {_figures(metrics, 'dev_qwk', 'qwk')}  ({folds})"


def _figures(row: dict[str, Any], dev: str, test: str) -> str:
    dev, test = ("n/a" if row[name] is None else f"{row[name]:z.3f}" for name in (dev, test))
    return f"{dev:>7}  {test:>8}"


def _papers_qwk(run: Run) -> float | None:
    dataset, model = run.dataset, run.configs[0].model
    if (
        dataset.source != "asap"
        or dataset.trait not in (None, OVERALL)
        or model not in paper.TABLE_2
    ):
        return None
    return paper.TABLE_2[model][int(dataset.prompt or 0)]


def _beside(run: Run) -> str:
    if run.dataset.source == "sample":
        return "  (synthetic data: not comparable with the paper)"
    return f"  (the paper: {qwk:.3f})" if (qwk := _papers_qwk(run)) else ""


def _why_not_comparable(run: Run, folds: int) -> list[str]:
    if not _papers_qwk(run):
        return []
    if run.dataset.fold_source != "standard":
        return ["These are not the standard folds, so the QWK does not compare with the paper's."]
    if folds < len(run.dataset.folds):
        return [f"The paper's figure is the mean of all five standard folds; this run has {folds}."]
    return []
