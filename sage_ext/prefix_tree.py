"""Run a transformer on each distinct prefix of a batch once: no padding, and one copy of a group's prompt.

Everything but attention treats tokens one by one, so the model gets a single row of the distinct tokens.
Attention alone spreads them out into the batch's rows again.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn.functional import pad
from transformers import AttentionInterface
from transformers.integrations.sdpa_attention import sdpa_attention_forward

ATTENTION = "sage_prefix_tree"
SHORT = 64  # rows up to this length are not worth telling apart


@dataclass(frozen=True)
class Block:
    """Rows of about one length, which attention takes together."""

    rows: Tensor  # (rows, length): the node under each token; 0 under padding
    owned: tuple[Tensor, Tensor]  # the row and column of each node that this block computes


@dataclass(frozen=True)
class PrefixTree:
    tokens: Tensor  # (1, nodes)
    positions: Tensor  # (1, nodes)
    rows: Tensor  # (batch, length): the node under each of the batch's tokens; 0 under padding
    blocks: list[Block]
    order: Tensor  # (nodes,): each node's place among those that the blocks compute

    @classmethod
    def of(cls, sequences: Tensor, attention_mask: Tensor) -> Self:
        """`sequences` (batch, length) are padded on the right."""
        padded = sequences.masked_fill(attention_mask == 0, -1)
        ordered, place = padded.unique(dim=0, return_inverse=True)  # rows that share a prefix become neighbours
        shared = pad((ordered[1:] == ordered[:-1]).cummin(dim=1).values, (0, 0, 1, 0))
        new = ~shared & (ordered >= 0)
        numbers = torch.where(new, new.flatten().cumsum(dim=0).view_as(new) - 1, 0)
        nodes = numbers.cummax(dim=0).values * (ordered >= 0)  # a shared token takes the number above it
        blocks = list(_blocks(nodes, new, lengths=(ordered >= 0).sum(dim=1)))
        order = torch.cat([block.rows[block.owned] for block in blocks]).argsort()
        return cls(ordered[new][None], new.nonzero()[None, :, 1], nodes[place], blocks, order)


def _blocks(nodes: Tensor, new: Tensor, lengths: Tensor) -> Iterator[Block]:
    """Three sizes to each doubling of the length, so no row is padded by more than 26%."""
    sizes = (3 * lengths.clamp(min=SHORT).log2()).ceil()
    for size in sizes.unique():
        chosen = sizes == size
        row, column = new[chosen].nonzero(as_tuple=True)
        yield Block(nodes[chosen, : lengths[chosen].max()], (row, column))


def _attention(
    module: nn.Module, query: Tensor, key: Tensor, value: Tensor, attention_mask: None, **kwargs: Any
) -> tuple[Tensor, None]:
    tree: PrefixTree = kwargs["prefix_tree"]

    def attend(block: Block) -> Tensor:
        def spread(states: Tensor) -> Tensor:  # (1, heads, nodes, width) -> (rows, heads, length, width)
            nodes = states[0].transpose(0, 1)
            return nodes.index_select(0, block.rows.flatten()).unflatten(0, block.rows.shape).transpose(1, 2)

        # Padding comes last in its row, so causal attention needs no mask.
        output, _ = sdpa_attention_forward(
            module, spread(query), spread(key), spread(value), None, scaling=kwargs.get("scaling"), is_causal=True
        )
        return output[block.owned]

    return torch.cat([attend(block) for block in tree.blocks]).index_select(0, tree.order)[None], None


AttentionInterface.register(ATTENTION, _attention)
