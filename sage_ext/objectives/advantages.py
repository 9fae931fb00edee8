"""Advantages from rewards of 0 or 1, both (prompts, rollouts). Each sums to zero within a group."""

import torch
from torch import Tensor
from torch.distributions import Beta


def bnpo(rewards: Tensor) -> Tensor:
    """(r - p) over a Beta density fitted to the batch's success rates p (arXiv 2506.02864)."""
    p = rewards.mean(dim=1, keepdim=True)
    mean, variance = p.mean(), p.var(correction=0)
    # Success rates that are all equal fit no Beta. A flat density leaves r - p.
    concentration = mean * (1 - mean) / variance - 1 if variance > 1e-12 else 0
    a, b = mean * concentration, (1 - mean) * concentration
    density = Beta((1 + a / 3).clamp(min=1), (1 + b / 3).clamp(min=1)).log_prob(p).exp()
    return torch.where(rewards != p, (rewards - p) / density, 0.0)


def maxrl(rewards: Tensor) -> Tensor:
    """(r - p) / p, which climbs log p instead of p (arXiv 2602.02710)."""
    p = rewards.mean(dim=1, keepdim=True)
    return torch.where(p > 0, (rewards - p) / p, 0.0)


def pass_at_k(rewards: Tensor, k: int) -> Tensor:
    """The standardised pass@k reward, averaged over the subsets of k that hold each rollout (arXiv 2508.10751)."""
    n, correct = rewards.shape[1], rewards.sum(dim=1, keepdim=True)
    drawn = torch.arange(k)
    miss = ((n - correct - drawn).clamp(min=0) / (n - drawn)).prod(dim=1, keepdim=True)
    right = (miss / (1 - miss)).sqrt()
    advantages = torch.where(rewards > 0, right, -right * correct / (n - correct))
    return torch.where(correct > 0, advantages, 0.0)
