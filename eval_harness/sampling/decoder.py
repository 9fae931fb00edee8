"""Token-level sampling from a transformers model, with a batch that is refilled as samples finish.

It and what it imports need only torch and transformers, so that its benchmark runs on a bare GPU machine.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import TYPE_CHECKING, Protocol

import numpy as np
import torch
from torch import Tensor
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from eval_harness.errors import UserError
from eval_harness.sampling.draw import draw, uniforms
from eval_harness.sampling.paged_batch import PagedBatch, supports_paging
from eval_harness.sampling.plain_batch import PlainBatch, cache_is_sound
from eval_harness.sampling.tokenization import ends_in_stop

if TYPE_CHECKING:
    from eval_harness.sampling.settings import FinishReason, SamplingSettings


@dataclass(frozen=True)
class TokenRequest:
    """One sample to draw. `max_tokens` is its whole budget: `SamplingSettings.budget` works one out."""

    prompt_ids: Sequence[int]
    seed: int
    max_tokens: int
    key: Hashable = None


@dataclass(frozen=True)
class TokenCompletion:
    """`token_ids` include the EOS. `logprobs` are theirs under the sampling distribution."""

    token_ids: list[int]
    logprobs: list[float]
    finish_reason: FinishReason


class Batch(Protocol):
    """The model's state for the samples in flight, one row each."""

    def room(self) -> int:
        """How many rows may be added now."""

    def add(self, prompts: Sequence[tuple[int, ...]], *, shared: bool) -> None:
        """Append rows, whose prompts others may have too if `shared`. Their last tokens are left for `step` to feed."""

    def step(self, tokens: Sequence[int]) -> Tensor:
        """Feed each row one token, and give the logits [rows, vocabulary] of the next."""

    def keep(self, kept: np.ndarray) -> None:
        """Drop the rows where `kept` is false."""


@dataclass(slots=True)
class _Sample:
    request: TokenRequest
    tokens: list[int]  # the prompt's, then its own
    logprobs: list[float] = field(default_factory=list)


