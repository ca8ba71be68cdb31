"""How long the cells of a sweep will take."""

import collections
import statistics
from collections.abc import Sequence

from skipflow_tf.sweep.plan import Cell, Plan
from skipflow_tf.sweep.records import Record
from skipflow_tf.training.forecast import rough_seconds, training_words


def estimate(
    plan: Plan, cells: Sequence[Cell], timed: Sequence[Record]
) -> list[tuple[float, bool]]:
    """For each cell its seconds, and whether they come from `timed` cells of the same model."""
    words = {prompt: training_words(dataset) for prompt, dataset in plan.datasets.items()}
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
            estimates.append((rough_seconds(cell.config, words[cell.prompt]), False))
    return estimates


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
