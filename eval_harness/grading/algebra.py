"""Formulas compared by value, with latex2sympy2_extended and sympy. This can hang, so only workers import it."""

import random
import re
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import lru_cache
from typing import Any

import sympy
from latex2sympy2_extended.latex2sympy2 import ConversionConfig, _Latex2Sympy
from sympy.core.evalf import PrecisionExhausted
from sympy.core.function import AppliedUndef

from eval_harness.grading.numerals import MIN_ROUNDED_DIGITS, Number, is_rounding, read_number

_MOST_BITS = 10**6  # about 300,000 digits
_WORKING_DIGITS = 300
_INTEGER_NAMES = "kmnN"
_FUNCTION_NAMES = "fghuFGHPW"
_BINDERS = (sympy.Sum, sympy.Product, sympy.Integral, sympy.Derivative, sympy.Limit)
_STEPS = (sympy.floor, sympy.ceiling, sympy.Mod, sympy.Abs, sympy.Max, sympy.Min)

Point = dict[sympy.Symbol, sympy.Rational]


class _TooLarge(Exception):
    pass


class _Reader(_Latex2Sympy):
    """The library's reader, with exact decimals, and with 2(3) a product where it would give the mixed number 5."""

    def parse_number(self, text: str) -> sympy.Rational:
        number = read_number(text.replace(",", ""))
        if number is None:
            raise _TooLarge
        return sympy.Rational(number.value.numerator, number.value.denominator)

    def convert_postfix_list(self, arr: list[Any], i: int = 0) -> Any:
        if i + 1 < len(arr) and getattr(factor := self.convert_postfix(arr[i]), "is_Integer", False):
            return (
                factor * rest
                if (rest := self.convert_postfix_list(arr, i + 1)).is_Matrix
                else self.mul_flat(factor, rest)
            )
        return super().convert_postfix_list(arr, i)


class SympyAlgebra:
    """Formulas are equal if they agree, exactly or to hundreds of digits, at several values of their unknowns."""

    def equal(self, a: str, b: str) -> bool:
        try:
            return _equal(a, b)
        except MemoryError:
            raise
        except Exception:  # both libraries raise all kinds, bare Exception too, on text that is not maths
            return False

    def proportional(self, a: Sequence[str], b: Sequence[str], *, positive: bool) -> bool:
        try:
            return _proportional(a, b, positive)
        except MemoryError:
            raise
        except Exception:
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
        if _agree(left, right) != _agree(other_left, other_right):
            return False
        if not _agree(left, right):
            ratios.append((left - right) / (other_left - other_right))
    return len(ratios) > 1 and all(_agree(ratios[0], ratio) for ratio in ratios) and (not positive or ratios[0] > 0)


@lru_cache(maxsize=4096)
def _parse(text: str) -> Any:
    if (number := read_number(text)) is not None:
        return sympy.Rational(number.value.numerator, number.value.denominator)
    if re.search(r"\\text|\d ?_|\d \d|[,;] *$", text):  # the library would silently drop or join these
        raise ValueError(text)
    text = re.sub(r"(\d+) ?°", r"(\\frac{\1\\pi}{180})", text)
    text = re.sub(r"(?<![\d.^_])(\d+) ?(\\frac\{(\d+)\}\{(\d+)\})", _mixed_number, text)
    text = re.sub(rf"(?<![a-zA-Z\\])(?![{_FUNCTION_NAMES}])([a-zA-Z]) ?\(", r"\1\\cdot (", text)
    return _Reader(config=ConversionConfig(lowercase_symbols=False)).parse(text)


def _mixed_number(match: re.Match[str]) -> str:
    return f"({match[1]}+{match[2]})" if int(match[3]) < int(match[4]) else match[0]


def _points(*formulas: Any) -> Iterator[Point]:
    """Seeded values for the unknowns: positive, unless there is an absolute value or a step to tell apart."""
    symbols = sorted(set().union(*(formula.free_symbols for formula in formulas)), key=str)
    symbols = [symbol for symbol in symbols if symbol.name != "i"]
    has_steps = any(formula.has(*_STEPS) for formula in formulas)
    draw = random.Random(0)
    for trial in range(1 if not symbols else 40 if has_steps else 6):
        point = {}
        for symbol in symbols:
            if symbol.name[0] in _INTEGER_NAMES:
                point[symbol] = sympy.Integer(
                    draw.randrange(3, 30) * 2 + (trial + len(point)) % 2
                    if trial > 11 or not has_steps
                    else trial + 1 + len(point)
                )
            else:
                sign = draw.choice((1, -1)) if has_steps else 1
                point[symbol] = sympy.Rational(sign * draw.randrange(1, 97 if trial % 2 else 900), 97)
        yield point


def _value(formula: Any, point: Point) -> Any:
    """`formula` at `point`, worked out from the leaves up so that a tower of powers is refused before it is built."""
    if formula.is_Matrix and not formula.is_MatrixExpr:
        return sympy.ImmutableMatrix(formula).applyfunc(lambda entry: _value(entry, point))
    if formula.is_Symbol:
        return point.get(formula, sympy.I)
    if isinstance(formula, _BINDERS):
        return (
            _value(formula.subs(point).doit(), point)
            if not formula.doit().has(*_BINDERS) or point
            else formula.evalf(50)
        )
    if not formula.args:
        return formula
    args = [_value(arg, point) for arg in formula.args]
    if isinstance(formula, AppliedUndef):  # stands for an arbitrary function: any without symmetries will do
        seed = sympy.Integer(random.Random(formula.name).randrange(2, 1000))
        return sum((seed + index) / (arg**2 + arg + seed) + arg**3 / seed for index, arg in enumerate(args))
    _refuse_if_huge(formula, args)
    value = formula.func(*args)
    return value.doit() if value.is_Matrix else value


def _refuse_if_huge(formula: Any, args: list[Any]) -> None:
    if formula.is_Pow and args[0].is_number and args[0] not in (0, 1, -1, sympy.I, -sympy.I):
        bits = max((abs(part.p) * part.q).bit_length() for part in args[0].atoms(sympy.Rational) | {sympy.S(2)})
        if abs(args[1].evalf(5)) * bits > _MOST_BITS:
            raise _TooLarge
    elif isinstance(formula, sympy.factorial | sympy.exp) and abs(args[0].evalf(5)) > _MOST_BITS / 20:
        raise _TooLarge


def _agree(a: Any, b: Any) -> bool:
    if a.has(sympy.nan, sympy.zoo) or b.has(sympy.nan, sympy.zoo):
        return False
    if a == b:
        return True
    if a.is_Matrix or b.is_Matrix:
        return a.shape == b.shape and all(map(_agree, a, b))
    try:
        return all(part.evalf(15, maxn=_WORKING_DIGITS, strict=True) == 0 for part in [a - b])
    except PrecisionExhausted:  # no digit of the difference could be found
        return abs((a - b).evalf(15, maxn=_WORKING_DIGITS)) <= max(abs(a.evalf()), abs(b.evalf()), 1) * sympy.Float(
            "1e-100"
        )
