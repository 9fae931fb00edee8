"""Mini-Countdown: reach a target with four numbers, each used once, working left to right with + - x.

The problem `2 3 5 7 > 18` has the answer `2 +3 5 x5 25 -7`: every step but the last is followed by its value.
"""

import operator
import random
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import combinations_with_replacement, permutations, product

from eval_harness.grading import Grade, Verdict
from sage_ext.study.toy import Example, ToyTask

OPERATIONS = {"+": operator.add, "-": operator.sub, "x": operator.mul}
DIGITS, VALUES = range(1, 10), range(31)
TEST_PROBLEMS = 600


def verify(gold: str, response: str) -> Grade:
    """`gold` is the problem itself, which has many answers."""
    *numbers, _, target = gold.split()
    answer = " ".join(response.split())
    solved = (int(target), answer) in _solutions(tuple(map(int, numbers)))
    return Grade(answer, Verdict.correct if solved else Verdict.wrong)


@cache
def _solutions(numbers: tuple[int, ...]) -> frozenset[tuple[int, str]]:
    return frozenset(_derivations(numbers))


def _derivations(numbers: tuple[int, ...]) -> Iterator[tuple[int, str]]:
    for (value, *rest), signs in product(set(permutations(numbers)), product(OPERATIONS, repeat=3)):
        words = [str(value)]
        for sign, number in zip(signs, rest, strict=True):
            value = OPERATIONS[sign](value, number)
            if value not in VALUES:
                break
            words += [f"{sign}{number}", str(value)]
        else:
            yield value, " ".join(words[:-1])


def task(development: bool = False) -> ToyTask:
    answers = defaultdict(list)
    for numbers in combinations_with_replacement(DIGITS, 4):
        for target, answer in sorted(_solutions(numbers)):
            answers[f"{' '.join(map(str, numbers))} > {target}"].append(answer)
    problems = list(answers)
    random.Random(0).shuffle(problems)
    test = problems[TEST_PROBLEMS : 2 * TEST_PROBLEMS] if development else problems[:TEST_PROBLEMS]
    train = problems[2 * TEST_PROBLEMS :]

    def example(rng: random.Random) -> Example:
        problem = rng.choice(train)
        return problem, rng.choice(answers[problem])

    return ToyTask(
        words=[">", *map(str, VALUES), *(f"{sign}{digit}" for sign in OPERATIONS for digit in DIGITS)],
        example=example,
        train=train,
        tests={"countdown": test},
        verifier=f"{__name__}:verify",
    )
