"""The samples of one run that statistics may use, once it is sure that none is missing."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from eval_harness.errors import UserError
from eval_harness.store import Run
from eval_harness.tasks.problems import Problem

PROBLEM = ["benchmark", "problem_id"]
Key = tuple[str, str]


@dataclass(frozen=True, eq=False)
class Draws:
    """`samples` has the columns of `Run.verdicts` and is sorted like it. It adds three:

    correct
    stops    this is the success that ended its problem's sampling
    fair     it is like a random draw, so it may enter a mean. A stopping draw is not, unless it is the only one.
    """

    run: Run
    problems: dict[Key, Problem]
    samples: pd.DataFrame
    planned: int | None  # samples a problem, or None for an import

    @classmethod
    def load(cls, run: Run, first: int | None = None) -> Self:
        """Grade `run` and keep the `first` samples of each problem (default: all). Refuses an unfinished run."""
        manifest = run.manifest
        if manifest.shard and manifest.shard.total > 1:
            raise UserError(f"{run.path} is only shard {manifest.shard}. Join the shards with `sage-eval merge`.")
        planned = None if manifest.imported_from else manifest.n
        if first and planned and first > planned:
            raise UserError(f"{run.path} has {planned} samples a problem, fewer than -n {first}. Lower -n.")
        planned = first or planned

        samples = run.verdicts()
        samples["correct"] = samples["verdict"] == "correct"
        # Samples finish out of order, short ones first. What lies beyond a gap would be a biased selection.
        unbroken = samples["index"] == samples.groupby(PROBLEM).cumcount()
        samples = samples[unbroken & (samples["index"] < planned)] if planned else samples
        successes = samples.groupby(PROBLEM)["correct"].cumsum()
        stop_after = manifest.stop_after_correct or float("inf")
        samples = samples.assign(stops=samples["correct"] & (successes == stop_after))
        samples = samples[samples["stops"] | (successes < stop_after)]
        samples = samples.assign(fair=~samples["stops"] | (samples["index"] == 0))

        draws = cls(run, {(p.benchmark, p.problem_id): p for p in run.problems()}, samples, planned)
        draws._refuse_if_unfinished()
        return draws

    @cached_property
    def counts(self) -> pd.DataFrame:
        """A row a problem, in the order of `samples`: draws, correct, stopped."""
        return self.samples.groupby(PROBLEM, sort=False).agg(
            draws=("index", "size"), correct=("correct", "sum"), stopped=("stops", "any"), last=("index", "max")
        )

    @cached_property
    def positions(self) -> dict[Key, NDArray[np.intp]]:
        """Where each problem's rows are in `samples`."""
        return self.samples.groupby(PROBLEM).indices

    @property
    def n(self) -> int:
        """The largest k that every problem supports."""
        return self.planned or int(self.counts["draws"].min())

    @property
    def stops_early(self) -> bool:
        return self.run.manifest.stop_after_correct is not None

    def only(self, keys: list[Key]) -> Self:
        wanted = pd.MultiIndex.from_frame(self.samples[PROBLEM]).isin(keys)
        return replace(self, problems={key: self.problems[key] for key in keys}, samples=self.samples[wanted])

    def _refuse_if_unfinished(self) -> None:
        if self.samples.empty:
            raise UserError(f"{self.run.path} has no samples to report on yet. Run its command again to finish it.")
        counts = self.counts.astype(int).reindex(list(self.problems), fill_value=0)
        needed = self.planned or counts["last"] + 1
        short = counts[(counts["stopped"] == 0) & (counts["draws"] < needed)]
        if short.empty:
            return
        benchmark, problem_id = short["draws"].idxmin()
        least = short["draws"].min()
        imported = self.run.manifest.imported_from
        mend = "Import its samples again" if imported else "Run its command again to finish it"
        if self.planned and least:
            mend = f"Pass -n {least}" if imported else f"{mend}, or pass -n {least}"
            mend += f" to report on the first {least} of each problem"
        raise UserError(
            f"{self.run.path} is unfinished: {len(short)} of {len(counts)} problems lack samples "
            f"({benchmark} {problem_id} has {least}). {mend}."
        )
