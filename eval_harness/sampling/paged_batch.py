"""The fast way to run a batch: samples join and leave at any step, and read one shared copy of their prompt.

The model's own layers do all the work but attention, which transformers lets us replace.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad, scaled_dot_product_attention
from transformers import AttentionInterface, PreTrainedModel

from eval_harness.sampling.pages import Pages

# Architectures whose only mixing of tokens is plain causal attention. The tests check each against its own forward.
ARCHITECTURES = frozenset(
    {"cohere", "gemma", "glm4", "gpt2", "gpt_neox", "granite", "llama", "mistral", "mixtral", "olmo", "olmo2", "olmoe"}
    | {"phi", "phi3", "qwen2", "qwen2_moe", "qwen3", "qwen3_moe", "smollm3", "starcoder2"}
)
PAGE_SIZE = 64
PREFILL_TOKENS = 2048
ATTENTION = "sage_paged"

Attend = Callable[[int, Tensor, Tensor, Tensor, float], Tensor]


def _attention(
    module: Any, query: Tensor, key: Tensor, value: Tensor, mask: None, *, scaling: float, attend: Attend, **_: Any
) -> tuple[Tensor, None]:
    return attend(module.layer_idx, query, key, value, scaling), None


AttentionInterface.register(ATTENTION, _attention)


def supports_paging(model: PreTrainedModel) -> bool:
    """Whether `PagedBatch` computes what `model` itself would."""
    config = model.config
    if config.model_type not in ARCHITECTURES or not type(model).__module__.startswith("transformers.models."):
        return False
    rope = getattr(config, "rope_parameters", None) or {}
    window = getattr(config, "sliding_window", None)
    return (
        not (window and window < config.max_position_embeddings)
        and rope.get("rope_type") not in ("dynamic", "longrope")  # these follow the longest row of the batch
        and len({parameter.device for parameter in model.parameters()}) == 1
    )


@dataclass(frozen=True)
class _Reading:
    """Which rows read each of `pages` in this step."""

    pages: Pages
    readers: Tensor  # [pages, readers], filled up with a row past the last
    padding: Tensor


class PagedBatch:
    """Rows that each hold their own tokens' keys and values, and point to their prompt's."""

    def __init__(self, model: PreTrainedModel, capacity: int, max_tokens: int | None) -> None:
        self._model = model
        self._capacity = capacity
        self._prompts = Pages(PAGE_SIZE, model.device)
        self._samples = Pages(min(PAGE_SIZE, max_tokens or PAGE_SIZE), model.device)
        self._prompt_numbers: dict[tuple[int, ...], int] = {}
        self._prompt_of_row = np.zeros(0, dtype=np.int64)

    def room(self) -> int:
        return self._capacity - len(self._prompt_of_row)

    def add(self, prompts: Sequence[tuple[int, ...]], *, shared: bool) -> None:
        first_row = len(self._prompt_of_row)
        common = prompts if shared else [()] * len(prompts)
        new = dict.fromkeys(prompt for prompt in common if prompt not in self._prompt_numbers)
        numbered = dict(enumerate(new, len(self._prompt_numbers)))
        self._prompt_numbers |= {prompt: number for number, prompt in numbered.items()}
        self._prompt_of_row = np.append(self._prompt_of_row, [self._prompt_numbers[prompt] for prompt in common])
        self._prompts.add(len(new))
        self._samples.add(len(prompts))
        # Every page of a prompt is read as often as the most read one, so long texts of one row go with its own.
        pages, texts = (self._prompts, numbered) if shared else (self._samples, dict(enumerate(prompts, first_row)))
        for chunk in _chunks({number: text[:-1] for number, text in texts.items() if len(text) > 1}):
            self._prefill(pages, chunk)

    def keep(self, kept: np.ndarray) -> None:
        self._samples.keep(kept)
        self._prompt_of_row = self._prompt_of_row[kept]

    def step(self, tokens: Sequence[int]) -> Tensor:
        self._drop_unread_prompts()
        own, rows = self._samples, np.arange(len(tokens))
        positions = self._prompts.lengths[self._prompt_of_row] + own.lengths
        slots = own.reserve(rows, own.lengths)
        readings = [_Reading(own, own.tensor(own.owner[:, None]), own.padding())]
        if len(self._prompts.owner):
            readers = self._rows_by_prompt()[self._prompts.owner]
            readings.append(_Reading(self._prompts, own.tensor(readers), self._prompts.padding()))
        return self._forward(np.array(tokens)[:, None], positions[:, None], partial(self._attend, slots, readings))

    def _drop_unread_prompts(self) -> None:
        """Not done in `keep`, as the rows that are added next often bring the same prompt."""
        read = np.bincount(self._prompt_of_row, minlength=len(self._prompt_numbers)) > 0
        if not read.all():
            self._prompts.keep(read)
            self._prompt_of_row = (read.cumsum() - 1)[self._prompt_of_row]
            remaining = (prompt for prompt, number in self._prompt_numbers.items() if read[number])
            self._prompt_numbers = {prompt: number for number, prompt in enumerate(remaining)}

    def _rows_by_prompt(self) -> np.ndarray:
        counts = np.bincount(self._prompt_of_row)
        rows = np.full((len(counts), counts.max()), len(self._prompt_of_row))
        rows[np.arange(counts.max()) < counts[:, None]] = self._prompt_of_row.argsort(kind="stable")
        return rows

    def _prefill(self, pages: Pages, texts: dict[int, tuple[int, ...]]) -> None:
        """Store the keys and values of texts under their numbers. Padding comes last, where no real token sees it."""
        lengths = np.array([len(text) for text in texts.values()])
        real = np.arange(lengths.max()) < lengths[:, None]
        tokens = np.zeros(real.shape, dtype=np.int64)
        tokens[real] = [token for text in texts.values() for token in text]
        rows, positions = real.nonzero()
        slots = pages.reserve(np.array(list(texts))[rows], positions)
        row, position = pages.tensor(rows), pages.tensor(positions)

        def attend(layer: int, query: Tensor, key: Tensor, value: Tensor, scale: float) -> Tensor:
            pages.write(layer, slots, key[row, :, position], value[row, :, position])
            # CUDA's float32 kernel has no grouped heads, and its stand-in needs memory quadratic in the length.
            key, value = (part.repeat_interleave(query.shape[1] // part.shape[1], 1) for part in (key, value))
            return scaled_dot_product_attention(query, key, value, is_causal=True, scale=scale).transpose(1, 2)

        self._forward(tokens, np.arange(real.shape[1])[None], attend)

    def _attend(
        self,
        slots: tuple[Tensor, Tensor],
        readings: list[_Reading],
        layer: int,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        scale: float,
    ) -> Tensor:
        """Attend to each page apart, all its readers in one matmul, and weigh each row's pages together."""
        self._samples.write(layer, slots, key[:, :, 0], value[:, :, 0])
        rows, heads, _, head_size = query.shape
        queries = pad(query.flatten(1).float() * scale, (0, 0, 0, 1))
        queries = queries.view(rows + 1, key.shape[1], -1, head_size)

        outputs, log_totals = [], []
        for reading in readings:
            by_page = queries.index_select(0, reading.readers.flatten()).unflatten(0, reading.readers.shape)
            results = reading.pages.attend(layer, by_page.transpose(1, 2).flatten(2, 3), reading.padding)
            output, log_total = (
                result.unflatten(2, (by_page.shape[1], -1)).transpose(1, 2).reshape(-1, heads, result.shape[-1])
                for result in results
            )
            outputs.append(output)
            log_totals.append(log_total)
        output, log_total = torch.cat(outputs), torch.cat(log_totals)
        row = torch.cat([reading.readers.flatten() for reading in readings])

        peak = log_total.new_full((rows + 1, heads, 1), -torch.inf)
        peak.scatter_reduce_(0, row[:, None, None].expand_as(log_total), log_total, "amax")
        weight = (log_total - peak.index_select(0, row)).exp_()
        total = torch.zeros_like(peak).index_add_(0, row, weight)
        mixed = weight.new_zeros(rows + 1, *output.shape[1:]).index_add_(0, row, output * weight)
        return (mixed / total)[:rows, None].to(query.dtype)

    def _forward(self, tokens: np.ndarray, positions: np.ndarray, attend: Attend) -> Tensor:
        config, tensor = self._model.config, self._samples.tensor
        original, config._attn_implementation = config._attn_implementation, ATTENTION
        try:
            return self._model(
                input_ids=tensor(tokens),
                position_ids=tensor(positions),
                use_cache=False,
                logits_to_keep=1,
                attend=attend,
            ).logits[:, -1]
        finally:
            config._attn_implementation = original


def _chunks(texts: dict[int, tuple[int, ...]]) -> Iterator[dict[int, tuple[int, ...]]]:
    """Split texts into batches of similar lengths that stay within `PREFILL_TOKENS` once padded."""
    waiting = sorted(texts.items(), key=lambda item: len(item[1]), reverse=True)
    while waiting:
        count = max(1, PREFILL_TOKENS // len(waiting[0][1]))
        yield dict(waiting[:count])
        del waiting[:count]
