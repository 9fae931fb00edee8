"""Seeded Knights and Knaves puzzles, each with exactly one solution."""

import random
from dataclasses import dataclass

from eval_harness.errors import UserError
from eval_harness.tasks.fields import roles_text
from eval_harness.tasks.problems import Problem

SIZES = range(2, 9)

_NAMES = (
    *("Alice", "Boris", "Carmen", "Dmitri", "Elena", "Farid", "Greta", "Hassan", "Ingrid", "Jonas"),
    *("Keiko", "Lucas", "Maya", "Nadia", "Omar", "Priya", "Rosa", "Stefan", "Tomas", "Vera"),
)
# The wording of each connective, and its truth table over sets of worlds held as bits.
_CONNECTIVES = (
    ("{} and {}", lambda a, b: a & b),
    ("{} or {}, or both", lambda a, b: a | b),
    ("If {}, then {}", lambda a, b: ~a | b),
    ("{} if and only if {}", lambda a, b: ~(a ^ b)),
)
_PUZZLE = (
    "Everyone on an island is either a knight, who always tells the truth, or a knave, who always lies. "
    "You meet {count} of them: {names}.\n{claims}\nWho is a knight and who is a knave?"
)


@dataclass(frozen=True)
class _Claim:
    """`worlds` has bit w set if the claim is true in world w, where person i is a knight if w has bit i set."""

    text: str
    worlds: int


def generate_puzzles(people: int, count: int = 100, seed: int = 0) -> list[Problem]:
    """`count` different puzzles. A larger `count` keeps the first ones as they are."""
    if people not in SIZES:
        raise UserError(f"a puzzle has {SIZES[0]} to {SIZES[-1]} people, not {people}.")
    rng = random.Random(f"{people}/{seed}")
    knight_in = [sum(1 << world for world in range(2**people) if world >> i & 1) for i in range(people)]
    golds: dict[str, str] = {}
    for _ in range(100 * count):
        names = rng.sample(_NAMES, people)
        claims = [_claim(rng, names, knight_in) for _ in names]
        consistent = (1 << 2**people) - 1
        for is_knight, claim in zip(knight_in, claims, strict=True):
            consistent &= ~(is_knight ^ claim.worlds)
        if consistent.bit_count() == 1:
            golds[_puzzle(names, claims)] = roles_text(names, (bool(consistent & worlds) for worlds in knight_in))
        if len(golds) == count:
            return [
                Problem(f"kk_generated_{people}ppl", f"{seed}-{number}", puzzle, gold, "knights_knaves")
                for number, (puzzle, gold) in enumerate(golds.items())
            ]
    raise UserError(f"cannot make {count} different puzzles for {people} people. Ask for fewer, and at least one.")


def _claim(rng: random.Random, names: list[str], knight_in: list[int]) -> _Claim:
    first, second = (
        _Claim(f"{names[i]} is a knight", knight_in[i])
        if rng.random() < 0.5
        else _Claim(f"{names[i]} is a knave", ~knight_in[i])
        for i in rng.sample(range(len(names)), 2)
    )
    if rng.random() < 0.25:
        return first
    wording, truth = rng.choice(_CONNECTIVES)
    return _Claim(wording.format(first.text, second.text), truth(first.worlds, second.worlds))


def _puzzle(names: list[str], claims: list[_Claim]) -> str:
    lines = (f'{name} says: "{claim.text}."' for name, claim in zip(names, claims, strict=True))
    return _PUZZLE.format(count=len(names), names=f"{', '.join(names[:-1])} and {names[-1]}", claims="\n".join(lines))
