"""What a run's folder adds to its predictions.csv."""

import dataclasses
from pathlib import Path

import pandas as pd

from skipflow_tf import files
from skipflow_tf.data.scale import ScoreScale
from skipflow_tf.data.tables import open_table, parse_number
from skipflow_tf.errors import SkipFlowError


@dataclasses.dataclass(frozen=True, eq=False)
class RunFolder:
    scale: ScoreScale | None = None
    groups: tuple[str, ...] = ()
    synthetic: bool = False
    histories: dict[int, pd.DataFrame] = dataclasses.field(default_factory=dict)


def read_run_folder(folder: Path) -> RunFolder:
    path = folder / "config.json"
    config = files.read_json(path)
    try:
        scale, data = ScoreScale(**config["scale"]), config["data"]
        groups, synthetic = tuple(map(str, data.get("groups") or ())), data["source"] == "sample"
    except (AttributeError, KeyError, TypeError, SkipFlowError) as error:
        raise SkipFlowError(
            f"{path}: is damaged, or is not a run's config ({error!r}). "
            "Copy the predictions to another folder to report on them alone."
        ) from error
    return RunFolder(scale, groups, synthetic, read_histories(folder))


def read_histories(folder: Path) -> dict[int, pd.DataFrame]:
    """Each fold's epochs. Of an ensemble, only its first member's, so that they make one curve."""
    histories = {
        int(number): _read_history(history)
        for history in folder.glob("fold_*/history.csv")
        if (number := history.parent.name.removeprefix("fold_")).isdecimal()
    }
    return dict(sorted(histories.items()))


def _read_history(path: Path) -> pd.DataFrame:
    table = open_table(path)
    rows = [[parse_number(cell) for cell in row.cells.values()] for row in table]
    history = pd.DataFrame(rows, columns=table.columns, dtype=float)
    return history[history["seed"] == history["seed"][0]] if rows and "seed" in history else history
