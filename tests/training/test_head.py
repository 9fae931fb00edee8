from itertools import product

import pytest
import torch

from sage_ext import head
from sage_ext.head import LogitTransform, entropy_from_logits, log_probs_and_entropy

TRANSFORMS = [LogitTransform(), LogitTransform(0.5, None, 0.7), LogitTransform(2.0, 5.0, 1.3)]


@pytest.fixture(autouse=True)
def several_tiles(monkeypatch):
    monkeypatch.setattr(head, "CPU_TILE", 1)


def plain(hidden, weight, labels, transform):
    logits = hidden @ weight.T * transform.scale
    if transform.soft_cap:
        logits = (logits / transform.soft_cap).tanh() * transform.soft_cap
    policy = torch.distributions.Categorical(logits=logits / transform.temperature)
    return policy.log_prob(labels), policy.entropy()


def values_and_gradients(function, inputs, dtype, trainable, bonus):
    hidden, weight, labels, mix = inputs
    hidden, weight = hidden.to(dtype).clone().requires_grad_(), weight.to(dtype).clone().requires_grad_(trainable)
    log_probs, entropy = function(hidden, weight, labels)
    (log_probs * mix[0] + bonus * entropy * mix[1]).sum().backward()
    return [log_probs, entropy, hidden.grad, *([weight.grad] if trainable else [])]


@pytest.mark.parametrize(("transform", "trainable", "bonus"), list(product(TRANSFORMS, [True, False], [True, False])))
@pytest.mark.parametrize(
    ("dtype", "tolerance"), [(torch.float64, 1e-12), (torch.float32, 1e-5), (torch.bfloat16, 3e-2)]
)
def test_values_and_gradients_match_float64(transform, trainable, bonus, dtype, tolerance):
    torch.manual_seed(0)
    labels = torch.cat([torch.tensor([0, 511, 512, 1299]), torch.randint(1300, (29,))])
    inputs = torch.randn(33, 16).to(dtype), torch.randn(1300, 16).to(dtype), labels, torch.randn(2, 33)
    ours = values_and_gradients(
        lambda *args: log_probs_and_entropy(*args, transform, entropy_gradient=bonus), inputs, dtype, trainable, bonus
    )
    exact = values_and_gradients(lambda *args: plain(*args, transform), inputs, torch.float64, trainable, bonus)
    for value, expected in zip(ours, exact, strict=True):
        assert (value - expected).norm() < tolerance * expected.norm()


def test_a_nearly_certain_token_keeps_its_small_gradient_in_half_precision():
    torch.manual_seed(0)
    weight = torch.randn(1300, 64).bfloat16()
    inputs = weight[:8] * 0.25, weight, torch.arange(8), torch.ones(2, 8)
    ours = values_and_gradients(
        lambda *a: log_probs_and_entropy(*a, TRANSFORMS[0]), inputs, torch.bfloat16, False, False
    )
    exact = values_and_gradients(lambda *a: plain(*a, TRANSFORMS[0]), inputs, torch.float64, False, False)
    assert exact[0].max() > -1e-3
    assert ((ours[2] - exact[2]).norm(dim=1) < 0.1 * exact[2].norm(dim=1)).all()


@pytest.mark.parametrize("trainable", [True, False])
def test_no_tokens_give_no_gradient(trainable):
    """As on a ring attention rank that holds only prompt."""
    inputs = torch.zeros(0, 4), torch.ones(600, 4), torch.zeros(0, dtype=torch.long), torch.zeros(2, 0)
    results = values_and_gradients(
        lambda *a: log_probs_and_entropy(*a, TRANSFORMS[0]), inputs, torch.float32, trainable, False
    )
    assert not any(result.any() for result in results)


def test_entropy_from_logits():
    logits = torch.randn(2, 5, 40) * 30
    torch.testing.assert_close(entropy_from_logits(logits), torch.distributions.Categorical(logits=logits).entropy())
