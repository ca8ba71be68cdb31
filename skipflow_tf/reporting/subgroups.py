"""The groups in a report: whether the system treats each as the humans do, and which of them are
students and so must not be named.
"""

import collections
import dataclasses
import math
import re
import unicodedata
import zlib
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from skipflow_tf.data.dataset import ScoreScale
from skipflow_tf.evaluation import groups, measures
from skipflow_tf.evaluation.groups import Regression
from skipflow_tf.evaluation.measures import Estimate, Resamples
from skipflow_tf.readers.names import ID_WORDS, name_words, word_set
from skipflow_tf.reporting.report_data import ReportData

DSM_LIMIT = 0.10
SMALLEST_GROUP = 10  # A report shows no figure of fewer essays than this.
FALSE_ALARMS = 0.025  # The share of reports in which chance may accuse a fair system.
_MOST_SHOWN = 30

# A header names students if it has only these words: `Your name` does, and `school name` does not.
_STUDENT_WORDS = ID_WORDS | word_set(
    "student students pupil learner child writer author candidate participant respondent user",
    "name names surname forename firstname lastname fullname username studentid userid login",
    "email mail schuler eleve alumno estudiante aluno studente leerling nom nombre nome naam",
)
_FILLERS = word_set("s e of your first last full given family address number no nr code sis input")
_ADDRESS = re.compile(r"[^@\s]+@[^@\s]+\.\w+")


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
    biased: bool  # Beyond the limit and beyond chance, and not through another's gap.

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
    biased: int
    merged: int  # Groups that were too small to show.


def compare_groups(
    column: str,
    members: Sequence[str],
    human: np.ndarray,
    system: np.ndarray,
    scale: ScoreScale,
    false_alarms: float = FALSE_ALARMS,
    most_shown: int = _MOST_SHOWN,
) -> Grouping:
    """`system` is trimmed. Rows that lack either score are only counted."""
    scored = np.isfinite(human) & np.isfinite(system)
    labels, respelt = _one_spelling_each(members)
    labels, merged = _merge_small(labels, scored)
    left_out = labels[~scored].value_counts()
    codes, names = pd.factorize(labels[scored], sort=True)
    human, system = human[scored], system[scored]
    rounded = measures.round_scores(system, scale)

    whole, sizes = Resamples.whole(len(codes)), np.bincount(codes)
    dsm = groups.dsm_by_group(human, system, codes)
    rounded_dsm = groups.dsm_by_group(human, rounded, codes)
    beyond = np.abs(dsm) > DSM_LIMIT
    margin, biased = np.full(len(names), np.nan), np.zeros(len(names), bool)
    if not (why := _why_undefined(len(names), merged, human, system)):
        gaps = groups.bias_by_group(human, system, codes)
        margin = np.where(sizes < measures.FEWEST_FOR_INTERVAL, np.nan, gaps.margin)
        # Bonferroni: the more groups there are, the further out some will be by chance.
        biased = beyond & np.isfinite(margin) & (gaps.p < false_alarms / len(names))
        biased = _standing_apart(biased, dsm, margin)

    def subgroup(code: int) -> Subgroup:
        rows, value, half = codes == code, float(dsm[code]), float(margin[code])
        closeness = measures.closeness(whole.where(rows), human[rows], rounded[rows])
        return Subgroup(
            name=names[code],
            essays=int(sizes[code]),
            left_out=int(left_out.get(names[code], 0)),
            human_mean=float(human[rows].mean()),
            system_mean=float(system[rows].mean()),
            qwk=float(closeness["qwk"][0]),
            dsm=Estimate(np.nan, why=why) if why else Estimate(value, value - half, value + half),
            rounded_dsm=float(rounded_dsm[code]),
            biased=bool(biased[code]),
        )

    reach = np.nan_to_num(np.abs(dsm) + margin, nan=np.inf)
    chosen = np.sort(np.lexsort((-reach, ~biased))[:most_shown])
    return Grouping(
        column=column,
        count=len(names),
        beyond_limit=int(beyond.sum()),
        shown=[subgroup(code) for code in chosen] if len(codes) >= SMALLEST_GROUP else [],
        regressions=groups.fairness_regressions(human, system, codes),
        why=why,
        respelt={old: new for old, new in respelt.items() if new in names},
        biased=int(biased.sum()),
        merged=merged,
    )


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


def _merge_small(labels: pd.Series, scored: np.ndarray) -> tuple[pd.Series, int]:
    """The small groups as one, and their number. If that is small too, the next group joins it.

    Leaving them out would not do: the whole set's mean less the other groups' would give theirs.
    """
    sizes = labels[scored].value_counts().sort_index().sort_values(kind="stable")
    small, large = sizes[sizes < SMALLEST_GROUP], sizes[sizes >= SMALLEST_GROUP]
    members, name = list(small.index), "(smaller groups)"
    if 0 < small.sum() < SMALLEST_GROUP and len(large):
        members, name = [*members, large.index[0]], f"{large.index[0]} (with smaller groups)"
    return labels.mask(labels.isin(members), name), len(small)


def _why_undefined(count: int, merged: int, human: np.ndarray, system: np.ndarray) -> str:
    if count == 1:
        return "the groups are too small to compare" if merged else "there is only one group"
    if np.ptp(human) == 0:
        return "every human score is the same"
    return "every system score is the same" if np.ptp(system) == 0 else ""


def _standing_apart(biased: np.ndarray, dsm: np.ndarray, margin: np.ndarray) -> np.ndarray:
    """DSMs balance, so one group's gap gives every other group a gap the opposite way.

    If a biased group is surely far from the median group, those that lie near it are cleared.
    """
    distance = np.abs(dsm - np.median(dsm))
    far = biased & (distance > DSM_LIMIT + margin)
    return far | biased & (distance >= distance[far].max(initial=0) / 2)


def with_students_unnamed(data: ReportData) -> ReportData:
    """Groups that are single students are still compared, but go by aliases."""
    unnamed, real_names = dict(data.groups), dict(data.real_names)
    for column, values in data.groups.items():
        if names_students(column, {**data.other_columns, **data.groups}, data.ids):
            aliases, sizes = aliases_of(values), collections.Counter(values)
            unnamed[column] = [aliases.get(name, name) for name in values]
            shown = (name for name in aliases if sizes[name] >= SMALLEST_GROUP)
            real_names |= {f"{column}: {aliases[name]}": name for name in shown}
    return dataclasses.replace(data, groups=unnamed, real_names=real_names)


def names_students(column: str, table: Mapping[str, Sequence[str]], ids: Sequence[str]) -> bool:
    """By its header, by its addresses, or because it goes one for one with a column that does."""
    values = table[column]
    distinct = set(values)
    if _is_students_header(column) or any(map(_ADDRESS.fullmatch, distinct)):
        return True
    known = [ids, *(each for name, each in table.items() if _is_students_header(name))]
    return any(
        1 < len(distinct) == len(set(each)) == len(set(zip(values, each, strict=True)))
        for each in known
    )


def _is_students_header(column: str) -> bool:
    words = set(name_words(column)) - _FILLERS
    return bool(words) and words <= _STUDENT_WORDS


def aliases_of(names: Iterable[str]) -> dict[str, str]:
    """They are shuffled, since a table's order is often that of the class list."""
    shuffled = sorted(set(names) - {""}, key=lambda name: (zlib.crc32(ascii(name).encode()), name))
    return {name: f"unnamed {number}" for number, name in enumerate(shuffled, 1)}
