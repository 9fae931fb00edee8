"""What happened to each single problem."""

import numpy as np
import pandas as pd

from eval_harness.report.draws import Draws
from eval_harness.report.lineup import Lineup

RARE_CORRECT = 2
RARE_OUT_OF = 8  # among fewer samples, one or two correct ones are nothing unusual


def problem_table(lineup: Lineup) -> pd.DataFrame:
    """Counts are summed over seeds.

    change  kept, lost, gained or unsolved against the baseline, at the n that all runs share. A method with
            several seeds solves a problem if at least half of them do.
    rare    some seed passes on only one or two samples, so one lucky guess or grading error decides pass@n.
    """
    tables = []
    for benchmark, methods in lineup.benchmarks.items():
        n = lineup.common_n(benchmark)
        solved = {name: np.mean([_solved(d, n) for d in seeds], axis=0) >= 0.5 for name, seeds in methods.items()}
        baseline = lineup.names[0]
        for name, seeds in methods.items():
            counts = sum(draws.counts[["draws", "correct"]] for draws in seeds)
            changes = np.array(["unsolved", "gained", "lost", "kept"])[2 * solved[baseline] + solved[name]]
            rare = [d.counts["correct"].between(1, RARE_CORRECT) & (d.counts["draws"] >= RARE_OUT_OF) for d in seeds]
            table = pd.DataFrame(counts).rename(columns={"draws": "samples"})
            table = table.assign(change=None if name == baseline else changes, rare=np.any(rare, axis=0))
            table = table.loc[list(seeds[0].problems)].reset_index()  # in the order of the file of problems
            table.insert(0, "run", name)
            tables.append(table)
    return pd.concat(tables, ignore_index=True)


def _solved(draws: Draws, n: int) -> pd.Series:
    samples = draws.samples
    return (samples["correct"] & (samples["index"] < n)).groupby(samples["problem_id"], sort=False).any()
