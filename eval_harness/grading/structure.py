"""The shape of an answer: lists, tuples, intervals, matrices and relations, down to scalars that stay as text."""

import re
from dataclasses import dataclass

from eval_harness.grading.numerals import THOUSANDS
from eval_harness.grading.units import split_unit

LIST, SET, UNION, MATRIX, ROW, RATIO = "list", r"\{\}", "union", "matrix", "row", "ratio"
_DEEPEST = 12


@dataclass(frozen=True)
class Scalar:
    text: str
    unit: str = ""


@dataclass(frozen=True)
class Group:
    shape: str  # one of the names above, or the brackets of a tuple or an interval, such as "[)"
    items: tuple["Value", ...]


@dataclass(frozen=True)
class Equation:
    left: str
    right: "Value"


@dataclass(frozen=True)
class Inequality:
    sides: tuple[str, ...]  # in rising order
    signs: tuple[str, ...]  # <, ≤ or ≠


Value = Scalar | Group | Equation | Inequality

_OPENING, _CLOSING = r"\\begin\{\w+\}|\\\{|[(\[{]", r"\\end\{\w+\}|\\\}|[)\]}]"
_BRACKET = re.compile(rf"({_OPENING})|{_CLOSING}")


def _separator(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?P<opening>{_OPENING})|(?P<closing>{_CLOSING})|{pattern}")


_COMMA = _separator(r",? ?(?<![a-zA-Z\\])(?:and|or)(?![a-z])|[,;]")
_COMMA_OR_THOUSANDS = _separator(rf"(?P<number>{THOUSANDS.pattern})|,? ?(?<![a-zA-Z\\])(?:and|or)(?![a-z])|[,;]")
_SEMICOLON, _EQUALS, _ABOUT, _SIGN, _CUP, _COLON, _SUCH_THAT, _NEW_ROW, _NEW_CELL = map(
    _separator, (";", "[=∈]", "≈", "[<>≤≥≠]", "∪", ":", "[|:]", r"\\\\", "&")
)
_MATRIX = re.compile(
    r"[(\[]? ?\\begin\{([pbB]?matrix|smallmatrix|array)\}(?:\{[lcr| ]+\})?((?:(?!\\begin).)*)\\end\{\1\} ?[)\]]?"
)
_ALL_BUT = re.compile(r"\(-\\infty,\\infty\) ?(?:\\setminus|\\backslash|-) ?\\\{([^,]+)\\\}")
_SYMBOL = r"(?:\\(?!pi|infty|frac|sqrt|cdot)[a-zA-Z]+|[^\W\d_])"
_NAME = re.compile(rf"(?:{_SYMBOL}|[_^]\{{[^{{}}]*\}}|\\frac|\([\w, ]+\)|[ {{}}|:'/])++")


def is_name(text: str) -> bool:
    """Whether `text` only names something, as x, f(2), AB and (p, q) do, and as 2x + z does not."""
    return bool(_NAME.fullmatch(text) and re.search(_SYMBOL, text.replace("\\frac", ""))) and "^" not in text


def read(text: str, depth: int = 0, *, bracketed: bool = False) -> Value:
    """The structure of a tidy answer. In brackets a comma always separates; outside, 1,000 is a number."""
    text = text.strip()
    if depth > _DEEPEST:
        return Scalar(text)
    depth += 1
    if not bracketed and (items := _list(text, depth)):
        return items
    return _relation(text, depth) or _group(text, depth) or _scalar(text)


def _split(text: str, separator: re.Pattern[str]) -> tuple[list[str], list[str]]:
    """The parts of `text` between separators that are outside all brackets, and those separators."""
    parts, separators, start, depth = [], [], 0, 0
    for match in separator.finditer(text):
        if match.lastgroup:
            depth += (match.lastgroup == "opening") - (match.lastgroup == "closing")
        elif depth == 0:
            parts.append(text[start : match.start()].strip())
            separators.append(match[0])
            start = match.end()
    return [*parts, text[start:].strip()], separators


def _items(parts: list[str], depth: int) -> tuple[Value, ...]:
    """The values of `parts`, each ± giving two."""
    signed = []
    for part in filter(None, parts):
        if _has_free_sign(part):
            signed += [part.translate(str.maketrans("±∓", signs)) for signs in ("+-", "-+")]
        else:
            signed.append(part)
    return tuple(read(part, depth, bracketed=True) for part in signed)


def _has_free_sign(text: str) -> bool:
    return ("±" in text or "∓" in text) and not text.startswith(r"\{")


def _list(text: str, depth: int) -> Value | None:
    solutions = _split(text, _SEMICOLON)[0]
    if len(solutions) > 1 and all("," in solution for solution in solutions):  # p=5, q=2; p=7, q=2
        return Group(LIST, tuple(read(solution, depth) for solution in solutions))
    parts, separators = _split(text, _COMMA_OR_THOUSANDS)
    if len(parts) == 1 and not _has_free_sign(text):
        return None
    items = _items(parts, depth)
    if len(items) == 2 and "and" in "".join(separators) and (chain := _chain(*items) or _chain(*items[::-1])):
        return chain
    if all(isinstance(item, Group) for item in items):  # a repeated number may be a double root; a tuple is not
        items = tuple(dict.fromkeys(items))
    return items[0] if len(items) == 1 else Group(LIST, items)


