"""From per-problem measures to one tidy table of estimates."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from eval_harness.report.lineup import MACRO
from eval_harness.report.measures import Measure
from eval_harness.stats.crossing import find_crossing
from eval_harness.stats.intervals import (
    DIFFERENCE,
    SHARE,
    Estimate,
    Floats,
    macro_average,
    mean_interval,
    seed_difference,
)
from eval_harness.stats.significance import sign_flip_p
from eval_harness.stats.support import split_half_null, support

COLUMNS = ["run", "benchmark", "metric", "k", "value", "low", "high"]


class Scores(NamedTuple):
    """One row of the report on one benchmark."""

    measures: dict[str, Measure]  # averaged over its seeds
    seed_curves: Floats  # (seeds, k): each seed's own pass@k


class _Curve(NamedTuple):
    ks: Sequence[int | None]
    estimate: Estimate
    differences: Floats | None = None  # if paired: what each problem adds to the estimate

    def at(self, ks: Sequence[int | None]) -> "_Curve":
        columns = [self.ks.index(k) for k in ks]
        differences = None if self.differences is None else self.differences[:, columns]
        return _Curve(ks, Estimate(*(part[columns] for part in self.estimate)), differences)


def estimate(scores: dict[str, dict[str, Scores]], support_ks: Sequence[int]) -> pd.DataFrame:
    """`scores[benchmark][run]`, the first run being the baseline. pass@k is given at every k."""
    baseline, *_ = names = list(next(iter(scores.values())))
    rows = []
    for name in names:
        pairs = {benchmark: (runs[name], runs[baseline]) for benchmark, runs in scores.items()}
        means = {benchmark: _means(*pair) for benchmark, pair in pairs.items()}
        if len(scores) > 1:
            means[MACRO] = _macro(list(means.values()))
        for benchmark, curves in means.items():
            ours, theirs = zip(*(pairs.values() if benchmark == MACRO else [pairs[benchmark]]), strict=True)
            found = [*_rows(curves), *_rows(_over_seeds(ours, theirs))]
            if name != baseline:
                found += _support_rows(ours, theirs, support_ks)
            rows += [(name, benchmark, *row) for row in found]
    table = pd.DataFrame(rows, columns=COLUMNS).astype({"k": "Int64", "value": float, "low": float, "high": float})
    return table.dropna(subset="value", ignore_index=True)


def same_ks(curves: Sequence[Floats]) -> list[Floats]:
    """Cut pass@k curves to the k that all of them reach."""
    width = min(curve.shape[1] for curve in curves)
    return [curve[:, :width] for curve in curves]


def _means(ours: Scores, baseline: Scores) -> dict[str, _Curve]:
    curves = {}
    for metric, measure in ours.measures.items():
        mean = mean_interval(measure.values, measure.bounds, 1.0 if measure.weights is None else measure.weights)
        if measure.bounds is None:  # lengths and counts
            mean = mean._replace(low=np.maximum(mean.low, 0))
        curves[metric] = _Curve(measure.ks, mean)
        pairable = metric in baseline.measures and measure.weights is None and measure.bounds != DIFFERENCE
        if pairable and ours is not baseline:
            changes = np.subtract(*same_ks([measure.values, baseline.measures[metric].values]))
            change = mean_interval(changes, DIFFERENCE if measure.bounds == SHARE else None)
            parts = changes / np.maximum((~np.isnan(changes)).sum(axis=0), 1)
            curves[f"delta_{metric}"] = _Curve(measure.ks[: changes.shape[1]], change, parts)
    return curves


def _macro(benchmarks: list[dict[str, _Curve]]) -> dict[str, _Curve]:
    macro = {}
    for metric, first in benchmarks[0].items():
        if all(metric in benchmark for benchmark in benchmarks):
            ks = [k for k in first.ks if all(k in benchmark[metric].ks for benchmark in benchmarks)]
            curves = [benchmark[metric].at(ks) for benchmark in benchmarks]
            parts = [curve.differences for curve in curves if curve.differences is not None]
            average = macro_average([curve.estimate for curve in curves])
            macro[metric] = _Curve(ks, average, np.concatenate(parts) if parts else None)
    return macro


def _over_seeds(ours: Sequence[Scores], baseline: Sequence[Scores]) -> dict[str, _Curve]:
    """Each argument has one benchmark's scores, or those of all."""
    after, before = (np.mean(same_ks([scores.seed_curves for scores in side]), axis=0) for side in (ours, baseline))
    found = {}
    if len(after) > 1:
        found["seed_sd_pass@k"] = Estimate.without_interval(after.std(axis=0, ddof=1))
    if ours[0] is not baseline[0] and len(after) + len(before) > 2:
        found["seed_delta_pass@k"] = seed_difference(*same_ks([after, before]))
    return {metric: _Curve(range(1, len(curve.value) + 1), curve) for metric, curve in found.items()}


def _rows(curves: dict[str, _Curve]) -> Iterator[tuple[object, ...]]:
    for metric, curve in curves.items():
        yield from ((metric, *row) for row in zip(curve.ks, *curve.estimate, strict=True))
        if curve.differences is not None:
            p_values = np.where(np.isnan(curve.estimate.value), np.nan, sign_flip_p(curve.differences))
            yield from ((f"p_{metric}", k, p, None, None) for k, p in zip(curve.ks, p_values, strict=True))
        if metric == "delta_pass@k" and (crossing := find_crossing(curve.estimate)):
            yield "crossing_k", None, *crossing


def _support_rows(
    ours: Sequence[Scores], baseline: Sequence[Scores], ks: Sequence[int]
) -> Iterator[tuple[object, ...]]:
    """These count problems, so several benchmarks are pooled and not averaged."""
    after, before = (
        np.concatenate(same_ks([scores.measures["pass@k"].values for scores in side])) for side in (ours, baseline)
    )
    n = min(before.shape[1], after.shape[1])
    for k in sorted({k for k in (*ks, n // 2, n) if 1 <= k <= n}):
        yield from ((metric, k, *found) for metric, found in support(before[:, k - 1], after[:, k - 1]).items())
        if 2 * k <= before.shape[1]:
            null = split_half_null(before[:, k - 1], before[:, 2 * k - 1])
            yield from ((f"null_{metric}", k, *found) for metric, found in null.items())
