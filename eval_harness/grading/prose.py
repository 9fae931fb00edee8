"""The value that a sentence states: 60 in "Pam used 60 tickets in 3 days"."""

import re
from typing import NamedTuple

from eval_harness.grading.notation import FUNCTION_NAMES
from eval_harness.grading.numerals import NUMBER_WORD, SCALES
from eval_harness.grading.sentences import MATHS, sentences

_TOKEN = re.compile(
    rf"(?P<maths>{MATHS}|\\(?:text|mathrm|mbox)[a-z]* ?\{{[^{{}}]*\}}|\\[a-zA-Z]+)"
    r"|(?P<word>(?<![\d_^{=+])(?:[^\W\d_²³¹⁰-⁹¼-¾⅐-⅞π]{2,}+(?:['’&][a-zA-Z]+)?+"
    r"(?!\d*[(^=+}]|(?<=np)\.)|[aAI](?= [a-z]{2}| \d)|[A-Z]&[A-Z]s?)"
    r"|[\u4e00-\u9fff])"
    r"|(?P<bold>(?<!\w)\*\*|\*\*(?![\w(]))|(?P<stop>:(?!\d)|[.!?](?=\s|$)(?<![\d)]!)|\n)|[a-zA-Z]+|.",
    re.DOTALL,
)
_MATHS_WORDS = {*FUNCTION_NAMES, *SCALES, "pi", "inf", "infinity", "percent", "squared", "cubed", "factorial"}
# Words in brackets, unless they offer an alternative or are maths.
_REMARK = re.compile(
    r" \((?!or\b|maybe\b)(?=[^()]*(?:[a-zA-Z]{2}|[%≈]))"
    rf"(?![^()]*(?:[\\/^]|\b(?:pi|inf|infinity|{'|'.join(FUNCTION_NAMES)})\b))[^()]{{1,200}}\)"
)
_VAGUE = re.compile(rf" or (?:more|less|fewer|so|{NUMBER_WORD})\b")
_WINNER = re.compile(r"(?:[\w ]+, |So )?(?!The )([A-Z]\w+) (?:[a-z]+ ){1,2}the (?:most|[a-z]+est)\b")
_IN_WORDS = re.compile(rf"(?:.* (?:is|are) )?({NUMBER_WORD}(?: [a-z]+){{0,3}})", re.IGNORECASE)
_CALCULATED = re.compile(r"(?:=|≈|\\approx)[ *\\$]*+(-?[\d,.]*\d)(?![\d,.]*+ ?[-+*/×^\d])")
# Arithmetic in words, so that "5 and a half" is not read as 5.
_SPOKEN = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\b(?:negative|minus) (?=\$?\d)", "-"),
        (r"(?<=\d) plus ", " + "),
        (r"(?<=\d) (?:times|multiplied by) (?=\d)", " * "),
        (r"(?<=\d) (?:divided by (?=\d)|(?:over|out of) (?=\d+\W*$))", "/"),
        (r"(?<=\d) and a half\b", " 1/2"),
        (r"\btwice (?=\d)", "2 * "),
        (r"\bhalf of (?=\d)", "0.5 * "),
        (r"\bsquare root of (?=\d)", "√"),
    )
]
_LARGER_UNITS = {"hour", "hours", "minute", "minutes", "foot", "feet"}

_COPULAS = {"is", "are", "was", "were", "be", "equals", "equal", ":", "get", "gives", "it's", "totals"}
_LONG_COPULAS = {("total", "of"), ("equal", "to"), ("equivalent", "to")}
_FILLERS = {"approximately", "about", "exactly", "around", "roughly", "indeed", "still", "only", "just", "simply"}
_CONTEXT = {"in", "for", "after", "over", "on", "of", "the", "all", "each", "every", "per", "by", "from", "with", "at",
            "than", "when", "if", "during", "within", "among", "into", "these", "those", "his", "her", "their", "first",
            "last", "next", "a", "an", "base", "step", "day", "year", "modulo", "mod", "to", "where", "and", "that",
            "remaining"}  # fmt: skip
_BOUNDS = (("least",), ("most",), ("between",), ("more", "than"), ("less", "than"), ("greater", "than"))
_ALTERNATIVES = {"or", "maybe", "perhaps", "possibly", "could", "might"}
_REASONS = {"because", "since", "which", "as", "when", "where", "if", "given", "assuming", "while"}


class _Span(NamedTuple):
    """A stretch of maths in a sentence."""

    text: str
    before: tuple[str, ...]  # the words since the previous span, in lower case
    bold: bool

    @property
    def follows_copula(self) -> bool:
        return not _COPULAS.isdisjoint(self.before[-1:]) or self.before[-2:] in _LONG_COPULAS

    @property
    def is_context(self) -> bool:
        return not _CONTEXT.isdisjoint(self.before[-1:]) and not self.follows_copula

    @property
    def is_denied(self) -> bool:
        """As in "is not 5", and in "is at least 5", though not in "needs at least 5"."""
        words = tuple(word for word in self.before if word != "at")
        return not {"not", "isn't", "cannot", "can't", "never"}.isdisjoint(words[-3:]) or any(
            words[-len(bound) :] == bound and _COPULAS.issuperset(words[-len(bound) - 1 : -len(bound)])
            for bound in _BOUNDS
        )


def is_bare(text: str) -> bool:
    """Whether `text` is maths or a label alone, with no sentence around it."""
    words = (token["word"].lower() for token in _TOKEN.finditer(text) if token["word"])
    return all(word in _MATHS_WORDS or word in ("and", "or", "yes", "no") for word in words)


