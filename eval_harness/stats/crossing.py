"""Where one pass@k curve overtakes another."""

from typing import NamedTuple

import numpy as np

from eval_harness.stats.intervals import Estimate


class Crossing(NamedTuple):
    """The lead changes for good at `k`; the intervals allow `earliest` to `latest`.

    An end is None where that side's lead is never detectable, so the curves may not cross at all.
    """

    k: int
    earliest: int | None
    latest: int | None


def find_crossing(difference: Estimate) -> Crossing | None:
    """`difference` holds the paired difference at k = 1, 2, ... None if the first leader also leads last."""
    signs = np.sign(difference.value.round(12))
    leaders = signs[signs != 0]
    if len(leaders) == 0 or leaders[0] == leaders[-1]:
        return None
    ks = np.arange(1, len(signs) + 1)
    k = ks[(signs == leaders[-1]) & (ks > ks[signs == leaders[0]].max())].min()
    detectable = (difference.low > 0) | (difference.high < 0)
    before = ks[detectable & (signs == leaders[0])]
    after = ks[detectable & (ks >= k)]
    return Crossing(int(k), int(before.max()) + 1 if len(before) else None, int(after.min()) if len(after) else None)
