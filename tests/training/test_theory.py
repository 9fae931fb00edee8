"""Exact expectations on a policy small enough to enumerate, through OpenRLHF's own estimators and returns."""

from itertools import product
from types import SimpleNamespace

import pytest
import torch

from eval_harness.errors import UserError
from sage_ext import refusals
from sage_ext.guides import Guide
from sage_ext.objectives.kl import forward_kl
from sage_ext.settings import Settings
from tests.training.support import parsed_options, resolved_args

pytestmark = pytest.mark.usefixtures("openrlhf_imports")

POLICY = torch.tensor([0.1, 0.2, 0.3, 0.4]).log()
REFERENCE = torch.tensor([0.3, 0.3, 0.15, 0.25]).log()
LOG_Q = {"branch": torch.full((4,), 1.3).log(), "token": torch.tensor([1.4, 1.0, 0.7, 1.1]).log()}
NONE = torch.zeros(4)


def expected_gradient(loss, log_q):
    """Of a per-token loss at one prefix, over every token that the policy could have sampled."""
    logits = POLICY.clone().requires_grad_()
    log_probs = logits.log_softmax(0)
    return torch.autograd.grad((log_probs.exp().detach() * loss(log_probs, REFERENCE + log_q)).sum(), logits)[0]


def estimator(name, unbiased=False):
    from openrlhf.models.utils import compute_approx_kl

    return lambda log_probs, anchor: compute_approx_kl(log_probs, anchor, kl_estimator=name, unbiased_gradient=unbiased)


@pytest.mark.parametrize(("guide", "name", "unbiased"), list(product(LOG_Q, ["k1", "k2", "k3"], [False, True])))
def test_a_kl_loss_is_refused_exactly_where_the_guide_has_no_effect(guide, name, unbiased):
    loss = estimator(name, unbiased)
    acts = not torch.allclose(expected_gradient(loss, LOG_Q[guide]), expected_gradient(loss, NONE), atol=1e-6)
    table = {"branch": name == "k3" and not unbiased, "token": name != "k1" or unbiased}
    assert acts == table[guide]

    options = parsed_options(
        {"algo.kl.use_loss": True, "algo.kl.estimator": name, "algo.kl.unbiased_gradient": unbiased}
    )
    if acts:
        refusals.check(Settings(guide=guide), options)
    else:
        with pytest.raises(UserError, match="cannot act"):
            refusals.check(Settings(guide=guide), options)


def test_branch_multiplies_the_gradient_of_k3_which_is_that_of_the_forward_kl():
    plain = expected_gradient(estimator("k3"), NONE)
    torch.testing.assert_close(plain, POLICY.exp() - REFERENCE.exp())  # d KL(ref || policy) / d logits
    torch.testing.assert_close(expected_gradient(estimator("k3"), LOG_Q["branch"]), 1.3 * plain)


def test_k2_has_the_gradient_of_the_reverse_kl():
    reverse = POLICY.exp() * (POLICY - REFERENCE - (POLICY.exp() * (POLICY - REFERENCE)).sum())
    torch.testing.assert_close(expected_gradient(estimator("k2"), NONE), reverse)


def test_the_forward_term_has_the_value_of_the_forward_kl_and_the_gradient_of_neither():
    value = (POLICY.exp() * forward_kl(POLICY, REFERENCE)).sum()
    torch.testing.assert_close(value, (REFERENCE.exp() * (REFERENCE - POLICY)).sum())
    for name in ("k2", "k3"):
        assert (expected_gradient(forward_kl, NONE) - expected_gradient(estimator(name), NONE)).abs().max() > 0.05


@pytest.mark.parametrize("name", ["k2", "k3"])
def test_k2_and_k3_in_the_reward_would_penalise_log_q_of_either_sign(name):
    assert (estimator(name)(REFERENCE, REFERENCE + torch.tensor([0.3, -0.3, 0.1, -0.1])) > 0).all()
    with pytest.raises(UserError, match="either sign"):
        refusals.check(Settings(guide="token"), parsed_options({"algo.kl.estimator": name}))


