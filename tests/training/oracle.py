"""The methods' definitions, one unpadded sample at a time in float64, sharing no code with the product or OpenRLHF."""

import copy
import math
import statistics
from collections.abc import Callable
from dataclasses import dataclass

import torch
from transformers import AutoModelForCausalLM

from tests.training.batch import PROMPTS, REWARDS, ROLLOUTS, sample
from tests.training.support import LEARNING_RATE


def grpo(reward, group):
    return (reward - statistics.mean(group)) / statistics.stdev(group)


def rloo(reward, group):
    return reward - (sum(group) - reward) / (len(group) - 1)


def centred(reward, group):
    return reward - statistics.mean(group)


def bnpo(reward, group):
    rates, p = [statistics.mean(each) for each in REWARDS], statistics.mean(group)
    mean, variance = statistics.mean(rates), statistics.pvariance(rates)
    total = mean * (1 - mean) / variance - 1
    a, b = max(1, 1 + mean * total / 3), max(1, 1 + (1 - mean) * total / 3)
    return (reward - p) / (p ** (a - 1) * (1 - p) ** (b - 1) * math.gamma(a + b) / math.gamma(a) / math.gamma(b))


def branch(entropy, **_):
    return (1 + 0.3 * (entropy - 1.2).clamp(min=0)).clamp(0.6, 1.4)


def k3(log_ratio):
    return (-log_ratio).exp() - 1 + log_ratio


def forward_kl(log_ratio):
    u = (-log_ratio).exp()
    return u * u.log() - u + 1


@dataclass
class Method:
    advantage: Callable = grpo
    beta: float = 0.0
    kl_loss: Callable | None = k3  # None: k1 in the reward
    guide: Callable = lambda entropy, **_: torch.ones_like(entropy)
    policy_by_sequence: bool = False
    kl_by_sequence: bool = False
    clip: tuple[float, float] = (0.2, 0.2)
    sequence_ratio: bool = False
    epochs: int = 1
    temperature: float = 1.0


def train(model_folder, method, steps=3):
    """The final weights after full-batch updates on the fixed batch."""
    model = AutoModelForCausalLM.from_pretrained(model_folder, dtype=torch.float64)
    reference = copy.deepcopy(model)
    optimizer = torch.optim.AdamW(model.parameters(), LEARNING_RATE, betas=(0.9, 0.95), eps=1, weight_decay=0)
    batch = [
        (*sample(prompt, n), group) for prompt, group in zip(PROMPTS, REWARDS, strict=True) for n in range(ROLLOUTS)
    ]
    tokens = sum(len(response) for _, response, *_ in batch)

    def score(model, prompt, response):
        logits = model(torch.tensor([prompt + response])).logits[0, len(prompt) - 1 : -1] / method.temperature
        policy = torch.distributions.Categorical(logits=logits)
        return policy.log_prob(torch.tensor(response)), policy.entropy().detach()

    def mean(values, by_sequence):
        return values.mean() / len(batch) if by_sequence else values.sum() / tokens

    for step in range(steps):
        with torch.no_grad():
            before = [(*score(model, *each[:2]), score(reference, *each[:2])[0]) for each in batch]
        for _ in range(method.epochs):
            for (prompt, response, reward, group), (old, old_entropy, ref) in zip(batch, before, strict=True):
                log_probs, entropy = score(model, prompt, response)
                advantage = torch.full_like(old, method.advantage(reward, group))
                seen = {"progress": step / steps, "ref": ref, "reward": reward, "group": group}
                if method.kl_loss:
                    anchor = ref + method.guide(entropy=entropy, log_probs=log_probs.detach(), **seen).log()
                    loss = method.beta * mean(method.kl_loss(log_probs - anchor), method.kl_by_sequence)
                else:
                    anchor = ref + method.guide(entropy=old_entropy, log_probs=old, **seen).log()
                    advantage -= method.beta * torch.stack([(old - anchor)[t:].sum() for t in range(len(old))])
                    loss = 0
                ratio = (log_probs - old).mean().exp() if method.sequence_ratio else (log_probs - old).exp()
                gain = torch.min(ratio * advantage, ratio.clamp(1 - method.clip[0], 1 + method.clip[1]) * advantage)
                (loss - mean(gain, method.policy_by_sequence)).backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimizer.step()
            optimizer.zero_grad()
    return {name: weight.float() for name, weight in model.state_dict().items()}
