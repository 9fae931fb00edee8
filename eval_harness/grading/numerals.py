"""Numerals as exact fractions, and the one tolerance that the grader has."""

import re
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple

MIN_ROUNDED_DIGITS = 6  # a decimal with fewer significant digits is never taken for a rounding
_FLOAT_DIGITS = range(16, 18)  # how many digits a float with noise in its last place prints with
_FLOAT_NOISE = Fraction(1, 10**15)

SCALES = {"hundred": 10**2, "thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
_SMALL = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve",
          "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen")  # fmt: skip
_TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
_WORDS = {word: value for value, word in enumerate(_SMALL)} | {word: 20 + 10 * i for i, word in enumerate(_TENS)}
NUMBER_WORD = rf"(?:(?:{'|'.join(_TENS)})(?:[- ](?:{'|'.join(_SMALL[1:10])}))?|{'|'.join(_SMALL)})\b"

THOUSANDS = re.compile(r"(?<![\d.])(?<!\d,)[1-9]\d{0,2}(?:,\d{3})+(?!\d|,\d)")
_SPACED_THOUSANDS = re.compile(r"[1-9]\d{0,2}(?: \d{3})+(?:\.\d+)?")
_DECIMAL = r"(?:\d+\.?\d*|\.\d+)"
_SCIENTIFIC = re.compile(rf"({_DECIMAL})(?:[eE]([-+]?\d{{1,4}})| ?\\cdot ?10\^\{{ ?([-+]?\d{{1,4}}) ?\}})?")
_FRACTION = re.compile(rf"\\frac\{{ ?(-? ?{_DECIMAL}) ?\}} ?\{{ ?(-?{_DECIMAL}) ?\}}|({_DECIMAL}) ?/ ?(-?{_DECIMAL})")
_MIXED = re.compile(r"(\d+)(?: ?\\frac\{(\d+)\}\{(\d+)\}| (\d+)/(\d+))")
_REPEATING = re.compile(r"(\d*)\.(\d*) ?\\(?:overline|bar|dot) ?\{?(\d+)\}?")
_POWER = re.compile(r"(\d{1,9})\^\{(-?\d{1,3})\}")
_SCALED = re.compile(rf"(.+?) ?(?:\\text\{{ ?)?({'|'.join(SCALES)})s? ?\}}?")


class Number(NamedTuple):
    value: Fraction
    written_out: bool = False  # as an integer or a decimal, and not as a fraction or a formula
    digits: int = 0  # significant digits, of a decimal that is not a whole number
    step: Fraction = Fraction(0)  # the worth of its last digit


def read_number(text: str) -> Number | None:
    """The value of a numeral in tidy notation, or None for anything else."""
    if text.startswith(("-", "+")):
        number = _unsigned(text[1:].lstrip())
        return number._replace(value=-number.value) if number and text[0] == "-" else number
    return _unsigned(text)


def _unsigned(text: str) -> Number | None:
    if _SPACED_THOUSANDS.fullmatch(text):
        text = text.replace(" ", "")
    if match := _SCIENTIFIC.fullmatch(text):
        decimal = Decimal(f"{match[1]}e{match[2] or match[3] or 0}")
        value, (_, digits, exponent) = Fraction(decimal), decimal.as_tuple()
        return Number(value, True, len(digits) if value.denominator > 1 else 0, Fraction(10) ** int(exponent))
    try:
        exact = _exact(text)
    except ZeroDivisionError:
        return None
    return None if exact is None else Number(exact)


def _exact(text: str) -> Fraction | None:
    if match := _FRACTION.fullmatch(text):
        top, bottom = (Fraction(part.replace(" ", "")) for part in match.groups() if part)
        return top / bottom
    if match := _MIXED.fullmatch(text):
        whole, top, bottom = (Fraction(part) for part in match.groups() if part)
        return whole + top / bottom if top < bottom else None
    if match := _REPEATING.fullmatch(text):
        head = Fraction(f"{match[1] or 0}.{match[2] or 0}")
        return head + Fraction(int(match[3]), (10 ** len(match[3]) - 1) * 10 ** len(match[2]))
    if match := _POWER.fullmatch(text):
        return Fraction(match[1]) ** int(match[2])
    if re.fullmatch(NUMBER_WORD, text.lower()):
        return Fraction(sum(_WORDS[word] for word in re.split("[- ]", text.lower())))
    if (match := _SCALED.fullmatch(text)) and not _SCALED.fullmatch(match[1]) and (count := _unsigned(match[1])):
        return count.value * SCALES[match[2]]
    return None


def same_number(a: Number, b: Number) -> bool:
    return a.value == b.value or is_rounding(a, b) or is_rounding(b, a)


def is_rounding(decimal: Number, other: Number) -> bool:
    """Whether `decimal` is `other` rounded to six digits or more, or `other` as a float would print it."""
    error = abs(decimal.value - other.value)
    if decimal.digits in _FLOAT_DIGITS and other.digits < 15 and error <= abs(other.value) * _FLOAT_NOISE:
        return True
    return decimal.digits >= MIN_ROUNDED_DIGITS and not other.written_out and error <= decimal.step / 2
