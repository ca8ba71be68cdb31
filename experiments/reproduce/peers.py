"""The recorded rows of Table 2 that a user's own model can fairly stand beside."""

from collections.abc import Sequence

from reproduce.recorded_recipes import closest_recipe
from reproduce.scores import CellScores
from skipflow_tf.settings.variants import CANDIDATES, TABLE_2, TUNED
from skipflow_tf.storage.migrate import with_added_settings
from skipflow_tf.training.choices import Choices
from skipflow_tf.training.sweep.plan import Arm, config_of
from skipflow_tf.training.sweep.records import Record


def cells_like(model: str, scores: CellScores, recorded: Sequence[Record]) -> list[Record]:
    """Those of `recorded` that are Table 2's, with the data and flags of one of `model`'s."""
    pairs = ((scores.find(model, record.prompt, record.fold), record) for record in recorded)
    return [other for own, other in pairs if own and other.model in TABLE_2 and _alike(own, other)]


def with_peers(scores: CellScores, alike: Sequence[Record]) -> tuple[CellScores, list[str]]:
    """`scores` with the rows that `alike` has whole, and their names."""
    firsts = {record.key(): record for record in reversed(alike)}  # A cell's first copy counts.
    found = CellScores(firsts.values(), scores.prompts, scores.folds)
    whole = [name for name in TABLE_2 if found.test_qwk(name, scores.prompts)]
    records = scores.records + [record for record in found.records if record.model in whole]
    return CellScores(records, scores.prompts, scores.folds), whole


def _alike(own: Record, other: Record) -> bool:
    """Whether the data and flags that gave `own` would also give `other`."""
    recipe, flags = closest_recipe(own)
    if recipe in CANDIDATES:  # Then it is fair to meet each row with that row's best candidate.
        recipe = TUNED
    wanted = config_of(Arm(other.model), Choices(recipe, flags), own.prompt, own.fold).settings()
    same_data = own.data_checksum == other.data_checksum
    return same_data and wanted == with_added_settings(other.model, other.settings)
