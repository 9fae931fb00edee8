"""The final answer that a reply commits to. Nothing here sees the gold answer."""

import re
from collections import deque
from collections.abc import Iterator
from itertools import pairwise

from eval_harness.grading import categories, prose
from eval_harness.grading.boxes import PLACEHOLDER, Mark, final_boxes, join_neighbours
from eval_harness.grading.reply import Reply, final_reply
from eval_harness.grading.sentences import DOUBT, RETRACTION, closing_sentence, ends_cleanly, sentences

_WINDOW = 1500  # characters read around a statement, which bounds the work on prose whatever the reply's length
_LAST_STATEMENTS = 4
_TAG = re.compile(r"(?:< ?(/?) ?|\n)(?i:answer|solution) ?>")
_OTHER_TAG = re.compile(r"</?(?!su[bp]>)[a-zA-Z]{2}[a-zA-Z _]{0,20}/?>")
# "Answer" is matched without its first letter: a pattern that starts with a choice of letters is far slower to search.
_STATEMENT = re.compile(
    r"nswers?(?:[*_ }\"]{0,3}[:：=]|(?: to [^\n.:=]{1,60}?)? (?:is|are|(?:would|should|will|must) be)\b"
    r"|[*_ ]{0,3}(?=\n)|(?= [$\\]))|NSWER\**:|答案[是为:：]|Ответ\**:"
    r"|#### ?(?=(?!\d\. |Step|Final)[^\n]{1,1000}+$|[-$]?[\d,./]*\d *\n)"
)
_DISPLAY = r"\$\$.*?\$\$|\\\[.*?\\\]|\\\(.*?\\\)|\\begin\{.*?\\end\{[a-z*]+\}"
_LINE = re.compile(rf"(?:[\s:_}}]|\*\*(?=\s))*+((?:{_DISPLAY}|[^\n])+)", re.DOTALL)
_MORE_ITEMS = re.compile(r"(?:\n ?(?:[-*•] |\(?\d[.)] |[Oo]r\b)[^\n]+)*")
_GUESS = re.compile(
    r"\b(?:if|whether|suppose|assume|maybe|perhaps|wrong|incorrect|(?:not|don't) think)\b[^.,\n]*$", re.IGNORECASE
)
_ASIDE = 200  # a wordy statement this far before a closing conclusion was only an aside
_CONCLUDES_AGAIN = re.compile(r"\b(?:So|Thus|Therefore|Hence),[^\n]*\d[^\n]*$")
_LONG_INTEGER = re.compile(r"[\s:$]*+(-?\d{1000,}+)[\s.$]*+")


def extract_answer(
    response: str, finish_reason: str | None = None, *, kind: str = "math", reasoning_open: bool = False
) -> str | None:
    """The answer that `response` commits to, or None if it gives none or was cut off before it."""
    return find_answer(final_reply(response, finish_reason, reasoning_open), kind)


def find_answer(reply: Reply, kind: str) -> str | None:
    text = reply.text.rstrip()
    mark = _final_mark(text, _tagged(text, kind, reply.cut_off), kind, reply.cut_off)
    if mark is None or RETRACTION.search(text, mark.end):
        return None if reply.cut_off else _closing(text[mark.end if mark else 0 :], kind)
    if reply.cut_off and _is_guess(text, mark.start):
        return None
    declared_final = "final answer" in text[max(0, mark.start - 30) : mark.end].lower()
    may_be_cut = reply.cut_off or not (declared_final or ends_cleanly(text))
    return None if may_be_cut and DOUBT.search(text, mark.end) else mark.text


def _final_mark(text: str, tagged: Mark | None, kind: str, cut_off: bool) -> Mark | None:
    """The later of the last tags and the last box, unless a statement after them is nothing but another answer."""
    mark = final_boxes(text)
    if tagged and not (mark and mark.start >= tagged.end):
        mark = tagged
    elif mark and kind in categories.READERS:
        mark = mark._replace(text=categories.READERS[kind](mark.text) or mark.text)
    if kind == "knights_knaves":  # its roles run over several lines, which `_closing` reads
        return mark
    return join_neighbours(text, _statements_backwards(text, mark, kind, cut_off)) or mark


def _tagged(text: str, kind: str, cut_off: bool) -> Mark | None:
    tagged = join_neighbours(text, _tags_backwards(text, cut_off)) if ">" in text else None
    if tagged is None:
        return None
    content = _OTHER_TAG.sub(" ", tagged.text).strip()
    if kind == "knights_knaves":
        answer = categories.read_roles(content)
    elif mark := _final_mark(content, None, kind, cut_off=False):
        answer = mark.text
    else:
        answer = _tag_content(content, kind, text[max(0, tagged.start - _WINDOW) : tagged.start])
    return tagged._replace(text=answer or tagged.text[:_WINDOW])


