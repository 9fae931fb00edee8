"""What to send to an OpenAI-compatible server, and how to read its answers, whichever server it is."""

import json
from dataclasses import dataclass
from typing import Any

from eval_harness.sampling.backend import Request
from eval_harness.sampling.settings import FinishReason, SamplingSettings

FINISH_REASONS: dict[str, FinishReason] = {
    "stop": "stop",
    "eos": "stop",
    "eos_token": "stop",
    "stop_sequence": "stop",
    "length": "length",
}


@dataclass(frozen=True)
class Answer:
    text: str
    finish_reason: FinishReason
    tokens: int | None
    prompt_tokens: int | None


def required_fields(request: Request, settings: SamplingSettings, *, names_stop: bool) -> dict[str, Any]:
    """The fields without which the sample would not be the one asked for."""
    fields: dict[str, Any] = {
        "prompt" if isinstance(request.prompt, str) else "messages": request.prompt,
        "temperature": settings.temperature,
        "top_p": settings.top_p,
        "seed": request.seed,
    }
    fields |= {name: value for name in ("top_k", "min_p") if (value := getattr(settings, name))}
    # A closing tag is part of the answer. If the server would lose it, let the sample run on and cut it here.
    if stop := [string for string in settings.stop if names_stop or not string.startswith("</")]:
        fields["stop"] = stop
    if request.json_schema:
        schema = {"name": "reply", "schema": request.json_schema}
        fields["response_format"] = {"type": "json_schema", "json_schema": schema}
    return fields


def guard_fields(settings: SamplingSettings) -> dict[str, Any]:
    """Fields beyond OpenAI's that switch off servers' own defaults. A server that has no such field needs none."""
    neutral = {"top_k": settings.top_k, "min_p": settings.min_p, "repetition_penalty": 1.0}
    return neutral | {
        "top_k": -1,
        "skip_special_tokens": False,
        "spaces_between_special_tokens": False,
        "repeat_penalty": 1.0,  # llama.cpp
        "samplers": ["temperature", "min_p", "top_k", "top_p"],  # llama.cpp applies the temperature last otherwise
        "generation_config": json.dumps(neutral | {"do_sample": True}),  # transformers serve is greedy otherwise
    }


def read_answer(payload: Any, stop: tuple[str, ...]) -> Answer | None:
    """The sample in a server's answer, or None if it holds no whole one, as after an abort or a content filter."""
    try:
        choice = payload["choices"][0]
        finish_reason = FINISH_REASONS[choice["finish_reason"]]
        text = _message_text(choice["message"]) if "message" in choice else choice["text"]
        # vLLM and SGLang name the stop string that they trimmed. Asked to keep it, vLLM keeps the EOS token's text too.
        if (trimmed := choice.get("stop_reason") or choice.get("matched_stop")) in stop:
            text += trimmed
        usage = payload.get("usage") or {}
        ends = [text.index(string) + len(string) for string in stop if string in text]
        text = text[: min(ends, default=len(text))]
    except (LookupError, TypeError, AttributeError):
        return None
    if not isinstance(text, str):
        return None
    return Answer(text, "stop" if ends else finish_reason, usage.get("completion_tokens"), usage.get("prompt_tokens"))


def _message_text(message: dict[str, Any]) -> str:
    """Put reasoning that the server split off back in its tags. With no content, it was never closed."""
    reasoning = message.get("reasoning_content") or message.get("reasoning")
    content = message.get("content")
    if not reasoning:
        return content or ""
    return "<think>" + reasoning + ("</think>" + content if content else "")
