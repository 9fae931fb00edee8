"""The general way to run a batch: the model's own attention and cache, and no padding."""

import inspect
import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import Cache, PreTrainedModel

logger = logging.getLogger(__name__)


@dataclass
class _Cohort:
    """Rows that began together with prompts of one length, and so stay equally long."""

    tokens: Tensor  # [rows, length]
    cache: dict[str, Cache] = field(default_factory=dict)  # under the name by which the model takes it


class PlainBatch:
    """Works for any causal model. Without `cached`, it rereads each row's whole text at each step."""

    def __init__(self, model: PreTrainedModel, capacity: int, *, cached: bool) -> None:
        self._model = model
        self._capacity = capacity
        self._cached = cached
        self._accepted = inspect.signature(model.forward).parameters
        self._cohorts: list[_Cohort] = []
        rope = vars(model.config).get("rope_parameters") or {}
        # Past this length LongRoPE turns to other frequencies, for the earlier tokens too.
        self._cache_expires = rope["original_max_position_embeddings"] if rope.get("rope_type") == "longrope" else None

    def room(self) -> int:
        """Refill in bulk, as each cohort costs a forward pass of its own."""
        rows = sum(len(cohort.tokens) for cohort in self._cohorts)
        return self._capacity - rows if rows <= self._capacity // 4 else 0

    def add(self, prompts: Sequence[tuple[int, ...]], *, shared: bool = True) -> None:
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
        optional: dict[str, Any] = {"logits_to_keep": 1}
        if self._cached:
            optional["position_ids"] = torch.arange(start, tokens.shape[1], device=tokens.device).repeat(len(tokens), 1)
        inputs = {name: value for name, value in optional.items() if name in self._accepted}
        output = self._model(input_ids=tokens[:, start:], use_cache=self._cached, **inputs, **cohort.cache)
        if self._cached:
            cohort.cache = {name: value for name, value in output.items() if isinstance(value, Cache)}
        return output.logits[:, -1]


def cache_is_sound(model: PreTrainedModel) -> bool:
    """Whether the model's logits are the same with its cache, while rows are copied and dropped, as without."""

    def trial(cached: bool) -> Tensor:
        batch = PlainBatch(model, 3, cached=cached)
        batch.add([(1, 2, 3), (3, 2, 1), (3, 2, 1)])
        batch.step([3, 1, 1])
        batch.step([2, 3, 2])
        batch.keep(np.array([False, True, True]))
        return batch.step([1, 3]).float().log_softmax(-1)

    exact = trial(cached=False)
    finite, tolerance = exact.isfinite(), 1e-3 if model.dtype == torch.float32 else 0.1
    try:
        sound = bool((trial(cached=True) - exact)[finite].abs().mean() <= tolerance * exact[finite].std())
    except Exception:  # each unusual cache fails in a way of its own
        sound = False
    if not sound:
        logger.warning("The cache of %s fails a self-check. Sampling without it is slow.", type(model).__name__)
    return sound
