"""Which sample to draw next. No input or output happens here.

With early stopping, a problem needs its draws up to its R-th success, counted in the order requested. Draws that
are needed whatever the ones in flight turn out to be go first. Only when there are none, and the backend would
stand idle, are draws started that are merely likely to be needed.
"""

from bisect import bisect_left, insort
from collections import OrderedDict
from collections.abc import Callable, Iterable
from statistics import fmean
from typing import NamedTuple, Self

from eval_harness.store import Run

# Of the draws that a problem is expected still to need, the share that may be in flight at once.
SPECULATION = 0.5


class Draw(NamedTuple):
    benchmark: str
    problem_id: str
    number: int


class _Problem:
    def __init__(self, n: int, stop_after: int | None) -> None:
        self._n = n
        self._stop_after = stop_after or n
        self._successes: list[int] = []
        self._stored_ahead: set[int] = set()  # what an earlier sitting finished beyond a gap
        self.next = 0
        self.in_flight = 0
        self.finished = 0

    def restore(self, number: int, correct: bool) -> None:
        self._stored_ahead.add(number)
        self._skip_stored()
        self._count(number, correct)

    def start(self) -> int:
        number = self.next
        self.next += 1
        self._skip_stored()
        self.in_flight += 1
        return number

    def finish(self, number: int, correct: bool) -> None:
        self.in_flight -= 1
        self._count(number, correct)

    def missing_successes(self) -> int:
        """How many more successes must come before the next draw to make it needless; 0 if it already is."""
        return max(self._stop_after - bisect_left(self._successes, self.next), 0) if self.next < self._n else 0

    def surely_needs_next(self) -> bool:
        return self.in_flight < self.missing_successes()

    def likely_needs_next(self) -> bool:
        return self.in_flight < SPECULATION * self._draws_to_stop()

    def expected_left(self) -> float:
        unstarted = self._n - self.next - len(self._stored_ahead)
        return max(self.in_flight, min(self.in_flight + unstarted, self._draws_to_stop()))

    def _draws_to_stop(self) -> float:
        success_rate = (len(self._successes) + 0.5) / (self.finished + 1)
        return self.missing_successes() / success_rate

    def _count(self, number: int, correct: bool) -> None:
        self.finished += 1
        if correct:
            insort(self._successes, number)

    def _skip_stored(self) -> None:
        while self.next in self._stored_ahead:
            self._stored_ahead.remove(self.next)
            self.next += 1


class Schedule:
    """Hands out each missing draw once. `problems` are (benchmark, problem_id) pairs."""

    def __init__(self, problems: Iterable[tuple[str, str]], n: int, stop_after: int | None = None) -> None:
        self._n, self._stops_early = n, stop_after is not None
        self._problems = {key: _Problem(n, stop_after) for key in problems}
        # Queues of the problems that may pass a test. One that fails it leaves until another of its draws finishes.
        self._queues: dict[Callable[[_Problem], bool], OrderedDict[tuple[str, str], _Problem]] = {
            test: OrderedDict(self._problems) for test in (_Problem.surely_needs_next, _Problem.likely_needs_next)
        }

    @classmethod
    def of(cls, run: Run) -> Self:
        """What `run` still lacks."""
        manifest = run.manifest
        assert manifest.n is not None
        number, total = manifest.shard or (0, 1)
        keys = [(problem.benchmark, problem.problem_id) for problem in run.problems()[number::total]]
        schedule = cls(keys, manifest.n, manifest.stop_after_correct)
        stored = run.verdicts()[["benchmark", "problem_id", "index", "verdict"]]
        for benchmark, problem_id, index, verdict in stored.itertuples(index=False):
            schedule._problems[benchmark, problem_id].restore(index, verdict == "correct")
        return schedule

    def start(self) -> Draw | None:
        """The next draw, or None if there is none just now."""
        for needs_next, queue in self._queues.items():
            while queue:
                key, problem = next(iter(queue.items()))
                if needs_next(problem):
                    return Draw(*key, problem.start())
                del queue[key]
        return None

    def finish(self, draw: Draw, correct: bool) -> None:
        problem = self._problems[draw[:2]]
        problem.finish(draw.number, correct)
        for queue in self._queues.values():
            queue[draw[:2]] = problem

    @property
    def finished(self) -> int:
        return sum(problem.finished for problem in self._problems.values())

    @property
    def complete(self) -> bool:
        return not any(problem.in_flight or problem.missing_successes() for problem in self._problems.values())

    def expected_total(self) -> int:
        """How many samples the run will hold: exact without early stopping, else an estimate."""
        seen = [p.finished + p.expected_left() for p in self._problems.values() if p.finished and self._stops_early]
        return round(len(self._problems) * (fmean(seen) if seen else self._n))
