"""Sentences in text that is part English and part maths."""

import re
from itertools import pairwise

MATHS = (
    r"\$\$.+?\$\$|\\\[.+?\\\]|\\\(.+?\\\)|\\begin\{.+?\\end\{[a-z*]+\}"
    # Dollar signs enclose maths unless they are two prices.
    r"|(?<!\\)\$(?![\d,.]++(?:[^\w$]{0,3} |/)[A-Za-z]{2,}+[ ./,])(?:\\.|[^$\n\\])++\$(?!\d)"
)
_END = re.compile(
    rf"(?=[$\\.!?。\n])(?:(?P<maths>{MATHS})|(?<!\b[ap]\.m)(?<!\bM[rs])(?<!\bMrs)(?<!\bDr)[.!?。][*\"]*+(?=\s+[A-Z*#\\]|\s*$)|\n)",
    re.DOTALL,
)
_STOP_IN_MATHS = re.compile(r"\.\s?(?:\$\$?|\\\]|\\\))\s*[A-Z]|[$\])}] (?:So|Thus|Therefore),")  # "so $x = 2.$ Then"
_STEP = re.compile(r"^[\W_]*Step \d+\W*")
_SIGN_OFF = re.compile(r"hope|let me know|feel free|thank|^\W*$", re.IGNORECASE)
_CONCLUSION = re.compile(r"\W*(?:So|Thus|Therefore|Hence)\b")
_FINISHED = re.compile(
    r"(?:[.!。$]|\\[\])]|\*\*)[*\")]*$|^(?:So|Thus|Therefore|Hence)\b.*(?:\bis|=) \$?-?[\d,./]*\d%?$"
)
_NUMERAL = re.compile(r"(?:.*:\** )?\$?-?[\d,./]*\d%?")
_LIST_NUMBER = re.compile(r"\d\.")
_DANGLING = re.compile(r"(?:[,:=+(-]| (?:and|or|but|so|then|the|a|of|to|in|for|with|is|are|we|I|that|which))$")
_UNSETTLED = re.compile(
    r"^\W*(?:if|suppose|assume|maybe|perhaps|let|now,? (?:we|let)|next|first|try)\b|\?\W*$"
    r"|\b(?:can(?:no|')t (?:be )?(?:determine|solve)|(?:not|don't|do not) (?:know|think|have enough))",
    re.IGNORECASE,
)
DOUBT = re.compile(
    r"\b(?:wait[,.!]|hmm+\b|hold on|actually,|mistake|not sure|let me (?!know)|re-?check|double-check"
    r"|can(?:not|'t) be right|(?:is|that's|seems) (?:wrong|incorrect|not right)|alternatively|but wait)",
    re.IGNORECASE,
)
RETRACTION = re.compile(
    r"\b(?:that|this|it)(?: answer)?(?:(?: is|'s| was) (?:wrong|incorrect|not (?:right|correct))"
    r"| can(?:not|'t) be right)"
    r"|\bI(?: have|'ve)? made (?:a mistake|an error)",
    re.IGNORECASE,
)


def ends_cleanly(text: str) -> bool:
    return text.endswith(("}", ">")) or _FINISHED.search(text[-8:]) is not None


def sentences(text: str) -> list[str]:
    cuts = [
        0,
        *(end.end() for end in _END.finditer(text) if not end["maths"] or _ends_in_maths(text, end.end())),
        len(text),
    ]
    return [sentence for start, end in pairwise(cuts) if (sentence := text[start:end].strip())]


def _ends_in_maths(text: str, position: int) -> bool:
    stop = _STOP_IN_MATHS.search(text, position - 4, position + 12)
    return stop is not None and stop.start() < position


def closing_sentence(text: str) -> str | None:
    """The sentence that `text` concludes with, unless that is unfinished, a question, a doubt or a plan."""
    remaining = [_STEP.sub("", sentence) for sentence in sentences(text)]
    while remaining and _SIGN_OFF.search(remaining[-1]):
        remaining.pop()
    if not remaining:
        return None
    last = remaining[-1]
    if _UNSETTLED.search(last) or DOUBT.search(last):
        return None
    if len(remaining) == 1:
        return None if _DANGLING.search(last) else last
    is_counting = last.isdigit() and remaining[-2].isdigit()
    if is_counting or _LIST_NUMBER.fullmatch(last) or not (_FINISHED.search(last) or _NUMERAL.fullmatch(last)):
        return None
    is_afterthought = last.count(" ") > 1 and not re.search(r"[\d$\\]|\b(?:not?|but|however)\b", last, re.IGNORECASE)
    if is_afterthought and not _CONCLUSION.match(last) and _CONCLUSION.match(remaining[-2]):
        return remaining[-2]
    return last
