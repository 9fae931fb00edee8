"""What to sample with, and where. Importing this module is cheap."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from eval_harness.errors import UserError

Prompt = str | list[dict[str, str]]  # text to continue, or chat messages
FinishReason = Literal["stop", "length"]


class SamplingSettings(BaseModel):
    """The whole distribution: backends apply these and nothing else, whatever a model's generation_config.json says.

    The logits are divided by `temperature` (0 is greedy), then cut by `min_p`, `top_k` and `top_p`, in vLLM's order.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    temperature: float = Field(0.6, ge=0)
    top_p: float = Field(0.95, gt=0, le=1)
    top_k: int = Field(0, ge=0)
    min_p: float = Field(0.0, ge=0, le=1)
    max_tokens: int | None = Field(None, ge=1)  # None: what the context leaves
    stop: tuple[str, ...] = ()

    @field_validator("stop")
    @classmethod
    def _not_empty(cls, stop: tuple[str, ...]) -> tuple[str, ...]:
        if "" in stop:
            raise ValueError("an empty stop string would end every sample at once")
        return stop

    def budget(self, prompt_tokens: int, context: int | None) -> int:
        """How many tokens may follow a prompt. An overflow shrinks the budget, never the prompt."""
        if context is None:
            if self.max_tokens is None:
                raise UserError("the model does not state its context length. Pass --max-tokens.")
            return self.max_tokens
        if prompt_tokens >= context:
            raise UserError(
                f"a prompt of {prompt_tokens} tokens leaves no room in the context of {context}. "
                "Shorten the problem, or use a longer context."
            )
        return min(self.max_tokens or context, context - prompt_tokens)


class BackendSettings(BaseModel):
    """Which model to load or call. Holds no key, so it can be stored and sent to workers."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    model: str
    backend: Literal["auto", "vllm", "hf", "openai"] = "auto"
    revision: str | None = None
    lora: str | None = None
    tokenizer: str | None = None  # default: the model's own
    trust_remote_code: bool = False
    dtype: Literal["auto", "float32", "bfloat16", "float16"] = "auto"
    context_length: int | None = Field(None, ge=2)  # default: the model's own
    concurrency: int | None = Field(None, ge=1)  # samples in flight; each backend has its default

    device: str | None = None  # hf

    tensor_parallel: int = Field(1, ge=1)  # vllm
    engine_args: dict[str, Any] = {}  # vllm: any other field of EngineArgs

    base_url: str | None = None  # openai
    api_key_env: str = "OPENAI_API_KEY"
    timeout: float = Field(2 * 3600, gt=0)  # seconds for one attempt at one sample
    retries: int = Field(8, ge=0)