def stated_words(statement: str) -> str | None:
    """The word or name that a statement gives, for questions whose answer is one."""
    sentence = _REMARK.sub("", next(iter(sentences(statement)), ""))
    if not re.search(r" (?:n?or|not) ", sentence):
        if len(bold := re.findall(r"\*\*([^*:]+)\*\*(?!:)", sentence)) == 1:
            return bold[0].strip(".")
        if winner := _WINNER.match(sentence):  # "So Ann runs the fastest"
            return winner[1]
    return re.split(r"\b(?:is|are)\b:?(?: an?\b| the\b)?", sentence)[-1].strip(' *."\n') or None


def stated_value(statement: str, working: str = "") -> str | None:
    """The maths that the first sentence of `statement` gives as its result. Alternatives and lists stay together.

    `working` is the text before it: among several numbers, the one that it has just calculated is the result.
    """
    first, *rest = sentences(re.sub(r"\n ?(?:[-*•]|\(?\d[.)]) ", ", ", statement.strip())) or [""]
    if rest and re.match(r"(?:Or|or|Alternatively|Maybe|Perhaps)\b", rest[0]):
        first = f"{first.rstrip('.')} or {rest[0]}"
    elif rest and first.rstrip("* ").endswith((":", " is", " are")) and (value := _value(rest[0], working)):
        return value
    return _value(first, working)


def _value(sentence: str, working: str) -> str | None:
    sentence = _REMARK.sub("", sentence)
    for pattern, replacement in _SPOKEN:
        sentence = pattern.sub(replacement, sentence)
    if is_bare(sentence) or re.fullmatch(r"[a-z]{2}|[A-Z]{2,}", sentence):
        return _trim(sentence) or None
    spans = _join_lists(_spans(sentence))
    if not spans:
        number = _IN_WORDS.fullmatch(_trim(sentence))
        return number[1] if number else None
    spans = [span for span in spans if not span.is_denied]
    if not spans:
        return None
    result = _result(spans, working).text
    vague = _VAGUE.match(sentence.rpartition(result)[2])
    return result + vague[0] if vague else result


def _result(spans: list[_Span], working: str) -> _Span:
    """Which span is the result, and not a quantity that the sentence repeats from the question."""
    spans = [span for span in spans if re.search(r"\d|\\pi|[π¼-¾⅐-⅞]", span.text)] or spans
    spans = [span for span in spans if span.bold] or spans
    for index, span in enumerate(spans[1:], 1):
        if _REASONS.intersection(span.before) and "equals" not in span.before and not spans[index - 1].is_context:
            spans = spans[:index]
            break
    if len(spans) == 1:
        return spans[0]
    if stated := [span for span in spans if span.follows_copula or ("=" in span.text and not span.is_context)]:
        return stated[-1]
    for calculated in reversed(_CALCULATED.findall(working)[-2:]):
        for span in spans:
            if span.text.strip("\\$()% ").removesuffix(".00") == calculated.removesuffix(".00"):
                return span
    return next((span for span in spans if not span.is_context), spans[-1])


def _spans(sentence: str) -> list[_Span]:
    spans: list[_Span] = []
    words: list[str] = []
    pieces: list[str] = []
    bold = False
    for token in _TOKEN.finditer(sentence + "\n"):
        word = (token["word"] or "").lower()
        if not (token["bold"] or token["stop"] or (word and word not in _MATHS_WORDS)):
            pieces.append(token[0])
            continue
        text = "".join(pieces)
        pieces.clear()
        if re.search(r"[\d$\\π=¼-¾⅐-⅞]", text) and (text := _trim(text)):
            spans.append(_Span(text, tuple(words), bold))
            words.clear()
        if token["bold"]:
            bold = not bold
        elif word not in _FILLERS:
            words.append(word or token[0])
    return spans


def _join_lists(spans: list[_Span]) -> list[_Span]:
    """Join "4 or 5" and "2 and 3" into lists, and "3 cups + 4 cups = 7" into one calculation."""
    joined = spans[:1]
    for span in spans[1:]:
        if span.before == ("and",) or (_ALTERNATIVES.intersection(span.before) and len(span.before) <= 5):
            joiner = ", "
        elif span.before == ("to",) and joined[-1].before[-1:] != ("from",) and span.text[0].isdigit():
            joiner = " to "
        elif span.before and span.before[0] in _LARGER_UNITS and span.before[1:] in ((), ("and",)):
            joiner = f" {span.before[0]} "  # 5 hours and 30 minutes
        elif len(span.before) <= 4 and re.match(r"[=+*/×÷≈]|[-x] ", span.text):
            joiner = " "
        else:
            joined.append(span)
            continue
        joined[-1] = joined[-1]._replace(text=joined[-1].text + joiner + span.text)
    return joined


def _trim(text: str) -> str:
    text = re.sub(r"(?<!\w)\*\*|\*\*(?![\w(])|`|\\?\"", "", text).strip().lstrip(",;:： ").rstrip(" .,;:-(\n")
    text = re.sub(r"^\*([^*]+)\*$", r"\1", text)
    text = text.removesuffix("}") if "{" not in text else text
    if text.count("(") > text.count(")") and "]" not in text:
        text = text.removeprefix("(")
    elif text.count(")") > text.count("(") and "[" not in text:
        text = text.removesuffix(")")
    return text if re.search(r"\w|[∞∅]|\\\{", text) else ""
