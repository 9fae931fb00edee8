"""Finds the question and the gold answer in a row, in the shapes that public benchmarks and verl use."""

import logging
import re
from collections.abc import Iterable
from typing import Any

from eval_harness.errors import UserError
from eval_harness.files import GOLD, PROBLEM, Row, as_text
from eval_harness.grading import KINDS, last_boxed

logger = logging.getLogger(__name__)

# Only these exact sentences are cut from chat messages, and only at either end, so no part of a question can go.
_STOCK_INSTRUCTIONS = (
    "Solve the following math problem step by step. The last line of your response should be of the form "
    "Answer: $Answer (without quotes) where $Answer is the answer to the problem.",
    'Remember to put your answer on its own line after "Answer:".',
    'Let\'s think step by step and output the final answer after "####".',
    "Let's think step by step and output the final answer within \\boxed{}.",
    "Please reason step by step, and put your final answer within \\boxed{}.",
    "You are a helpful assistant.",
)
_LETTERS = "ABCDEFGHIJ"  # As far as the grader reads.
_GSM8K_ANSWER = re.compile(r"####\s*(-?[\d,.]+)$")
_PROSE = re.compile(r"(?:\b[A-Za-z]{2,} ){3}")
_ROLES = re.compile(r"[A-Z]\w* is a (?:knight|knave)\b")
# What a spreadsheet makes of a long integer and of a fraction such as 1/2.
_RETYPED = re.compile(r"-?\d[.,]\d+E\+\d\d|\d\d?-(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)")


def question_of(row: Row) -> str:
    """The whole question: with its story and its options, and without a stock instruction around it."""
    value = row.find(*PROBLEM, "messages")
    if isinstance(value, list):
        question = _from_messages(value, row.where)
    elif isinstance(value, dict):
        question = Row(value, row.where).filled("stem", *PROBLEM)
    else:
        question = row.filled(*PROBLEM)
    story = row.find("body", "context")
    if isinstance(story, str) and story.strip() not in question:
        question = f"{story.strip()} {question}"
    options = zip(_LETTERS, _options(row).values(), strict=False)
    return "\n".join([question, *(f"{letter}. {text}" for letter, text in options)])


def gold_of(row: Row) -> tuple[str, str]:
    """The gold answer, and the kind of answer that it is."""
    gold = _answer(row)
    if _RETYPED.fullmatch(gold) and row.delimiter:
        raise UserError(f"{row.where}: a spreadsheet has retyped the answer as {gold!r}. Store the column as text.")
    if row.delimiter == ";" and re.fullmatch(r"-?[\d.]+,\d+", gold):
        raise UserError(
            f"{row.where}: the comma in {gold!r} may be a decimal mark. Write decimals as 0.5 and lists as 1, 2."
        )
    if options := _options(row):
        return _option_letter(gold, options, row.where), "choice"
    if (kind := row.find("kind")) in tuple(KINDS):
        return gold, kind
    if gold.lower() in ("yes", "no", "true", "false"):
        return gold, "yes_no"
    return gold, "knights_knaves" if _ROLES.search(gold) else "auto"


def roles_text(names: Iterable[str], is_knight: Iterable[bool]) -> str:
    """The gold answer of a Knights and Knaves puzzle."""
    pairs = zip(names, is_knight, strict=True)
    return ", ".join(f"{name} is a {'knight' if knight else 'knave'}" for name, knight in pairs)


def _answer(row: Row) -> str:
    names, solution = row.find("names"), row.find("solution")
    if isinstance(names, list) and isinstance(solution, list) and len(names) == len(solution):
        return roles_text(names, solution)
    if isinstance(reward_model := row.find("reward_model"), dict):
        return _answer(Row(reward_model, row.where))
    column = row.column(*GOLD)
    if column is None:
        return row.filled(*GOLD) if solution is None else _from_solution(row)
    value = row.data[column]
    if isinstance(value, dict) and {"solution", "target"} <= value.keys():
        inner = Row(value, row.where)
        return inner.filled("target") if value["target"] not in ("", None) else _from_solution(inner)
    if isinstance(value, list) and len(value) == 1:
        row = Row({column: value[0]}, row.where)
    return _final_answer(row.filled(column))


def _final_answer(text: str) -> str:
    if marked := _GSM8K_ANSWER.search(text):
        return marked[1].replace(",", "")
    return (last_boxed(text) or text).strip()


def _from_solution(row: Row) -> str:
    solution = row.filled("solution")
    answer = _final_answer(solution)
    if answer != solution or not _PROSE.search(solution):
        return answer
    if r"\boxed{}" in solution:
        # MATH's training set has two such rows. Refusing them would bar every copy of it.
        logger.warning("%s: the solution's \\boxed{} is empty, so no response to it will be correct.", row.where)
        return r"\text{(none given)}"
    raise UserError(f"{row.where}: no answer column, and no \\boxed{{...}} in 'solution'. Add an 'answer' column.")


def _from_messages(messages: list[Any], where: str) -> str:
    roles = [message.get("role") if isinstance(message, dict) else None for message in messages]
    if roles not in (["user"], ["system", "user"]):
        raise UserError(f"{where}: the prompt's messages have the roles {roles}. Give one user message.")
    texts = [_without_instructions(Row(message, where).text("content")) for message in messages]
    if not texts[-1]:
        raise UserError(f"{where}: the user message holds no question. Fill it in or remove the row.")
    return "\n\n".join(filter(None, texts))


def _without_instructions(text: str) -> str:
    for instruction in _STOCK_INSTRUCTIONS:
        text = text.strip().removeprefix(instruction).removesuffix(instruction)
    return text.strip()


def _options(row: Row) -> dict[str, str]:
    """The texts of a multiple-choice question by the file's labels; empty for any other question."""
    question = row.find(*PROBLEM)
    choices = (Row(question, row.where) if isinstance(question, dict) else row).find("choices", "options")
    pairs: Iterable[tuple[Any, Any]]
    match choices:
        case None | "" | []:
            return {}
        case {"label": list(labels), "text": list(texts)} if len(labels) == len(texts):
            pairs = zip(labels, texts, strict=True)
        case list() if all(isinstance(choice, dict) for choice in choices):
            pairs = ((choice.get("label"), choice.get("text")) for choice in choices)
        case list():
            pairs = ((chr(ord("A") + position), text) for position, text in enumerate(choices))
        case _:
            raise UserError(f"{row.where}: cannot read the options. Give a list of texts, or put them in the question.")
    what = f"{row.where}: an option"
    options = {as_text(label, what).upper(): as_text(text, what).strip() for label, text in pairs}
    if len(options) > len(_LETTERS):
        raise UserError(f"{row.where}: {len(options)} options. Give at most {len(_LETTERS)}.")
    return options


def _option_letter(gold: str, options: dict[str, str], where: str) -> str:
    labels, texts = list(options), list(options.values())
    if gold.upper() in labels:
        return _LETTERS[labels.index(gold.upper())]
    if texts.count(gold) == 1 and not gold.isdigit():  # A number may also be a position, counted from 0 or from 1.
        return _LETTERS[texts.index(gold)]
    raise UserError(f"{where}: the answer {gold!r} does not name one option. Give one of {', '.join(options)}.")
