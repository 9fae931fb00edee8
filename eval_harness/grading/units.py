"""Units after a value. They may be left out, but two answers that both give one must agree on it."""

import re

from eval_harness.grading.numerals import SCALES, read_number

_SPELLINGS = {
    "%": "percent percentage pct",
    "°": "degree deg",
    "rad": "radian",
    "mm": "millimeter millimetre",
    "cm": "centimeter centimetre",
    "m": "meter metre",
    "km": "kilometer kilometre",
    "in": "inch inche",
    "ft": "foot feet",
    "yd": "yard",
    "mi": "mile",
    "mg": "milligram",
    "g": "gram",
    "kg": "kilogram",
    "lb": "pound",
    "oz": "ounce",
    "ml": "milliliter millilitre",
    "l": "liter litre",
    "s": "sec second",
    "min": "minute",
    "h": "hr hour",
    "day": "",
    "week": "",
    "month": "",
    "year": "yr",
    "dollar": "usd",
    "cent": "",
    "am": "",
    "pm": "",
}
_KNOWN = {spelling: unit for unit, others in _SPELLINGS.items() for spelling in (unit, *others.split())}
# These change or qualify the value, so they are never dropped as a unit.
_NOT_UNITS = {*SCALES, "or", "and", "not", "plus", "minus", "squared", "cubed", "factorial", "half", "third", "fourth",
              "quarter", "fifth", "tenth", "hundredth", "root", "over", "least", "most", "if", "unless", "than",
              "i", "pi", "wrong", "incorrect", *"十百千万亿或"}  # fmt: skip

_POWER = r"(?:\^\{-?\d\})?"
_TEXT = r"\\text\{[^{}]*(?:\{[^{}]*\})?\}"
_WORD = (
    r"(?<![\\a-zA-Z])(?:(?<= )[a-zA-Z]{3,}+|[ap]\.m\.?|"
    r"[ckm]m|[km]gs?|m[lL]|ft|yd|mi|lbs?|oz|hrs?|[ap]m|[AP]M|[\u4e00-\u9fff]+|(?<= )(?:in|sq|of))(?![a-zA-Z])\.?"
)
_UNIT_START = re.compile(rf"%|°|(?:\\mu ?)?{_TEXT}|{_WORD}")
_UNIT = re.compile(rf"(?:(?:%|°|{_TEXT}|(?<!\\)(?:[^\W\d_]|[.'-])++|\\mu|\\cdot|/){_POWER} ?)++")
_MODULUS = re.compile(r"(-?\d+) ?(?:\\pmod ?\{?|\((?:\\text\{ ?mod ?\}|mod) ?)(\d+)[})]?")
_BASE = re.compile(r"[({]?(-?[\dA-F.]+)[)}]? ?(?:_\{(\d+)\}|\(?(?:in )?base (\d+)\)?)")


def split_unit(text: str) -> tuple[str, str]:
    """The value and the unit of a tidy scalar. A base or a modulus counts as a unit."""
    if (base := _BASE.fullmatch(text)) and re.search(r"\d", base[1]):
        return base[1], f"base {base[2] or base[3]}"
    if residue := _MODULUS.fullmatch(text):
        return residue[1], f"mod {residue[2]}"
    for start in _UNIT_START.finditer(text, 1):
        value, unit = text[: start.start()].strip(), text[start.start() :]
        if not _UNIT.fullmatch(unit):
            continue
        words = [word.removesuffix("s") if len(word) > 2 else word for word in _words(unit)]
        if words and words[0] in SCALES:
            continue
        is_marked = unit[0] in "%°\\"  # bare letters after a formula are more of the formula
        if _NOT_UNITS.intersection(words) or not (is_marked or read_number(value) or words[0] in _KNOWN):
            break
        if re.search(r"\\(?:sin|cos|tan|cot|sec|csc)", value) and unit[0] == "°":
            break
        return value, next((_KNOWN[word] for word in words if word in _KNOWN), "")
    return text, ""


def _words(unit: str) -> list[str]:
    return re.findall(r"[^\W\d_]+|[%°]", unit.replace("\\text", " ").replace(".", "").lower())
