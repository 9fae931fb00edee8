"""The part of vLLM's asynchronous engine that OpenRLHF's rollout actor calls, on the harness's sampler."""

import asyncio
import random
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch

from eval_harness.errors import UserError
from eval_harness.sampling.checkpoint import Checkpoint
from eval_harness.sampling.decoder import Decoder, TokenCompletion, TokenRequest
from eval_harness.sampling.hf import load_model
from eval_harness.sampling.settings import BackendSettings, SamplingSettings

PATIENCE = 5.0  # seconds to wait for announced samples, which a user's agent need not ask for


@dataclass(frozen=True)
class _Waiting:
    prompt_ids: list[int]
    max_tokens: int
    settings: SamplingSettings
    result: asyncio.Future[TokenCompletion]


class LocalEngine:
    def __init__(self, model_name: str, seed: int) -> None:
        # OpenRLHF runs a model's own code, in every worker.
        self._checkpoint = checkpoint = Checkpoint(BackendSettings(model=model_name, trust_remote_code=True))
        self._decoder = Decoder(load_model(checkpoint), checkpoint.eos_token_ids, checkpoint.tokenizer)
        self._seeds = random.Random(seed)
        self._waiting: list[_Waiting] = []
        self._expected = 0
        self._batch_complete, self._running = asyncio.Event(), asyncio.Event()
        self._running.set()
        self.output_processor = SimpleNamespace(get_num_unfinished_requests=lambda: len(self._waiting))

    def expect(self, samples: int) -> None:
        """Hold decoding until so many have been asked for."""
        self._expected = samples
        self._batch_complete.clear()

    async def generate(self, prompt: dict[str, Any], params: Any, request_id: str) -> AsyncIterator[Any]:
        if prompt.get("multi_modal_data"):
            raise UserError("--local cannot sample from prompts with images.")
        settings = SamplingSettings(
            temperature=params.temperature,
            top_p=params.top_p,
            top_k=max(params.top_k, 0),
            min_p=params.min_p,
            stop=params.stop or (),
        )
        waiting = _Waiting(prompt["prompt_token_ids"], params.max_tokens, settings, asyncio.Future())
        self._waiting.append(waiting)
        if len(self._waiting) >= self._expected:
            self._batch_complete.set()
        if len(self._waiting) == 1:
            await self._decode_batch()
        yield SimpleNamespace(outputs=[self._output(waiting, await waiting.result)])

    def load(self, weights: dict[str, np.ndarray]) -> None:
        for name, weight in weights.items():
            parameter = self._decoder.model.get_parameter(name)
            assert parameter.shape == weight.shape, f"{name} is {parameter.shape}, and got {weight.shape}"
            parameter.data.copy_(torch.tensor(weight))

    async def pause_generation(self, **_: Any) -> None:
        self._running.clear()

    async def resume_generation(self) -> None:
        self._running.set()

    async def _nothing(self, **_: Any) -> None:
        """No cache outlives a batch, and no memory is worth giving up."""

    is_sleeping = sleep = wake_up = reset_prefix_cache = _nothing

    async def _decode_batch(self) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._batch_complete.wait(), PATIENCE)
        await self._running.wait()
        batch, self._waiting, self._expected = self._waiting, [], 0

        by_settings = defaultdict(list)
        for waiting in sorted(batch, key=lambda waiting: waiting.prompt_ids):  # the order of arrival is a race
            by_settings[waiting.settings].append(waiting)
        try:
            for settings, group in by_settings.items():
                requests = [
                    TokenRequest(each.prompt_ids, self._seeds.getrandbits(63), each.max_tokens) for each in group
                ]
                for waiting, completion in zip(group, self._decoder.generate(requests, settings), strict=True):
                    waiting.result.set_result(completion)
        except Exception as error:
            for waiting in batch:
                if not waiting.result.done():
                    waiting.result.set_exception(error)

    def _output(self, waiting: _Waiting, completion: TokenCompletion) -> Any:
        ids = completion.token_ids
        return SimpleNamespace(
            token_ids=ids,
            text=self._checkpoint.text(waiting.prompt_ids, ids, waiting.settings),
            logprobs=[{i: SimpleNamespace(logprob=p)} for i, p in zip(ids, completion.logprobs, strict=True)],
            finish_reason=completion.finish_reason,
        )