class Decoder:
    """Samples from `model`. Nothing computed from its weights outlives a call, so they may change between calls.

    `tokenizer` is needed for stop strings only. At most `concurrency` samples are in flight, and fewer when together
    they hold more than `cache_tokens` tokens (default: what fits in a third of the device's free memory).
    """

    def __init__(
        self,
        model: PreTrainedModel,
        eos_token_ids: Iterable[int],
        tokenizer: PreTrainedTokenizerBase | None = None,
        *,
        concurrency: int | None = None,
        cache_tokens: int | None = None,
    ) -> None:
        self.model = model
        self.eos_token_ids = frozenset(eos_token_ids)
        self.tokenizer = tokenizer
        self.paged = supports_paging(model)
        self.concurrency = concurrency or _default_concurrency(model)
        self.cache_tokens = cache_tokens or _tokens_that_fit(model)

    def generate(self, requests: Sequence[TokenRequest], settings: SamplingSettings) -> list[TokenCompletion]:
        """The completion of each request, in order."""
        numbered = (TokenRequest(each.prompt_ids, each.seed, each.max_tokens, key) for key, each in enumerate(requests))
        longest = max((request.max_tokens for request in requests), default=None)
        finished = self.stream(lambda: next(numbered, None), settings.model_copy(update={"max_tokens": longest}))
        by_number = {request.key: completion for request, completion in finished}
        return [by_number[number] for number in range(len(requests))]

    @torch.inference_mode()
    def stream(
        self, next_request: Callable[[], TokenRequest | None], settings: SamplingSettings
    ) -> Iterator[tuple[TokenRequest, TokenCompletion]]:
        """Pull requests while there is room and yield them as they finish, as `Backend.stream` does."""
        if settings.stop and self.tokenizer is None:
            raise UserError("stop strings need a tokenizer. Pass one to Decoder.")
        training = self.model.training
        self.model.eval()
        try:
            yield from self._decode(next_request, settings)
        finally:
            self.model.train(training)

    def _decode(
        self, next_request: Callable[[], TokenRequest | None], settings: SamplingSettings
    ) -> Iterator[tuple[TokenRequest, TokenCompletion]]:
        batch: Batch = (
            PagedBatch(self.model, self.concurrency, settings.max_tokens)
            if self.paged
            else PlainBatch(self.model, self.concurrency, cached=cache_is_sound(self.model))
        )
        running: list[_Sample] = []
        waiting: deque[_Sample] = deque()
        while running := running + self._admit(batch, running, waiting, next_request):
            logits = batch.step([sample.tokens[-1] for sample in running])
            seeds = np.array([sample.request.seed % 2**64 for sample in running], dtype=np.uint64)
            steps = np.array([len(sample.logprobs) for sample in running], dtype=np.uint64)
            tokens, logprobs = draw(logits, uniforms(seeds, steps), settings)

            kept = np.ones(len(running), dtype=bool)
            held = 0
            for row, (sample, token, logprob) in enumerate(zip(running, tokens, logprobs, strict=True)):
                sample.tokens.append(token)
                sample.logprobs.append(logprob)
                if reason := self._finish_reason(sample, settings.stop):
                    kept[row] = False
                    token_ids = sample.tokens[-len(sample.logprobs) :]
                    yield sample.request, TokenCompletion(token_ids, sample.logprobs, reason)
                elif held and held + len(sample.tokens) > self.cache_tokens:
                    # Out of memory: the sample keeps its tokens, and carries on from them when there is room.
                    kept[row] = False
                    waiting.append(sample)
                else:
                    held += len(sample.tokens)
            if not kept.all():
                batch.keep(kept)
                running = [sample for sample, keep in zip(running, kept, strict=True) if keep]

    def _admit(
        self,
        batch: Batch,
        running: list[_Sample],
        waiting: deque[_Sample],
        next_request: Callable[[], TokenRequest | None],
    ) -> list[_Sample]:
        """Add to `batch` the samples that were set aside, then new ones, while they have memory to grow into."""
        admitted: list[_Sample] = []
        held = sum(len(sample.tokens) for sample in running)
        for _ in range(batch.room()):
            if not waiting:
                if (request := next_request()) is None:
                    break
                if not len(request.prompt_ids) or request.max_tokens < 1:
                    raise UserError("a request needs a prompt and a budget of at least one token each.")
                waiting.append(_Sample(request, list(request.prompt_ids)))
            if held and held + len(waiting[0].tokens) > 0.75 * self.cache_tokens:
                break
            held += len(waiting[0].tokens)
            admitted.append(waiting.popleft())
        for begun, samples in groupby(admitted, key=lambda sample: bool(sample.logprobs)):
            batch.add([tuple(sample.tokens) for sample in samples], shared=not begun)
        return admitted

    def _finish_reason(self, sample: _Sample, stop: tuple[str, ...]) -> FinishReason | None:
        drawn = len(sample.logprobs)
        if sample.tokens[-1] in self.eos_token_ids:
            return "stop"
        if stop and ends_in_stop(self.tokenizer, sample.tokens, drawn, stop):
            return "stop"
        return "length" if drawn >= sample.request.max_tokens else None


def _default_concurrency(model: PreTrainedModel) -> int:
    """Enough rows that a step's fixed costs (Python's, and reading the weights) stop mattering."""
    if model.num_parameters() < 5_000_000:
        return 1024
    return 64 if model.device.type == "cpu" else 256


def _tokens_that_fit(model: PreTrainedModel) -> int:
    """A third of the free memory, in tokens. The rest is for the cache's spare pages and for activations."""
    config = model.config.get_text_config()

    def size(name: str, default: int) -> int:
        """Some models lack the field, and some have a value for each layer."""
        value = vars(config).get(config.attribute_map.get(name, name))
        return value if isinstance(value, int) and value > 0 else default

    heads = size("num_attention_heads", 1)
    width = size("num_key_value_heads", heads) * size("head_dim", size("hidden_size", 4096) // heads)
    token_bytes = size("num_hidden_layers", 32) * width * (4 + model.dtype.itemsize)  # float32 keys, and values
    return _free_memory(model.device) // 3 // token_bytes


def _free_memory(device: torch.device) -> int:
    if device.type == "cuda":
        return torch.cuda.mem_get_info(device)[0]
    import psutil

    return psutil.virtual_memory().available
