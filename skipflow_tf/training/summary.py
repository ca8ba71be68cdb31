"""Joins a run's finished folds: its predictions, its scorer, its report and its summary."""

import dataclasses
import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from skipflow_tf import paper
from skipflow_tf.data.asap_traits import OVERALL
from skipflow_tf.data.dataset import Essays, ScoreScale
from skipflow_tf.evaluation.measures import doubt
from skipflow_tf.models import has_scorer, scorer_kind_of
from skipflow_tf.models.card import TraitCard, margin_of, margins_of
from skipflow_tf.readers import table_writer
from skipflow_tf.reporting.report import Report
from skipflow_tf.reporting.report_data import ReportData
from skipflow_tf.reporting.score_columns import TRAINING_MARK
from skipflow_tf.reporting.score_scales import doubt_zeros
from skipflow_tf.serving.norms import fit_norms
from skipflow_tf.serving.scorer import RunModel, judge
from skipflow_tf.storage import checksum, files
from skipflow_tf.storage.run_folder import RunFolder, report_inputs
from skipflow_tf.text.reading import Reading
from skipflow_tf.training.fold import card_of, checks_of, trait_cards
from skipflow_tf.training.run import Run, versions

SPREAD_SAMPLE = 1000  # Essays on which the usual disagreement between the folds is measured.
SPREAD_PERCENTILE = 99.5
ORIGINS = {"asap": "ASAP ", "sample": "SYNTHETIC sample ", "own": ""}


def summarise(run: Run, reading: Reading, hide_text: bool) -> None:
    """Writes what is out of date: all after a new fold, the report after new groups or raters."""
    folds, parts = run.finished_folds(), run.traits or [run]
    raters = "".join(_raters_and_groups_checksum(part.dataset.essays) for part in parts)
    inputs = report_inputs(hide_text, raters)
    if run.is_summarised() and all(each.files.is_reported(inputs) for each in (run, *run.traits)):
        return
    for trait in run.traits:
        _lay_out(trait, run, folds)
    held_out = [_test_scores(part, folds) for part in parts]
    if has_scorer(run.configs[0]) and not run.files.is_summarised():
        _export_mean(run, reading, folds, held_out)
    pairs = list(zip(parts, held_out, strict=True))
    data = [_report_data(part, folds, scores) for part, scores in pairs]
    report = Report(_title(run), data, hide_text)
    for number, (part, scores) in enumerate(pairs):
        # With the column that may name tasks, the predictions alone give the same verdict.
        pooling, groups = report.analyses[number].pooling, dict(data[number].groups)
        if pooling and pooling.column in data[number].other_columns:
            groups[pooling.column] = data[number].other_columns[pooling.column]
        write_predictions(part.files, with_groups(_predictions(part, scores), groups))
        _finish_run(part, report.part(number), inputs)
    if run.traits:
        _finish_run(run, report, inputs)


def describe(run: Run) -> str:
    """A finished run in a few lines, which `run` prints at the end."""
    metrics, dataset = run.files.metrics(), run.dataset
    folds, model = metrics["folds"], run.configs[0].model
    scored = f"{len(run.traits)} traits" if run.traits else f"scored {dataset.essays.scale}"
    lines = [
        f"{model} on {ORIGINS[dataset.source]}{dataset.name}: {len(dataset.essays):,} essays, "
        f"{scored}, {dataset.fold_source} folds",
        *(_by_trait if run.traits else _by_fold)(run, metrics),
    ]
    lines += _why_not_comparable(run, len(folds))
    if vocabulary := _vocabulary(run):
        lines.append(f"Vocabulary: {vocabulary}.")
    if coverages := [fold["coverage"] for fold in folds if fold["coverage"] is not None]:
        share = sum(coverages) / len(coverages)
        lines.append(f"Pretrained vectors cover {share:.1%} of the vocabulary.")
    return "\n".join([*lines, *verdict_and_files(run.files, with_findings=not run.traits)])


def verdict_and_files(folder: RunFolder, with_findings: bool) -> Iterator[str]:
    """The findings of several traits or prompts are too many to print. The cautions never are."""
    metrics = folder.metrics()
    yield f"Verdict: {metrics['verdict']}."
    if with_findings:
        yield from (f"  - {finding}" for finding in metrics["findings"])
    yield from (f"  {caution}" for caution in metrics["cautions"])
    yield f"{'Predictions' if folder.lacks_scorer() else 'Scorer'}: {folder.path}"
    yield f"Report: {folder.report_file}"
    if folder.essays_file.exists():
        yield f"Its essays, not for sharing: {folder.essays_file}"


