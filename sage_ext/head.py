"""Log-probs and entropy straight from hidden states, without ever holding tokens x vocabulary. Pure torch.

The vocabulary is swept in tiles under a running softmax, as flash attention sweeps keys.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

CPU_TILE = 2**21  # logits in one tile: small enough to stay in cache
GPU_TILE = 2**26  # large enough to hide kernel launches


@dataclass(frozen=True)
class LogitTransform:
    """What follows the head's matrix product: scaling, soft-capping, and last the sampling temperature."""

    scale: float = 1.0
    soft_cap: float | None = None
    temperature: float = 1.0

    def apply_(self, products: Tensor) -> Tensor:
        if self.soft_cap:
            return products.mul_(self.scale / self.soft_cap).tanh_().mul_(self.soft_cap / self.temperature)
        return _scale_(products, self.scale / self.temperature)

    def slope(self, logits: Tensor) -> Tensor | float:
        """The derivative of the logits by the products."""
        linear = self.scale / self.temperature
        return linear * (1 - (logits * (self.temperature / self.soft_cap)).square()) if self.soft_cap else linear


def log_probs_and_entropy(
    hidden: Tensor, weight: Tensor, labels: Tensor, transform: LogitTransform, *, entropy_gradient: bool = False
) -> tuple[Tensor, Tensor]:
    """For `hidden` (tokens, width), `weight` (vocabulary, width) and `labels` (tokens,), two tensors (tokens,)."""
    frozen = torch.is_grad_enabled() and hidden.requires_grad and not weight.requires_grad and not entropy_gradient
    log_probs, entropy = _Head.apply(hidden, weight, labels, transform, frozen)
    return log_probs, entropy if entropy_gradient else entropy.detach()


@torch.no_grad()
def entropy_from_logits(logits: Tensor) -> Tensor:
    """For logits that exist already: a few rows at a time, so that no second copy of them does."""
    rows = max(_tile_size(logits) // logits.shape[-1], 1)
    chunks = [torch.special.entr(chunk.softmax(dim=1)).sum(dim=1) for chunk in logits.flatten(0, -2).split(rows)]
    return torch.cat(chunks).view(logits.shape[:-1])


class _Head(torch.autograd.Function):
    """With a frozen weight, the forward sweep also yields d log_prob / d hidden, and nothing is recomputed."""

    @staticmethod
    def forward(
        ctx: Any, hidden: Tensor, weight: Tensor, labels: Tensor, transform: LogitTransform, frozen: bool
    ) -> tuple[Tensor, Tensor]:
        # Running sums over the vocabulary of exp(logit - peak), alone and times (logit - peak).
        mass = hidden.new_zeros((len(hidden), 1), dtype=_precise(hidden))
        moment, label_logit, peak = torch.zeros_like(mass), torch.zeros_like(mass), torch.full_like(mass, -1e30)
        # The label's row is left out: in half precision it would cancel against itself when its probability nears 1.
        other_rows = torch.zeros_like(hidden, dtype=mass.dtype) if frozen else None

        for tile in _tiles(hidden, weight, labels, transform):
            label_logit = torch.where(tile.holds_label, tile.logits.gather(1, tile.label_column), label_logit)
            slope = transform.slope(tile.logits) if frozen else 1.0
            new_peak = torch.maximum(peak, tile.logits.amax(dim=1, keepdim=True))
            shift, peak = peak - new_peak, new_peak
            shifted = tile.logits.sub_(peak)
            exps = shifted.exp()
            moment = shift.exp() * (moment + shift * mass) + shifted.mul_(exps).sum(dim=1, keepdim=True)
            mass = shift.exp() * mass + exps.sum(dim=1, keepdim=True)
            if other_rows is not None:
                exps.scatter_(1, tile.label_column, exps.gather(1, tile.label_column) * ~tile.holds_label)
                _add_product_(other_rows.mul_(shift.exp()), _scale_(exps, slope), weight[tile.rows])

        log_probs, entropy = label_logit - peak - mass.log(), mass.log() - moment / mass
        if other_rows is not None:
            label_row = weight[labels] * (-log_probs.expm1() * transform.slope(label_logit))
            ctx.save_for_backward(label_row.sub_(other_rows.div_(mass)).to(hidden.dtype))
        else:
            ctx.save_for_backward(hidden, weight, labels, peak + mass.log(), entropy)
        ctx.transform, ctx.frozen = transform, frozen
        ctx.set_materialize_grads(False)
        return log_probs.squeeze(1), entropy.squeeze(1)

    @staticmethod
    def backward(ctx: Any, d_log_probs: Tensor | None, d_entropy: Tensor | None) -> tuple[Tensor | None, ...]:
        if ctx.frozen:
            (jacobian,) = ctx.saved_tensors
            return None if d_log_probs is None else jacobian * d_log_probs[:, None], None, None, None, None

        hidden, weight, labels, log_mass, entropy = ctx.saved_tensors
        d_label = torch.zeros_like(log_mass) if d_log_probs is None else d_log_probs[:, None]
        d_hidden = torch.zeros_like(hidden, dtype=log_mass.dtype)
        d_weight = torch.empty_like(weight) if ctx.needs_input_grad[1] else None
        for tile in _tiles(hidden, weight, labels, ctx.transform):
            slope = ctx.transform.slope(tile.logits)
            log_p = tile.logits.sub_(log_mass)
            pull = d_label if d_entropy is None else d_label + d_entropy[:, None] * (log_p + entropy)
            d_logits = log_p.exp_().mul_(-pull).scatter_add_(1, tile.label_column, d_label * tile.holds_label)
            d_products = _scale_(d_logits, slope).to(weight.dtype)
            _add_product_(d_hidden, d_products, weight[tile.rows])
            if d_weight is not None:
                torch.mm(d_products.T, hidden, out=d_weight[tile.rows])
        return d_hidden, d_weight, None, None, None


@dataclass(frozen=True)
class _Tile:
    rows: slice  # of the weight
    logits: Tensor  # (tokens, rows), free to overwrite
    holds_label: Tensor  # (tokens, 1)
    label_column: Tensor  # (tokens, 1), any valid column where the tile does not hold the label


def _tiles(hidden: Tensor, weight: Tensor, labels: Tensor, transform: LogitTransform) -> Iterator[_Tile]:
    size = max(_tile_size(hidden) // max(len(hidden), 1) // 128, 4) * 128
    for start in range(0, len(weight), size):
        rows = slice(start, start + size)
        logits = transform.apply_((hidden @ weight[rows].T).to(_precise(hidden)))
        column = labels[:, None] - start
        valid_column = column.clamp(0, logits.shape[1] - 1)
        yield _Tile(rows, logits, column == valid_column, valid_column)


def _scale_(values: Tensor, factor: Tensor | float) -> Tensor:
    return values if isinstance(factor, float) and factor == 1 else values.mul_(factor)


def _add_product_(total: Tensor, left: Tensor, right: Tensor) -> None:
    """Multiply at the precision of `right`, and add at that of `total`."""
    if total.dtype == right.dtype:
        total.addmm_(left, right)
    else:
        total.add_(left.to(right.dtype) @ right)


def _tile_size(tensor: Tensor) -> int:
    return CPU_TILE if tensor.is_cpu else GPU_TILE


def _precise(tensor: Tensor) -> torch.dtype:
    return torch.promote_types(tensor.dtype, torch.float32)
