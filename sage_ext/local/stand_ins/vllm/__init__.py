"""Stands in for vLLM under --local: only the names that OpenRLHF takes from it."""

from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

__version__ = "0.29.0+local"

AsyncEngineArgs = SimpleNamespace


@dataclass
class SamplingParams:
    temperature: float = 1.0
    top_p: float = 1.0
    top_k: int = 0
    min_p: float = 0.0
    max_tokens: int | None = 16
    min_tokens: int = 0  # accepted and not applied
    stop: list[str] | None = None
    include_stop_str_in_output: bool = False
    skip_special_tokens: bool = True
    logprobs: int | None = None


class AsyncLLMEngine:
    @staticmethod
    def from_engine_args(args: Any) -> Any:
        from sage_ext.local.engine import LocalEngine

        return LocalEngine(args.model, args.seed)
