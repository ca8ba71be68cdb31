"""Searches the paper's grid, and chooses for each fold on that fold's dev essays alone.

experiments/search.sh --prompts=8 --dry_run                 108 cells for each prompt and fold
experiments/search.sh --prompts=8 --batch_size=64 --learning_rate=0.001,0.003    another grid
experiments/search.sh --data=sample                         on synthetic essays, offline

It scores no test essays. Give the file that it writes to --settings, of run or table2.sh.
Run the same command again to resume.
"""

import itertools
import logging
from collections.abc import Mapping, Sequence
from pathlib import Path

from absl import flags

from reproduce.experiment import SEARCH
from reproduce.scores import CellScores
from reproduce.sheet import MISSING, Sheet, fixed
from reproduce.sweep_flags import arms_from, define_flags, output_folder
from reproduce.sweeping import sweep
from skipflow_tf.commands import launch
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.storage import files
from skipflow_tf.storage.files import user_path
from skipflow_tf.training.choices import FoldKey, FoldSettings, read_settings, write_settings
from skipflow_tf.training.sweep.plan import Arm
from skipflow_tf.training.sweep.records import Record

Best = Mapping[FoldKey, Record | None]

logger = logging.getLogger("reproduce.search")

FLAGS = define_flags(SEARCH)
flags.DEFINE_string(
    "output",
    None,
    "The settings file to write or add to. [OUTPUT_DIR/experiments/settings.json]",
    flag_values=FLAGS,
)
flags.DEFINE_bool(
    "overwrite",
    False,
    "Replaces other settings that the file has for these folds.",
    flag_values=FLAGS,
)
flags.DEFINE_bool(
    "half",
    False,
    "Tries every second point of the grid, like the black squares of a chessboard.",
    flag_values=FLAGS,
)


def half_of(arms: Sequence[Arm]) -> list[Arm]:
    """The points whose places along the settings have an even sum: a half-fraction design."""

    def place(arm: Arm, name: str) -> int:
        values = dict.fromkeys(other.settings[name] for other in arms if name in other.settings)
        return list(values).index(arm.settings[name])

    return [arm for arm in arms if sum(place(arm, name) for name in arm.settings) % 2 == 0]


def choose(scores: CellScores, arms: Sequence[Arm]) -> Best:
    """None for a fold that lacks a point. A tie goes to the earlier point.

    One fold's dev essays are another's test essays, so nothing is ever averaged over folds here.
    """
    best: dict[FoldKey, Record | None] = {}
    models = dict.fromkeys(arm.model for arm in arms)
    for model, prompt, fold in itertools.product(models, scores.prompts, scores.folds):
        points = [scores.find(model, prompt, fold, **a.settings) for a in arms if a.model == model]
        winner = max(filter(None, points), key=lambda r: r.dev_qwk) if all(points) else None
        best[model, str(prompt), fold] = winner
    return best


def settings_of_choices(best: Best) -> FoldSettings:
    """All folds or none: one that a settings file lacked would quietly train on the defaults."""
    if unfinished := sum(record is None for record in best.values()):
        raise SkipFlowError(
            f"No settings were written: {unfinished} of {len(best)} folds lack cells. "
            "Run again, or leave out the values that fail."
        )
    return {
        key: {name: record.settings[name] for name in SEARCH.varied if name in record.settings}
        for key, record in best.items()
        if record
    }


def add_settings(path: Path, chosen: FoldSettings, overwrite: bool) -> None:
    """What the file has for other folds stays, and by default so does what it has for these."""
    stored = read_settings(path) if path.exists() else {}
    clashes = [key for key in chosen if stored.get(key, chosen[key]) != chosen[key]]
    if clashes and not overwrite:
        model, prompt, fold = clashes[0]
        raise SkipFlowError(
            f"{path}: has other settings for {model}, prompt {prompt}, fold {fold}. The cells are "
            "recorded, so run again with another --output, or with --overwrite."
        )
    write_settings(path, {**stored, **chosen})


def choices_sheet(best: Best, scores: CellScores) -> Sheet:
    rows = []
    for key, record in best.items():
        values = [str(record.settings.get(n, "")) if record else MISSING for n in SEARCH.varied]
        rows.append([*map(str, key), *values, fixed(record.dev_qwk if record else None)])
    notes = ["The best of many dev scores flatters a model: report its test score."]
    header = ["model", "prompt", "fold", *SEARCH.varied, "dev_qwk"]
    return Sheet(header, rows, notes, warning=scores.warning)


def main() -> int:
    arms = arms_from(FLAGS, SEARCH)
    arms = half_of(arms) if FLAGS.half else arms
    path = user_path(FLAGS.output or output_folder(FLAGS) / "settings.json")
    if path.suffix.lower() != ".json":
        raise SkipFlowError(f"--output must name a .json file, not {FLAGS.output!r}.")
    if path.exists():
        if FLAGS.settings and path.samefile(user_path(FLAGS.settings)):
            raise SkipFlowError(f"{path}: is the --settings file too. Name another --output.")
        old = files.read_json(path)
        if not isinstance(old, dict) or old.keys() - {"format_version"} != {"folds"}:
            raise SkipFlowError(f"{path}: is not a settings file. Name another --output.")
    if not (outcome := sweep(FLAGS, SEARCH, arms)):
        return 0
    best = choose(outcome.scores, arms)
    print(choices_sheet(best, outcome.scores).render(FLAGS.format))
    add_settings(path, settings_of_choices(best), FLAGS.overwrite)
    logger.info(f"Wrote {path}. Give it to --settings, with the other flags of this search.")
    return outcome.status


if __name__ == "__main__":
    launch(main, FLAGS, __doc__)
