"""Which problems a model kept, lost and gained against a baseline, and how many chance alone would move."""

import numpy as np

from eval_harness.stats.intervals import DIFFERENCE, Estimate, Floats, mean_interval


def support(before: Floats, after: Floats) -> dict[str, Estimate]:
    """From each problem's pass@k under two models. Below k = n, counts are expectations over which k are drawn."""
    kept = before * after
    statistics = _from_counts(kept.sum(), (before - kept).sum(), (after - kept).sum(), len(before))
    either = before + after - kept
    with np.errstate(invalid="ignore", divide="ignore"):
        return statistics | {
            "srr": mean_interval(after, weights=before),
            "ndr": mean_interval(1 - before, weights=after),
            "nscr": mean_interval((after - before) / either, DIFFERENCE, weights=either),
        }


def split_half_null(at_k: Floats, at_2k: Floats) -> dict[str, Estimate]:
    """`support` of one model against itself, averaged over every way to draw two disjoint sets of k samples.

    One set alone solves a problem when both together do and the other does not: pass@2k - pass@k.
    """
    moved = (at_2k - at_k).sum()
    return _from_counts(max(at_k.sum() - moved, 0.0), moved, moved, len(at_k))


def _from_counts(kept: float, lost: float, gained: float, problems: int) -> dict[str, Estimate]:
    srr, ndr = _ratio(kept, kept + lost), _ratio(gained, kept + gained)
    values = {
        "kept": kept,
        "lost": lost,
        "gained": gained,
        "unsolved": max(problems - kept - lost - gained, 0.0),
        "srr": srr,
        "ndr": ndr,
        "sds": _ratio(2 * srr * ndr, srr + ndr),
        "nscr": _ratio(gained - lost, kept + lost + gained),
    }
    return {name: Estimate.without_interval(value) for name, value in values.items()}


def _ratio(part: float, whole: float) -> float:
    return part / whole if whole else np.nan
