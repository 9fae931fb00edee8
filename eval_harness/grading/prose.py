"""The value that a sentence states: 60 in "Pam used 60 tickets in 3 days"."""

import re
from typing import NamedTuple

from eval_harness.grading.notation import FUNCTION_NAMES
from eval_harness.grading.numerals import NUMBER_WORD, SCALES

_LONGEST_STATEMENT = 3000
_MATHS = (
    r"\$\$.+?\$\$|\\\[.+?\\\]|\\\(.+?\\\)|\\begin\{.+?\\end\{[a-z*]+\}"
    # Dollar signs enclose maths unless they are two prices.
    r"|(?<!\\)\$(?![\d,.]++\W{0,3} [A-Za-z]{2,}+ )(?:\\.|[^$\n\\])++\$(?!\d)"
)
_TOKEN = re.compile(
    rf"(?P<maths>{_MATHS}|\\(?:text|mathrm|mbox)[a-z]*\{{[^{{}}]*\}}|\\[a-zA-Z]+)"
    r"|(?P<word>(?<![\d_^])(?:[^\W\d_²³¹⁰-⁹¼-¾⅐-⅞π]{2,}+(?:['’][a-z]+)?+(?!\d*[(^])|[aAI](?= [a-z]{2})|[\u4e00-\u9fff]))"
    r"|(?P<bold>(?<!\w)\*\*|\*\*(?![\w(]))|(?P<stop>:(?!\d)|[.!?](?=\s|$)(?<![\d)]!)|\n)|[a-zA-Z]+|.",
    re.DOTALL,
)
_MATHS_WORDS = {*FUNCTION_NAMES, *SCALES, "pi", "inf", "infinity", "percent", "squared", "cubed", "factorial"}
_SENTENCE_END = re.compile(
    rf"(?:{_MATHS})|(?P<end>(?<!\b[ap]\.m)(?<!\bM[rs])(?<!\bMrs)[.!?。][*\"]*+(?=\s+[A-Z*#\\]|\s*$)|\n)", re.DOTALL
)
_REMARK = re.compile(r" \((?!or\b)(?=[^()]*[a-z]{3})(?![^()]*\\)[^()]{1,200}\)")
_SIGN_OFF = re.compile(r"hope|let me know|feel free|thank|^\W*$", re.IGNORECASE)
_FINISHED = re.compile(r"(?:[.!。]|\$|\\\]|\\\)|\*\*)[*\")]*$")
_UNSETTLED = re.compile(
    r"^\W*(?:if|suppose|assume|maybe|perhaps|let|now|next|first|step|but|try)\b|\?\W*$", re.IGNORECASE
)

_COPULAS = {"is", "are", "was", "were", "be", "equals", "equal", ":", "get", "gives", "it's", "totals"}
_FILLERS = {"approximately", "about", "exactly", "around", "roughly", "indeed", "still", "only", "just", "simply"}
_CONTEXT = {"in", "for", "after", "over", "on", "of", "the", "all", "each", "every", "per", "by", "from", "with", "at",
            "than", "when", "if", "during", "within", "among", "into", "these", "those", "his", "her", "their", "first",
            "last", "next", "a", "an", "base", "step", "day", "year", "modulo", "mod", "to", "where", "and", "that"}  # fmt: skip
_NEGATIONS = {"not", "isn't", "never", "between", "least", "most"}
_REASONS = {"because", "since", "which", "as", "when", "where", "if", "given", "assuming", "while"}


class _Span(NamedTuple):
    """A stretch of maths in a sentence."""

    text: str
    before: tuple[str, ...]  # the words since the previous span, in lower case
    bold: bool


def is_long_number(text: str) -> bool:
    return text.removeprefix("-").isdecimal()


def is_bare(text: str) -> bool:
    """Whether `text` is maths or a label alone, with no sentence around it."""
    words = [token["word"].lower() for token in _TOKEN.finditer(text) if token["word"]]
    return all(word in _MATHS_WORDS or word in ("and", "or", "yes", "no") for word in words)


def first_sentence(text: str) -> str:
    return next((text[: end.start()] for end in _SENTENCE_END.finditer(text) if end["end"]), text)


def closing_sentence(text: str) -> str | None:
    """The last sentence of `text` before any sign-off, unless it is unfinished, a question or a plan."""
    sentences = _sentences(text)
    while sentences and _SIGN_OFF.search(sentences[-1]):
        sentences.pop()
    if not sentences or _UNSETTLED.search(last := sentences[-1]):
        return None
    alone = len(sentences) == 1
    return last if alone or _FINISHED.search(last) or _is_result(last) else None


def _is_result(line: str) -> bool:
    return bool(re.fullmatch(r"\$?-?[\d,./]*\d%?|(?:So|Thus|Therefore|Hence)\b.*(?:\bis|=) \$?-?[\d,./]*\d%?", line))


