"""How much of a row's distance from SkipFlow lies in ranking essays, and how much in spread."""

from collections.abc import Sequence

from reproduce.scores import CellScores, label_of, mean_of, naming
from reproduce.sheet import Sheet, fixed, signed

_REFERENCE = "skipflow_tensor"
_MEASURES = ("test_correlation", "test_qwk", "test_qwk_calibrated")


def ranking_and_spread(scores: CellScores, models: Sequence[str]) -> Sheet | None:
    """Of the models whose cells all have the measures, which older cells lack."""
    figures = {}
    for model in models:
        means = [mean_of(scores.measured(name, model, scores.prompts)) for name in _MEASURES]
        if len(found := [mean for mean in means if mean is not None]) == len(means):
            figures[model] = found
    if not figures:
        return None
    reference = _REFERENCE if _REFERENCE in figures else next(iter(figures))
    _, its_qwk, its_calibrated = figures[reference]
    rows = []
    for model, (correlation, qwk, calibrated) in figures.items():
        whole, ranking = qwk - its_qwk, calibrated - its_calibrated
        parts = [""] * 3 if model == reference else map(signed, (whole, ranking, whole - ranking))
        rows.append([label_of(model), *map(fixed, (correlation, qwk, calibrated)), *parts])
    header = ["Model", "Correlation", "QWK", "Calibrated QWK", "Difference", "Ranking", "Spread"]
    notes = [
        f"Means over the test essays of {naming('prompt', scores.prompts)} and",
        f"{naming('fold', scores.folds)}. Calibrating gives a model's scores the mean and spread",
        "of the human scores of the dev essays. The difference is a row's QWK minus that of",
        f"{label_of(reference)}. Ranking is the part that is left after both are calibrated,",
        "and spread is the rest.",
    ]
    return Sheet(header, rows, notes, warning=scores.warning)
