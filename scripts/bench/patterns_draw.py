"""Draw the held-out texts to label, and print them as JSON Lines. The classifier has no part in the draw."""

import argparse
import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from patterns_data import Text, digest, generations, training_solutions, worked_solutions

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
UNDOES = re.compile(
    r"\b(left|now|ends? up|ended)\b.*\b(before|original\w*|initial\w*|start\w*|begin\w*)\b[^.]*\?", re.I
)
REGULAR = re.compile(r"(units|ones|last)( two)? digits?|round table|circular|rotat|reflect|\b(odd|even)\b", re.I)


class Stratum(NamedTuple):
    name: str
    size: int
    per_problem: int
    holds: Callable[[Text], bool]


def _generated(text: Text, shortest: int, longest: int) -> bool:
    return text.file.startswith("generations/") and shortest <= len(text.text) < longest


def _holds(text: Text, stems: str, longest: int) -> bool:
    return len(text.text) < longest and bool(re.search(stems, text.text, re.IGNORECASE))


def _worked(text: Text, shortest: int, longest: int) -> bool:
    return text.file.startswith("benchmarks/") and shortest <= len(text.text) < longest


FIRST = (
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
)
SECOND = (
    Stratum("second:answers", 120, 1, lambda t: _generated(t, 200, 1500)),
    Stratum("second:counting", 50, 1, lambda t: _generated(t, 200, 1500) and bool(ASKS_TO_COUNT.search(t.problem))),
    Stratum("second:long", 10, 1, lambda t: _generated(t, 3000, 6000) and "\\" in t.problem),
    Stratum("second:solutions", 140, 1, lambda t: _worked(t, 800, 1500)),
)
THIRD = (
    Stratum("third:word:induct", 20, 1, lambda t: _holds(t, "induct", 4000)),
    Stratum("third:word:backward", 35, 1, lambda t: _holds(t, "backward|work(ing)? back|undo", 3000)),
    Stratum("third:word:contradict", 30, 1, lambda t: _worked(t, 0, 2500) and _holds(t, "contradict", 2500)),
    Stratum("third:start", 20, 2, lambda t: 200 <= len(t.text) < 1500 and bool(ASKS_FOR_THE_START.search(t.problem))),
    Stratum("third:answers", 70, 1, lambda t: _generated(t, 200, 1500)),
    Stratum("third:counting", 40, 1, lambda t: _generated(t, 200, 2000) and bool(ASKS_TO_COUNT.search(t.problem))),
    Stratum("third:long", 15, 1, lambda t: _generated(t, 3000, 5000)),
    Stratum("third:solutions", 80, 1, lambda t: _worked(t, 600, 1500)),
    Stratum("third:discrete", 80, 1, lambda t: _worked(t, 600, 1500) and bool(ASKS_TO_COUNT.search(t.problem))),
    # Added after the freeze and before any scoring, as those above gave only 297 texts.
    Stratum("third:undoing", 24, 3, lambda t: 100 <= len(t.text) < 1500 and bool(UNDOES.search(t.problem))),
    Stratum("third:regular", 40, 1, lambda t: 400 <= len(t.text) < 1500 and bool(REGULAR.search(t.problem))),
)


def _take(strata: Iterable[Stratum], texts: Iterable[Text], used: set[str]) -> Iterator[tuple[str, Text]]:
    """One set, on problems that are not yet `used`, to which it adds its own."""
    unique = {digest(text.text): text for text in texts if text.held_out}
    pool = {key: unique[key] for key in sorted(unique) if unique[key].problem_key not in used}  # hashes shuffle it
    for stratum in strata:
        taken: Counter[str] = Counter()
        for key, text in list(pool.items()):
            if taken.total() < stratum.size and taken[text.problem_key] < stratum.per_problem and stratum.holds(text):
                taken[text.problem_key] += 1
                del pool[key]
                yield stratum.name, text
        used.update(taken)


def draw(data: Path) -> Iterator[tuple[str, Text]]:
    texts = [*generations(data), *worked_solutions(data)]
    used: set[str] = set()
    yield from _take(FIRST, texts, used)
    yield from _take(SECOND, texts, used)
    yield from _take(THIRD, [*texts, *training_solutions(data)], used)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    for name, text in draw(parser.parse_args().data):
        print(
            json.dumps(
                {"stratum": name, "file": text.file, "row": text.row, "hash": digest(text.text), "text": text.text}
            )
        )
