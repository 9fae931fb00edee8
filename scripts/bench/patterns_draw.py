"""Draw the held-out texts to label, and print them as JSON Lines. The classifier has no part in the draw."""

import argparse
import json
import re
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from patterns_data import Text, digest, generations, worked_solutions

ASKS_FOR_THE_START = re.compile(
    r"\b(originally|initially|at first|to (start|begin) with|(did|does) \w+ (start|begin)|(at|in) the (start|beginning)"
    r"|(original|initial|starting) (\w+ )?(price|number|amount|cost|value|weight|length))\b[^.?]*\?"
    r"|what time .*(start|leave)",
    re.IGNORECASE,
)
ASKS_TO_COUNT = re.compile(
    r"how many (\w+ ){0,3}(integers|numbers|ways|pairs|values|divisors|factors|primes)|remainder|probability"
    r"|(smallest|least|largest|greatest) (possible )?(positive |prime |\w+-digit )*(integer|number)",
    re.IGNORECASE,
)


class Stratum(NamedTuple):
    name: str
    size: int
    per_problem: int
    holds: Callable[[Text], bool]


def _generated(text: Text, shortest: int, longest: int) -> bool:
    return text.file.startswith("generations/") and shortest <= len(text.text) < longest


def _holds(text: Text, stems: str, longest: int) -> bool:
    return len(text.text) < longest and bool(re.search(stems, text.text, re.IGNORECASE))


STRATA = (
    # Blind to a text's words: chosen by its source, its length and its problem.
    Stratum("olympiad", 150, 1, lambda t: "olympiadbench" in t.file and 1500 <= len(t.text) < 7000),
    Stratum("short", 70, 1, lambda t: _generated(t, 200, 2500)),
    Stratum("long", 20, 1, lambda t: _generated(t, 4000, 8000)),
    Stratum("counting", 40, 1, lambda t: _generated(t, 200, 2000) and bool(ASKS_TO_COUNT.search(t.problem))),
    Stratum("start", 70, 4, lambda t: _generated(t, 200, 2500) and bool(ASKS_FOR_THE_START.search(t.problem))),
    # For the rarest patterns, chosen by a word stem. These show how often the word misleads, but flatter recall.
    Stratum("word:induct", 12, 2, lambda t: _holds(t, "induct", 4000)),
    Stratum("word:backward", 40, 2, lambda t: _holds(t, "backward|revers|undo", 3000)),
    Stratum("word:contradict", 20, 1, lambda t: _generated(t, 0, 3000) and _holds(t, "contradict", 3000)),
    # The second set, again blind to words, drawn after the rules of four strategies were revised on the first.
    Stratum("second:answers", 120, 1, lambda t: _generated(t, 200, 1500)),
    Stratum("second:counting", 50, 1, lambda t: _generated(t, 200, 1500) and bool(ASKS_TO_COUNT.search(t.problem))),
    Stratum("second:long", 10, 1, lambda t: _generated(t, 3000, 6000) and "\\" in t.problem),
    Stratum("second:solutions", 140, 1, lambda t: t.file.startswith("benchmarks/") and 800 <= len(t.text) < 1500),
)


def draw(data: Path) -> Iterator[tuple[str, Text]]:
    unique = {digest(text.text): text for text in (*generations(data), *worked_solutions(data)) if text.held_out}
    pool = [unique[key] for key in sorted(unique)]  # the order of the hashes is the shuffle
    first_problems: set[str] = set()
    for stratum in STRATA:
        second = stratum.name.startswith("second:")
        taken: Counter[str] = Counter()
        for text in filter(stratum.holds, list(pool)):
            if second and text.problem_key in first_problems:
                continue
            if taken.total() < stratum.size and taken[text.problem_key] < stratum.per_problem:
                taken[text.problem_key] += 1
                pool.remove(text)
                yield stratum.name, text
        if not second:
            first_problems.update(taken)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    for name, text in draw(parser.parse_args().data):
        print(
            json.dumps(
                {"stratum": name, "file": text.file, "row": text.row, "hash": digest(text.text), "text": text.text}
            )
        )
