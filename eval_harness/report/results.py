"""The estimates of a comparison, and how the tables, figures and findings look them up."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import pandas as pd

from eval_harness.patterns import Pattern
from eval_harness.report.lineup import MACRO, Lineup


class Number(NamedTuple):
    value: float
    low: float
    high: float

    @property
    def detectable(self) -> bool:
        """Whether the interval of this difference leaves out zero."""
        return self.low > 0 or self.high < 0


@dataclass(frozen=True)
class Results:
    lineup: Lineup
    estimates: pd.DataFrame  # tidy, with pass@k at every k
    table_ks: list[int]  # the k of the tidy table
    shown_ks: list[int]  # the columns of a printed table
    headline_k: int
    length_unit: str  # tokens, or characters where a run does not know its tokens
    budgets: list[int]  # the lengths at which accuracy was measured
    patterns: tuple[Pattern, ...]
    pattern_samples: int  # how many samples of each problem were classified

    @property
    def baseline(self) -> str:
        return self.lineup.names[0]

    @property
    def challengers(self) -> list[str]:
        return self.lineup.names[1:]

    @property
    def benchmarks(self) -> list[str]:
        """The one that sums up the rest comes first."""
        names = list(self.lineup.benchmarks)
        return [MACRO, *names] if len(names) > 1 else names

    @property
    def overall(self) -> str:
        return self.benchmarks[0]

    def describe(self, benchmark: str, pooled: bool = False) -> str:
        names = list(self.lineup.benchmarks) if benchmark == MACRO else [benchmark]
        problems = sum(len(self.lineup.draws(name)[0].problems) for name in names)
        together = f"{len(names)} benchmarks pooled" if pooled else f"{MACRO} of {len(names)} benchmarks"
        label = together if benchmark == MACRO else benchmark
        return f"{label}, {problems:,} problem{'s' * (problems != 1)}"

    def curve(self, run: str, benchmark: str, metric: str) -> dict[int | None, Number]:
        """A metric by k; empty if it is withheld or undefined."""
        return self._curves.get((run, benchmark, metric), {})

    def get(self, run: str, benchmark: str, metric: str, k: int | None = None) -> Number | None:
        return self.curve(run, benchmark, metric).get(k)

    def beyond_noise(self, run: str, benchmark: str, metric: str, k: int | None = None) -> bool:
        """Whether a paired difference is more than sampling noise on these very problems."""
        p_value = self.get(run, benchmark, f"p_{metric}", k)
        return p_value is not None and p_value.value < 0.05

    @cached_property
    def _curves(self) -> dict[tuple[str, str, str], dict[int | None, Number]]:
        curves: dict[tuple[str, str, str], dict[int | None, Number]] = {}
        for run, benchmark, metric, k, *number in self.estimates.itertuples(index=False):
            curves.setdefault((run, benchmark, metric), {})[None if k is pd.NA else int(k)] = Number(*number)
        return curves
