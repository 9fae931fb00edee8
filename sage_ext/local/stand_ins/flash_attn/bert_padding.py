from einops import rearrange
from torch import Tensor
from torch.nn.functional import pad

__all__ = ["index_first_axis", "pad_input", "rearrange", "unpad_input"]


def index_first_axis(values: Tensor, indices: Tensor) -> Tensor:
    return values[indices]


def unpad_input(values: Tensor, attention_mask: Tensor) -> tuple[Tensor, Tensor, Tensor, int, Tensor]:
    indices, lengths = attention_mask.flatten().nonzero()[:, 0], attention_mask.sum(dim=1)
    return values.flatten(0, 1)[indices], indices, pad(lengths.cumsum(dim=0), (1, 0)).int(), int(lengths.max()), lengths


def pad_input(values: Tensor, indices: Tensor, batch: int, length: int) -> Tensor:
    return (
        values.new_zeros((batch * length, *values.shape[1:])).index_copy(0, indices, values).unflatten(0, (batch, -1))
    )
