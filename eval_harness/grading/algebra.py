"""Formulas compared by value, with latex2sympy2_extended and sympy. This can hang, so only workers import it."""

import random
import re
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from functools import lru_cache
from typing import Any

import sympy
from antlr4 import PredictionMode, Token
from latex2sympy2_extended.latex2sympy2 import ConversionConfig, _Latex2Sympy
from sympy.core.function import AppliedUndef

from eval_harness.grading.numerals import MIN_ROUNDED_DIGITS, Number, is_rounding, read_number

_MOST_BITS = 10**6  # of an exact power: about 300,000 digits
_DIGITS = 100  # to which irrational values must agree
_INTEGER_NAMES = "kmnN"
_BINDERS = (sympy.Sum, sympy.Product, sympy.Integral, sympy.Derivative, sympy.Limit)
_STEPS = (sympy.floor, sympy.ceiling, sympy.Mod, sympy.Abs, sympy.Max, sympy.Min)
# The library would drop or misread these: text, a base, spaced digits, a prime, a power T, a double factorial,
# a list. It takes seconds to refuse a run of open brackets.
_MISREAD = re.compile(r"\\text|\d ?_|\d \d|%.|'|\^\{T\}|!!|^[-\d. ]*,|(?:[({\[] ?){12}")
# a(x + 1) is a product, while f(x + 1) and v(0) are values of functions.
_TIMES_A_SUM = re.compile(r"(?<!\\)\b(\d*[a-zA-Z]?(?![fguFGP])[a-zA-Z](?:_\{\w+\})?) ?(?=\([^()]*[-+(])")

Point = dict[sympy.Symbol, sympy.Rational]


class SympyAlgebra:
    """Formulas are equal if they have the same value at several values of their unknowns."""

    def equal(self, a: str, b: str) -> bool:
        return _false_unless_maths(lambda: _equal(a, b))

    def proportional(self, a: Sequence[str], b: Sequence[str], *, positive: bool) -> bool:
        return _false_unless_maths(lambda: _proportional(a, b, positive))


class _Reader(_Latex2Sympy):
    """The library's reader, mended where it would give a wrong value."""

    def read(self, text: str) -> Any:
        try:
            return self._read(text, PredictionMode.SLL)  # several times as fast, but it refuses some valid text
        except Exception:
            return self._read(text, PredictionMode.LL)

    def _read(self, text: str, mode: PredictionMode) -> Any:
        self._mode = mode
        self._parsers: list[Any] = []
        formula = self.parse(text)
        if self._parsers[0].getCurrentToken().type != Token.EOF:  # the library stops quietly at what it cannot read
            raise ValueError(text)
        return formula

    def create_parser(self, latex_str: str) -> Any:
        parser = super().create_parser(latex_str)
        parser._interp.predictionMode = self._mode
        self._parsers.append(parser)
        return parser

    def parse_number(self, text: str) -> sympy.Rational:
        """Exact, where the library makes a float, and without the `eval` inside `sympify`."""
        number = read_number(text.replace(",", ""))
        if number is None:
            raise ValueError(text)
        return sympy.Rational(*number.value.as_integer_ratio())

    def convert_postfix_list(self, arr: list[Any], i: int = 0) -> Any:
        """2(3) is a product, where the library gives the mixed number 5."""
        if i + 1 == len(arr) or not getattr(factor := self.convert_postfix(arr[i]), "is_Integer", False):
            return super().convert_postfix_list(arr, i)
        rest = self.convert_postfix_list(arr, i + 1)
        return factor * rest if rest.is_Matrix else self.mul_flat(factor, rest)


def _false_unless_maths(compare: Callable[[], Any]) -> bool:
    try:
        return bool(compare())
    except (MemoryError, ImportError):
        raise
    except Exception:  # on text that is not maths both libraries raise all kinds, bare Exception too
        return False


def _equal(a: str, b: str) -> bool:
    first, second = _parse(a), _parse(b)
    if first == second:
        return not first.has(sympy.nan, sympy.zoo)
    for decimal, formula in ((read_number(a), second), (read_number(b), first)):
        if decimal and decimal.digits >= MIN_ROUNDED_DIGITS and formula.is_number:
            return is_rounding(decimal, Number(Fraction(str(_value(formula, {}).evalf(decimal.digits + 20)))))
    return all(_agree(_value(first, point), _value(second, point)) for point in _points(first, second))


def _proportional(a: Sequence[str], b: Sequence[str], positive: bool) -> bool:
    sides = [_parse(side) for side in (*a, *b)]
    ratios = []
    for point in _points(*sides):
        left, right, other_left, other_right = (_value(side, point) for side in sides)
        holds = _agree(left, right)
        if holds != _agree(other_left, other_right):
            return False
        if not holds:
            ratios.append((left - right) / (other_left - other_right))
    return len(ratios) > 1 and all(_agree(ratios[0], ratio) for ratio in ratios) and (not positive or ratios[0] > 0)


