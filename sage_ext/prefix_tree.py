"""Run a transformer on each distinct prefix of a batch once: no padding, and one copy of a group's prompt.

Everything but attention treats tokens one by one, so the model gets a single row of the distinct tokens.
Attention alone spreads them out into the batch's rows again.
"""

from dataclasses import dataclass
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn.functional import pad
from transformers import AttentionInterface
from transformers.integrations.sdpa_attention import sdpa_attention_forward

ATTENTION = "sage_prefix_tree"


@dataclass(frozen=True)
class PrefixTree:
    tokens: Tensor  # (1, nodes)
    positions: Tensor  # (1, nodes)
    rows: Tensor  # (batch, length): where the node under each of the batch's tokens is; 0 under padding
    owners: tuple[Tensor, Tensor]  # a row and a column of the batch for each node

    @classmethod
    def of(cls, sequences: Tensor, attention_mask: Tensor) -> Self:
        """`sequences` (batch, length) are padded on the right."""
        padded = sequences.masked_fill(attention_mask == 0, -1)
        ordered, place = padded.unique(dim=0, return_inverse=True)  # rows that share a prefix become neighbours
        shared = pad((ordered[1:] == ordered[:-1]).cummin(dim=1).values, (0, 0, 1, 0))
        new = ~shared & (ordered >= 0)
        numbers = torch.where(new, new.flatten().cumsum(dim=0).view_as(new) - 1, 0)
        nodes = numbers.cummax(dim=0).values * (ordered >= 0)  # a shared token takes the number above it
        ordered_row, column = new.nonzero(as_tuple=True)
        batch_row = place.new_empty(len(ordered)).scatter_(0, place, torch.arange(len(place), device=place.device))
        return cls(ordered[new][None], column[None], nodes[place], (batch_row[ordered_row], column))


def _attention(
    module: nn.Module, query: Tensor, key: Tensor, value: Tensor, attention_mask: None, **kwargs: Any
) -> tuple[Tensor, None]:
    tree: PrefixTree = kwargs["prefix_tree"]

    def spread(states: Tensor) -> Tensor:  # (1, heads, nodes, width) -> (batch, heads, length, width)
        nodes = states[0].transpose(0, 1)
        return nodes.index_select(0, tree.rows.flatten()).unflatten(0, tree.rows.shape).transpose(1, 2)

    # Padding comes last in its row, so causal attention needs no mask.
    output, _ = sdpa_attention_forward(
        module, spread(query), spread(key), spread(value), None, scaling=kwargs.get("scaling"), is_causal=True
    )
    return output[tree.owners][None], None


AttentionInterface.register(ATTENTION, _attention)
