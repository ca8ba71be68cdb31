"""The people who gave the human scores: who marks carelessly, and who harshly or leniently."""

import collections
import dataclasses
from collections.abc import Mapping, Sequence

import numpy as np

from skipflow_tf.evaluation import groups
from skipflow_tf.evaluation.kappa import correlation
from skipflow_tf.evaluation.measures import FEWEST_FOR_INTERVAL, Estimate, ratio
from skipflow_tf.evaluation.subgroups import SMALLEST_GROUP

SMD_LIMIT = 0.15  # For the system, and so for a rater.
_CARELESS = 0.20  # In units of r. It is twice a group's limit, since careful people differ too.


@dataclasses.dataclass(frozen=True)
class Rater:
    name: str
    essays: int
    r: float  # With the system, which is all that every rater can be set beside.
    accuracy: Estimate  # As a group's.
    careless: bool
    shared: int  # Essays that another rater marked too.
    severity: Estimate  # Points above the others, on those essays.
    stands_apart: bool  # Harsh or lenient.


def compare_raters(
    by_essay: Sequence[Mapping[str, float]], trimmed: np.ndarray, false_alarms: float
) -> list[Rater]:
    """Those with enough essays to judge, the careless first and then the harsh or lenient."""
    ratings = [(row, *each) for row, own in enumerate(by_essay) for each in own.items()]
    if not ratings:
        return []
    essays, who, scores = map(np.array, zip(*ratings, strict=True))
    sizes = collections.Counter(who)
    names, codes = np.unique([n * (sizes[n] >= SMALLEST_GROUP) for n in who], return_inverse=True)
    accuracy = groups.accuracy_by_group(scores, trimmed[essays], codes)
    careless = (accuracy.mean < -_CARELESS) & accuracy.beyond_chance(false_alarms)
    severity, shared = _severity(scores, essays, codes)
    apart = severity.standing_apart(SMD_LIMIT * scores.std(), false_alarms / 2)
    raters = [
        Rater(
            name=str(name),
            essays=sizes[name],
            r=correlation(scores[codes == code], trimmed[essays[codes == code]]),
            accuracy=accuracy.of(code, "" if len(names) > 1 else "there is only one rater"),
            careless=bool(careless[code]),
            shared=int(shared[code]),
            severity=severity.of(code, "too few essays" * int(np.isnan(severity.mean[code]))),
            stands_apart=bool(apart[code]),
        )
        for code, name in enumerate(names)
        if name
    ]
    return sorted(raters, key=lambda rater: (not rater.careless, not rater.stands_apart))


def _severity(
    scores: np.ndarray, essays: np.ndarray, codes: np.ndarray
) -> tuple[groups.Gaps, np.ndarray]:
    """Each rater's mean gap from the others who marked the same essay, and how many they shared.

    The arguments have an entry for each rating. Different essays would show nothing: a rater of
    a weak class looks just like a harsh one.
    """
    count = np.bincount(essays)[essays]
    gaps = (groups.centre_by_group(scores, essays) * count / np.maximum(count - 1, 1))[count > 1]
    shared, sums, squares = (
        np.bincount(codes[count > 1], gaps**power, codes.max() + 1) for power in range(3)
    )
    n = np.where(shared < FEWEST_FOR_INTERVAL, np.nan, shared)
    spread = squares - ratio(sums**2, shared)
    # A few essays often agree by luck, so nobody is taken to vary less than all of them do.
    variance = np.maximum(spread / (n - 1), np.nansum(spread) / max(len(gaps), 1))
    return groups.tested(sums / n, np.sqrt(np.maximum(variance, 1e-24) / n), n - 1), shared.astype(
        int
    )