class Enumerable:
    """Answers of two tokens from {0, 1}. Every pair of rollouts goes through the real experience maker, and the
    policy climbs the exact expectation of the resulting update."""

    ANSWERS = torch.tensor(list(product([0, 1], repeat=2)))
    PAIRS = torch.tensor(list(product(range(4), repeat=2)))

    def __init__(self, reference, rewards, q, beta, advantage="rloo"):
        self.reference, self.rewards, self.q, self.beta, self.advantage = reference, rewards, q, beta, advantage

    def log_probs(self, logits):
        """`logits` has a row for the empty prefix and for each first token."""
        table, first, second = logits.log_softmax(1), *self.ANSWERS.T
        return torch.stack([table[0, first], table[1 + first, second]], dim=1)

    def advantages(self, log_probs):
        from openrlhf.trainer.ppo_utils.experience import Experience

        answers = self.PAIRS.flatten()
        ref = self.log_probs(self.reference.log())
        self.policy_group.results = {"forward": log_probs[answers], "take_entropies": torch.zeros(len(answers), 2)}
        self.reference_group.results = {"forward": ref[answers]}
        batch = Experience(
            sequences=torch.zeros(len(answers), 3), action_mask=torch.ones(len(answers), 2),
            prompts=[""] * len(answers),
            rewards=self.rewards[answers], index=list(range(len(answers))),
        )  # fmt: skip
        return self.maker.compute_advantages_and_returns(self.maker.make_experience([batch]))[0].advantages

    def optimum(self):
        from sage_ext.hooks.experience import GuidedExperienceMaker

        flags = {"algo.kl.init_coef": self.beta, "algo.advantage.estimator": self.advantage}
        args = resolved_args(flags | {"rollout.n_samples_per_prompt": 2})
        args.sage = Settings()
        self.policy_group, self.reference_group = _Group(), _Group()
        self.maker = GuidedExperienceMaker(
            self.policy_group, None, None, self.reference_group, SimpleNamespace(value=self.beta),
            SimpleNamespace(args=args), None
        )  # fmt: skip
        self.maker.guide = _Table(values=self.q[self.PAIRS.flatten()].tolist(), q_min=1e-3, q_max=1e6)

        logits = self.reference.log().requires_grad_()
        optimizer = torch.optim.Rprop([logits], lr=0.1, step_sizes=(1e-6, 1))
        for _ in range(120):
            log_probs = self.log_probs(logits)
            chance = log_probs.detach().sum(1).exp()[self.PAIRS].prod(1).repeat_interleave(2)
            gain = (chance[:, None] * self.advantages(log_probs.detach()) * log_probs[self.PAIRS.flatten()]).sum()
            optimizer.zero_grad()
            (-gain).backward()
            optimizer.step()
        return self.log_probs(logits).detach().sum(1).exp()

    def predicted(self):
        weights = self.q.prod(1) * self.log_probs(self.reference.log()).sum(1).exp() * (self.rewards / self.beta).exp()
        return weights / weights.sum()


class _Table(Guide):
    values: list[list[float]]

    def q(self, signals):
        return torch.tensor(self.values)


class _Group:
    """Stands for a group of workers: answers every call with the tensor that was laid ready."""

    def async_run_method(self, method_name, **_):
        return [[self.results[method_name]]]

    async_run_method_batch = async_run_method


@pytest.fixture
def without_ray(monkeypatch):
    monkeypatch.setattr("ray.get", lambda value: value)
    monkeypatch.setattr("ray.put", lambda value: value)


TREE = torch.tensor([[0.7, 0.3], [0.6, 0.4], [0.2, 0.8]])
Q = torch.tensor([[1.2, 0.7], [1.2, 1.4], [0.8, 2.0], [0.8, 1.0]])


@pytest.mark.usefixtures("without_ray")
def test_rloo_with_k1_in_the_reward_settles_at_q_times_reference_times_exp_reward_over_beta():
    problem = {"reference": TREE, "rewards": torch.tensor([0.0, 1.0, 1.0, 0.0]), "q": Q, "beta": 0.8}
    rloo, grpo = Enumerable(**problem), Enumerable(**problem, advantage="group_norm")
    torch.testing.assert_close(rloo.optimum(), rloo.predicted(), atol=1e-3, rtol=0)
    assert (grpo.optimum() - grpo.predicted()).abs().max() > 0.02  # it rescales the reward first


@pytest.mark.usefixtures("without_ray")
def test_a_rare_correct_answer_crosses_a_support_threshold_only_with_a_large_q():
    rare = {"reference": torch.tensor([[0.999, 0.001], [0.5, 0.5], [0.9, 0.1]]), "beta": 0.5}
    rewards, threshold = torch.tensor([1.0, 0.0, 0.0, 1.0]), 0.05
    large = torch.ones(4, 2)
    large[3, 1] = 1000

    assert Enumerable(**rare, rewards=rewards, q=torch.ones(4, 2)).optimum()[3] < threshold / 100
    assert Enumerable(**rare, rewards=rewards, q=large).optimum()[3] > threshold
