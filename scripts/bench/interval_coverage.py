"""How often the report's 95% intervals hold the truth, and how wide they are, beside a percentile bootstrap.

python scripts/bench/interval_coverage.py
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import click
import numpy as np
from scipy.special import expit
from scipy.stats import binom
from tabulate import tabulate

from eval_harness.stats.intervals import DIFFERENCE, SHARE, Bounds, Estimate, Floats, macro_average, mean_interval
from eval_harness.stats.pass_at_k import pass_curves
from eval_harness.stats.significance import sign_flip_p

N = 64
POPULATION = 20_000
RESAMPLES = 1000
QUANTITIES = ("pass@1", "pass@n", "Δ pass@1", "Δ pass@n")


class Scenario(NamedTuple):
    """A problem's log-odds of success under the baseline are normal. `train` gives its chance under the new model."""

    mean: float
    train: Callable[[Floats, np.random.Generator], Floats]
    stop_after: int | None = None
    spread: float = 3.0


def sharpen(odds: Floats, random: np.random.Generator) -> Floats:
    return expit(1.6 * odds + 1 + random.normal(size=len(odds)))


def unlock(share: float, chance: float) -> Callable[[Floats, np.random.Generator], Floats]:
    """Nothing changes, except that a `share` of the problems goes to `chance`."""
    return lambda odds, random: np.where(random.random(len(odds)) < share, chance, expit(odds))


SCENARIOS = {
    "RL sharpens": Scenario(-1, sharpen),
    "easy benchmark": Scenario(4, sharpen),
    "hard benchmark": Scenario(-7, sharpen),
    "no difference": Scenario(-1, unlock(0, 0)),
    "rare: 3% of problems lost": Scenario(1, unlock(0.03, 0)),
    "rare: 0.5% gained, no other noise": Scenario(-12, unlock(0.005, 0.9), spread=1),
    "rare: 10% gained, no other noise": Scenario(-12, unlock(0.1, 0.9), spread=1),
    "RL sharpens, stopped at 8": Scenario(-1, sharpen, stop_after=8),
    "RL sharpens, stopped at 1": Scenario(-1, sharpen, stop_after=1),
    "rare: 3% lost, stopped at 8": Scenario(1, unlock(0.03, 0), stop_after=8),
}


def simulate(scenario: Scenario, problems: int, trials: int, seed: int = 0) -> Iterator[tuple[Floats, float, Bounds]]:
    """For each of QUANTITIES: the scores (problems, trials), their true mean, and their bounds."""
    random = np.random.default_rng(seed)
    odds = random.normal(scenario.mean, scenario.spread, POPULATION)
    chances = np.array([expit(odds), scenario.train(odds, random)])
    drawn = chances[:, random.integers(POPULATION, size=(problems, trials))]
    scores = _sample(drawn, scenario.stop_after or N + 1, random)
    truths = np.array([chances, 1 - (1 - chances) ** N]).mean(axis=-1)
    for (_, new), (_, truth) in zip(scores, truths, strict=True):
        yield new, truth, SHARE
    for (old, new), (old_truth, truth) in zip(scores, truths, strict=True):
        yield new - old, truth - old_truth, DIFFERENCE


def _sample(chances: Floats, stop_after: int, random: np.random.Generator) -> Floats:
    """The estimates of pass@1 and pass@N from one evaluation of each problem."""
    correct = random.binomial(N, chances)
    stopped = correct >= stop_after
    # Of c successes spread evenly over N draws, the failures before the r-th are beta-binomial.
    failures = random.binomial(N - correct, random.beta(stop_after, np.maximum(correct - stop_after + 1, 1)))
    draws, correct = np.where(stopped, stop_after + failures, N), np.minimum(correct, stop_after)
    outcomes, which = np.unique(draws * (N + 1) + correct, return_inverse=True)
    draws, correct = np.divmod(outcomes, N + 1)
    return pass_curves(draws, correct, N, correct == stop_after)[:, [0, -1]].T[:, which.reshape(chances.shape)]


def coverage(estimate: Estimate, truth: float) -> float:
    return float(np.mean((estimate.low <= truth) & (truth <= estimate.high)))


def worst_binary_coverage(problems: int, bounds: Bounds) -> float:
    """Exactly, over every true rate: 0/1 scores, or differences that all go one way. Rare ones are the hard case."""
    counts = np.arange(problems + 1)
    estimate = mean_interval(np.arange(problems)[:, None] < counts, bounds)
    edges = np.concatenate([estimate.low - 1e-9, estimate.high + 1e-9]).clip(0, 1)[:, None]  # where coverage drops
    return (binom.pmf(counts, problems, edges) * ((estimate.low <= edges) & (edges <= estimate.high))).sum(axis=1).min()


def _bootstrap(scores: Floats) -> Floats:
    problems = len(scores)
    weights = np.random.default_rng(problems).multinomial(problems, np.full(problems, 1 / problems), RESAMPLES)
    return weights @ scores / problems


def _cells(benchmarks: list[tuple[Floats, float, Bounds]]) -> tuple[str, str]:
    """Coverage and mean width, in percent, of the macro average: ours and the bootstrap's."""
    truth = float(np.mean([truth for _, truth, _ in benchmarks]))
    ours = macro_average([mean_interval(scores, bounds) for scores, _, bounds in benchmarks])
    resampled = np.mean([_bootstrap(scores) for scores, *_ in benchmarks], axis=0)
    theirs = Estimate(ours.value, *np.quantile(resampled, [0.025, 0.975], axis=0))
    first, second = (f"{100 * coverage(e, truth):.1f} ({100 * np.mean(e.high - e.low):.1f})" for e in (ours, theirs))
    return first, second


@click.command(help=__doc__)
@click.option("--trials", default=4000, help="Simulated evaluations of each scenario.")
def main(trials: int) -> None:
    designs = {f"{size} problems": {name: [(s, size)] for name, s in SCENARIOS.items()} for size in (30, 500)}
    three = zip(("hard benchmark", "RL sharpens", "easy benchmark"), (30, 40, 500), strict=True)
    designs["macro average"] = {
        "30, 40 and 500 problems": [(SCENARIOS[name], size) for name, size in three],
        "six hard benchmarks of 30": [(SCENARIOS["hard benchmark"], 30)] * 6,
    }
    for title, design in designs.items():
        rows = []
        for name, parts in design.items():
            simulated = [simulate(scenario, size, trials, seed) for seed, (scenario, size) in enumerate(parts)]
            ours, theirs = zip(*(_cells(list(quantity)) for quantity in zip(*simulated, strict=True)), strict=True)
            rows.append([name, *ours, *theirs])
        header = [title, *QUANTITIES, *(f"bootstrap, {quantity}" for quantity in QUANTITIES)]
        print(tabulate(rows, header, "github"), end="\n\n")
    for size in (30, 500):
        single, paired = (worst_binary_coverage(size, bounds) for bounds in (SHARE, DIFFERENCE))
        _, _, *nulls = simulate(SCENARIOS["no difference"], size, trials)
        at_1, at_n = (np.mean(sign_flip_p(differences) < 0.05) for differences, *_ in nulls)
        print(
            f"{size} problems: exact worst case {single:.1%}, paired {paired:.1%}. "
            f"With no difference, p < 0.05 in {at_1:.1%} of trials at k = 1 and {at_n:.1%} at k = n."
        )


if __name__ == "__main__":
    main()
