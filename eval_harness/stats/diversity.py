"""How varied the samples of one problem are."""

import numpy as np
from numpy.typing import NDArray

from eval_harness.stats.majority import NO_VOTE


def answer_diversity(votes: NDArray[np.int64]) -> tuple[int, float]:
    """The number of distinct answers and their entropy in nats. Both grow with n, so compare them at one n."""
    _, counts = np.unique(votes[votes != NO_VOTE], return_counts=True)
    shares = counts / counts.sum()
    return len(counts), float((shares * np.log(1 / shares)).sum()) if len(counts) else np.nan


def chance_of_differing(labels: NDArray[np.int64]) -> float:
    """The chance that two samples have different labels. Unbiased from two samples on, and NaN below."""
    _, counts = np.unique(labels, return_counts=True)
    pairs = len(labels) * (len(labels) - 1)
    return float(1 - (counts * (counts - 1)).sum() / pairs) if pairs else np.nan
