"""What a run's folder adds to its predictions."""

import dataclasses

import pandas as pd

from skipflow_tf import files
from skipflow_tf.data.scale import ScoreScale
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.run_folder import RunFolder


@dataclasses.dataclass(frozen=True, eq=False)
class RunFacts:
    scale: ScoreScale | None = None
    groups: tuple[str, ...] = ()
    synthetic: bool = False
    histories: dict[int, pd.DataFrame] = dataclasses.field(default_factory=dict)


def read_run_facts(run: RunFolder) -> RunFacts:
    config = files.read_json(run.config_file)
    try:
        scale, data = ScoreScale(**config["scale"]), config["data"]
        groups, synthetic = tuple(map(str, data.get("groups") or ())), data["source"] == "sample"
    except (AttributeError, KeyError, TypeError, SkipFlowError) as error:
        raise SkipFlowError(
            f"{run.config_file}: is damaged, or is not a run's config ({error!r}). "
            "Copy the predictions to another folder to report on them alone."
        ) from error
    return RunFacts(scale, groups, synthetic, run.histories())
