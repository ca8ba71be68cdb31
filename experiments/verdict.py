"""How often the report's verdict errs, on simulated scores. It needs no data, and ten minutes.

python experiments/verdict.py [--trials=400] [--results=FOLDER]

Each trial makes a whole report. A fair case counts if anything is missed or anyone is named. A
case with a fault counts only if the report names the group or the rater that has it, "c0".
"""

import dataclasses
from collections.abc import Sequence

import numpy as np
import pandas as pd
from absl import flags

from skipflow_tf.commands import launch
from skipflow_tf.data.dataset import ScoreScale
from skipflow_tf.reporting import Report
from skipflow_tf.reporting.report_data import ReportData
from skipflow_tf.storage import files

FLAGS = flags.FlagValues()
flags.DEFINE_integer("trials", 400, "For each case.", lower_bound=1, flag_values=FLAGS)
flags.DEFINE_string("results", None, "Also writes verdict.csv here.", flag_values=FLAGS)

SCALE = ScoreScale(1, 6)
CLASSES = (200, *[30] * 20)


@dataclasses.dataclass(frozen=True)
class Case:
    """Each score is an essay's quality plus noise. By default r is .84."""

    sizes: Sequence[int] = (200, 800)
    fault: str = ""  # The system is "biased", "random" or "constant" for the first group.
    level: float = 3.5  # The mean and the deviation of the first group's quality.
    spread: float = 1.0
    streaming: float = 0.0  # The deviation of the groups' mean qualities.
    noise: float = 0.45  # The system's.
    shrinkage: float = 0.0  # Of its scores towards the middle, as a regression's.
    blunders: float = 0.0  # The share of its errors that are four times as large.
    # If set, the groups are raters' classes, and this share is marked by another rater too.
    # The first rater's `fault` is then "careless", or "harsh" by half a deviation.
    double_marked: float | None = None


CASES = {
    "Fair: groups of 200 and 800": Case(),
    "Fair: groups of 12 and 500": Case((12, 500)),
    "Fair: 21 classes": Case(CLASSES),
    "Fair: 21 classes, with a few large errors": Case(CLASSES, noise=0.35, blunders=0.05),
    "Fair: 21 classes that are set by ability": Case(CLASSES, streaming=0.7),
    "Fair: a group varies a third as much": Case(spread=1 / 3),
    "Fair: the same, for a weak group": Case(spread=1 / 3, level=2.5),
    "Fair: a group varies twice as much": Case(spread=2, shrinkage=0.2, noise=0.3),
    "Fair: half are at the top of the scale": Case((500, 500), level=6.3, spread=0.5),
    "Biased by .3 deviations for 200 of 1,000": Case(fault="biased"),
    "Biased for 200, among 21 classes": Case(CLASSES, "biased"),
    "Random for 200 of 1,000": Case(fault="random"),
    "Random for 200 of 400": Case((200, 200), "random"),
    "Random for 200, among 21 classes": Case(CLASSES, "random"),
    "Random for 200, and r is .72 for the rest": Case(fault="random", noise=0.8),
    "Random for 200 who vary half as much": Case(fault="random", spread=0.5),
    "One score for all of 200": Case(fault="constant"),
    "Random for 200 who vary a third as much": Case(fault="random", spread=1 / 3),
    "One score for 200 who vary half as much": Case(fault="constant", spread=0.5),
    "Fair raters: 4, with classes set by ability": Case([100] * 4, streaming=1, double_marked=0.2),
    "Fair raters: 21": Case(CLASSES, double_marked=0.3),
    "A rater marks 50 essays at random": Case((50, 100, 100, 100), "careless", double_marked=0),
    "A rater is harsh, and shares about 40 essays": Case([100] * 4, "harsh", double_marked=0.2),
}


def simulate(case: Case, seed: int) -> ReportData:
    random = np.random.default_rng(seed)
    codes = np.repeat(np.arange(len(case.sizes)), case.sizes)
    essays, first = len(codes), codes == 0
    quality = random.normal(np.where(first, case.level, 3.5), np.where(first, case.spread, 1))
    quality += random.normal(0, case.streaming, len(case.sizes))[codes]
    noise = case.noise * np.where(random.random(essays) < case.blunders, 4, 1)
    raw = random.normal(quality - case.shrinkage * (quality - quality.mean()), noise).clip(1, 6)

    def marks(raters: np.ndarray) -> np.ndarray:
        harshness = 0.5 * quality.std() * (raters == 0) * (case.fault == "harsh")
        scores = SCALE.nearest(random.normal(quality - harshness, 0.3))
        is_careless = (raters == 0) & (case.fault == "careless")
        return np.where(is_careless, random.permutation(scores), scores)

    human = marks(codes)
    if case.fault == "biased":
        raw[first] -= 0.3 * human.std()
    elif case.fault in ("random", "constant"):
        raw[first] = random.permutation(raw[first]) if case.fault == "random" else raw[first].mean()
    data = ReportData("", SCALE, [""] * essays, human, raw)
    if case.double_marked is None:
        return dataclasses.replace(data, groups={"class": [f"c{code}" for code in codes]})
    others = (codes + random.integers(1, len(case.sizes), essays)) % len(case.sizes)
    ratings, second = [{f"c{c}": x} for c, x in zip(codes, human, strict=True)], marks(others)
    for row in np.flatnonzero(random.random(essays) < case.double_marked):
        ratings[row][f"c{others[row]}"] = second[row]
    return dataclasses.replace(data, ratings=ratings)


def is_raised(case: Case, seed: int) -> bool:
    report = Report("", [simulate(case, seed)])
    (analysis,) = report.analyses
    groups = [group for grouping in analysis.groupings for group in grouping.shown]
    named = {
        "biased": {group.name for group in groups if group.biased},
        "careless": {rater.name for rater in analysis.raters if rater.careless},
        "harsh": {rater.name for rater in analysis.raters if rater.stands_apart},
    }
    inaccurate = {group.name for group in groups if group.inaccurate}
    if case.fault:
        return "c0" in named.get(case.fault, inaccurate)
    return report.verdict == "missed" or any(named.values())


def main() -> None:
    rows = []
    for name, case in CASES.items():
        raised = sum(is_raised(case, seed) for seed in range(FLAGS.trials))
        rows.append({"Case": name, "Trials": FLAGS.trials, "Raised": raised})
        print(f"{raised / FLAGS.trials:7.1%}  {name}", flush=True)
    if FLAGS.results:
        table = pd.DataFrame(rows).to_csv(index=False, lineterminator="\n")
        files.write_text(files.user_path(FLAGS.results) / "verdict.csv", table)


if __name__ == "__main__":
    launch(main, FLAGS, __doc__)
