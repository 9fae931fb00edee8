"""Exact rules for the commonest formulas, which spare most runs the start of a worker."""

import re
from collections import Counter
from fractions import Fraction

from eval_harness.grading.numerals import MIN_ROUNDED_DIGITS, read_number

_PRODUCT = r"(?=[\d\\])(\d*)(?:\\sqrt\{(\d+)\})?(\\pi)?"
_MONOMIALS = (
    re.compile(rf"(-?){_PRODUCT}"),
    re.compile(rf"(-?)\\frac\{{{_PRODUCT}\}}\{{{_PRODUCT}\}}"),
    re.compile(rf"(-?){_PRODUCT}/(\d+)()()"),
)
_UNKNOWN = re.compile(r"\\[a-zA-Z]+|_\{[^{}]*\}|([a-df-hj-zA-DF-Z])")
_OPERATOR = re.compile(r"\\(?:sum|prod|int|lim|sin|cos|tan|cot|sec|csc)|matrix\}\^")
_LEFT_TO_DO = re.compile(r"\\(?:sum|prod|int|lim)(?![a-z])|matrix\} ?\^\{\d")
_TRIGONOMETRIC_NUMBER = re.compile(r"\\(?:sin|cos|tan|cot|sec|csc)(?:\^\{\d\})?[ ({]*(?:\d+ ?°|(?:\\frac\{)?\d* ?\\pi)")
_MAY_VANISH = re.compile(r"\\(?:sum|prod|int|lim|begin|text|operatorname|math)|(?<![\d.])0(?![\d.])")


def equal(gold: str, answer: str) -> bool | None:
    """Whether two tidy formulas are equal, or None if that takes algebra."""
    first, second = _monomial(gold), _monomial(answer)
    if first and second:
        return first == second
    if _is_unworked(answer) and not _OPERATOR.search(gold):
        return False
    unknowns = Counter(filter(None, _UNKNOWN.findall(f"{gold} {answer}")))
    if 1 in unknowns.values() and not _MAY_VANISH.search(f"{gold} {answer}"):
        return False  # an unknown that occurs only once has nothing to cancel against
    return None


def _is_unworked(answer: str) -> bool:
    r"""Whether it is still a problem: asked to evaluate \tan 100° + 4\sin 100°, some models box just that."""
    return bool(_LEFT_TO_DO.search(answer)) or len(_TRIGONOMETRIC_NUMBER.findall(answer)) > 1


def _monomial(text: str) -> tuple[Fraction, int] | None:
    r"""A value such as -3\sqrt{2}\pi/4, as the signed square of its coefficient and the power of pi."""
    if number := read_number(text):
        return (number.value * abs(number.value), 0) if number.digits < MIN_ROUNDED_DIGITS else None
    text = re.sub(r" (?=[\\/{}])|(?<=[-/{]) ", "", text)
    match = next(filter(None, (pattern.fullmatch(text) for pattern in _MONOMIALS)), None)
    if match is None:
        return None
    sign, factor, root, pi, under_factor, under_root, under_pi = (*match.groups(), "", "", "")[:7]
    top, bottom = int(factor or 1) ** 2 * int(root or 1), int(under_factor or 1) ** 2 * int(under_root or 1)
    return (Fraction(-top if sign else top, bottom), bool(pi) - bool(under_pi)) if top and bottom else None