def _chain(lower: Value, upper: Value) -> Inequality | None:
    """1 < x and x < 2 as 1 < x < 2."""
    match lower, upper:
        case Inequality((low, name), first), Inequality((same, high), second) if name == same and is_name(name):
            return Inequality((low, name, high), first + second)
    return None


def _relation(text: str, depth: int) -> Value | None:
    exact, *rounded = _split(text, _ABOUT)[0]
    if rounded:
        text = f"{exact} = {rounded[0]}" if is_name(exact) else exact or rounded[0]
    sides, signs = _split(text, _SIGN)
    if signs and all(sides):
        if set(signs) <= {">", "≥"}:
            sides, signs = sides[::-1], [sign.translate(str.maketrans(">≥", "<≤")) for sign in signs[::-1]]
        return Inequality(tuple(sides), tuple(signs))
    sides = [side.strip("& ") for side in _split(text, _EQUALS)[0]]
    if len(sides) > 1 and sides[-1]:
        right = read(sides[-1], depth, bracketed=True)
        left = next((side for side in sides[:-1] if is_name(side)), sides[0])
        return Equation(left, right) if left else right
    return read(text, depth, bracketed=True) if rounded else None


def _group(text: str, depth: int) -> Value | None:
    if len(parts := _split(text, _CUP)[0]) > 1:
        return Group(UNION, _items(parts, depth))
    if point := _ALL_BUT.fullmatch(text):
        return Inequality(("x", point[1].strip()), ("≠",))
    if matrix := _MATRIX.fullmatch(text):
        rows = filter(None, _split(matrix[2], _NEW_ROW)[0])
        return Group(MATRIX, tuple(Group(ROW, _items(_split(row, _NEW_CELL)[0], depth)) for row in rows))
    if len(parts := _split(text, _COLON)[0]) > 1 and all(parts):
        return Group(RATIO, _items(parts, depth))
    if enclosed := _enclosed(text):
        return _bracketed(*enclosed, depth)
    return None


def _enclosed(text: str) -> tuple[str, str] | None:
    """The brackets and the inside of `text`, if one pair encloses all of it."""
    opening = _BRACKET.match(text)
    if not opening or not opening[1] or text.startswith("\\begin"):
        return None
    depth = 0
    for bracket in _BRACKET.finditer(text):
        depth += 1 if bracket[1] else -1
        if depth == 0:
            whole = bracket.end() == len(text)
            return (opening[0] + bracket[0], text[opening.end() : bracket.start()]) if whole else None
    return None


def _bracketed(brackets: str, inside: str, depth: int) -> Value | None:
    if brackets == SET and len(parts := _split(inside, _SUCH_THAT)[0]) == 2 and is_name(parts[0].partition("∈")[0]):
        return read(parts[1], depth)  # \{x | x > 1\}
    parts = _split(inside, _COMMA)[0]
    if brackets == SET or (brackets == "{}" and len(parts) > 1):
        return Group(SET, tuple(dict.fromkeys(_items(parts, depth))))
    if len(parts) == 1:
        return read(inside, depth, bracketed=True) if brackets in ("()", "{}", "[]") else None
    if len(parts) == 2:  # an infinite end is open however it is written
        brackets = ("(" if parts[0] == r"-\infty" else brackets[0]) + (")" if parts[1] == r"\infty" else brackets[-1])
    items = _items(parts, depth)
    rows = [Group(ROW, item.items) for item in items if isinstance(item, Group) and item.shape == brackets == "[]"]
    return Group(MATRIX, tuple(rows)) if len(rows) == len(items) else Group(brackets, items)


def _scalar(text: str) -> Scalar:
    value, unit = split_unit(THOUSANDS.sub(lambda number: number[0].replace(",", ""), text))
    return Scalar(re.sub(r"^\\text\{([^{}]*)\}$", r"\1", value).strip(), unit)


def as_set(inequality: Inequality) -> Value | None:
    """The interval, or the two, that an inequality in one unknown describes."""
    brackets = [{"<": "()", "≤": "[]"}.get(sign) for sign in inequality.signs]

    def interval(shape: str, low: str, high: str) -> Group:
        return Group(shape, (read(low), read(high)))

    match inequality.sides, brackets:
        case (low, name, high), [str(first), str(second)] if is_name(name) and "|" not in name:
            return interval(first[0] + second[1], low, high)
        case (name, point), [None] if inequality.signs == ("≠",) and is_name(name):
            return Group(UNION, (interval("()", r"-\infty", point), interval("()", point, r"\infty")))
        case (name, high), [str(only)] if is_name(name) and "|" not in name:
            return interval("(" + only[1], r"-\infty", high)
        case (low, name), [str(only)] if is_name(name) and "|" not in name:
            return interval(only[0] + ")", low, r"\infty")
    return None
