"""Small runs written by hand, and graded by the real grader."""

from eval_harness.sampling.settings import SamplingSettings
from eval_harness.store import Manifest, Sample, new_run
from eval_harness.tasks.problems import Problem

GOLD = "1"


def response(symbol):
    """A digit is that boxed answer, so 1 is correct. `?` gives no answer and `~` is cut off. Other text is itself."""
    if len(symbol) != 1:
        return symbol
    return {"?": "I do not know.", "~": "Let me think about"}.get(symbol, rf"The answer is \boxed{{{symbol}}}.")


def write_run(path, outcomes, *, gold=GOLD, statement="What is one?", tokens=None, **manifest):
    """`outcomes` maps "id" or "benchmark/id" to its samples in the order requested, `_` for one not yet finished."""
    settings = {"n": max(map(len, outcomes.values())), "prompt": "raw", "sampling": SamplingSettings(), "seed": 0}
    problems = []
    with new_run(path) as writer:
        for name, symbols in outcomes.items():
            benchmark, _, problem_id = name.rpartition("/")
            problem = Problem(benchmark or "toy", problem_id, statement, gold, "auto")
            problems.append(problem)
            for index, symbol in reversed(list(enumerate(symbols))):  # samples finish in any order
                if symbol != "_":
                    finish = "length" if symbol == "~" else "stop"
                    count = tokens(symbol) if tokens else None
                    writer.add(Sample(problem.benchmark, problem_id, index, response(symbol), count, finish))
        writer.describe(Manifest(**settings | manifest), problems)
    return path


def repeated(*groups):
    """Problems p0, p1, ... from (how many, their samples) pairs."""
    return {f"p{at}": symbols for at, symbols in enumerate(symbols for count, symbols in groups for _ in range(count))}


def row(report, run, metric, k=None, benchmark="toy"):
    """(value, low, high) of the one row that matches, or None."""
    table = report.table()
    found = table[(table["run"] == run) & (table["benchmark"] == benchmark) & (table["metric"] == metric)]
    found = found[found["k"].isna() if k is None else found["k"].eq(k).fillna(False)]
    assert len(found) <= 1
    return tuple(found.iloc[0][["value", "low", "high"]]) if len(found) else None


def value(*arguments, **options):
    return row(*arguments, **options)[0]
