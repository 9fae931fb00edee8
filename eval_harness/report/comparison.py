"""`compare`: from run folders to a report."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from eval_harness.errors import UserError
from eval_harness.patterns import Classifier, open_classifier
from eval_harness.report.draws import Draws
from eval_harness.report.estimates import Scores, estimate, same_ks
from eval_harness.report.lineup import MACRO, Methods, line_up, open_runs
from eval_harness.report.measures import Measure, length_measures, mean_over_seeds, outcome_measures, vote_measures
from eval_harness.report.patterns import default_pattern_samples, pattern_measures, with_patterns
from eval_harness.report.report import Report
from eval_harness.report.results import Results


def compare(
    runs: Sequence[Path | str],
    ks: Sequence[int] | None = None,
    *,
    headline_k: int | None = None,
    n: int | None = None,
    patterns: bool | Classifier = True,
    pattern_samples: int | None = None,
) -> Report:
    """Compare runs with the first, problem by problem.

    runs             folders, or "NAME=FOLDER". Runs given one NAME are training seeds of one method.
    ks               the k of the tables. Default: the powers of two and n.
    headline_k       the k that the finding gives beside k = 1. Default: the largest of `ks` that every run has.
    n                use only the first n samples of each problem.
    patterns         False to leave reasoning patterns out, or the classifier to use.
    pattern_samples  how many samples of each problem to classify. Default: about 4,000 a run, and 8 or more a problem.
    """
    sizes = {"-k": min(ks or [1]), "--headline-k": headline_k, "-n": n, "--pattern-samples": pattern_samples}
    for option, size in sizes.items():
        if size is not None and size < 1:
            raise UserError(f"{option} must be 1 or more, not {size}.")
    methods: Methods = {name: [Draws.load(run, n) for run in seeds] for name, seeds in open_runs(runs).items()}
    lineup = line_up(methods)
    table_ks, headline_k = _choose_ks(lineup.draws(MACRO), ks, headline_k)

    classifier = open_classifier() if patterns is True else patterns or None
    taxonomy = classifier.taxonomy.patterns if classifier else ()
    problems = max(len(draws.problems) for seeds in methods.values() for draws in seeds)
    pattern_samples = pattern_samples or default_pattern_samples(problems)
    if classifier:
        lineup = line_up(
            {name: [with_patterns(d, classifier, pattern_samples) for d in seeds] for name, seeds in methods.items()}
        )
    unit, budgets = _choose_budgets(lineup.draws(MACRO))

    def measure(draws: Draws, common_n: int) -> dict[str, Measure]:
        measures = outcome_measures(draws) | vote_measures(draws, common_n, table_ks)
        measures |= length_measures(draws, unit, budgets)
        return measures | pattern_measures(draws, [pattern.name for pattern in taxonomy]) if taxonomy else measures

    scores: dict[str, dict[str, Scores]] = {}
    for benchmark, rows in lineup.benchmarks.items():
        for name, seeds in rows.items():
            measured = [measure(draws, lineup.common_n(benchmark)) for draws in seeds]
            curves = same_ks([seed["pass@k"].values for seed in measured])
            scores.setdefault(benchmark, {})[name] = Scores(mean_over_seeds(measured), np.mean(curves, axis=1))

    # A printed table has room for few columns: the ends of the curve, the headline, and else its middle.
    ends = {1, headline_k, table_ks[-1]}
    shown_ks = table_ks if ks else sorted(ends | {table_ks[len(table_ks) // 2]} if len(ends) < 3 else ends)
    estimates = estimate(scores, table_ks)
    return Report(Results(lineup, estimates, table_ks, shown_ks, headline_k, unit, budgets, taxonomy, pattern_samples))


def _choose_ks(runs: list[Draws], ks: Sequence[int] | None, headline_k: int | None) -> tuple[list[int], int]:
    fewest, most = min(runs, key=lambda draws: draws.n), max(runs, key=lambda draws: draws.n)
    for k, draws in ((max(ks or [1]), most), (headline_k or 1, fewest)):
        if k > draws.n:
            raise UserError(
                f"k = {k} is above the {draws.n} samples a problem of {draws.run.path}, and pass@k cannot be "
                f"estimated from fewer than k. Choose k up to {draws.n}, or sample more."
            )
    ks = ks or [*(2**power for power in range(most.n.bit_length())), *(draws.n for draws in runs)]
    headline_k = headline_k or max((k for k in ks if k <= fewest.n), default=fewest.n)
    return sorted({*ks, headline_k}), headline_k


def _choose_budgets(runs: list[Draws]) -> tuple[str, list[int]]:
    """A unit that every run knows, and two budgets an octave from the shortest success to the longest sample."""
    unit = "tokens" if all(draws.samples["tokens"].notna().all() for draws in runs) else "characters"
    samples = pd.concat(draws.samples[[unit, "correct"]] for draws in runs)
    lengths = samples[unit].clip(lower=1)
    start = lengths[samples["correct"]].min() if samples["correct"].any() else lengths.min()
    first, last = 2 * np.log2([start, lengths.max()])
    return unit, sorted({int(np.ceil(2 ** (half / 2))) for half in range(int(first), int(np.ceil(last)) + 1)})
