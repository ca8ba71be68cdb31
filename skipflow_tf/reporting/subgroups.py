"""Whether the system treats each group of students as the humans do."""

import dataclasses
import math
import unicodedata
from collections.abc import Sequence

import numpy as np
import pandas as pd

from skipflow_tf.data.scale import ScoreScale
from skipflow_tf.evaluation import bootstrap, group_gaps, measures
from skipflow_tf.evaluation.bootstrap import Estimate, Resamples
from skipflow_tf.evaluation.fairness import Regression, fairness_regressions

DSM_LIMIT = 0.10
MOST_SHOWN = 30
SMALLEST_GROUP = 10  # A report shows no figure of fewer essays than this.
FALSE_ALARMS = 0.025  # The share of reports in which chance may accuse a fair system.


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
    biased: bool = False  # Beyond the limit and beyond chance, and not through another's gap.

    @property
    def beyond_limit(self) -> bool:
        return abs(self.dsm.value) > DSM_LIMIT

    @property
    def reach(self) -> float:
        """The largest |DSM| in the interval."""
        return max(-self.dsm.low, self.dsm.high) if self.dsm.has_interval else math.inf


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
    biased: int = 0
    merged: int = 0  # Groups that were too small to show.


def compare_groups(
    column: str,
    names: Sequence[str],
    human: np.ndarray,
    system: np.ndarray,
    scale: ScoreScale,
    smallest: int = 1,
    false_alarms: float = FALSE_ALARMS,
    most_shown: int = MOST_SHOWN,
) -> Grouping:
    """`system` is trimmed. Rows that lack either score are only counted."""
    scored = np.isfinite(human) & np.isfinite(system)
    labels, respelt = _one_spelling_each(names)
    labels, merged = _merge_small(labels, scored, smallest)
    left_out = labels[~scored].value_counts()
    codes, groups = pd.factorize(labels[scored], sort=True)
    human, system = human[scored], system[scored]
    rounded = measures.round_scores(system, scale)

    whole, sizes = Resamples(np.ones((1, len(codes)))), np.bincount(codes)
    dsm = measures.subgroup_differences(whole, human, system, codes)[0]
    rounded_dsm = measures.subgroup_differences(whole, human, rounded, codes)[0]
    beyond = np.abs(dsm) > DSM_LIMIT
    margin, biased = np.full(len(groups), np.nan), np.zeros(len(groups), bool)
    if not (why := _why_undefined(len(groups), merged, human, system)):
        gaps = group_gaps.bias_by_group(human, system, codes)
        margin = np.where(sizes < bootstrap.FEWEST_FOR_INTERVAL, np.nan, gaps.margin)
        # Bonferroni: the more groups there are, the further out some will be by chance.
        biased = beyond & np.isfinite(margin) & (gaps.p < false_alarms / len(groups))
        biased = _standing_apart(biased, dsm, margin)

    def subgroup(code: int) -> Subgroup:
        members, value, half = codes == code, float(dsm[code]), float(margin[code])
        closeness = measures.closeness(whole.where(members), human[members], rounded[members])
        return Subgroup(
            name=groups[code],
            essays=int(sizes[code]),
            left_out=int(left_out.get(groups[code], 0)),
            human_mean=float(human[members].mean()),
            system_mean=float(system[members].mean()),
            qwk=float(closeness["qwk"][0]),
            dsm=Estimate(np.nan, why=why) if why else Estimate(value, value - half, value + half),
            rounded_dsm=float(rounded_dsm[code]),
            biased=bool(biased[code]),
        )

    reach = np.nan_to_num(np.abs(dsm) + margin, nan=np.inf)
    chosen = np.sort(np.lexsort((-reach, ~biased))[:most_shown])
    return Grouping(
        column=column,
        count=len(groups),
        beyond_limit=int(beyond.sum()),
        shown=[subgroup(code) for code in chosen] if len(codes) >= smallest else [],
        regressions=fairness_regressions(human, system, codes),
        why=why,
        respelt={old: new for old, new in respelt.items() if new in groups},
        biased=int(biased.sum()),
        merged=merged,
    )


def _standing_apart(biased: np.ndarray, dsm: np.ndarray, margin: np.ndarray) -> np.ndarray:
    """DSMs balance, so one group's gap gives every other group a gap the opposite way.

    If a biased group is surely far from the median group, those that lie near it are cleared.
    """
    distance = np.abs(dsm - np.median(dsm))
    far = biased & (distance > DSM_LIMIT + margin)
    return far | biased & (distance >= distance[far].max(initial=0) / 2)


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


def _merge_small(labels: pd.Series, scored: np.ndarray, smallest: int) -> tuple[pd.Series, int]:
    """The small groups as one, and their number. If that is small too, the next group joins it.

    Leaving them out would not do: the whole set's mean less the other groups' would give theirs.
    """
    sizes = labels[scored].value_counts().sort_index().sort_values(kind="stable")
    small, large = sizes[sizes < smallest], sizes[sizes >= smallest]
    members, name = list(small.index), "(smaller groups)"
    if 0 < small.sum() < smallest and len(large):
        members, name = [*members, large.index[0]], f"{large.index[0]} (with smaller groups)"
    return labels.mask(labels.isin(members), name), len(small)


def _why_undefined(groups: int, merged: int, human: np.ndarray, system: np.ndarray) -> str:
    if groups == 1:
        return "the groups are too small to compare" if merged else "there is only one group"
    if np.ptp(human) == 0:
        return "every human score is the same"
    return "every system score is the same" if np.ptp(system) == 0 else ""
