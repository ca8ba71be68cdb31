"""Chooses the n-grams whose presence best tells good training essays from the others."""

import heapq
import itertools

import numpy as np
from scipy.special import gammaln

from skipflow_tf.text.token_batch import Ngrams

CANDIDATES = 750
CHOSEN = 201


def good_essays(scores: np.ndarray) -> np.ndarray:
    """Those that score at least the median; those above it, if every essay would pass."""
    median = np.median(scores)
    return scores >= median if scores.min() < median else scores > median


def choose_ngrams(ngrams: Ngrams, good: np.ndarray, allowed: np.ndarray) -> list[str]:
    """Of the most frequent `allowed` n-grams, those with the least p-values. Ties go by name."""
    by_frequency = zip(
        (-ngrams.counts.sum(axis=0)).tolist(), ngrams.names, range(len(ngrams.names)), strict=True
    )
    frequent = heapq.nsmallest(CANDIDATES, itertools.compress(by_frequency, allowed))
    candidates = [column for *_, column in frequent]
    log_p = fisher_log_p(
        ngrams.essays_with(good)[candidates],
        ngrams.essays_with(~good)[candidates],
        int(good.sum()),
        int((~good).sum()),
    )
    # Rounded, so that p-values that are equal on paper tie on every machine.
    ranked = sorted(zip(log_p.round(8), (ngrams.names[c] for c in candidates), strict=True))
    return [name for _, name in ranked[:CHOSEN]]


def fisher_log_p(in_good: np.ndarray, in_other: np.ndarray, good: int, other: int) -> np.ndarray:
    """log p of the two-sided Fisher exact test on each table of present/absent x good/other.

    With n essays present, P(k of them good) = C(good, k) C(other, n - k) / C(good + other, n),
    and p is the sum of those P that are no greater than the observed one. The logarithm keeps
    apart p-values below 1e-308, which a few thousand essays can reach.
    """
    log_factorial = gammaln(np.arange(good + other + 1) + 1)

    def log_choose(n: int, k: np.ndarray) -> np.ndarray:
        return log_factorial[n] - log_factorial[k] - log_factorial[n - k]

    present, log_p = in_good + in_other, np.empty(len(in_good))
    for n in np.unique(present):  # Tables with the same margins share one distribution.
        k = np.arange(max(0, n - other), min(n, good) + 1)
        log_pmf = log_choose(good, k) + log_choose(other, n - k) - log_choose(good + other, n)
        ascending = np.sort(log_pmf)
        observed = log_pmf[in_good[present == n] - k[0]]
        last = np.searchsorted(ascending, observed + 1e-9, side="right") - 1
        log_p[present == n] = np.logaddexp.accumulate(ascending)[last]
    return log_p
