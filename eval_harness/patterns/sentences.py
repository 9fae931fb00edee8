"""Sentences: the unit that rules match, that the judge cites, and that evidence spans cover."""

import re

# A sentence ends at a line break, or at . ? ! before a space. Possessive, so the time is linear in any text.
_SENTENCE = re.compile(r"\S(?:[^\r\n.?!。？！]++|[.?!](?!\s))*+[.?!。？！]?")


def sentence_spans(text: str) -> list[tuple[int, int]]:
    return [match.span() for match in _SENTENCE.finditer(text)]