def _tag_content(content: str, kind: str, working: str) -> str | None:
    if len(content) > _WINDOW:
        return _closing(content, kind)
    parts = sentences(content)
    if len(parts) > 1 and kind == "math":
        if all(prose.is_bare(part) and "=" not in part for part in parts):
            return _read(", ".join(part.rstrip(".") for part in parts), kind, "")
        if not prose.is_bare(parts[0]) or "=" in parts[0]:  # the working is in the tags too
            return _closing(content + ".", kind) or _read(content, kind, working)
    return _read(content, kind, working)


def _tags_backwards(text: str, cut_off: bool) -> Iterator[Mark]:
    tags = list(_TAG.finditer(text))
    rest = text[tags[-1].end() :].strip() if tags and not tags[-1][1] else ""
    if rest and not cut_off and not _is_broken_off(rest):
        yield Mark(rest, tags[-1].start(), len(text))  # the closing tag was the stop string
    for after, tag in pairwise(reversed(tags)):
        content = text[tag.end() : after.start()].strip()
        if not tag[1] and content != "and" and not PLACEHOLDER.fullmatch(content):
            yield Mark(content, tag.start(), after.end())


def _statements_backwards(text: str, after: Mark | None, kind: str, cut_off: bool) -> Iterator[Mark]:
    """The answers in the last few statements such as "Answer: 5", "the answer is 5" or "#### 5"."""
    found = False
    for statement in reversed(deque(_STATEMENT.finditer(text, after.end if after else 0), _LAST_STATEMENTS)):
        if integer := _LONG_INTEGER.fullmatch(text, statement.end()):
            if not cut_off:
                yield Mark(integer[1], statement.start(), len(text))
            continue
        line = _LINE.match(text, statement.end(), statement.end() + _WINDOW)
        if line is None or _is_guess(text, statement.start()):
            continue
        sentence = sentences(line[1])[0]
        end = line.start(1) + len(sentence)
        if _is_broken_off(sentence) or (cut_off and end >= len(text)):  # "is 12" may have been going to say 125
            continue
        if not prose.is_bare(sentence) and (
            after or found or _CONCLUDES_AGAIN.search(text, max(end + _ASIDE, len(text) - _ASIDE))
        ):
            continue  # a remark about the answer, or about some other answer
        working = text[max(0, statement.start() - _WINDOW) : statement.start()]
        if answer := _read(_OTHER_TAG.sub(" ", line[1] + _continuation(text, line)), kind, working):
            found = True
            yield Mark(answer, statement.start(), end)


def _continuation(text: str, line: re.Match[str]) -> str:
    """The lines after a statement that belong to it: what follows its colon, or the rest of a list."""
    rest = text[line.end() : line.end() + _WINDOW]
    if line[1].rstrip("* ").endswith((":", " is", " are")):
        return "\n" + rest.strip().partition("\n\n")[0]
    items = _MORE_ITEMS.match(rest)
    return items[0] if items and (re.match(r"[-*•] |\(?\d[.)] ", line[1]) or re.match(r"\s*[Oo]r", rest)) else ""


def _is_broken_off(sentence: str) -> bool:
    unclosed = sentence.count("{") > sentence.count("}") or sentence.count("\\(") > sentence.count("\\)")
    return unclosed or sentence.endswith(("\\", "boxed"))


def _is_guess(text: str, position: int) -> bool:
    return _GUESS.search(text[max(0, position - 30) : position]) is not None


def _read(statement: str, kind: str, working: str) -> str | None:
    if kind in categories.READERS:
        return categories.READERS[kind](statement)
    return prose.stated_words(statement) if kind == "words" else prose.stated_value(statement, working)


def _closing(text: str, kind: str) -> str | None:
    """The answer of a reply that marks none: what its last sentence concludes, if it is a conclusion."""
    if integer := _LONG_INTEGER.fullmatch(text):
        return integer[1]
    tail = _OTHER_TAG.sub(" ", _TAG.sub(" ", text[-_WINDOW:])).strip()
    if kind == "knights_knaves":
        return categories.closing_roles(tail)
    if kind in categories.READERS and (opening := categories.opening_label(tail, kind)):
        return opening
    sentence = closing_sentence(tail)
    if sentence is None or _is_broken_off(sentence):
        return None
    start = tail.rfind(sentence)
    if start == 0 and len(text) > _WINDOW:
        return None  # only the end of a longer sentence
    return _read(sentence, kind, tail[:start])
