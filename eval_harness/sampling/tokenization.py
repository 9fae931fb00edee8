"""Between text and tokens. The backends that run a model themselves all go through here, so they cannot disagree."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Any

from jinja2 import TemplateError
from transformers import AutoTokenizer, PreTrainedTokenizerBase, PreTrainedTokenizerFast

from eval_harness.errors import UserError

if TYPE_CHECKING:
    from eval_harness.sampling.settings import Prompt

PROBE = "Let x = 12 + 345.\nSo the answer is \\boxed{357}, isn't it?"
# A smaller vocabulary is made for one task and need not spell the probe, so its prompts are checked instead.
TOY_VOCABULARY = 1000
# Tokens to decode ahead of a continuation, since SentencePiece drops the space at the start of a text.
LEAD_IN = 4


def load_tokenizer(name: str, **options: Any) -> PreTrainedTokenizerBase:
    """The tokenizer of a model, mended if it cannot read back its own output, or else refused."""
    tokenizer = AutoTokenizer.from_pretrained(name, **options)
    if _round_trip(tokenizer, PROBE) == PROBE:
        return tokenizer
    # The class that a checkpoint names may rebuild the pipeline wrongly. This one takes tokenizer.json as it is.
    as_saved = PreTrainedTokenizerFast.from_pretrained(name, **options)
    if _round_trip(as_saved, PROBE) == PROBE or len(as_saved) < TOY_VOCABULARY:
        return as_saved
    raise UserError(
        f"the tokenizer of {name} turns {PROBE!r} into {_round_trip(tokenizer, PROBE)!r}. "
        "Pass a sound one, such as the base model's, with --tokenizer."
    )


def render(tokenizer: PreTrainedTokenizerBase, prompt: Prompt) -> str:
    """Text as it is; messages through the chat template, up to where the answer begins."""
    if isinstance(prompt, str):
        return prompt
    if not tokenizer.chat_template:
        raise UserError(f"{tokenizer.name_or_path} has no chat template. Choose a plain-text prompt: --prompt base.")
    try:
        return tokenizer.apply_chat_template(prompt, add_generation_prompt=True, tokenize=False)
    except TemplateError as error:
        raise UserError(f"the chat template of {tokenizer.name_or_path} refuses the prompt: {error}") from error


def encode(tokenizer: PreTrainedTokenizerBase, prompt: Prompt) -> list[int]:
    """The ids of a prompt. A chat template places its own BOS; text gets the tokenizer's unless it starts with it."""
    text = render(tokenizer, prompt)
    ids = tokenizer.encode(text, add_special_tokens=False, verbose=False)
    if len(tokenizer) < TOY_VOCABULARY and "".join(decode(tokenizer, ids).split()) != "".join(text.split()):
        raise UserError(
            f"the tokenizer of {tokenizer.name_or_path} cannot spell the prompt {text[:200]!r}. "
            "Use the task and prompt that the model was made for."
        )
    if isinstance(prompt, str):
        marked = tokenizer(text, return_special_tokens_mask=True, verbose=False)
        start = marked["input_ids"][: [*marked["special_tokens_mask"], 0].index(0)]
        if ids[: len(start)] != start:
            return start + ids
    return ids


def decode(tokenizer: PreTrainedTokenizerBase, ids: Sequence[int]) -> str:
    """Special tokens are kept, as `<think>` may be one."""
    return tokenizer.decode(list(ids), skip_special_tokens=False, clean_up_tokenization_spaces=False)


def response_text(
    tokenizer: PreTrainedTokenizerBase,
    prompt_ids: Sequence[int],
    ids: Sequence[int],
    eos_token_ids: Collection[int],
    stop: Sequence[str],
) -> str:
    """What `ids` add to the prompt, without the EOS, up to the end of the first stop string."""
    if ids and ids[-1] in eos_token_ids:
        ids = ids[:-1]
    text = _continuation(tokenizer, prompt_ids, ids)
    return text[: min((text.index(string) + len(string) for string in stop if string in text), default=len(text))]


def ends_in_stop(tokenizer: PreTrainedTokenizerBase, ids: Sequence[int], drawn: int, stop: Sequence[str]) -> bool:
    """Whether the newest token completes a stop string within the last `drawn` of `ids`."""
    start = len(ids) - min(drawn, max(len(string.encode()) for string in stop))  # a token holds at least a byte
    tail = _continuation(tokenizer, ids[max(0, start - LEAD_IN) : start], ids[start:])
    return any(string in tail for string in stop)


def _continuation(tokenizer: PreTrainedTokenizerBase, before: Sequence[int], ids: Sequence[int]) -> str:
    lead_in = before[-LEAD_IN:]
    lead_text, text = decode(tokenizer, lead_in), decode(tokenizer, [*lead_in, *ids])
    return text[len(lead_text) :] if text.startswith(lead_text) else decode(tokenizer, ids)


def _round_trip(tokenizer: PreTrainedTokenizerBase, text: str) -> str:
    return decode(tokenizer, tokenizer.encode(text, add_special_tokens=False)).strip()
