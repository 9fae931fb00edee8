"""A key-value cache in pages, so that sequences of any mix of lengths cost only the tokens they hold."""

import numpy as np
import torch
from torch import Tensor

GROWTH = 1.25


class Pages:
    """The keys and values of numbered sequences. Pages in use are contiguous, so one matmul reads them all."""

    def __init__(self, page_size: int, device: torch.device) -> None:
        self.page_size = page_size
        self.device = device
        self.lengths = np.zeros(0, dtype=np.int64)  # of each sequence
        self.owner = np.zeros(0, dtype=np.int64)  # each page's sequence
        self._number = np.zeros(0, dtype=np.int64)  # each page's place in its sequence
        self._layers: dict[int, list[Tensor]] = {}  # keys and values, [pages, kv heads, page size, head size]

    def add(self, sequences: int) -> None:
        """Append empty sequences."""
        self.lengths = np.concatenate([self.lengths, np.zeros(sequences, dtype=np.int64)])

    def keep(self, kept: np.ndarray) -> None:
        """Drop the sequences where `kept` is false, renumber the rest, and fill the holes with the last pages."""
        live = kept[self.owner]
        count = live.sum()
        holes, last = np.flatnonzero(~live[:count]), count + np.flatnonzero(live[count:])
        if len(holes):
            target, source = self.tensor(holes), self.tensor(last)
            for layer in self._layers.values():
                for stored in layer:
                    stored.index_copy_(0, target, stored.index_select(0, source))
            self.owner[holes], self._number[holes] = self.owner[last], self._number[last]
        self.owner, self._number = (kept.cumsum() - 1)[self.owner[:count]], self._number[:count]
        self.lengths = self.lengths[kept]

    def reserve(self, sequences: np.ndarray, positions: np.ndarray) -> tuple[Tensor, Tensor]:
        """Make room for tokens that extend `sequences` at `positions`, and give the page and offset of each."""
        number, offset = np.divmod(positions, self.page_size)
        self.owner = np.concatenate([self.owner, sequences[offset == 0]])
        self._number = np.concatenate([self._number, number[offset == 0]])
        self.lengths += np.bincount(sequences, minlength=len(self.lengths))
        table = np.empty((len(self.lengths), self._number.max() + 1), dtype=np.int64)
        table[self.owner, self._number] = np.arange(len(self.owner))
        return self.tensor(table[sequences, number]), self.tensor(offset)

    def write(self, layer: int, slots: tuple[Tensor, Tensor], keys: Tensor, values: Tensor) -> None:
        """Store one layer's keys and values [tokens, kv heads, head size] in reserved slots."""
        # Keys are float32 because scores must be: Qwen2's reach thousands, where bfloat16 steps by 16 or more.
        new = [keys.float(), values]
        if layer not in self._layers:
            self._layers[layer] = [part.new_zeros(0, part.shape[1], self.page_size, part.shape[2]) for part in new]
        for index, stored in enumerate(self._layers[layer]):
            if len(stored) < len(self.owner):
                spare = stored.new_zeros(int(len(self.owner) * GROWTH) - len(stored), *stored.shape[1:])
                stored = self._layers[layer][index] = torch.cat([stored, spare]) if len(stored) else spare
            stored[slots[0], :, slots[1]] = new[index]

    def padding(self) -> Tensor:
        """What to add to scores [pages, 1, 1, width]: -inf for empty slots. Slots that no page fills are left out."""
        filled = np.minimum(self.lengths[self.owner] - self._number * self.page_size, self.page_size)
        empty = np.arange(filled.max()) >= filled[:, None]
        return self.tensor(np.where(empty, np.float32("-inf"), np.float32(0)))[:, None, None]

    def attend(self, layer: int, queries: Tensor, padding: Tensor) -> tuple[Tensor, Tensor]:
        """Attention of scaled queries [pages, kv heads, queries, head size] over each page alone.

        Also gives the log of each softmax's denominator, by which the pages of a sequence are weighed together.
        """
        keys, values = (stored[: len(padding), :, : padding.shape[-1]] for stored in self._layers[layer])
        scores = (queries @ keys.mT).add_(padding)
        peak = scores.amax(-1, keepdim=True)
        weights = scores.sub_(peak).exp_()
        total = weights.sum(-1, keepdim=True)
        return weights.div_(total).to(values.dtype) @ values, total.log_().add_(peak)

    def tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.device)