def finish(
    folder: RunFolder, config: dict, metrics: dict, report: Report, inputs: dict[str, Any]
) -> None:
    """Writes the report, notes the `inputs` that it was made from, and marks the run finished."""
    report.save(folder.report_file, overwrite=True)
    files.write_json(folder.config_file, config | {"report": inputs})
    files.write_json(folder.metrics_file, metrics | report.in_brief())


def write_predictions(folder: RunFolder, columns: Mapping[str, Sequence]) -> None:
    with table_writer(folder.predictions_file, list(columns)) as writer:
        for cells in zip(*columns.values(), strict=True):
            writer.write(cells)


def with_groups(columns: dict[str, Any], groups: Mapping[str, Sequence[str]]) -> dict[str, Any]:
    return columns | {f"input_{n}" if n in columns else n: each for n, each in groups.items()}


def _lay_out(trait: Run, whole: Run, folds: list[int]) -> None:
    """Makes a trait's folder anew, from the folds that the traits share."""
    trait.files.clear()
    files.write_json(trait.files.config_file, trait.describe())
    for fold in folds:
        whole.files.fold(fold, trait.folder.name).copy_to(trait.fold_folder(fold))


def _finish_run(run: Run, report: Report, inputs: dict[str, Any]) -> None:
    config = run.files.config()
    config["data"]["groups"] = list(run.dataset.essays.groups)
    finish(run.files, config, _metrics(run, run.finished_folds()), report, inputs)


def _title(run: Run) -> str:
    return f"{run.configs[0].model} on {run.dataset.name}"


def _raters_and_groups_checksum(essays: Essays) -> str:
    second = None if essays.second_scores is None else essays.second_scores.tolist()
    columns = [second, essays.groups, essays.other_columns]
    return hashlib.sha256(json.dumps(columns).encode()).hexdigest()


def _test_scores(run: Run, folds: list[int]) -> pd.DataFrame:
    tables = (
        run.files.fold(k).test_scores(run.dataset.folds[k].test).assign(fold=k) for k in folds
    )
    table, essays = pd.concat(tables).sort_values("row"), run.dataset.essays
    human, raw = essays.scores[table["row"]], table["raw_score"].to_numpy()
    margins = margin_of(human, raw), None, margins_of(human, raw, essays.scale)
    ends = judge(raw, TraitCard(None, essays.scale, *margins))  # As the run's scorer sets them.
    return table.assign(low=ends["low"], high=ends["high"])


def _export_mean(
    run: Run, reading: Reading, folds: list[int], held_out: list[pd.DataFrame]
) -> None:
    """The run's scorer. `held_out` has each trait's test scores."""
    dataset, essays, config = run.dataset, run.dataset.essays, run.configs[0]
    kind = scorer_kind_of(config)
    engine = kind.join([kind.load(run.fold_folder(fold), config) for fold in folds], dataset.scales)
    shuffled = np.random.default_rng(0).permutation(len(essays))
    rows = np.sort(np.concatenate([dataset.folds[fold].test for fold in folds]))
    raw = np.full((len(rows), len(dataset.traits)), np.nan)
    for column, (trait, own) in enumerate(zip(dataset.traits, held_out, strict=True)):
        raw[np.isin(rows, trait.rows), column] = own["raw_score"]
    with ThreadPoolExecutor(1) as pool:  # TensorFlow releases the GIL.
        scoring = pool.submit(engine.read, essays.texts_at(shuffled[:SPREAD_SAMPLE]))
        checks = checks_of(reading, None, engine.mends)
        norms = fit_norms(engine, reading, rows, raw, np.setdiff1d(shuffled, rows))
        sample = scoring.result()
    spread = np.nanpercentile(sample.spread, SPREAD_PERCENTILE, axis=0) if folds[1:] else None
    traits, rules = trait_cards(dataset, rows, raw, spread), run.files.config()["text_rules"]
    if rules < 2:  # Such a run had one margin for all its scores, and keeps its intervals.
        traits = tuple(dataclasses.replace(trait, margins=()) for trait in traits)
    card = card_of(config, reading, [dataset.folds[k] for k in folds], engine, traits, sample.words)
    card = dataclasses.replace(card, text_rules=rules)
    RunModel(engine, card, checks, norms).save(run.folder / card.engine, overwrite=True)


