"""Answers that are labels: a choice, yes or no, or who is a knight. Each reader gives one spelling of its label.

A reader that finds several labels returns them all, so that a hedge never equals a gold answer.
"""

import re
from collections.abc import Callable

_MARKUP = re.compile(r"\\(?:text[a-z]*|math[a-z]+|mbox|boxed|quad|left|right)|\\[()\[\],; ]|[{}$*`\"]")
_LONGEST = 3000

_LEADING_CHOICE = re.compile(r"[(\[]?([A-J])(?:[)\].:,]|$| (?=[-–(]|or\b|and\b|is\b|because\b))|\(?([a-j])(?:\)|\.?$)")
_NAMED_CHOICE = re.compile(
    r"(?<!\w)\(([A-J])\)|\b(?:[Oo]ption|[Cc]hoice|[Ll]etter|is:?) ([A-J])\b(?! (?!is|or|and)[a-z]|')"
)
_OTHER_CHOICE = re.compile(
    r"(?:\b(?:or|and|maybe|possibly)|[,/&\n]) ?(?:[Oo]ption )?\(?([A-J])\b(?! (?!is|or|and)[a-z]|')"
)
_REJECTION = re.compile(r"\b(?:not|because|since|whereas|while|rather than)\b")

_YES_NO = {"yes": "yes", "true": "yes", "no": "no", "false": "no"}
_YES_NO_WORD = re.compile(r"(?<!not )\b(yes|true|false|no(?! (?!or\b|and\b|because\b)\w))\b", re.IGNORECASE)

_NAME = r"(?!(?:So|Thus|Therefore|Hence|Then|And|Both|Finally)\b)[A-Z][\w'-]{0,30}+"
_ROLES = re.compile(
    rf"\b({_NAME}(?:(?:, and |, | and ){_NAME}){{0,12}}(?= are )|{_NAME})"
    r"(?: (?:is|are|must be)(?: both| all)?(?: an?)? | ?[:=(–-] ?(?:a )?)((?i:knight|knave))s?\b"
)
_ROLE_GAP = re.compile(r"(?:[\W\d_]|and|while|but){0,30}")
_ROLE_HEDGE = re.compile(r"\b(?:if|suppose|assum\w+|or|maybe|either)\b", re.IGNORECASE)


def _plain(text: str) -> str:
    return re.sub(r"[ \t]+", " ", _MARKUP.sub("", text[:_LONGEST].replace("\\\\", "\n"))).strip()


def read_choice(text: str) -> str | None:
    text = _plain(text)
    leading = _LEADING_CHOICE.match(text)
    text = _REJECTION.split(text)[0]
    letters = [match[1] or match[2] for match in filter(None, [leading, *_NAMED_CHOICE.finditer(text)])]
    if letters:
        letters += _OTHER_CHOICE.findall(text)
    return ", ".join(sorted({letter.upper() for letter in letters})) or None


def read_yes_no(text: str) -> str | None:
    text = _plain(text)
    words = _YES_NO_WORD.findall(text)
    if re.match(r"(?i:yes|no)[,.:] (?![^.]*\bor\b|(?i:yes|no)\W*$)", text):  # "No, it is true that..."
        words = words[:1]
    return ", ".join(sorted({_YES_NO[word.lower()] for word in words})) or None


def read_roles(text: str) -> str | None:
    text = _plain(text)
    roles = {(name, match[2].lower()) for match in _ROLES.finditer(text) for name in re.findall(_NAME, match[1])}
    listed = ", ".join(f"{name} is a {role}" for name, role in sorted(roles))
    return f"maybe {listed}" if listed and _ROLE_HEDGE.search(text) else listed or None


def closing_roles(text: str) -> str | None:
    """The last unbroken list of roles, from the start of its first sentence to the end of its last."""
    text = _plain(text)
    run: list[re.Match[str]] = []
    for match in reversed(list(_ROLES.finditer(text))):
        if run and not _ROLE_GAP.fullmatch(text, match.end(), run[-1].start()):
            break
        run.append(match)
    if not run:
        return None
    if re.search(
        r"contradict|impossible|inconsistent", re.sub(r"(?:no|without|any) contradict", "", text[run[0].end() :])
    ):
        return None
    lead_in = re.split(r"[.\n]", text[: run[-1].start()])[-1]
    ending = re.split(r"[.\n]", text[run[0].end() :])[0]
    return read_roles(lead_in + text[run[-1].start() : run[0].end()] + ending)


def opening_label(text: str, kind: str) -> str | None:
    """The label of a one-paragraph reply that opens with it: "No, penguins cannot fly. They swim."."""
    opening = r"(?i:yes|no)[,.!]" if kind == "yes_no" else r"\(?[A-J][.)]"
    if "\n" in text or not re.match(opening, _plain(text)) or re.search(r"\b(?:[Ww]ait|[Aa]ctually)\b", text):
        return None
    return READERS[kind](text)


READERS: dict[str, Callable[[str], str | None]] = {
    "choice": read_choice,
    "yes_no": read_yes_no,
    "knights_knaves": read_roles,
}


def kind_of(gold: str) -> str:
    """The kind of question that a gold answer implies. "words" is maths whose answer is a word or a name."""
    text = _plain(gold).rstrip(".")
    if re.fullmatch(r"[A-E]|\([A-J]\)", text):
        return "choice"
    if text.lower() in _YES_NO:
        return "yes_no"
    if _ROLES.search(text):
        return "knights_knaves"
    return "words" if re.fullmatch(r"[^\W\d_]{3,}(?: [^\W\d_]+)*", text) and re.search("[aeiouy]", text[1:]) else "math"
