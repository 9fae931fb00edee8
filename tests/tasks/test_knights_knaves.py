import re
from hashlib import sha256
from itertools import product

import pytest

from eval_harness.errors import UserError
from eval_harness.grading import Verdict, grade
from eval_harness.tasks.knights_knaves import SIZES, generate_puzzles


def holds(claim, roles):
    if match := re.fullmatch("If (.*), then (.*)", claim):
        return not holds(match[1], roles) or holds(match[2], roles)
    if match := re.fullmatch("(.*) if and only if (.*)", claim):
        return holds(match[1], roles) == holds(match[2], roles)
    if match := re.fullmatch("(.*) or (.*), or both", claim):
        return holds(match[1], roles) or holds(match[2], roles)
    return all(roles[name] == role for name, role in (part.split(" is a ") for part in claim.split(" and ")))


def solutions(puzzle):
    """Solves the puzzle from its English text alone."""
    claims = dict(re.findall(r'(\w+) says: "(.*)\."', puzzle))
    for assignment in product(("knight", "knave"), repeat=len(claims)):
        roles = dict(zip(claims, assignment, strict=True))
        if all(holds(claim, roles) == (roles[name] == "knight") for name, claim in claims.items()):
            yield ", ".join(f"{name} is a {role}" for name, role in roles.items())


@pytest.mark.parametrize("people", SIZES)
def test_the_gold_is_the_only_solution(people):
    puzzles = generate_puzzles(people)
    assert len({puzzle.problem for puzzle in puzzles}) == 100
    for puzzle in puzzles:
        assert list(solutions(puzzle.problem)) == [puzzle.gold]
        assert puzzle.gold.count(" is a ") == people


def test_every_identity_must_be_right():
    for puzzle in generate_puzzles(8, 20):
        one_wrong = re.sub("knight|knave", lambda m: "knave" if m[0] == "knight" else "knight", puzzle.gold, count=1)
        verdicts = [grade(puzzle.gold, rf"\boxed{{{a}}}", kind=puzzle.kind).verdict for a in (puzzle.gold, one_wrong)]
        assert verdicts == [Verdict.correct, Verdict.wrong]


def test_seeds_and_counts():
    assert generate_puzzles(4, 5) == generate_puzzles(4, 50)[:5]
    assert {p.problem for p in generate_puzzles(4)}.isdisjoint(p.problem for p in generate_puzzles(4, seed=1))
    with pytest.raises(UserError, match="2 to 8 people"):
        generate_puzzles(9)


def test_the_built_in_puzzles_never_change():
    """Published scores on kk_generated rest on these very texts."""
    text = "".join(puzzle.problem for people in SIZES for puzzle in generate_puzzles(people))
    assert sha256(text.encode()).hexdigest()[:12] == "3dba12d7f018"