def _predictions(run: Run, held_out: pd.DataFrame) -> dict[str, Any]:
    essays, rows = run.dataset.essays, held_out["row"].to_numpy()
    scores = essays.scale.nearest(held_out["raw_score"])
    columns: dict[str, Any] = {
        "essay_id": [essays.ids[row] for row in rows],
        "fold": held_out["fold"].tolist(),
        "human_score": essays.scores[rows].tolist(),
        "score": scores.tolist(),
        "raw_score": held_out["raw_score"].tolist(),
        **{name: held_out[name].tolist() for name in ("words", "low", "high")},
    }
    if essays.scale.labels:
        columns["label"] = essays.scale.labels_of(scores)
    if essays.second_scores is not None:
        columns["second_score"] = essays.second_scores[rows].tolist()
    if (flagged := _review(held_out, essays.scale)["flagged"]) is not None:
        columns["needs_review"] = flagged.astype(bool).tolist()
        columns["review_priority"] = held_out["review_priority"].tolist()
    return columns


def _report_data(run: Run, folds: list[int], held_out: pd.DataFrame) -> ReportData:
    dataset, essays, rows = run.dataset, run.dataset.essays, held_out["row"].to_numpy()
    config, human = run.configs[0], essays.scores[rows]
    second = None if essays.second_scores is None else essays.second_scores[rows]
    raters = ["The first rater's column", "The second rater's column"]
    others = {k: v for k, v in essays.other_columns.items() if not TRAINING_MARK.fullmatch(k)}

    def held_out_of(columns: Mapping[str, Sequence[str]]) -> dict[str, list[str]]:
        return {name: [values[row] for row in rows] for name, values in columns.items()}

    return ReportData(
        title=_title(run),
        scale=essays.scale,
        ids=[essays.ids[row] for row in rows],
        human=human,
        raw=held_out["raw_score"].to_numpy(),
        second=second,
        groups=held_out_of(essays.groups),
        words=held_out["words"].to_numpy(),
        folds=held_out["fold"].to_numpy(),
        texts=essays.texts_at(rows),
        histories=run.files.histories(),
        facts={
            "Model": config.variant.label,
            "Settings": ", ".join(
                f"{k}={_without_folder(v)}" for k, v in config.settings().items()
            ),
            **({"Vocabulary": vocabulary} if (vocabulary := _vocabulary(run)) else {}),
            "Folds": f"{len(folds)} of {len(dataset.folds)}, {dataset.fold_source}",
            "Data checksum": dataset.checksum()[:16],
            "Trained with": ", ".join(f"{name} {number}" for name, number in versions().items()),
        },
        synthetic=dataset.source == "sample",
        other_columns=held_out_of(others),
        doubts=() if second is None else doubt_zeros(human, second, essays.scale, raters),
        part=dataset.trait or "",
        scorers=[checksum.of_run(run.files)] * len(rows),
        inside=((held_out["low"] <= human) & (human <= held_out["high"])).to_numpy(),
        **_review(held_out, essays.scale),
    )


def _vocabulary(run: Run) -> str:
    """The sizes that its networks really had, if those fell short of the setting."""
    results = (run.files.fold(fold).result() for fold in run.finished_folds())
    sizes = sorted({size for result in results if (size := result.get("vocabulary_size"))})
    if not sizes or sizes[0] >= (limit := run.configs[0].vocabulary_size):
        return ""
    text = f"{sizes[0]:,}{f' to {sizes[-1]:,}' * (len(sizes) > 1)} of at most {limit:,} tokens"
    if (fewest := run.dataset.essays.fewest_sharing) > 1:
        text += f", without those that under {fewest} essays have (see `keep_rare_words`)"
    return text


def _without_folder(setting: object) -> object:
    """A report is for sharing, and the path to a file of word vectors may name its owner."""
    return Path(setting).name if isinstance(setting, str) and Path(setting).anchor else setting


def _review(held_out: pd.DataFrame, scale: ScoreScale) -> dict[str, Any]:
    """As each fold's own scorer had it. Where that is not known, the raw scores rank."""
    if held_out["review_priority"].notna().all():
        flagged, priority = held_out[["needs_review", "review_priority"]].to_numpy(float).T
        return {"flagged": flagged, "priority": priority}
    raw = held_out["raw_score"].to_numpy()
    return {"flagged": None, "priority": doubt(raw, raw, 0, scale)}


def _metrics(run: Run, folds: list[int]) -> dict[str, Any]:
    results = [run.files.fold(fold).result() for fold in folds]

    def mean(name: str) -> float | None:
        values = [result[name] for result in results]
        return None if None in values else float(np.mean(values))

    return {
        "qwk": mean("test_qwk"),
        "dev_qwk": mean("dev_qwk"),
        "synthetic": run.dataset.source == "sample",
        "folds": results,
    }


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
