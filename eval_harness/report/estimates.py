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
from eval_harness.stats.support import split_half_null, support

COLUMNS = ["run", "benchmark", "metric", "k", "value", "low", "high"]


class Scores(NamedTuple):
    """One row of the report on one benchmark."""

    measures: dict[str, Measure]  # averaged over its seeds
    seed_curves: Floats  # (seeds, k): each seed's own pass@k


class _Curve(NamedTuple):
    ks: Sequence[int | None]
    estimate: Estimate


def estimate(scores: dict[str, dict[str, Scores]], support_ks: Sequence[int]) -> pd.DataFrame:
    """`scores[benchmark][run]`, the first run being the baseline. pass@k is given at every k."""
    baseline, *_ = names = list(next(iter(scores.values())))
    rows: list[tuple[object, ...]] = []
    for name in names:
        against = None if name == baseline else baseline
        found = {
            benchmark: dict(_means(runs[name], runs[against] if against else None))
            for benchmark, runs in scores.items()
        }
        seeds = {benchmark: {run: runs[run].seed_curves for run in names} for benchmark, runs in scores.items()}
        if len(scores) > 1:
            found[MACRO] = dict(_macro(list(found.values())))
            seeds[MACRO] = {run: np.mean(same_ks([s[run] for s in seeds.values()]), axis=0) for run in names}
        for benchmark, curves in found.items():
            curves |= _over_seeds(seeds[benchmark][name], seeds[benchmark][against] if against else None)
            rows += [(name, benchmark, *row) for row in _rows(curves)]
            if against:
                pooled = [scores[benchmark]] if benchmark in scores else list(scores.values())
                before, after = (
                    np.concatenate(same_ks([runs[run].measures["pass@k"].values for runs in pooled]))
                    for run in (against, name)
                )
                rows += [(name, benchmark, *row) for row in _support_rows(before, after, support_ks)]
    table = pd.DataFrame(rows, columns=COLUMNS).astype({"k": "Int64", "value": float, "low": float, "high": float})
    return table.dropna(subset="value", ignore_index=True)


def same_ks(curves: Sequence[Floats]) -> list[Floats]:
    """Cut pass@k curves to the k that all of them reach."""
    width = min(curve.shape[1] for curve in curves)
    return [curve[:, :width] for curve in curves]


def _means(ours: Scores, baseline: Scores | None) -> Iterator[tuple[str, _Curve]]:
    for metric, measure in ours.measures.items():
        mean = mean_interval(measure.values, measure.bounds, 1.0 if measure.weights is None else measure.weights)
        if measure.bounds is None:
            mean = mean._replace(low=np.maximum(mean.low, 0))
        yield metric, _Curve(measure.ks, mean)
        if baseline and metric in baseline.measures and measure.weights is None and measure.bounds != DIFFERENCE:
            after, before = same_ks([measure.values, baseline.measures[metric].values])
            difference = mean_interval(after - before, DIFFERENCE if measure.bounds == SHARE else None)
            yield f"delta_{metric}", _Curve(measure.ks[: after.shape[1]], difference)


def _macro(benchmarks: list[dict[str, _Curve]]) -> Iterator[tuple[str, _Curve]]:
    for metric in benchmarks[0]:
        if all(metric in benchmark for benchmark in benchmarks):
            curves = [benchmark[metric] for benchmark in benchmarks]
            ks = [k for k in curves[0].ks if all(k in curve.ks for curve in curves)]
            parts = [Estimate(*np.array(c.estimate)[:, [c.ks.index(k) for k in ks]]) for c in curves]
            yield metric, _Curve(ks, macro_average(parts))


def _over_seeds(ours: Floats, baseline: Floats | None) -> Iterator[tuple[str, _Curve]]:
    if len(ours) > 1:
        spread = ours.std(axis=0, ddof=1)
        yield "seed_sd_pass@k", _Curve(range(1, len(spread) + 1), Estimate(spread, spread * np.nan, spread * np.nan))
    if baseline is not None and len(ours) + len(baseline) > 2:
        difference = seed_difference(*same_ks([ours, baseline]))
        yield "seed_delta_pass@k", _Curve(range(1, len(difference.value) + 1), difference)


def _rows(curves: dict[str, _Curve]) -> Iterator[tuple[object, ...]]:
    for metric, curve in curves.items():
        yield from ((metric, *row) for row in zip(curve.ks, *curve.estimate, strict=True))
        if metric == "delta_pass@k" and (crossing := find_crossing(curve.estimate)):
            yield "crossing_k", None, *crossing


def _support_rows(before: Floats, after: Floats, ks: Sequence[int]) -> Iterator[tuple[object, ...]]:
    n = min(before.shape[1], after.shape[1])
    for k in sorted({k for k in (*ks, n // 2, n) if 1 <= k <= n}):
        yield from ((metric, k, *found) for metric, found in support(before[:, k - 1], after[:, k - 1]).items())
        if 2 * k <= before.shape[1]:
            null = split_half_null(before[:, k - 1], before[:, 2 * k - 1])
            yield from ((f"null_{metric}", k, *found) for metric, found in null.items())
