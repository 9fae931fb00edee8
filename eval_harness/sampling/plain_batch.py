"""The general way to run a batch: the model's own attention and cache, and no padding."""

import inspect
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import Cache, PreTrainedModel


@dataclass
class _Cohort:
    """Rows that began together with prompts of one length, and so stay equally long."""

    tokens: Tensor  # [rows, length]
    cache: dict[str, Cache] = field(default_factory=dict)  # under the name by which the model takes it


class PlainBatch:
    """Works for any causal model. One whose state is no transformers `Cache` rereads its whole text at each step."""

    def __init__(self, model: PreTrainedModel, capacity: int) -> None:
        self._model = model
        self._capacity = capacity
        self._accepted = inspect.signature(model.forward).parameters
        self._cohorts: list[_Cohort] = []
        rope = getattr(model.config, "rope_parameters", None) or {}
        # Past this length LongRoPE turns to other frequencies, for the earlier tokens too.
        self._cache_expires = rope["original_max_position_embeddings"] if rope.get("rope_type") == "longrope" else None

    def room(self) -> int:
        """Refill in bulk, as each cohort costs a forward pass of its own."""
        rows = sum(len(cohort.tokens) for cohort in self._cohorts)
        return self._capacity - rows if rows <= self._capacity // 4 else 0

    def add(self, prompts: Sequence[tuple[int, ...]]) -> None:
        for _, alike in groupby(prompts, key=len):
            self._cohorts.append(_Cohort(torch.tensor(list(alike), device=self._model.device)[:, :-1]))

    def keep(self, kept: np.ndarray) -> None:
        for cohort, rows in self._by_cohort(torch.from_numpy(kept)):
            if not rows.all():
                cohort.tokens = cohort.tokens[rows]
                for cache in cohort.cache.values():
                    cache.reorder_cache(rows.nonzero()[:, 0])
        self._cohorts = [cohort for cohort in self._cohorts if len(cohort.tokens)]

    def step(self, tokens: Sequence[int]) -> Tensor:
        return torch.cat([self._extend(cohort, new) for cohort, new in self._by_cohort(torch.tensor(tokens))])

    def _by_cohort(self, per_row: Tensor) -> list[tuple[_Cohort, Tensor]]:
        parts = per_row.to(self._model.device).split([len(cohort.tokens) for cohort in self._cohorts])
        return list(zip(self._cohorts, parts, strict=True))

    def _extend(self, cohort: _Cohort, new: Tensor) -> Tensor:
        if cohort.tokens.shape[1] == self._cache_expires:
            cohort.cache = {}
        cohort.tokens = torch.cat([cohort.tokens, new[:, None]], dim=1)
        if cohort.cache:
            return self._forward(cohort, cohort.tokens, start=cohort.tokens.shape[1] - 1)
        distinct, copies = cohort.tokens.unique(dim=0, return_inverse=True)
        logits = self._forward(cohort, distinct, start=0)
        for cache in cohort.cache.values():
            cache.reorder_cache(copies)
        return logits[copies.to(logits.device)]

    def _forward(self, cohort: _Cohort, tokens: Tensor, start: int) -> Tensor:
        optional: dict[str, Any] = {
            "position_ids": torch.arange(start, tokens.shape[1], device=tokens.device).expand(len(tokens), -1),
            "use_cache": True,
            "logits_to_keep": 1,
        }
        inputs = {name: value for name, value in optional.items() if name in self._accepted}
        output = self._model(input_ids=tokens[:, start:], **inputs, **cohort.cache)
        cohort.cache = {name: value for name, value in output.items() if isinstance(value, Cache)}
        return output.logits[:, -1]
