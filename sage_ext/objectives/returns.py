"""Returns and GAE without a Python loop over positions. All tensors are (batch, tokens), on the CPU."""

import torch
from torch import Tensor
from torch.nn.functional import pad


def discounted_returns(rewards: Tensor, discount: float) -> Tensor:
    if discount == 1:
        return rewards.flip(1).cumsum(dim=1).flip(1)
    from scipy.signal import lfilter  # a second to import, and most runs do not discount

    return torch.from_numpy(lfilter([1], [1, -discount], rewards.flip(1).double().numpy())).flip(1).to(rewards.dtype)


def gae(rewards: Tensor, values: Tensor, gamma: float, lambd: float) -> Tensor:
    next_values = pad(values[:, 1:], (0, 1))
    return discounted_returns(rewards + gamma * next_values - values, gamma * lambd)