def _sentences(text: str) -> list[str]:
    cuts = [0, *(end.end() for end in _SENTENCE_END.finditer(text) if end["end"]), len(text)]
    return [sentence for start, end in zip(cuts, cuts[1:]) if (sentence := text[start:end].strip())]


def stated_words(statement: str) -> str | None:
    """The word or name that a statement gives, for questions whose answer is one."""
    sentence = _REMARK.sub("", first_sentence(statement[:_LONGEST_STATEMENT].strip()))
    if len(bold := re.findall(r"\*\*(.+?)\*\*", sentence)) == 1 and " or " not in sentence:
        sentence = bold[0]
    return re.split(r"\b(?:is|are)\b:?(?: an?\b| the\b)?", sentence)[-1].strip(' *."\n') or None


def stated_value(statement: str) -> str | None:
    """The maths that a statement gives as its result. Alternatives and lists stay together."""
    if len(statement) > _LONGEST_STATEMENT:
        return statement if is_long_number(statement) else None
    statement = re.sub(r"\n ?(?:[-*•]|\(?\d[.)]) ", ", ", statement.strip())
    sentences = _sentences(statement)
    if len(sentences) > 1 and re.match(r"(?:Or|or|Alternatively|Maybe|Perhaps)\b", sentences[1]):
        sentences[:2] = [f"{sentences[0].rstrip('.')} or {sentences[1]}"]
    for sentence in reversed(sentences[:2] if sentences and not re.search(r"[\d\\]", sentences[0]) else sentences[:1]):
        if value := _value(_REMARK.sub("", sentence)):
            return value
    return None


def _value(sentence: str) -> str | None:
    if is_bare(sentence):
        return _trim(sentence) or None
    spans = _join_lists(_spans(sentence))
    spans = [span for span in spans if not _NEGATIONS.intersection(span.before[-2:])]
    if not spans:
        number = re.fullmatch(rf"(?:.* (?:is|are) )?({NUMBER_WORD})(?: [a-z]+){{0,3}}", _trim(sentence), re.IGNORECASE)
        return number[1] if number else None
    return _result(spans).text


def _result(spans: list[_Span]) -> _Span:
    """Which span is the result, and not a quantity that the sentence repeats from the question."""
    spans = [span for span in spans if re.search(r"\d|\\pi", span.text)] or spans
    spans = [span for span in spans if span.bold] or spans
    if not spans[0].before and not any(_follows_copula(span) for span in spans[1:2]):
        return spans[0]
    for index, span in enumerate(spans):
        if index and _REASONS.intersection(span.before) and not _in_context(spans[index - 1]):
            spans = spans[:index]
            break
    stated = [span for span in spans if _follows_copula(span)]
    computed = [span for span in spans if "=" in span.text]
    if stated and not (
        computed and spans.index(computed[-1]) > spans.index(stated[-1]) and not _in_context(computed[-1])
    ):
        return stated[-1]
    return (computed or [span for span in spans if not _in_context(span)] or spans)[-1]


def _lead_in(span: _Span) -> tuple[str, ...]:
    return tuple(word for word in span.before if word not in _FILLERS)


def _follows_copula(span: _Span) -> bool:
    words = _lead_in(span)
    return bool(words) and (words[-1] in _COPULAS or words[-2:] in (("total", "of"), ("equal", "to")))


def _in_context(span: _Span) -> bool:
    words = _lead_in(span)
    return bool(words) and words[-1] in _CONTEXT and not _follows_copula(span)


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
        if re.search(r"[\d$\\π=½-¾]", text) and _trim(text):
            spans.append(_Span(_trim(text), tuple(words), bold))
            words.clear()
        if token["bold"]:
            bold = not bold
        else:
            words.append(word or token[0])
    return spans


def _join_lists(spans: list[_Span]) -> list[_Span]:
    """Join "4 or 5" and "2 and 3" into lists, and "3 cups + 4 cups = 7" into one calculation."""
    joined: list[_Span] = []
    for span in spans:
        words = _lead_in(span)
        if joined and (words == ("and",) or ("or" in words and len(words) <= 5)):
            joined[-1] = joined[-1]._replace(text=f"{joined[-1].text}, {span.text}")
        elif joined and words == ("to",) and not _in_context(joined[-1]):
            joined[-1] = joined[-1]._replace(text=f"{joined[-1].text} to {span.text}")
        elif joined and len(words) <= 4 and re.match(r"[=+*/×÷≈]|[-x] ", span.text):
            joined[-1] = joined[-1]._replace(text=f"{joined[-1].text} {span.text}")
        else:
            joined.append(span)
    return joined


def _trim(text: str) -> str:
    text = re.sub(r"(?<!\w)\*\*|\*\*(?![\w(])|`", "", text).strip().lstrip(",;: ").rstrip(' .,;:-("\n').strip('"')
    if text.count("(") > text.count(")") and "]" not in text:
        text = text.removeprefix("(")
    elif text.count(")") > text.count("(") and "[" not in text:
        text = text.removesuffix(")")
    return text if text.strip("$\\()[]{}<>/*_-=#! ") else ""
