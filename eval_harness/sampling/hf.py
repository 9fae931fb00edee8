"""The transformers backend."""

from collections.abc import Iterator
from typing import Any

import torch
from transformers import AutoModelForCausalLM, PreTrainedModel

from eval_harness.errors import UserError, require
from eval_harness.sampling import tokenization
from eval_harness.sampling.backend import Backend, Completion, NextRequest
from eval_harness.sampling.checkpoint import Checkpoint, loading
from eval_harness.sampling.cpu_linear import pack_linears
from eval_harness.sampling.decoder import Decoder, TokenRequest
from eval_harness.sampling.settings import BackendSettings, Prompt, SamplingSettings


class TransformersBackend(Backend):
    """Samples in this process, on a CPU or a GPU."""

    def __init__(self, settings: BackendSettings) -> None:
        super().__init__()
        self.checkpoint = checkpoint = Checkpoint(settings)
        self.has_chat_template = bool(checkpoint.tokenizer.chat_template)
        self.decoder = Decoder(
            load_model(checkpoint), checkpoint.eos_token_ids, checkpoint.tokenizer, concurrency=settings.concurrency
        )
        # Other architectures, and PEFT's unmerged layers, may read a layer's weight themselves.
        if self.decoder.paged and not checkpoint.adapter:
            pack_linears(self.decoder.model, self.decoder.concurrency)

    def stream(self, next_request: NextRequest, settings: SamplingSettings) -> Iterator[Completion]:
        def next_token_request() -> TokenRequest | None:
            if (request := next_request()) is None:
                return None
            if request.json_schema:
                raise UserError("the hf backend cannot follow a JSON schema. Use --backend vllm or openai.")
            prompt_ids = self.checkpoint.encode(request.prompt)
            budget = settings.budget(len(prompt_ids), self.checkpoint.context_length)
            return TokenRequest(prompt_ids, request.seed, budget, request.key)

        for request, completion in self.decoder.stream(next_token_request, settings):
            text = self.checkpoint.text(request.prompt_ids, completion.token_ids, settings)
            yield Completion(request.key, text, len(completion.token_ids), completion.finish_reason, request.seed)

    def render(self, prompt: Prompt) -> str:
        return tokenization.render(self.checkpoint.tokenizer, prompt)

    def describe(self) -> dict[str, Any]:
        dtype = str(self.decoder.model.dtype).removeprefix("torch.")
        return {"backend": "hf", **self.checkpoint.describe(), "dtype": dtype}

    def close(self) -> None:
        self.__dict__.pop("decoder", None)
        torch.cuda.empty_cache()


def load_model(checkpoint: Checkpoint) -> PreTrainedModel:
    settings = checkpoint.settings
    device = settings.device or ("cuda" if torch.cuda.is_available() else "cpu")
    # Most CPUs have no half-precision arithmetic, and emulate it many times slower.
    dtype = "float32" if settings.dtype == "auto" and device == "cpu" else settings.dtype
    with loading(checkpoint.model):
        model, report = AutoModelForCausalLM.from_pretrained(
            checkpoint.model, dtype=dtype, device_map=device, output_loading_info=True, **checkpoint.load_options
        )
    if missing := sorted(report["missing_keys"]):
        raise UserError(
            f"{checkpoint.model} lacks {len(missing)} weights, such as {missing[0]}, which would be left random. "
            "Name a complete causal language model."
        )
    return _with_adapter(model, checkpoint) if checkpoint.adapter else model


def _with_adapter(model: PreTrainedModel, checkpoint: Checkpoint) -> PreTrainedModel:
    require("peft", "hf")
    from peft import LoraConfig, get_peft_model

    source = {"revision": checkpoint.adapter_revision}
    with loading(str(checkpoint.adapter)):
        adapted = get_peft_model(model, LoraConfig.from_pretrained(checkpoint.adapter, **source))
        try:
            report = adapted.load_adapter(checkpoint.adapter, "default", **source)
            misfits = [*report.missing_keys, *report.unexpected_keys]
        except RuntimeError as error:  # shapes that differ
            misfits = [line.strip() for line in str(error).splitlines()[1:]] or [str(error)]
    if misfits:
        raise UserError(
            f"the adapter {checkpoint.adapter} does not fit {checkpoint.model} ({misfits[0]}). "
            "Pass the model that it was trained on as --model, and the adapter as --lora."
        )
    # Added to half-precision weights, the small updates of RL would mostly be rounded away.
    return adapted.merge_and_unload() if model.dtype == torch.float32 else adapted.get_base_model()
