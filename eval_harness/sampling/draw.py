"""From logits to tokens, with a stream of random numbers that belongs to each sample."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from eval_harness.errors import UserError

if TYPE_CHECKING:
    from eval_harness.sampling.settings import SamplingSettings

# The nucleus is usually a handful of tokens, so only the rows that need it are searched further.
NUCLEUS_WIDTHS = (64, 2048)
BLOCK = 256
# On a CPU, each pass over more logits than this leaves the cache, and each temporary is fresh memory to fault in.
CPU_LOGITS = 2**19


def uniforms(seeds: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Number `step` of each seed's SplitMix64 stream, in [0, 1). It does not depend on the rest of the batch."""
    state = _mix(seeds) + (steps + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    return (_mix(state) >> np.uint64(11)) * 2.0**-53


def _mix(bits: np.ndarray) -> np.ndarray:
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


def draw(logits: Tensor, uniform: np.ndarray, settings: SamplingSettings) -> tuple[list[int], list[float]]:
    """One token for each row of `logits` [rows, vocabulary], and its log-prob under the sampling distribution."""
    rows = max(1, CPU_LOGITS // logits.shape[-1]) if logits.is_cpu else len(logits)
    parts = [_draw(logits[at : at + rows], uniform[at : at + rows], settings) for at in range(0, len(logits), rows)]
    return [token for tokens, _ in parts for token in tokens], [each for _, logprobs in parts for each in logprobs]


def _draw(logits: Tensor, uniform: np.ndarray, settings: SamplingSettings) -> tuple[list[int], list[float]]:
    if not logits.amax(-1).isfinite().all():
        raise UserError("the model's logits are NaN or infinite. Check its weights, or use a wider dtype.")
    if settings.temperature == 0:
        return logits.argmax(-1).tolist(), [0.0] * len(logits)
    weights = token_weights(logits, settings)
    # First a block of the vocabulary, then a token in it: a running sum over all tokens would cost far more.
    blocks = weights.unflatten(-1, (-1, math.gcd(weights.shape[-1], BLOCK)))
    rows, block_weights = torch.arange(len(logits)), blocks.sum(-1)
    block, within = _pick(block_weights, torch.from_numpy(uniform))
    place, _ = _pick(blocks[rows, block], within)
    probabilities = blocks[rows, block, place] / block_weights.sum(-1)
    return (block * blocks.shape[-1] + place).tolist(), probabilities.log().tolist()


def _pick(weights: Tensor, uniform: Tensor) -> tuple[Tensor, Tensor]:
    """Invert each row's distribution function. Also gives the place within the pick, which is uniform again."""
    edges = pad(weights.cpu().cumsum(-1, dtype=torch.float64), (1, 0))
    target = uniform[:, None] * edges[:, -1:]
    above = torch.searchsorted(edges, target, right=True)
    low, high = edges.gather(-1, above - 1), edges.gather(-1, above)
    return above[:, 0] - 1, ((target - low) / (high - low))[:, 0].clamp(max=1 - 2.0**-53)


def token_weights(logits: Tensor, settings: SamplingSettings) -> Tensor:
    """The sampling distribution, not normalised. Tokens that tie with the last one kept are kept too."""
    weights = (logits.float() / settings.temperature).softmax(-1)
    if settings.min_p:
        weights *= weights >= settings.min_p * weights.amax(-1, keepdim=True)
    if 0 < settings.top_k < weights.shape[-1]:
        weights *= weights >= weights.topk(settings.top_k).values[:, -1:]
    if settings.top_p < 1:
        weights *= weights >= _nucleus_floor(weights, settings.top_p)
    return weights


def _nucleus_floor(weights: Tensor, top_p: float) -> Tensor:
    """The least weight [rows, 1] among the fewest tokens that hold `top_p` of a row's mass."""
    needed = top_p * weights.sum(-1, keepdim=True)
    floor = weights.amax(-1, keepdim=True)
    rows = (floor < needed).nonzero()[:, 0]
    vocabulary = weights.shape[-1]
    for width in [*(width for width in NUCLEUS_WIDTHS if width < vocabulary), vocabulary]:
        top = weights[rows].topk(width).values
        last = (top.cumsum(-1) < needed[rows]).sum(-1, keepdim=True)
        floor[rows] = top.gather(-1, last.clamp(max=width - 1))
        rows = rows[last[:, 0] == width]
    return floor
