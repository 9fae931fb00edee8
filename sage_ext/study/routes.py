"""Two routes to the sum of two numbers of two digits: SAGE's claim in miniature.

`quick` adds each column alone. That is right on every RL problem, as none has a carry. `careful` writes the carry
down and is right on any problem, but the base model takes it one time in twenty, and slips on it a little more often.
The problem `2 7 + 1 5` has the answer `careful 2 c1 4`: the units, the carry, the tens.
"""

import random
from itertools import product

from eval_harness.grading import Grade, Verdict
from sage_ext.study.toy import Example, ToyTask

CAREFUL_SHARE = 0.05
SLIPS = {"quick": 0.4, "careful": 0.5}  # how often an example has a wrong digit
TEST_PROBLEMS = 200  # in each benchmark


def verify(gold: str, response: str) -> Grade:
    words, (units, carry, tens) = response.split(), _columns(gold)
    solved = words in (["quick", str(units), str(tens)], ["careful", str(units), f"c{carry}", str(tens)])
    return Grade(" ".join(words), Verdict.correct if solved else Verdict.wrong)


def _columns(problem: str) -> tuple[int, int, int]:
    tens_a, units_a, tens_b, units_b = map(int, problem.replace("+", "").split())
    carry, units = divmod(units_a + units_b, 10)
    return units, carry, tens_a + tens_b + carry


def task(development: bool = False) -> ToyTask:
    sums = (pair for pair in product(range(100), repeat=2) if sum(pair) < 100)
    problems = [" ".join(f"{a:02}+{b:02}") for a, b in sums]
    random.Random(0).shuffle(problems)
    plain, carrying = ([each for each in problems if _columns(each)[1] == carry] for carry in (0, 1))
    held_out = slice(TEST_PROBLEMS, 2 * TEST_PROBLEMS) if development else slice(TEST_PROBLEMS)
    seen = plain[2 * TEST_PROBLEMS :] + carrying[2 * TEST_PROBLEMS :]

    def example(rng: random.Random) -> Example:
        problem, route = rng.choice(seen), "careful" if rng.random() < CAREFUL_SHARE else "quick"
        units, carry, tens = _columns(problem)
        if rng.random() < SLIPS[route]:
            units = (units + rng.randrange(1, 10)) % 10
        return problem, f"careful {units} c{carry} {tens}" if route == "careful" else f"quick {units} {tens - carry}"

    return ToyTask(
        words=["+", "c0", "c1", *SLIPS, *map(str, range(10))],
        example=example,
        train=plain[2 * TEST_PROBLEMS :],
        tests={"no-carry": plain[held_out], "carry": carrying[held_out]},
        verifier=f"{__name__}:verify",
        routes=tuple(SLIPS),
    )
