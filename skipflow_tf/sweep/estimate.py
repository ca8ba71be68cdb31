"""How long the cells of a sweep will take."""

import collections
import statistics
from collections.abc import Sequence

from skipflow_tf.sweep.plan import Cell, Plan
from skipflow_tf.sweep.records import Record

# Rough figures for one core, used only where no cell of a model has been timed.
_SECONDS_PER_WORD = 4e-6  # For one epoch of a 50-unit LSTM.
_SECONDS_TO_TRACE = 6.0
_LAYER_COST = {None: 0.4, "rnn": 0.5, "gru": 1.0, "lstm": 1.0, "att_lstm": 5.0}
_EASE_EPOCHS = 10  # Fitting EASE costs about as much as this many of the LSTM's epochs.


def estimate(
    plan: Plan, cells: Sequence[Cell], timed: Sequence[Record]
) -> list[tuple[float, bool]]:
    """For each cell its seconds, and whether they come from `timed` cells of the same model."""
    words = {
        prompt: sum(len(text.split()) for text in dataset.essays.texts_at(dataset.folds[0].train))
        for prompt, dataset in plan.datasets.items()
    }
    peers = collections.defaultdict(list)
    for record in timed:
        if record.prompt in words and record.data_source == plan.datasets[record.prompt].source:
            peers[record.model].append(record)

    estimates = []
    for cell in cells:
        known = peers[cell.config.model]
        if known := [record for record in known if record.prompt == cell.prompt] or known:
            seconds = [_scaled(r, cell) * words[cell.prompt] / words[r.prompt] for r in known]
            estimates.append((statistics.mean(seconds), True))
        else:
            estimates.append((_rough(cell, words[cell.prompt]), False))
    return estimates


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def _scaled(record: Record, cell: Cell) -> float:
    """The seconds that `record` would have taken under the cell's limit on epochs."""
    config, settings = cell.config, record.settings
    if not record.epoch_seconds:
        return record.seconds
    members = settings.get("ensemble", 1)
    stops_alike = config.patience and config.patience == settings.get("patience")
    epochs = min(config.epochs, record.epochs / members) if stops_alike else config.epochs
    overhead = max(record.seconds - record.epochs * record.epoch_seconds, 0) / members
    return config.ensemble * (overhead + epochs * record.epoch_seconds)


def _rough(cell: Cell, words: int) -> float:
    config, epoch = cell.config, words * _SECONDS_PER_WORD
    if "epochs" not in config.settings():
        return _EASE_EPOCHS * epoch
    layers = config.variant.depth * (1 + config.variant.bidirectional)
    epoch *= _LAYER_COST[config.variant.cell] * layers * (config.units / 50) ** 1.3
    return config.ensemble * (_SECONDS_TO_TRACE + config.epochs * epoch)
