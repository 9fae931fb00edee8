"""The vLLM backend."""

import os
import re
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from huggingface_hub import snapshot_download
from vllm import LLM, SamplingParams
from vllm.lora.request import LoRARequest
from vllm.sampling_params import RequestOutputKind, StructuredOutputsParams

from eval_harness.errors import UserError
from eval_harness.sampling import tokenization
from eval_harness.sampling.backend import Backend, Completion, NextRequest, Request
from eval_harness.sampling.checkpoint import Checkpoint
from eval_harness.sampling.settings import BackendSettings, Prompt, SamplingSettings

LORA_RANKS = (8, 16, 32, 64, 128, 256, 320, 512)  # vLLM's choices for max_lora_rank
SECRET = re.compile(r"hf_token|secret|password|access_key|api_key")


class VllmBackend(Backend):
    """Steps a vLLM engine itself, so that a finished sample is replaced at once and never waits for a batch."""

    supports_json_schema = True

    def __init__(self, settings: BackendSettings) -> None:
        super().__init__()
        self.settings = settings
        os.environ.setdefault("VLLM_NO_USAGE_STATS", "1")
        self.checkpoint = checkpoint = Checkpoint(settings)
        self.has_chat_template = bool(checkpoint.tokenizer.chat_template)
        self._lora: LoRARequest | None
        self._lora, lora_arguments = _adapter(checkpoint) if checkpoint.adapter else (None, {})
        # vLLM matches stop strings and schemas with a tokenizer that it loads itself: hand it the checked one.
        self._tokenizer_folder = TemporaryDirectory()
        checkpoint.tokenizer.save_pretrained(self._tokenizer_folder.name)
        arguments = {
            "model": checkpoint.model,
            "tokenizer": self._tokenizer_folder.name,
            "dtype": settings.dtype,
            "tensor_parallel_size": settings.tensor_parallel,
            "max_model_len": settings.context_length,
            "generation_config": "vllm",
            **checkpoint.load_options,
            **lora_arguments,
        }
        try:
            self._engine = LLM(**arguments | settings.engine_args).llm_engine
        except (TypeError, ValueError) as error:
            raise UserError(f"vLLM refuses its settings: {error}") from error
        checkpoint.context_length = self._engine.model_config.max_model_len
        self._request_ids = map(str, count())

    def stream(self, next_request: NextRequest, settings: SamplingSettings) -> Iterator[Completion]:
        room = self.settings.concurrency or self._engine.vllm_config.scheduler_config.max_num_seqs
        in_flight: dict[str, Request] = {}
        try:
            while True:
                while len(in_flight) < room and (request := next_request()):
                    in_flight[self._submit(request, settings)] = request
                if not in_flight:
                    return
                for output in self._engine.step():
                    if output.finished:
                        yield self._completion(in_flight.pop(output.request_id), output, settings)
        finally:
            if in_flight and self._engine:
                self._engine.abort_request(list(in_flight))

    def render(self, prompt: Prompt) -> str:
        return tokenization.render(self.checkpoint.tokenizer, prompt)

    def describe(self) -> dict[str, Any]:
        model, cache = self._engine.model_config, self._engine.vllm_config.cache_config
        quantized = [model.quantization, cache.cache_dtype != "auto" and f"{cache.cache_dtype} cache"]
        return {
            "backend": "vllm",
            **self.checkpoint.describe(),
            "dtype": str(model.dtype).removeprefix("torch."),
            "quantization": ", ".join(filter(None, quantized)) or None,
            "engine_args": _without_secrets(self.settings.engine_args),
        }

    def close(self) -> None:
        if self._engine:
            self._engine.engine_core.shutdown()
            self._engine = None
        self._tokenizer_folder.cleanup()

    def _submit(self, request: Request, settings: SamplingSettings) -> str:
        prompt_ids = self.checkpoint.encode(request.prompt)
        parameters = SamplingParams(
            temperature=settings.temperature,
            top_p=settings.top_p,
            top_k=settings.top_k,
            min_p=settings.min_p,
            seed=request.seed,
            max_tokens=settings.budget(len(prompt_ids), self.checkpoint.context_length),
            stop=list(settings.stop),
            stop_token_ids=list(self.checkpoint.eos_token_ids),
            detokenize=bool(settings.stop),
            skip_special_tokens=False,
            spaces_between_special_tokens=False,
            structured_outputs=StructuredOutputsParams(json=request.json_schema) if request.json_schema else None,
            output_kind=RequestOutputKind.FINAL_ONLY,
        )
        request_id = next(self._request_ids)
        self._engine.add_request(request_id, {"prompt_token_ids": prompt_ids}, parameters, lora_request=self._lora)
        return request_id

    def _completion(self, request: Request, output: Any, settings: SamplingSettings) -> Completion:
        sample = output.outputs[0]
        if sample.finish_reason not in ("stop", "length"):
            raise UserError(f"vLLM gave up on a sample ({sample.finish_reason}). Its log, above, has the cause.")
        text = self.checkpoint.text(output.prompt_token_ids, sample.token_ids, settings)
        return Completion(request.key, text, len(sample.token_ids), sample.finish_reason, request.seed)


def _without_secrets(arguments: dict[str, Any]) -> dict[str, Any]:
    """Nested arguments count too: a weight loader's hold the keys of its object store."""
    kept = {name: value for name, value in arguments.items() if not SECRET.search(str(name))}
    return {name: _without_secrets(value) if isinstance(value, dict) else value for name, value in kept.items()}


def _adapter(checkpoint: Checkpoint) -> tuple[LoRARequest, dict[str, Any]]:
    """The request that selects the checkpoint's adapter, and the engine arguments that make room for it."""
    name, config = str(checkpoint.adapter), checkpoint.adapter_config
    if config.get("rank_pattern") or config.get("alpha_pattern"):
        raise UserError(f"vLLM would ignore the per-layer ranks and alphas of {name}. Merge it, or use --backend hf.")
    folder = name if Path(name).is_dir() else snapshot_download(name, revision=checkpoint.adapter_revision)
    rank = next((rank for rank in LORA_RANKS if rank >= config["r"]), config["r"])
    return LoRARequest("adapter", 1, str(Path(folder).resolve())), {"enable_lora": True, "max_lora_rank": rank}
