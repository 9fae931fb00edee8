"""The methods' definitions, one unpadded sample at a time in float64, sharing no code with the product or OpenRLHF."""

import copy
import math
import statistics
from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

import numpy as np
import torch
from transformers import AutoModelForCausalLM

from eval_harness.sampling.seeds import sample_seed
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


def maxrl(reward, group):
    return reward / statistics.mean(group) - 1


def pass_at_2(reward, group):
    """By its definition: the standardised reward of a pair, averaged over the pairs that hold this rollout."""
    solved = [max(pair) for pair in combinations(group, 2)]
    others = list(group)
    others.remove(reward)
    own = statistics.mean(max(reward, other) for other in others)
    return (own - statistics.mean(solved)) / statistics.pstdev(solved) if 0 in solved else 0.0


def scheduled(start, end, progress):
    cycle, phase = divmod(8 * progress, 1)
    return end + (start * 0.9**cycle - end) * math.cos(phase * math.pi / 2) ** 2


def token(log_probs, progress, noise, **_):
    low, high = np.quantile(-log_probs, [0.05, 0.95])
    weight = ((-log_probs).clamp(low, high) - low) / (high - low)
    mean, deviation = 1 + scheduled(0.3, 0.1, progress) * weight, scheduled(0.25, 0.1, progress) * weight
    return (mean + deviation * torch.randn(len(weight), generator=noise)).clamp(0.6, 1.4)


def random(log_probs, progress, noise, **_):
    """With eps from 0.9 instead of 0.1, so that this small batch has enough noise to see."""
    chosen = torch.rand(len(log_probs), generator=noise) < scheduled(0.9, 0, progress)
    return (1 + chosen * scheduled(0.15, 0.05, progress) * torch.randn(len(log_probs), generator=noise)).clamp(0.6, 1.4)


def branch(entropy, **_):
    return (1 + 0.3 * (entropy - 1.2).clamp(min=0)).clamp(0.6, 1.4)


def rare(ref, reward, **_):
    return (1 / ref.exp().sqrt()).clamp(max=8) if reward else torch.ones_like(ref)


def k3(log_ratio):
    return ((-log_ratio).exp() - 1 + log_ratio).clamp(max=10)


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
    overlong: tuple[int, int] | None = None  # the length at which a penalty starts, and the tokens until it is 1
    teacher: Path | None = None
    epochs: int = 1
    temperature: float = 1.0


def train(model_folder, method, steps=3, imitate=None):
    """The final weights after full-batch updates on the fixed batch. `imitate(step)` may give a learning rate, at
    which a batch of the least likely correct samples so far is then imitated."""
    model = AutoModelForCausalLM.from_pretrained(model_folder, dtype=torch.float64)
    reference = copy.deepcopy(model)
    teacher = AutoModelForCausalLM.from_pretrained(method.teacher or model_folder, dtype=torch.float64)
    optimizer = torch.optim.AdamW(model.parameters(), betas=(0.9, 0.95), eps=1, weight_decay=0)
    batch = [(prompt, number) for prompt in PROMPTS for number in range(ROLLOUTS)]

    def score(model, key):
        prompt, response, _ = sample(*key)
        logits = model(torch.tensor([prompt + response])).logits[0, len(prompt) - 1 : -1] / method.temperature
        policy = torch.distributions.Categorical(logits=logits)
        return policy.log_prob(torch.tensor(response)), policy.entropy().detach()

    def reward(key):
        _, response, correct = sample(*key)
        start, ramp = method.overlong or (math.inf, 1)
        return correct - min(max(len(response) - start, 0) / ramp, 1)

    def mean(values, by_sequence, over=batch):
        return values.mean() / len(over) if by_sequence else values.sum() / sum(len(sample(*key)[1]) for key in over)

    def update(learning_rate):
        optimizer.param_groups[0]["lr"] = learning_rate
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()

    stored = []
    for step in range(steps):
        with torch.no_grad():
            before = {key: (*score(model, key), score(reference, key)[0], score(teacher, key)[0]) for key in batch}
        stored += [(before[key][0].mean(), key) for key in batch if reward(key)]
        for _ in range(method.epochs):
            for key, (old, old_entropy, ref, taught) in before.items():
                log_probs, entropy = score(model, key)
                group = [reward((key[0], number)) for number in range(ROLLOUTS)]
                advantage = torch.full_like(old, method.advantage(reward(key), group))
                noise = torch.Generator().manual_seed(sample_seed(42, str(step), *key))
                seen = {"progress": step / steps, "noise": noise, "ref": ref, "teacher": taught, "reward": reward(key)}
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
            update(LEARNING_RATE)
        if imitate and (learning_rate := imitate(step)):
            correct = [key for _, key in (sorted(stored) * len(batch))[: len(batch)]]
            for key in correct:
                (-mean(score(model, key)[0], method.policy_by_sequence, correct)).backward()
            update(learning_rate)
    return {name: weight.float() for name, weight in model.state_dict().items()}


@torch.no_grad()
def first_return(model_folder, guide, beta):
    """The mean of reward - beta * sum(k1 - log q) at the first step, where k1 is 0."""
    model, returns = AutoModelForCausalLM.from_pretrained(model_folder), []
    for prompt, response, reward in (sample(text, number) for text in PROMPTS for number in range(ROLLOUTS)):
        logits = model(torch.tensor([prompt + response])).logits[0, len(prompt) - 1 : -1]
        returns.append(
            reward + beta * guide(torch.distributions.Categorical(logits=logits).entropy()).log().sum().item()
        )
    return statistics.mean(returns)