@lru_cache(maxsize=4096)
def _parse(text: str) -> Any:
    if (number := read_number(text)) is not None:
        return sympy.Rational(*number.value.as_integer_ratio())
    if _MISREAD.search(text):
        raise ValueError(text)
    return _Reader(config=ConversionConfig(lowercase_symbols=False)).read(_unambiguous(text))


def _unambiguous(text: str) -> str:
    """`text` respelt wherever the library's reading is not the one that an answer means."""
    if not re.search(r"\\int|\\frac\{d[^{}]*\}\{d", text):  # so d is an unknown, and not a differential
        text = re.sub(r"(\\[a-zA-Z]+|_\{[^{}]*\})|d(?= ?[a-zA-Z\\])", lambda match: match[1] or "{d}", text)
    text = re.sub(r"\\gamma(?![a-z])", r"\\varsigma ", text)  # an unknown, and not Euler's constant
    text = re.sub(r"E(?=_)", r"\\Upsilon", text)
    text = re.sub(r"([\d.]+) ?°", r"(\\frac{\1\\pi}{180})", text)
    text = re.sub(r"(?<![\d.])(\d+) ?(\\frac\{(\d+)\}\{(\d+)\})", _mixed_number, text)
    return _TIMES_A_SUM.sub(r"\1\\cdot ", text)


def _mixed_number(match: re.Match[str]) -> str:
    return f"({match[1]}+{match[2]})" if int(match[3]) < int(match[4]) else match[0]


def _points(*formulas: Any) -> Iterator[Point]:
    """Seeded values for the unknowns. They are positive, unless there is an absolute value or a step to tell apart."""
    symbols = sorted({symbol for formula in formulas for symbol in formula.free_symbols if symbol.name != "i"}, key=str)
    has_steps = any(formula.has(*_STEPS) for formula in formulas)
    draw = random.Random(0)

    def value(symbol: sympy.Symbol, trial: int) -> sympy.Rational:
        if symbol.name[0] in _INTEGER_NAMES:
            return sympy.Integer(trial + 1 if len(symbols) == 1 and has_steps else draw.randrange(3, 60))
        sign = draw.choice((1, -1)) if has_steps else 1
        return sympy.Rational(sign * draw.randrange(1, 97 if trial % 2 else 1900), 97)

    for trial in range(1 if not symbols else 40 if has_steps else 10):
        yield {symbol: value(symbol, trial) for symbol in symbols}


def _value(formula: Any, point: Point) -> Any:
    """`formula` at `point`, worked out from the leaves up so that a tower of powers is refused before it is built."""
    if isinstance(formula, sympy.MatrixBase):
        return sympy.ImmutableMatrix(formula).applyfunc(lambda entry: _value(entry, point))
    if formula.is_Symbol:
        return sympy.I if formula.name == "i" else point[formula]
    if isinstance(formula, _BINDERS):
        worked = formula.doit().subs(point).doit()
        return worked if worked.has(*_BINDERS) else _value(worked, point)
    if not formula.args:
        return formula
    args = [_value(arg, point) for arg in formula.args]
    if isinstance(formula, AppliedUndef):  # stands for any function, so one without symmetries will do
        seed = sympy.Integer(random.Random(formula.name).randrange(2, 1000))
        return sum((seed + index) / (arg**2 + arg + seed) + arg**3 / seed for index, arg in enumerate(args))
    if _is_huge(formula, args):
        raise OverflowError
    if formula.is_Pow and args[0].is_negative and args[1].is_Rational and args[1].q % 2:
        return (-1) ** (args[1].p % 2) * (-args[0]) ** args[1]  # the real odd root
    value = formula.func(*args)
    return value.doit() if value.is_Matrix or isinstance(value, sympy.UnevaluatedExpr) else value


def _is_huge(formula: Any, args: list[Any]) -> bool:
    if formula.is_Pow and args[0].is_number and args[0] not in (0, 1, -1, sympy.I, -sympy.I):
        bits = max((max(abs(part.p), part.q).bit_length() for part in args[0].atoms(sympy.Rational)), default=2)
        return abs(args[1].evalf(5)) * bits > _MOST_BITS
    return isinstance(formula, sympy.factorial | sympy.exp) and abs(args[0].evalf(5)) > _MOST_BITS / 20


def _agree(a: Any, b: Any) -> bool:
    if a.has(sympy.nan, sympy.zoo) or b.has(sympy.nan, sympy.zoo):
        return False
    if a.is_Matrix or b.is_Matrix:
        return a.shape == b.shape and all(map(_agree, a, b))
    if a == b or (difference := a - b).is_Rational:
        return a == b
    # A true difference, however tiny, stays put when the precision doubles. Rounding error shrinks.
    coarse, fine = (abs(difference.evalf(5, maxn=digits)) for digits in (_DIGITS, 2 * _DIGITS))
    return fine == 0 or (fine.is_finite and fine < coarse / 10**20)
