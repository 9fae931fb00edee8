"""Keeps lm-eval's own backends from quietly changing what is sampled."""

import inspect
from collections.abc import Mapping, Sequence
from typing import Any

from lm_eval.api.model import LM, CachingLM

from eval_harness.errors import UserError
from eval_harness.grading import ends_inside_reasoning
from eval_harness.sampling.settings import SamplingSettings


def generation_kwargs(settings: SamplingSettings) -> dict[str, Any]:
    """Each of these has a default in lm-eval, or in a model's own config, that would spoil the estimate."""
    return {
        "do_sample": True,  # Also keeps --use_cache from returning one text n times.
        "temperature": settings.temperature,
        "top_p": settings.top_p,
        "top_k": settings.top_k,
        "repetition_penalty": 1.0,
        "until": [],
        "seed": None,  # The API backends would send one seed with every sample.
    }


def checked_kwargs(
    given: dict[str, Any], metadata: Mapping[str, Any], prompts: Sequence[Any], stop: Sequence[str]
) -> dict[str, Any]:
    """`given` with its stop strings and token budget filled in. Raises if the samples could not be trusted."""
    from lm_eval.models.utils import normalize_gen_kwargs

    lm = _calling_lm()
    kwargs = dict(normalize_gen_kwargs(given, default_max_gen_toks=metadata.get("max_gen_toks") or 0))
    if metadata["n"] > 1:
        _require_independent_samples(kwargs, lm)
    _require_whole_reasoning(lm, prompts[0])
    # lm-eval cuts a stop string off, and an answer must keep its closing tag.
    until = dict.fromkeys([*kwargs["until"], *(text for text in stop if not text.startswith("</"))])
    return kwargs | {"until": list(until), "max_gen_toks": _budget(kwargs["max_gen_toks"], prompts, lm)}


def opens_reasoning(prompt: Any) -> bool:
    """A chat server's prompt is still a list of messages, which tells nothing."""
    return isinstance(prompt, str) and ends_inside_reasoning(prompt)


def _calling_lm() -> LM | None:
    """lm-eval shows a task nothing of the model, not even its context length, so we look in the evaluator's frame."""
    frame = inspect.currentframe()
    while frame and frame.f_globals.get("__name__") != "lm_eval.evaluator":
        frame = frame.f_back
    lm = frame.f_locals["lm"] if frame else None
    return lm.lm if isinstance(lm, CachingLM) else lm


def _require_independent_samples(kwargs: Mapping[str, Any], lm: LM | None) -> None:
    if not kwargs["temperature"] or kwargs["top_k"] == 1:
        raise UserError('greedy decoding gives one text n times. Sample, or add "n": 1 to --metadata.')
    if kwargs["seed"] is not None:
        raise UserError("a seed in --gen_kwargs gives one text n times. Remove it.")
    if getattr(lm, "data_parallel_size", 1) > 1:
        raise UserError("vLLM's replicas share one seed. Remove data_parallel_size, or use sage-eval run --workers.")


def _require_whole_reasoning(lm: Any, prompt: Any) -> None:
    """Without `</think>`, the grader cannot tell an answer from a guess made on the way to it."""
    if getattr(lm, "think_end_token", None):
        raise UserError("think_end_token deletes the reasoning, which the grader needs. Remove it from --model_args.")
    reasons = hasattr(lm, "tok_decode") and "think>" in f"{prompt}{getattr(lm.tokenizer, 'chat_template', '')}"
    if reasons and not lm.tok_decode(lm.tok_encode("</think>")):
        raise UserError("this backend drops </think>, a special token of this model. Use vllm, or sage-eval run.")


def _budget(asked: int, prompts: Sequence[Any], lm: Any) -> int:
    """The tokens a sample may have. lm-eval makes room for a larger number by cutting the start of the prompt."""
    is_server = hasattr(lm, "base_url")
    knows_context = hasattr(lm, "max_length") and hasattr(lm, "tok_encode") and getattr(lm, "tokenized_requests", True)
    if not asked and (is_server or not knows_context):
        raise UserError("this backend does not know the model's context length. Add --gen_kwargs max_gen_toks=TOKENS.")
    if not knows_context:
        return asked
    longest = max(len(lm.tok_encode(prompt)) for prompt in prompts)
    room = lm.max_length - longest - 1  # One more for a BOS that the backend may add later.
    if room < max(asked, 1):
        raise UserError(
            f"a prompt of {longest} tokens leaves {max(room, 0)} of the context's {lm.max_length} for the answer. "
            "Lower max_gen_toks, or raise max_length in --model_args."
        )
    return asked or room
