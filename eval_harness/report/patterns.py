"""Reasoning patterns in a run's samples, and what is measured on them."""

import json
from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from eval_harness.patterns import Classifier, Hit
from eval_harness.patterns.rules import RuleClassifier
from eval_harness.report.draws import PROBLEM, Draws
from eval_harness.report.measures import Measure, column, problem_means
from eval_harness.stats.diversity import chance_of_differing
from eval_harness.stats.intervals import DIFFERENCE
from eval_harness.store import Sample
from eval_harness.tasks.problems import Problem

SAMPLES_A_RUN = 4000
LEAST_A_PROBLEM = 8
EVIDENCE_A_PATTERN = 5


def default_pattern_samples(problems: int) -> int:
    """Enough samples a problem that the choice of problems, not of samples, is what limits the intervals."""
    return max(LEAST_A_PROBLEM, SAMPLES_A_RUN // problems)


def with_patterns(draws: Draws, classifier: Classifier, first: int) -> Draws:
    """Classify the `first` samples of each problem, adding the columns `patterns` and `evidence` (null beyond)."""

    def classify(sample: Sample, _: Problem) -> dict[str, str | None]:
        if sample.index >= first:
            return {"patterns": None, "evidence": None}
        hits = classifier.classify(sample.response)
        return {"patterns": " ".join(classifier.names(hits)), "evidence": json.dumps(_earliest(hits))}

    if not isinstance(classifier, RuleClassifier):
        # A judge is slow one text at a time. Asked in batches first, it then answers `classify` from its own cache.
        deque(classifier.classify_many(s.response for s in draws.run.samples() if s.index < first), maxlen=0)
    found = draws.run.derived("patterns", f"{classifier.version} {first} {EVIDENCE_A_PATTERN}", classify)
    return replace(draws, samples=draws.samples.merge(found, on=[*PROBLEM, "index"], how="left"))


def _earliest(hits: list[Hit]) -> list[Hit]:
    seen: Counter[str] = Counter()
    kept = []
    for hit in hits:
        seen[hit.pattern] += 1
        if seen[hit.pattern] <= EVIDENCE_A_PATTERN:
            kept.append(hit)
    return kept


def read_evidence(cell: str) -> list[Hit]:
    return [Hit(*hit) for hit in json.loads(cell)]


def positions_with(draws: Draws, name: str) -> NDArray[np.intp]:
    """The rows of `draws.samples` that show a pattern."""
    return np.flatnonzero(_shows(draws.samples, name))


def _shows(samples: pd.DataFrame, name: str) -> pd.Series:
    return samples["patterns"].isin([found for found in samples["patterns"].dropna().unique() if name in found.split()])


def pattern_measures(draws: Draws, names: Sequence[str]) -> dict[str, Measure]:
    samples = draws.samples[draws.samples["patterns"].notna()]
    labels, _ = pd.factorize(samples["patterns"])
    correct = samples["correct"]
    accuracy = problem_means(samples, correct)
    measures = {}
    for name in names:
        present = _shows(samples, name)
        frequency, both = problem_means(samples, present), problem_means(samples, present & correct)
        with np.errstate(invalid="ignore", divide="ignore"):
            given = both / frequency
            lift = given - (accuracy - both) / (1 - frequency)
        measures[f"pattern:{name}"] = Measure(frequency)
        measures[f"accuracy_given:{name}"] = Measure(given, weights=frequency)
        if not draws.stops_early:  # a ratio within a problem has no such correction
            measures[f"accuracy_lift:{name}"] = Measure(lift, bounds=DIFFERENCE)
    starts = np.flatnonzero(samples["index"] == 0)[1:]
    by_problem = zip(np.split(labels, starts), np.split(correct.to_numpy(), starts), strict=True)
    measures["pattern_diversity"] = Measure(column([chance_of_differing(found[right]) for found, right in by_problem]))
    return measures
