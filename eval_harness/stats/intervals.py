"""95% intervals over problems. Problems lie along the first axis, and every other axis is computed at once."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import stdtrit

Floats = NDArray[np.float64]
Bounds = tuple[float, float]

SHARE: Bounds = (0.0, 1.0)
DIFFERENCE: Bounds = (-1.0, 1.0)  # of two shares on the same problem


class Estimate(NamedTuple):
    """NaN where the data give no value, or no interval."""

    value: Floats
    low: Floats
    high: Floats

    @classmethod
    def without_interval(cls, value: ArrayLike) -> "Estimate":
        value = np.asarray(value, dtype=float)
        return cls(value, value * np.nan, value * np.nan)


def mean_interval(values: ArrayLike, bounds: Bounds | None = SHARE, weights: ArrayLike = 1.0) -> Estimate:
    """The mean over problems, leaving out NaNs, with a t interval.

    Thirty problems that all agree have no variance, yet the next may differ. So the interval of a bounded score
    also counts imagined problems at each bound: two for a share, and one for a difference. On 0/1 scores those are
    the intervals of Agresti and Coull, and of Bonett and Price. The value itself is the plain mean.
    """
    values = np.asarray(values, dtype=float)
    weights = np.where(np.isnan(values), 0.0, weights)
    values = np.nan_to_num(values)
    with np.errstate(invalid="ignore", divide="ignore"):
        shares = weights / weights.sum(axis=0)
        size = 1 / (shares**2).sum(axis=0)  # Kish's effective number of problems
        mean = (weights * values).sum(axis=0) / weights.sum(axis=0)
        squares = size * (shares * (values - mean) ** 2).sum(axis=0)
        quantile = _t_quantile(np.maximum(size - 1, 1))
        if bounds is None:
            margin = quantile * np.sqrt(squares / (size - 1) / size)
            return Estimate(mean, mean - margin, mean + margin)
    imagined = 2 if bounds == SHARE else 1
    total = size + 2 * imagined
    centre = (size * mean + imagined * sum(bounds)) / total
    squares += size * (mean - centre) ** 2 + imagined * sum((bound - centre) ** 2 for bound in bounds)
    margin = quantile * np.sqrt(squares) / total
    return Estimate(mean, np.clip(centre - margin, *bounds), np.clip(centre + margin, *bounds))


def macro_average(estimates: Sequence[Estimate]) -> Estimate:
    """The unweighted mean over benchmarks. Their margins add in squares, each side by itself (the MOVER rule)."""
    values, lows, highs = (np.array(part) for part in zip(*estimates, strict=True))
    mean = values.mean(axis=0)
    below, above = (np.linalg.norm(side - values, axis=0) / len(values) for side in (lows, highs))
    return Estimate(mean, mean - below, mean + above)


def seed_difference(scores: Floats, baseline: Floats) -> Estimate:
    """Welch's interval over training seeds, which lie along the first axis. A lone run counts as fixed."""
    difference = scores.mean(axis=0) - baseline.mean(axis=0)
    varying = [side for side in (scores, baseline) if len(side) > 1]
    variances = np.array([side.var(axis=0, ddof=1) / len(side) for side in varying]) + np.finfo(float).eps ** 2
    total = variances.sum(axis=0)
    freedom = total**2 / sum(variance**2 / (len(side) - 1) for variance, side in zip(variances, varying, strict=True))
    margin = _t_quantile(freedom) * np.sqrt(total)
    return Estimate(difference, np.clip(difference - margin, *DIFFERENCE), np.clip(difference + margin, *DIFFERENCE))


def _t_quantile(freedom: Floats) -> Floats:
    return stdtrit(freedom, 0.975)
