"""Two routes to the sum of two numbers of two digits: SAGE's claim in miniature.

`quick` adds each column alone. That is right on every RL problem, as none has a carry. `careful` carries,
and is right on any problem, but the base model takes it one time in twenty, and slips on it a little more often.
For `20 7 + 10 5`, they write `quick 12 30`, which is wrong, and `careful 12 2 40`: the units' sum, then the result.
"""

import random
from itertools import product

from eval_harness.grading import Grade, Verdict
from sage_ext.study.toy import Example, ToyTask

CAREFUL_SHARE = 0.05
SLIPS = {"quick": 0.4, "careful": 0.5}  # how often an example misadds the units
TEST_PROBLEMS = 200  # in each benchmark


def verify(gold: str, response: str) -> Grade:
    answer, (units, tens) = " ".join(response.split()), _columns(gold)
    routes = ("quick", "careful") if units < 10 else ("careful",)
    solved = any(answer == _written(route, units, tens) for route in routes)
    return Grade(answer, Verdict.correct if solved else Verdict.wrong)


def _columns(problem: str) -> tuple[int, int]:
    tens_a, units_a, tens_b, units_b = map(int, problem.replace("+", "").split())
    return units_a + units_b, tens_a + tens_b


def _written(route: str, units: int, tens: int) -> str:
    if route == "quick":
        return f"quick {units} {tens:02}"
    return f"careful {units} {units % 10} {tens + units // 10 * 10:02}"


def task(development: bool = False) -> ToyTask:
    sums = (pair for pair in product(range(100), repeat=2) if sum(pair) < 100)
    problems = [f"{a // 10}0 {a % 10} + {b // 10}0 {b % 10}" for a, b in sums]
    random.Random(0).shuffle(problems)
    plain, carrying = ([each for each in problems if _columns(each)[0] // 10 == carry] for carry in (0, 1))
    held_out = slice(TEST_PROBLEMS, 2 * TEST_PROBLEMS) if development else slice(TEST_PROBLEMS)
    seen = plain[2 * TEST_PROBLEMS :] + carrying[2 * TEST_PROBLEMS :]

    def example(rng: random.Random) -> Example:
        problem, route = rng.choice(seen), "careful" if rng.random() < CAREFUL_SHARE else "quick"
        units, tens = _columns(problem)
        if rng.random() < SLIPS[route]:
            units += rng.choice([slip for slip in (-2, -1, 1, 2) if 0 <= units + slip <= 18])
        return problem, _written(route, units, tens)

    return ToyTask(
        words=["+", "00", *SLIPS, *map(str, range(20)), *map(str, range(20, 110, 10))],
        example=example,
        train=plain[2 * TEST_PROBLEMS :],
        tests={"no-carry": plain[held_out], "carry": carrying[held_out]},
        verifier=f"{__name__}:verify",
        routes=tuple(SLIPS),
        pretraining_steps=2000,
    )
