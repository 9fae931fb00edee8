"""The part of a response that may hold its answer: after the reasoning, and before any new question."""

import re
from itertools import islice
from typing import NamedTuple

from eval_harness.grading.sentences import ends_cleanly

_MOST_ANSWERS = 10  # after which a new question is looked for
_CUT_OFF = {"length", "max_tokens", "max_output_tokens", "model_length"}
_END_OF_TURN = re.compile(
    r"<(?:\|(?:im_start|im_end|endoftext|end_of_text|eot_id|user)\||｜(?:end▁of▁sentence|User)｜|/s|end_of_turn)>"
    r"|\n ?(?:[Uu]ser|Human|USER) ?:|You are an AI assistant|A conversation between User and Assistant"
)
_NEW_QUESTION = re.compile(
    r"\n[ #*\[]{0,8}(?:(?:New|Next|Another) )?(?:[Qq]uestion|[Pp]roblem|Q|Exercise|Task)(?: ?#?\d{1,3})?\*{0,2} ?[:\]]"
    r"|\n[ #*]{0,8}(?:New )?(?:Question|Problem|Exercise)(?: \d{1,3})?[*. ]{0,3}\n"
)
# The line after an answer, unless it opens as the same solution would go on.
_AFTER_ANSWER = re.compile(
    r"(?:\\boxed|answer is|Answer(?: is|:)|####)[^\n]{1,200}+\n[\s$\\\]`]{0,12}+"
    r"(?!(?:Wait|But|However|Hmm|Is|Does|Did|Why|Let's|Let me|So|Would|Do|Can|Should|Or|Now|Next|Then|Thus|Therefore"
    r"|This|That|We|To|Since|Finally|Step|Here|Check)\b)(?=[A-Z][^\n\d]{0,400}+\d)"
)
_PROBLEM = re.compile(
    r"[^\n?]{0,400}+\? {0,2}\n|(?:Find|Compute|Evaluate|Solve|Determine) [^\n]{0,400}+(?<=\.)\n"
    r"|(?s:.){0,600}?(?:[?.$)] |\n)(?:To (?:solve|find|determine|simplify|compute)|Let's solve|Solution:)"
)
_TASK = re.compile(r"\?|___|\b(?:given|find|determine|calculate|compute|simplify|evaluate|solve)\b", re.IGNORECASE)
_SET_AFTER_WORKING = re.compile(r"= ?\$?-?\d[^=]{0,400}?\.\s{0,4}(?=\n(?:Question|Q):)")
_CONCLUSION = re.compile(r"\\boxed|<answer>|[Aa]nswer(?: is|\*{0,2}:)|#### ?-?\d|(?:Therefore|Thus|So),[^\n]{0,200}\d")


class Reply(NamedTuple):
    text: str
    cut_off: bool  # it did not end by itself, so only an answer that is plainly final counts


def ends_inside_reasoning(prompt: str) -> bool:
    """Whether a rendered prompt leaves the model inside `<think>`, as R1's templates do."""
    return _with_think_tags(prompt).rstrip().endswith("<think>")


def final_reply(response: str, finish_reason: str | None, reasoning_open: bool) -> Reply:
    cut_off = finish_reason is not None and finish_reason.strip().lower() in _CUT_OFF
    text = _with_think_tags(response).strip().removeprefix("<|im_start|>")
    if end := _END_OF_TURN.search(text, 1):
        text, cut_off, finish_reason = text[: end.start()], False, "stop"

    _, closed, reply = text.partition("</think>")
    if closed:
        text = reply
    elif reasoning_open or "<think>" in text:
        if cut_off or (finish_reason is None and not ends_cleanly(text)):
            return Reply("", True)
        if finish_reason is None:  # it may have been cut at a full stop, so only an answer at its very end counts
            text, cut_off = text.rpartition("\n\n")[2], True

    if (new_question := _new_question(text)) is not None:
        text, cut_off = text[:new_question], False
    return Reply(_without_later_reasoning(text) if closed else text, cut_off)


def _with_think_tags(text: str) -> str:
    return text.replace("<start_working_out>", "<think>").replace("<end_working_out>", "</think>")


def _new_question(text: str) -> int | None:
    """Where a base model, having answered, goes on to make up another question."""
    starts = []
    if _NEW_QUESTION.search(text):
        if (conclusion := _CONCLUSION.search(text)) and (heading := _NEW_QUESTION.search(text, conclusion.end())):
            starts.append(heading.start())
        if working := _SET_AFTER_WORKING.search(text):
            starts.append(working.end())
    for answer in islice(_AFTER_ANSWER.finditer(text), _MOST_ANSWERS):
        problem = _PROBLEM.match(text, answer.end())
        if problem and _TASK.search(problem[0].rsplit("To ", 1)[0]):
            starts.append(answer.end())
            break
    return min(starts, default=None)


def _without_later_reasoning(reply: str) -> str:
    first, *reopened = reply.split("<think>")
    return "\n".join([first, *(part.partition("</think>")[2] for part in reopened)]).replace("</think>", "\n")
