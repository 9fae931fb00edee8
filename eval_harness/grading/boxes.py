r"""`\boxed{...}` answers, found in one pass however the braces are broken."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

_BOX = re.compile(r"\\(?:boxed|fbox|framebox)(?: {0,2}\{| (?=-?\d))")
_BRACE = re.compile(r"\\.|[{}]", re.DOTALL)
_UNBRACED = re.compile(r"-?[\d./]*\d")
PLACEHOLDER = re.compile(
    r"(?:\\text\{)?[\s.…_?<]*+(?:(?:insert |the |your |final )*+answer(?: here)?)?[\s>]*+\}?", re.IGNORECASE
)

_LONGEST_GAP = 80
_GAP_WORD = re.compile(r"(?<![\\a-z])[a-z]{2,}")
_ALTERNATIVE = {"or", "alternatively", "maybe", "perhaps", "possibly", "either", "could", "might"}
_CONSEQUENCE = {"so", "thus", "therefore", "hence", "then", "get", "gives", "final", "finally", "total"}
_ARITHMETIC = re.compile(r"\s*(?:=|\\(?:times|cdot|implies|Rightarrow|approx))")
_FIRST_GUESS = re.compile(r"(?:either|is) \$?(-?\d+)\$? or (?:\$|\\\()?$")
_SECOND_GUESS = re.compile(r"[\s$\\)\],(]{0,8}or (?:maybe |perhaps |possibly )?\$?(-?\d+)\$?\)?(?:\.?\s*$|\.\s)")


class Mark(NamedTuple):
    """An answer, and where the response gives it."""

    text: str
    start: int
    end: int


def last_boxed(text: str) -> str | None:
    r"""The content of the last complete `\boxed{...}`, or None."""
    return next((box.text for box in _boxes_backwards(text)), None)


def final_boxes(text: str) -> Mark | None:
    r"""The last box, with those that stand beside it: `\boxed{4} or \boxed{5}` is the one answer "4, 5"."""
    boxes = join_neighbours(text, _boxes_backwards(text))
    if boxes and boxes.text.lstrip("-").isdigit():
        before = _FIRST_GUESS.search(text, max(0, boxes.start - 40), boxes.start)
        if guess := before or _SECOND_GUESS.match(text, boxes.end):
            return boxes._replace(text=f"{boxes.text}, {guess[1]}")
    return boxes


def join_neighbours(text: str, backwards: Iterable[Mark]) -> Mark | None:
    """The last mark, joined with the earlier ones that are listed with it or offered as alternatives."""
    run: list[Mark] = []
    for mark in backwards:
        if run and not (mark.end <= run[-1].start and _is_joiner(text[mark.end : run[-1].start])):
            break
        run.append(mark)
    if not run:
        return None
    return Mark(", ".join(dict.fromkeys(mark.text for mark in reversed(run))), run[-1].start, run[0].end)


def _is_joiner(gap: str) -> bool:
    if len(gap) > _LONGEST_GAP or _ARITHMETIC.match(gap):
        return False
    words = _GAP_WORD.findall(gap.lower())
    if not words:
        return True
    if _CONSEQUENCE.intersection(words):
        return False
    return (len(words) <= 7 and not _ALTERNATIVE.isdisjoint(words)) or (len(words) <= 4 and "and" in words)


def _boxes_backwards(text: str) -> Iterator[Mark]:
    limit = len(text)  # a box is searched only up to the next one, which keeps unclosed boxes linear
    for opening in reversed(list(_BOX.finditer(text))):
        box = _read_box(text, opening, limit)
        if box and not PLACEHOLDER.fullmatch(box.text):
            yield box
        limit = opening.start()


def _read_box(text: str, opening: re.Match[str], limit: int) -> Mark | None:
    if not opening[0].endswith("{"):
        number = _UNBRACED.match(text, opening.end(), limit)
        return Mark(number[0], opening.start(), number.end()) if number else None
    depth = 1
    for brace in _BRACE.finditer(text, opening.end(), limit):
        depth += (brace[0] == "{") - (brace[0] == "}")
        if depth == 0:
            return Mark(text[opening.end() : brace.start()].strip(), opening.start(), brace.end())
    return None
