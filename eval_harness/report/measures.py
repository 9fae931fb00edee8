"""What is measured on each problem, for one run on one benchmark."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from eval_harness.report.draws import Draws
from eval_harness.report.votes import answer_classes
from eval_harness.stats.diversity import answer_diversity
from eval_harness.stats.intervals import SHARE, Bounds, Floats
from eval_harness.stats.majority import NO_VOTE, majority_at_k
from eval_harness.stats.pass_at_k import pass_curves

COVER_THRESHOLDS = (0.2, 0.5, 0.8)
FAILURES = ("truncated", "no_answer", "timeout")


@dataclass(frozen=True)
class Measure:
    """One metric: a row a problem and a column for each of `ks`. NaN where a problem does not have it."""

    values: Floats
    ks: Sequence[int | None] = (None,)
    bounds: Bounds | None = SHARE
    weights: Floats | None = None  # for a conditional rate: how often the condition holds on each problem


def column(values: ArrayLike) -> Floats:
    return np.asarray(values, dtype=float)[:, None]


def problem_means(samples: pd.DataFrame, values: pd.Series) -> Floats:
    """The mean of `values` within each problem, so that every problem weighs the same."""
    fair = samples["fair"]
    return column(values[fair].astype(float).groupby(samples["problem_id"][fair], sort=False).mean())


def outcome_measures(draws: Draws) -> dict[str, Measure]:
    counts, samples = draws.counts, draws.samples
    curves = pass_curves(counts["draws"], counts["correct"], draws.n, counts["stopped"])
    failures = {verdict: Measure(problem_means(samples, samples["verdict"] == verdict)) for verdict in FAILURES}
    return {"pass@k": Measure(curves, range(1, draws.n + 1)), **failures}


def length_measures(draws: Draws, unit: str, budgets: Sequence[int]) -> dict[str, Measure]:
    """Mean lengths, and the pass@1 that cutting every sample off at each budget would leave."""
    samples = draws.samples
    lengths = {
        name: Measure(problem_means(samples, samples[name]), bounds=None)
        for name in ("tokens", "characters")
        if samples[name].notna().all()
    }
    return lengths | {
        f"accuracy_within_{unit}:{budget}": Measure(
            problem_means(samples, samples["correct"] & (samples[unit] <= budget))
        )
        for budget in budgets
    }


def vote_measures(draws: Draws, n: int, ks: Sequence[int]) -> dict[str, Measure]:
    """What needs the same `n` samples from every problem of every run."""
    if draws.stops_early or n == 1:
        return {}
    samples = draws.samples[draws.samples["index"] < n]
    correct = samples["correct"].to_numpy().reshape(-1, n)
    measures = {f"cover@{tau}": Measure(column(correct.mean(axis=1) >= tau), [n]) for tau in COVER_THRESHOLDS}
    votes = answer_classes(samples, n, built_in_grader=draws.run.manifest.verifier is None)
    # A verifier may judge more than the answer that was extracted. Then a vote on those answers means nothing.
    if any(np.isin(row[right], [NO_VOTE, *row[~right]]).any() for row, right in zip(votes, correct, strict=True)):
        return measures
    distinct, entropy = zip(*map(answer_diversity, votes), strict=True)
    voters = sorted({k for k in ks if 1 < k < n} | {n})
    return measures | {
        "maj@k": Measure(majority_at_k(votes, correct, voters), voters),
        "distinct_answers": Measure(column(distinct), [n], bounds=None),
        "answer_entropy": Measure(column(entropy), [n], bounds=None),
    }


def mean_over_seeds(seeds: Sequence[dict[str, Measure]]) -> dict[str, Measure]:
    """The metrics that every seed has, averaged within each problem."""
    shared = [name for name in seeds[0] if all(name in seed for seed in seeds)]
    return {name: _mean([seed[name] for seed in seeds]) for name in shared}


def _mean(measures: list[Measure]) -> Measure:
    first = measures[0]
    if len(measures) == 1:
        return first
    width = min(len(measure.ks) for measure in measures)
    values = np.array([measure.values[:, :width] for measure in measures])
    weights = ~np.isnan(values) if first.weights is None else np.array([measure.weights for measure in measures])
    with np.errstate(invalid="ignore"):
        mean = np.nansum(values * weights, axis=0) / weights.sum(axis=0)
    return Measure(mean, first.ks[:width], first.bounds, None if first.weights is None else weights.mean(axis=0))
