"""A finished run in a few lines, which `run` prints at the end."""

from typing import Any

from skipflow_tf import paper
from skipflow_tf.training.run import Run


def describe(run: Run) -> str:
    metrics, dataset = run.files.metrics(), run.dataset
    folds, model = metrics["folds"], run.configs[0].model
    origin = {"asap": "ASAP ", "sample": "SYNTHETIC sample ", "own": ""}[dataset.source]
    lines = [
        f"{model} on {origin}{dataset.name}: {len(dataset.essays):,} essays, scored "
        f"{dataset.essays.scale}, {dataset.fold_source} folds",
        "  fold  dev QWK  test QWK  best epoch",
    ]
    for fold in folds:
        epochs = ", ".join(map(str, fold["best_epochs"])) or "-"
        lines.append(f"  {fold['fold']:>4}  {_figures(fold, 'dev_qwk', 'test_qwk')}  {epochs:>10}")
    lines.append(f"  mean  {_figures(metrics, 'dev_qwk', 'qwk')}{_beside(run)}")
    lines += _why_not_comparable(run, len(folds))
    if coverages := [fold["coverage"] for fold in folds if fold["coverage"] is not None]:
        share = sum(coverages) / len(coverages)
        lines.append(f"Pretrained vectors cover {share:.1%} of the vocabulary.")
    if "verdict" in metrics:
        lines.append(f"Verdict: {metrics['verdict']}.")
        lines += [f"  - {finding}" for finding in metrics["findings"]]
    lines.append(f"Scorer: {run.folder}\nReport: {run.files.report_file}")
    return "\n".join(lines)


def _figures(row: dict[str, Any], dev: str, test: str) -> str:
    dev, test = ("n/a" if row[name] is None else f"{row[name]:z.3f}" for name in (dev, test))
    return f"{dev:>7}  {test:>8}"


def _papers_qwk(run: Run) -> float | None:
    dataset, model = run.dataset, run.configs[0].model
    if dataset.source != "asap" or model not in paper.TABLE_2:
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
