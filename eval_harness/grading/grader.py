"""From a gold answer and a response to a verdict."""

import re
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache

from eval_harness.errors import UserError
from eval_harness.grading import categories, comparison, workers
from eval_harness.grading.boxes import final_boxes
from eval_harness.grading.extraction import find_answer
from eval_harness.grading.reply import Reply, final_reply
from eval_harness.plugins import load_object

GRADER_VERSION = "1"  # stored verdicts are recomputed when this changes: raise it with any change of behaviour
KINDS = ("auto", "math", "choice", "yes_no", "knights_knaves")
DEADLINE = 2.0


class Verdict(StrEnum):
    correct = "correct"
    wrong = "wrong"
    no_answer = "no_answer"
    truncated = "truncated"
    timeout = "timeout"


@dataclass(frozen=True)
class Grade:
    answer: str | None
    verdict: Verdict


def grade(
    gold: str,
    response: str,
    finish_reason: str | None = None,
    *,
    kind: str = "auto",
    verifier: str | None = None,
    reasoning_open: bool = False,
    deadline: float = DEADLINE,
) -> Grade:
    """Grade one response. Safe to call from any thread or process.

    `reasoning_open` says that the prompt ended inside `<think>`. `verifier` is the import path of a
    `verify(gold, response) -> bool | Grade` that decides in our place. `deadline` is in seconds.
    """
    reply = final_reply(response, finish_reason, reasoning_open)
    if verifier is not None:
        return _ask_verifier(verifier, gold, response, reply)
    kind, gold = _read_gold("" if gold is None else str(gold), kind)
    answer = find_answer(reply, kind)
    if answer is None:
        return Grade(None, Verdict.truncated if reply.cut_off else Verdict.no_answer)
    if kind in categories.READERS:
        return Grade(answer, Verdict.correct if answer.casefold() == gold.casefold() else Verdict.wrong)
    return Grade(answer, _compare(gold, answer, deadline))


def equivalent(a: str, b: str, *, deadline: float = DEADLINE) -> bool:
    """Whether two extracted answers say the same. A comparison that times out counts as different."""
    return any(_compare(*pair, deadline / 2) is Verdict.correct for pair in ((a, b), (b, a)))


def answer_key(answer: str) -> str:
    """A cheap spelling-free form. Answers with one key are equivalent; those with different keys may still be."""
    return comparison.key(answer)


@lru_cache(maxsize=4096)
def _read_gold(gold: str, kind: str) -> tuple[str, str]:
    """The kind of question, and the gold answer without its wrapping."""
    if kind not in KINDS:
        raise UserError(f"unknown kind of answer {kind!r}. Choose from: {', '.join(KINDS)}.")
    bare = _unwrapped(gold)
    if not bare:
        raise UserError("the gold answer is empty. Give every problem an answer.")
    if kind == "auto" or (kind == "math" and len(bare) > 1):  # maths sets have words and choices among their answers
        kind = categories.kind_of(bare)
    if kind not in categories.READERS:
        return kind, bare
    label = categories.READERS[kind](bare)
    if label is None:
        raise UserError(f"the gold answer {gold!r} is not of the kind {kind}. Mend it, or use the kind auto.")
    return kind, label


def _unwrapped(gold: str) -> str:
    if boxes := final_boxes(gold):
        return boxes.text
    if re.search(r"<answer>|[Aa]nswer(?: is|:)", gold) and (stated := find_answer(Reply(gold, cut_off=False), "math")):
        return stated
    return gold.rpartition("####")[2].strip()


def _compare(gold: str, answer: str, deadline: float) -> Verdict:
    same = comparison.without_algebra(gold, answer)
    if same is None:
        same = workers.with_algebra(gold, answer, deadline)
    return {True: Verdict.correct, False: Verdict.wrong, None: Verdict.timeout}[same]


def _ask_verifier(path: str, gold: str, response: str, reply: Reply) -> Grade:
    if reply.cut_off and not reply.text:  # all that it could find is a guess in unfinished reasoning
        return Grade(None, Verdict.truncated)
    result = load_object(path)(gold, response)
    if isinstance(result, Grade):
        return Grade(result.answer, Verdict(result.verdict))
    if result not in (True, False):  # a score, a string or a forgotten return must not pass for a verdict
        raise UserError(f"the verifier {path} returned {result!r}. It must return True, False or a Grade.")
    answer = find_answer(reply, "math")
    if result:
        return Grade(answer, Verdict.correct)
    return Grade(answer, Verdict.truncated if reply.cut_off and answer is None else Verdict.wrong)
