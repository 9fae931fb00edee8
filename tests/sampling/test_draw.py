from collections import Counter

import numpy as np
import pytest
import torch
from scipy.stats import kstest

from eval_harness.errors import UserError
from eval_harness.sampling.draw import draw, token_weights, uniforms
from eval_harness.sampling.seeds import sample_seed
from eval_harness.sampling.settings import SamplingSettings
from tests.sampling.checks import fit, warp


@pytest.mark.parametrize(
    "options",
    [{}, {"top_p": 1}, {"top_p": 0.01}, {"top_k": 7}, {"top_k": 10**6}, {"min_p": 0.1, "top_k": 30, "top_p": 0.7}],
    ids=str,
)
def test_weights_equal_those_of_transformers_own_processors(options):
    # From flat to peaked, so that the nucleus lies beyond each of the widths that are searched, and within the first.
    logits = torch.randn(40, 3000, generator=torch.manual_seed(0)) * torch.logspace(-1, 1, 40)[:, None]
    settings = SamplingSettings(**options)
    weights = token_weights(logits, settings)
    torch.testing.assert_close(weights / weights.sum(-1, keepdim=True), warp(logits, settings))


@pytest.mark.parametrize("vocabulary", [61, 96, 512])
def test_draws_fit_the_distribution_and_report_its_logprobs(vocabulary):
    logits, settings = torch.randn(1, vocabulary, generator=torch.manual_seed(0)), SamplingSettings(temperature=1)
    exact = warp(logits.double(), settings)[0]
    uniform = uniforms(np.arange(20_000, dtype=np.uint64), np.zeros(20_000, dtype=np.uint64))
    tokens, logprobs = draw(logits.expand(20_000, -1), uniform, settings)
    assert fit(Counter(tokens), {token: p for token, p in enumerate(exact.tolist()) if p}) > 1e-3
    np.testing.assert_allclose(logprobs, exact[tokens].log(), atol=1e-5)


def test_the_ends_of_the_unit_interval_never_pick_a_cut_token():
    logits = torch.full((2, 512), -20.0)
    logits[:, [100, 300]] = 0
    assert draw(logits, np.array([0, 1 - 2.0**-53]), SamplingSettings())[0] == [100, 300]


def test_neighbouring_seeds_and_steps_share_nothing():
    seeds, steps = (grid.ravel().astype(np.uint64) for grid in np.mgrid[:200, :200])
    numbers = uniforms(seeds, steps)
    assert len(set(numbers)) == len(numbers)
    assert kstest(numbers, "uniform").pvalue > 1e-3
    for lag in (1, 199, 200):
        assert abs(np.corrcoef(numbers[:-lag], numbers[lag:])[0, 1]) < 0.02


def test_sample_seeds_differ_in_every_argument_and_fit_a_server():
    seeds = {sample_seed(run, name, problem, i) for run in (0, 1) for name in "ab" for problem in "12" for i in (0, 1)}
    assert len(seeds) == 16
    assert all(0 <= seed < 2**63 for seed in seeds)
    assert sample_seed(0, "a1", "2", 0) != sample_seed(0, "a", "12", 0)


@pytest.mark.parametrize("temperature", [0, 1])
def test_nan_logits_are_refused(temperature):
    with pytest.raises(UserError, match="NaN"):
        draw(torch.tensor([[0.0, torch.nan]]), np.zeros(1), SamplingSettings(temperature=temperature))


def test_drawing_a_few_rows_at_a_time_changes_nothing(monkeypatch):
    logits, uniform = torch.randn(7, 512, generator=torch.Generator().manual_seed(0)), np.linspace(0, 0.99, 7)
    at_once = draw(logits, uniform, SamplingSettings())
    monkeypatch.setattr("eval_harness.sampling.draw.CPU_LOGITS", 3 * 512)
    tokens, logprobs = draw(logits, uniform, SamplingSettings())
    assert (tokens, logprobs) == (at_once[0], pytest.approx(at_once[1]))
