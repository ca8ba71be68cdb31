"""Whether the system treats each group of students as the humans do."""

import dataclasses
import unicodedata
from collections.abc import Sequence

import numpy as np
import pandas as pd

from skipflow_tf.data.scale import ScoreScale
from skipflow_tf.evaluation import bootstrap
from skipflow_tf.evaluation.bootstrap import Estimate, Resamples
from skipflow_tf.evaluation.fairness import Regression, fairness_regressions
from skipflow_tf.evaluation.kappa import quadratic_weighted_kappa
from skipflow_tf.evaluation.measures import round_scores, subgroup_differences

DSM_LIMIT = 0.10
MOST_SHOWN = 30


@dataclasses.dataclass(frozen=True)
class Subgroup:
    name: str
    essays: int
    left_out: int  # Rows without a human or a system score.
    human_mean: float
    system_mean: float
    qwk: float
    dsm: Estimate
    rounded_dsm: float

    @property
    def beyond_limit(self) -> bool:
        return abs(self.dsm.value) > DSM_LIMIT


@dataclasses.dataclass(frozen=True)
class Grouping:
    """One column's groups. All are judged, though only those that matter most are shown."""

    column: str
    count: int
    beyond_limit: int
    shown: list[Subgroup]
    regressions: dict[str, Regression]
    why: str  # Set if DSM is undefined.
    respelt: dict[str, str]  # Other spellings, and the group that each was counted in.


def compare_groups(
    column: str, names: Sequence[str], human: np.ndarray, system: np.ndarray, scale: ScoreScale
) -> Grouping:
    """`system` is trimmed. Rows that lack either score are only counted."""
    scored = np.isfinite(human) & np.isfinite(system)
    labels, respelt = _one_spelling_each(names)
    left_out = labels[~scored].value_counts()
    codes, groups = pd.factorize(labels[scored], sort=True)
    human, system = human[scored], system[scored]
    rounded = round_scores(system, scale)

    whole, sizes = Resamples(np.ones((1, len(codes)))), np.bincount(codes)
    dsm = subgroup_differences(whole, human, system, codes)[0]
    rounded_dsm = subgroup_differences(whole, human, rounded, codes)[0]
    beyond = np.abs(dsm) > DSM_LIMIT
    priority = np.where(beyond, sizes, np.abs(dsm))
    chosen = np.sort(np.argsort(-priority, kind="stable")[:MOST_SHOWN])

    # The groups that are not shown share one code, which keeps resampling cheap.
    shown_codes = np.full(len(groups), len(chosen))
    shown_codes[chosen] = np.arange(len(chosen))

    def differences(essays: Resamples) -> dict[int, np.ndarray]:
        values = subgroup_differences(essays, human, system, shown_codes[codes])
        return dict(zip(chosen, values.T, strict=False))

    why = _why_undefined(len(groups), human, system)
    shown = []
    for code, estimate in bootstrap.estimate(differences, len(codes)).items():
        if why:
            estimate = Estimate(np.nan, why=why)
        elif sizes[code] < bootstrap.FEWEST_FOR_INTERVAL:
            estimate = Estimate(estimate.value)
        members = codes == code
        shown.append(
            Subgroup(
                name=groups[code],
                essays=int(sizes[code]),
                left_out=int(left_out.get(groups[code], 0)),
                human_mean=float(human[members].mean()),
                system_mean=float(system[members].mean()),
                qwk=quadratic_weighted_kappa(human[members], rounded[members], scale),
                dsm=estimate,
                rounded_dsm=float(rounded_dsm[code]),
            )
        )
    regressions = fairness_regressions(human, system, codes)
    return Grouping(column, len(groups), int(beyond.sum()), shown, regressions, why, respelt)


def _one_spelling_each(names: Sequence[str]) -> tuple[pd.Series, dict[str, str]]:
    """`North`, `north` and `North.` are one group, which goes by its commonest spelling."""
    labels = pd.Series(list(names), dtype=object).fillna("").map(str).str.strip()
    labels = labels.replace("", "(not given)")
    usual: dict[str, str] = {}
    spelling = {}
    for label in labels.value_counts().index:
        key = " ".join(unicodedata.normalize("NFKC", label).casefold().split()).rstrip(".")
        spelling[label] = usual.setdefault(key, label)
    return labels.map(spelling), {old: new for old, new in spelling.items() if old != new}


def _why_undefined(groups: int, human: np.ndarray, system: np.ndarray) -> str:
    if groups == 1:
        return "there is only one group"
    if np.ptp(human) == 0:
        return "every human score is the same"
    return "every system score is the same" if np.ptp(system) == 0 else ""
