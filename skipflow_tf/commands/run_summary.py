"""What `run` prints at the end."""

from typing import Any

from skipflow_tf import files, paper
from skipflow_tf.training.run_folder import Run


def describe(run: Run) -> str:
    metrics, dataset = files.read_json(run.folder / "metrics.json"), run.dataset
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
    lines.append(f"  mean  {_figures(metrics, 'dev_qwk', 'qwk')}{_beside(run, len(folds))}")
    if coverages := [fold["coverage"] for fold in folds if fold["coverage"] is not None]:
        share = sum(coverages) / len(coverages)
        lines.append(f"Pretrained vectors cover {share:.1%} of the vocabulary.")
    lines.append(f"Scorer: {run.folder}\nReport: {run.folder / 'report.html'}")
    return "\n".join(lines)


def _figures(row: dict[str, Any], dev: str, test: str) -> str:
    dev, test = ("n/a" if row[name] is None else f"{row[name]:z.3f}" for name in (dev, test))
    return f"{dev:>7}  {test:>8}"


def _beside(run: Run, folds: int) -> str:
    dataset, model = run.dataset, run.configs[0].model
    if dataset.source == "sample":
        return "  (synthetic data: not comparable with the paper)"
    if dataset.source != "asap" or model not in paper.TABLE_2:
        return ""
    comparable = folds == len(dataset.folds) and dataset.fold_source == "standard"
    caveat = "" if comparable else ", over the five standard folds"
    return f"  (the paper: {paper.TABLE_2[model][int(dataset.prompt or 0)]:.3f}{caveat})"
