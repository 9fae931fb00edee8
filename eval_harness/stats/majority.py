"""maj@k: how often the commonest answer among k samples is correct."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from eval_harness.stats.intervals import Floats

NO_VOTE = -1
ORDERINGS = 200


def majority_at_k(votes: NDArray[np.int64], correct: NDArray[np.bool_], ks: Sequence[int]) -> Floats:
    """Each problem's maj@k for ascending `ks`, averaged over random subsets of its n samples. Exact at k = n.

    `votes` (problems, n) numbers the classes of equivalent answers, with NO_VOTE for a sample that gave none.
    A tie is shared evenly, and k samples with no vote are wrong.
    """
    n = votes.shape[1]
    if not 1 <= ks[0] <= ks[-1] <= n:
        raise ValueError(f"maj@k needs k between 1 and the number of samples, {n}")
    orderings = np.random.default_rng(0).permuted(np.tile(np.arange(n), (ORDERINGS, 1)), axis=1)[:, : ks[-1]]
    # The first k samples of an ordering are its subset of size k. Each sample falls in the tally of the least such k.
    tallies = np.searchsorted(ks, np.arange(ks[-1]), side="right") * ORDERINGS + np.arange(ORDERINGS)[:, None]
    result = np.zeros((len(votes), len(ks)))
    for problem in np.flatnonzero(correct.any(axis=1)):
        labels, classes = np.unique(votes[problem], return_inverse=True)
        worth = np.bincount(classes, correct[problem]) / np.bincount(classes)
        size = len(ks) * ORDERINGS
        counts = np.bincount((classes[orderings] * size + tallies).ravel(), minlength=len(labels) * size)
        counts = counts.reshape(len(labels), len(ks), ORDERINGS)[labels != NO_VOTE].cumsum(axis=1)
        winners = counts == counts.max(axis=0, initial=1)
        won = np.tensordot(worth[labels != NO_VOTE], winners, axes=1) / np.maximum(winners.sum(axis=0), 1)
        result[problem] = won.mean(axis=1)
    return result
