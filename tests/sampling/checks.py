"""Exact distributions by transformers' own forward pass and logits processors, and a test of fit."""

import torch
from scipy.stats import chisquare
from transformers import MinPLogitsWarper, TemperatureLogitsWarper, TopKLogitsWarper, TopPLogitsWarper

from eval_harness.sampling.backend import Request


def texts(backend, prompt, seeds, settings):
    completions = backend.complete([Request(seed, prompt, seed) for seed in seeds], settings)
    return [completion.text for completion in sorted(completions, key=lambda completion: completion.key)]


def warp(logits, settings):
    """The sampling distribution [rows, vocabulary]."""
    warpers = [
        TemperatureLogitsWarper(float(settings.temperature)),
        MinPLogitsWarper(settings.min_p),
        TopKLogitsWarper(settings.top_k or logits.shape[-1]),
        TopPLogitsWarper(settings.top_p),
    ]
    for warper in warpers:
        logits = warper(None, logits)
    return logits.softmax(-1)


@torch.no_grad()
def reference_probabilities(model, ids, settings):
    """The probability of each token that can follow `ids`."""
    probabilities = warp(model(torch.tensor([ids]), use_cache=False).logits[:, -1].double(), settings)[0]
    return {token: probability for token, probability in enumerate(probabilities.tolist()) if probability}


def fit(counts, probabilities):
    """The p-value of a chi-squared test, with rare outcomes pooled. It is 0 if an impossible outcome came up."""
    if counts.keys() - probabilities.keys():
        return 0.0
    total = counts.total()
    common = [outcome for outcome, probability in probabilities.items() if probability * total >= 5]
    observed, expected = [counts[outcome] for outcome in common], [probabilities[outcome] * total for outcome in common]
    if len(common) < len(probabilities):
        observed.append(total - sum(observed))
        expected.append(total - sum(expected))
    return chisquare(observed, expected).pvalue


@torch.no_grad()
def logprob_error(model, requests, completions):
    """The largest gap between reported log-probs (at temperature 1, uncut) and those of an uncached forward pass."""
    gaps = []
    for request, completion in zip(requests, completions, strict=True):
        ids = torch.tensor([[*request.prompt_ids, *completion.token_ids]])
        logits = model(ids[:, :-1], use_cache=False).logits[0, len(request.prompt_ids) - 1 :]
        exact = logits.float().log_softmax(-1).gather(-1, torch.tensor(completion.token_ids)[:, None])[:, 0]
        gaps.append((exact - torch.tensor(completion.logprobs)).abs().max())
    return torch.stack(gaps).max().item()
