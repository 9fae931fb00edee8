"""Whether two answers say the same. Scalars that are not plain numerals or words are left to an `Algebra`."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Protocol

from eval_harness.grading import shortcuts
from eval_harness.grading.notation import tidy
from eval_harness.grading.numerals import read_number, same_number
from eval_harness.grading.structure import (
    LIST,
    MATRIX,
    RATIO,
    SET,
    UNION,
    Equation,
    Group,
    Inequality,
    Scalar,
    Value,
    as_set,
    is_name,
    read,
)

LONGEST_FORMULA = 1000  # characters; longer answers are compared as text, or as integers
_MOST_ITEMS = 40  # longer lists go to a worker, as matching them in any order is quadratic
_WORDS = re.compile(r"[A-Z]{2}|(?=.*[^\W\d_]{3})(?:[^\W\d_]|[ ']|-(?=[^\W\d_]{3}))++")
_DECIMAL_COMMA = re.compile(r"\$?-?(?:\d+,\d\d|0,\d{3,})\$?")  # 1,5 is too like a list, and 1,500 is fifteen hundred
_LETTER_UNIT = re.compile(r"(?: |(?<=\d{3})|(?<=\.\d)|(?<=\.\d\d))([mgshL])(?:/[sh])?(?:\^\{[23]\})?$")
_OPTION_LETTER = re.compile(r"^(?:\\text\{ ?\([A-E]\) ?\} ?|\([A-E]\) |[A-E][.:)] )(?=-?\d|\\frac|\\sqrt)")  # (D) 8
_INTEGER = re.compile(r"\+?(-?)0*+(\d++)")


class Algebra(Protocol):
    def equal(self, a: str, b: str) -> bool:
        """Whether two formulas have the same value."""

    def proportional(self, a: Sequence[str], b: Sequence[str], *, positive: bool) -> bool:
        """Whether left - right of one relation is a constant multiple of that of the other."""


class _NeedsAlgebra(Exception):
    pass


class _NoAlgebra:
    def equal(self, a: str, b: str) -> bool:
        raise _NeedsAlgebra

    def proportional(self, a: Sequence[str], b: Sequence[str], *, positive: bool) -> bool:
        raise _NeedsAlgebra


def without_algebra(gold: str, answer: str) -> bool | None:
    """The result if exact, quick rules settle it; else None."""
    if max(len(gold), len(answer)) > LONGEST_FORMULA:
        return key(gold) == key(answer)
    return _without_algebra(gold, answer)


@lru_cache(maxsize=1 << 14)
def _without_algebra(gold: str, answer: str) -> bool | None:
    if gold == answer:
        return True
    if min(gold.count(","), answer.count(",")) > _MOST_ITEMS:
        return None
    try:
        return Comparison(_NoAlgebra()).of(gold, answer)
    except _NeedsAlgebra:
        return None


def key(answer: str) -> str:
    if len(answer) > LONGEST_FORMULA:
        integer = _INTEGER.fullmatch(re.sub(r",(?=\d{3})|\.0+$", "", answer.strip("$ ")))
        return integer[1] + integer[2] if integer else answer
    value = _read(answer)
    if isinstance(value, Scalar) and (number := read_number(value.text)):
        with suppress(ValueError):  # too many digits to print
            return f"{number.value} {value.unit}".strip()
    return _squeeze(tidy(answer))


@lru_cache(maxsize=1 << 14)
def _read(text: str) -> Value:
    value = read(_OPTION_LETTER.sub("", tidy(text)))
    return Scalar(value.text, "dollar") if isinstance(value, Scalar) and text.lstrip("$").startswith("\\$") else value


def _squeeze(text: str) -> str:
    """Without the spaces that mean nothing: all but those between digits, as in 1 1/2."""
    return re.sub(r"(?<!\d) | (?!\d)", "", text)


class Comparison:
    """Each method takes the gold answer first."""

    def __init__(self, algebra: Algebra) -> None:
        self._algebra = algebra

    def of(self, gold: str, answer: str) -> bool:
        if _DECIMAL_COMMA.fullmatch(answer) and "," not in gold:
            answer = answer.replace(",", ".")
        elif _DECIMAL_COMMA.fullmatch(gold) and "." in answer:
            gold = gold.replace(",", ".")
        if re.fullmatch(r"-?\d*\.\d*[1-9]\d*", gold):  # a decimal was asked for, so in "π ≈ 3.14" it is the answer
            answer = re.split(r"≈|\\approx", answer)[-1]
        return self._same(_read(gold), _read(answer))

    def _same(self, gold: Value, answer: Value) -> bool:
        if gold == answer:
            return True
        match gold, answer:
            case Scalar(), Scalar():
                return self._scalars(gold, answer)
            case Equation(), Equation():
                return self._equations(gold, answer)
            case Inequality(), Inequality():
                return self._inequalities(gold, answer)
            case Equation(left, right), _:
                return is_name(left) and self._same(right, answer)
            case _, Equation(left, right):  # the answer may show its working, but x^2 - 1 = 0 does not state 0
                unsolved = right == Scalar("0") and not is_name(left) and re.search(r"(?<![\\a-z])[a-z]\b", left)
                return not unsolved and self._same(gold, right)
            case Inequality(), Group():
                return (values := as_set(gold)) is not None and self._same(values, answer)
            case Group(), Inequality():
                return (values := as_set(answer)) is not None and self._same(gold, values)
            case Group(), Group():
                return self._groups(gold, answer)
            case _, Group(shape, items) if shape in (LIST, SET):  # "1/2 or 0.5" is one answer, and "4 or 5" is a hedge
                return bool(items) and all(self._same(gold, item) for item in items)
            case Group(shape, (only,)), _ if shape == SET:
                return self._same(only, answer)
        return self._formulas(gold, answer)

    def _scalars(self, gold: Scalar, answer: Scalar) -> bool:
        # After a number, a lone m, g, s, h or L is a unit only if the gold answer has no unknown in it.
        if not answer.unit and (letter := _LETTER_UNIT.search(answer.text)) and read_number(gold.text):
            value = answer.text[: letter.start()]
            answer = Scalar(value, letter[1].lower()) if read_number(value) else answer
        if gold.unit and answer.unit and gold.unit != answer.unit:
            return False
        if (gold.unit or answer.unit).startswith("base"):
            return gold.text.lstrip("0").upper() == answer.text.lstrip("0").upper()
        if (gold.unit == "%") != (answer.unit == "%"):
            percent, plain = (gold, answer) if gold.unit == "%" else (answer, gold)
            hundredths, number = read_number(percent.text), read_number(plain.text)
            if hundredths and number:
                scaled = hundredths._replace(value=hundredths.value / 100, step=hundredths.step / 100)
                if same_number(scaled, number):
                    return True
        return self._texts(gold.text, answer.text)

    def _texts(self, gold: str, answer: str) -> bool:
        if _squeeze(gold) == _squeeze(answer):
            return True
        gold_number, answer_number = read_number(gold), read_number(answer)
        if gold_number and answer_number:
            return same_number(gold_number, answer_number)
        if _WORDS.fullmatch(gold) or _WORDS.fullmatch(answer):  # as algebra, "east" would equal "seat"
            return _as_words(gold) == _as_words(answer)
        same = shortcuts.equal(gold, answer) if gold and answer else False
        return self._algebra.equal(gold, answer) if same is None else same

    def _equations(self, gold: Equation, answer: Equation) -> bool:
        names = {_squeeze(gold.left), _squeeze(answer.left)}
        if len(names) == 1 or names == {"y", "f(x)"}:
            return self._same(gold.right, answer.right)
        if not (isinstance(gold.right, Scalar) and isinstance(answer.right, Scalar)):
            return False
        if is_name(gold.left) and read_number(gold.right.text) and not is_name(answer.right.text):
            return False  # x = 5 is answered neither by y = 5 nor by the unsolved 2x = 10
        return self._algebra.proportional(
            (gold.left, gold.right.text), (answer.left, answer.right.text), positive=False
        )

    def _inequalities(self, gold: Inequality, answer: Inequality) -> bool:
        if gold.signs != answer.signs:
            return False
        if all(self._same(read(a), read(b)) for a, b in zip(gold.sides, answer.sides, strict=True)):
            return True
        return len(gold.signs) == 1 and self._algebra.proportional(
            gold.sides, answer.sides, positive=gold.signs != ("≠",)
        )

    def _groups(self, gold: Group, answer: Group) -> bool:
        shapes = {gold.shape, answer.shape}
        if shapes <= {LIST, SET} or shapes in ({UNION}, {UNION, LIST}):
            if _names_differ(gold) != _names_differ(answer):  # x = 1, y = 2 is answered by 1, 2 and not by 2, 1
                return self._in_order(gold.items, answer.items)
            return self._in_any_order(gold.items, answer.items)
        if len(shapes) == 1:
            return self._in_order(gold.items, answer.items)
        if answer.shape == LIST and all(isinstance(item, Group | Inequality) for item in answer.items):
            return bool(answer.items) and all(self._same(gold, item) for item in answer.items)
        is_bare_tuple = (gold.shape, answer.shape) == ("()", LIST) and len(gold.items) > 2  # a pair may be an interval
        if is_bare_tuple or ("()" in shapes and (_names_differ(gold) or _names_differ(answer))):
            return self._in_order(gold.items, answer.items)
        if MATRIX in shapes:
            vectors = _as_vector(gold), _as_vector(answer)
            return all(vectors) and self._in_order(*vectors)
        return False

    def _formulas(self, gold: Value, answer: Value) -> bool:
        """A ratio against a fraction, or a matrix against a formula that gives one."""
        if not isinstance(gold, Scalar) and not isinstance(answer, Scalar):
            return False
        a, b = _as_formula(gold), _as_formula(answer)
        return a is not None and b is not None and ("\\begin" in a) == ("\\begin" in b) and self._texts(a, b)

    def _in_order(self, gold: Sequence[Value], answer: Sequence[Value]) -> bool:
        return len(gold) == len(answer) and all(map(self._same, gold, answer))

    def _in_any_order(self, gold: Sequence[Value], answer: Sequence[Value]) -> bool:
        if len(gold) != len(answer):
            return False
        unmatched = list(answer)
        for item in gold:
            partner = (
                item if item in unmatched else next((other for other in unmatched if self._same(item, other)), None)
            )
            if partner is None:
                return False
            unmatched.remove(partner)
        return True


def _as_words(text: str) -> str:
    return re.sub(r"^(?:an?|the) |[ -]", "", text.casefold())


def _names_differ(group: Group) -> bool:
    """Whether the items are values of different unknowns. x_1 and x_2 are two values of one."""
    names = {item.left.partition("_")[0] for item in group.items if isinstance(item, Equation)}
    return group.shape == LIST and len(names) == len(group.items)


def _as_vector(group: Group) -> tuple[Value, ...]:
    """The entries of a tuple, or of a matrix with one row or one column; else nothing."""
    if group.shape != MATRIX:
        return group.items if group.shape in ("()", "[]") else ()
    rows = [row.items for row in group.items if isinstance(row, Group)]
    is_vector = len(rows) == 1 or all(len(row) == 1 for row in rows)
    return tuple(cell for row in rows for cell in row) if is_vector else ()


def _as_formula(value: Value) -> str | None:
    match value:
        case Scalar(text):
            return text
        case Group(shape, (Scalar(a), Scalar(b))) if shape == RATIO and not re.fullmatch(r"\d\d?:[0-5]\d", f"{a}:{b}"):
            return f"\\frac{{{a}}}{{{b}}}"
        case Group(shape, rows) if shape == MATRIX:
            cells = [[_as_formula(cell) or "?" for cell in row.items] for row in rows if isinstance(row, Group)]
            return "\\begin{pmatrix}" + "\\\\".join(map("&".join, cells)) + "\\end{pmatrix}"
    return None
