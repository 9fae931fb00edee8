"""A model's text as HTML: formulas become MathML, evidence is marked, and nothing else is markup."""

import html
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import groupby, pairwise
from xml.etree.ElementTree import Element

from latex2mathml.converter import convert_to_element
from markupsafe import Markup

from eval_harness.patterns import Hit

# As in Pandoc, a lone $ opens before a non-space and closes after one, not before a digit: "$5 or $6" is money.
_FORMULA = re.compile(
    r"\$\$(?P<block>[^$]{1,1500})\$\$"
    r"|\\\[(?P<bracket>(?s:(?!\\\[).){1,1500}?)\\\]"
    r"|\\\((?P<inline>(?:(?!\\\().){1,500}?)\\\)"
    r"|(?<![\\$\w])\$(?P<dollar>[^\s$](?:[^$\n]{0,500}[^\s$\\])?)\$(?!\d)"
    r"|(?P<box>\\boxed\{(?:[^{}\n]|\{[^{}\n]{0,100}\}){1,200}\})"
)
_DEFINES_MACRO = re.compile(r"\\(?:(?:re)?new(?:command|environment)|[gex]?def|let|DeclareMathOperator)(?![a-zA-Z])")
_ENTITY = re.compile(r"&#x[0-9A-Fa-f]+;")  # how the converter spells symbols
_TAGS = {"math", "menclose", "mfrac", "mi", "mn", "mo", "mover", "mpadded", "mphantom", "mroot", "mrow", "mspace"}
_TAGS |= {"msqrt", "mstyle", "msub", "msubsup", "msup", "mtable", "mtd", "mtext", "mtr", "munder", "munderover"}
_ATTRIBUTES = {"accent", "columnalign", "display", "displaystyle", "fence", "form", "linethickness", "mathvariant"}
_ATTRIBUTES |= {"movablelimits", "notation", "stretchy", "width"}


def to_html(text: str, hits: Sequence[Hit] = (), most: int | None = None) -> Markup:
    """`text` with its `hits` marked. Of a text longer than `most`: the start, the evidence and the end."""
    parts, done = [], 0
    for start, end in _windows(text, hits, most or len(text)):
        if start > done:
            parts.append(f'<span class="gap">{start - done:,} characters left out</span>')
        parts.extend(_marked(text, start, end, hits))
        done = end
    return Markup("".join(parts))


def _windows(text: str, hits: Sequence[Hit], most: int) -> list[tuple[int, int]]:
    if len(text) <= most:
        return [(0, len(text))]
    spans = [(0, most // 4), (len(text) - most // 4, len(text))]
    room = most // 2
    # The first hit of each pattern has the first claim on the room.
    firsts = {hit.pattern: hit for hit in reversed(hits)}
    for hit in dict.fromkeys([*firsts.values(), *hits]):
        end = min(hit.end, hit.start + most // 8)
        if end - hit.start <= room:
            spans.append((hit.start, end))
            room -= end - hit.start
    merged: list[tuple[int, int]] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1] + 40:  # a note of a gap would be as long as the gap
            start, earlier_end = merged.pop()
            end = max(end, earlier_end)
        merged.append((start, end))
    return merged


def _marked(text: str, start: int, end: int, hits: Sequence[Hit]) -> Iterator[str]:
    formulas = {found.start(): found for found in _FORMULA.finditer(text, start, end)}
    edges = {edge for hit in hits for edge in (hit.start, hit.end) if start < edge < end}
    edges = {edge for edge in edges if not any(at < edge < found.end() for at, found in formulas.items())}
    cuts = sorted({start, end, *edges, *formulas, *(found.end() for found in formulas.values())})

    def patterns(piece: tuple[int, int]) -> list[str]:
        return sorted({hit.pattern for hit in hits if hit.start < piece[1] and piece[0] < hit.end})

    for names, pieces in groupby(pairwise(cuts), patterns):
        content = "".join(_formula(formulas[a]) if a in formulas else html.escape(text[a:b]) for a, b in pieces)
        yield f'<mark data-patterns="{html.escape(" ".join(names))}">{content}</mark>' if names else content


def _formula(found: re.Match[str]) -> str:
    kind = str(found.lastgroup)
    return _mathml(found[kind], "block" if kind in ("block", "bracket") else "inline") or html.escape(found[0])


@lru_cache(maxsize=16384)
def _mathml(latex: str, display: str) -> str | None:
    if _DEFINES_MACRO.search(latex):  # a few nested macros expand without bound
        return None
    try:
        return _serialise(convert_to_element(latex, display=display))
    except Exception:  # models write broken LaTeX, and the converter has no one exception for it
        return None


def _serialise(element: Element) -> str:
    """The converter passes on links, styles and raw tags. Only known layout survives here."""
    tag = element.tag if element.tag in _TAGS else "mrow"
    attributes = "".join(f' {name}="{html.escape(value)}"' for name, value in element.items() if name in _ATTRIBUTES)
    text = html.escape(_ENTITY.sub(lambda entity: html.unescape(entity[0]), element.text or ""))
    return f"<{tag}{attributes}>{text}{''.join(map(_serialise, element))}</{tag}>"
