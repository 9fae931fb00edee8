"""The part of a response that may hold its answer: after the reasoning, and before any new question."""

import re
from typing import NamedTuple

_CUT_OFF = {"length", "max_tokens", "max_output_tokens", "model_length"}
_END_OF_TURN = re.compile(
    r"<(?:\|(?:im_start|im_end|endoftext|end_of_text|eot_id|end|user)\||｜(?:end▁of▁sentence|User)｜|/s|end_of_turn)>"
    r"|\n(?:User|Human|USER) ?:|You are an AI assistant|A conversation between User and Assistant"
)
_NEW_QUESTION = re.compile(
    r"\n[ #*\[]{0,8}(?:(?:New|Next|Another) )?(?:[Qq]uestion|[Pp]roblem|Q|Exercise|Task)(?: ?#?\d{1,3})?\*{0,2} ?[:\]]"
    r"|\n[ #*]{0,8}(?:Question|Problem|Exercise)(?: \d{1,3})?[*. ]{0,3}\n"
)
# A line that opens with a question and holds nothing else, straight after a final answer.
_BARE_QUESTION = re.compile(
    r"(?:\\boxed|[Aa]nswer is|Answer:|####)[^\n]{1,200}+\n[\s$\\\]]{0,8}+"
    r"(?=(?!Wait|But|Hmm|Is|Does|Did|Why|Let|So|Would|Do |Can|Should)[A-Z][^\n?]{0,400}?\d[^\n?]{0,400}+\?[ ]{0,2}\n)"
)
_CONCLUSION = re.compile(r"\\boxed|<answer>|[Aa]nswer(?: is|\*{0,2}:)|#### ?-?\d|(?:Therefore|Thus|So),[^\n]{0,200}\d")


class Reply(NamedTuple):
    text: str
    cut_off: bool  # it did not end by itself, so only an answer that is plainly final counts


def final_reply(response: str, finish_reason: str | None, reasoning_open: bool) -> Reply:
    cut_off = finish_reason is not None and finish_reason.strip().lower() in _CUT_OFF
    text = response.strip().removeprefix("<|im_start|>")
    if end := _END_OF_TURN.search(text, 1):
        text, cut_off, finish_reason = text[: end.start()], False, "stop"

    _, closed, reply = text.partition("</think>")
    if closed:
        text = reply
    elif reasoning_open or "<think>" in text:
        if cut_off:
            return Reply("", True)
        cut_off = finish_reason is None

    if (new_question := _new_question(text)) is not None:
        text, cut_off = text[:new_question], False
    return Reply(_without_later_reasoning(text) if closed else text, cut_off)


def _new_question(text: str) -> int | None:
    """Where a base model, having answered, goes on to make up another question."""
    has_question = "?" in text or _NEW_QUESTION.search(text)
    conclusion = _CONCLUSION.search(text) if has_question else None
    if conclusion is None:
        return None
    starts = []
    if heading := _NEW_QUESTION.search(text, conclusion.end()):
        starts.append(heading.start())
    if "?" in text and (bare := _BARE_QUESTION.search(text, conclusion.start())):
        starts.append(bare.end())
    return min(starts, default=None)


def _without_later_reasoning(reply: str) -> str:
    first, *reopened = reply.split("<think>")
    return "\n".join([first, *(part.partition("</think>")[2] for part in reopened)]).replace("</think>", "\n")
