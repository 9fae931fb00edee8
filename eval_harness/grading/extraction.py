"""The final answer that a reply commits to. Nothing here sees the gold answer."""

import re
from collections import deque
from collections.abc import Iterator
from itertools import pairwise

from eval_harness.grading import categories, prose
from eval_harness.grading.boxes import Mark, final_boxes, join_neighbours
from eval_harness.grading.reply import Reply, final_reply

_CLOSING_LENGTH = 3000  # an answer with no box or tag is looked for this far from the end
_TAG = re.compile(r"<(/?)(?:answer|solution)>", re.IGNORECASE)
_STATEMENT = re.compile(
    r"(?:nswer|NSWER)(?:s?[*_ }]{0,3}[:：=]|(?: to [^\n.:=]{1,60}?)?s? (?:is|are|would be|should be|will be|must be)\b"
    r"|[*_ ]{0,3}(?=\n)|(?= [$\\]))|答案[是为:：]|#### ?(?=[^\n]{1,80}\s*$|[-$]?[\d,./]+ *\n)"
)
_STATEMENT_BODY = re.compile(
    r"[\s:*_}]*?((?:\*\*)?(?:\$\$.*?\$\$|\\\[.*?\\\]|[^\s:*_}])(?:\$\$.*?\$\$|\\\[.*?\\\]|[^\n])*)", re.DOTALL
)
_DOUBT = re.compile(
    r"\b(?:wait|hmm+|hold on|actually|mistake|not sure|let me|re-?check|double-check|can(?:not|'t) be right)\b",
    re.IGNORECASE,
)
_GUESS = re.compile(r"\b(?:if|whether|suppose|assume|maybe|perhaps|guess)\b[^.\n]*$", re.IGNORECASE)


def extract_answer(
    response: str, finish_reason: str | None = None, *, kind: str = "math", reasoning_open: bool = False
) -> str | None:
    """The answer that `response` commits to, or None if it gives none or was cut off before it."""
    return find_answer(final_reply(response, finish_reason, reasoning_open), kind)


def find_answer(reply: Reply, kind: str) -> str | None:
    text = reply.text.rstrip()
    marked = _marked(text, kind, reply.cut_off)
    # A later statement overrules a box or a tag only when it is nothing but an answer.
    stated = _stated(text, marked.end if marked else 0, kind, reply.cut_off, bare_only=marked is not None)
    mark = stated or marked
    if mark is None:
        return None if reply.cut_off else _closing(text, kind)
    if reply.cut_off and (_DOUBT.search(text, mark.end) or _is_guess(text, mark.start)):
        return None
    return mark.text


def _marked(text: str, kind: str, cut_off: bool) -> Mark | None:
    """The answer in the last tags or the last box, whichever ends later."""
    tagged = join_neighbours(text, _tags_backwards(text, cut_off))
    boxed = final_boxes(text)
    if tagged and not (boxed and boxed.start >= tagged.start):
        content = tagged.text
        answer = _read(content, kind) if "\n" not in content or kind == "knights_knaves" else None
        answer = answer or find_answer(Reply(content, False), kind)
        return tagged._replace(text=answer or content)
    if boxed and kind in categories.READERS:
        return boxed._replace(text=categories.READERS[kind](boxed.text) or boxed.text)
    return boxed


def _tags_backwards(text: str, cut_off: bool) -> Iterator[Mark]:
    tags = list(_TAG.finditer(text))
    if tags and not tags[-1][1] and not cut_off and (rest := text[tags[-1].end() :].strip()):
        yield Mark(rest, tags[-1].start(), len(text))  # the closing tag was the stop string
    for after, tag in pairwise(reversed(tags)):
        content = text[tag.end() : after.start()].strip()
        if not tag[1] and content.strip(". ") not in ("", "answer here", "and"):
            yield Mark(content, tag.start(), after.end())


def _stated(text: str, start: int, kind: str, cut_off: bool, bare_only: bool) -> Mark | None:
    """The answer in the last statement such as "Answer: 5", "the answer is 5" or "#### 5"."""
    for statement in reversed(deque(_STATEMENT.finditer(text, start), maxlen=8)):
        body = _STATEMENT_BODY.match(text, statement.end(), statement.end() + _CLOSING_LENGTH)
        if body is None or _is_guess(text, statement.start()):
            continue
        lines = body[1] + _continuation(text, body)
        sentence = prose.first_sentence(lines)
        end = body.start(1) + len(sentence)
        if cut_off and end >= len(text):
            continue  # "The answer is 12" may have been going to say 125
        if bare_only and not prose.is_bare(sentence):
            continue
        if answer := _read(lines, kind):
            return Mark(answer, statement.start(), end)
    return None


def _continuation(text: str, body: re.Match[str]) -> str:
    """The lines after a statement that belong to it: a list that it opens, or what follows its colon."""
    rest = text[body.end() : body.end() + _CLOSING_LENGTH]
    if body[1].rstrip("* ").endswith((":", " is", " are")):
        return "\n" + rest.strip().partition("\n\n")[0]
    items = re.match(r"(?:\n ?(?:[-*•]|\(?\d[.)]|[Oo]r\b) ?[^\n]+)*", rest)
    return items[0] if items else ""


def _is_guess(text: str, position: int) -> bool:
    return _GUESS.search(text[max(0, position - 30) : position]) is not None


def _read(statement: str, kind: str) -> str | None:
    if kind in categories.READERS:
        return categories.READERS[kind](statement)
    if kind == "words":
        return prose.stated_words(statement)
    return prose.stated_value(statement)


def _closing(text: str, kind: str) -> str | None:
    """The answer of a reply that marks none: what its last sentence concludes, if it is a conclusion."""
    if len(text) > _CLOSING_LENGTH and prose.is_long_number(text.strip()):
        return text.strip()
    tail = _TAG.sub("", text[-_CLOSING_LENGTH:]).strip()
    if kind == "knights_knaves":
        return categories.closing_roles(tail)
    if kind in categories.READERS and (opening := categories.opening_label(tail, kind)):
        return opening
    sentence = prose.closing_sentence(tail)
    if sentence is None or _DOUBT.search(sentence):
        return None
    return _read(sentence, kind)
