"""Exact distributions by transformers' own forward pass and logits processors, and a test of fit."""

import torch
from scipy.stats import chisquare
from transformers import MinPLogitsWarper, TemperatureLogitsWarper, TopKLogitsWarper, TopPLogitsWarper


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
