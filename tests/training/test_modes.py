"""OpenRLHF's modes with a guide, several in each run, since a run takes ten seconds."""

import json
import time

import pytest

from eval_harness.runner import evaluate
from sage_ext.run_folder import RunFolder
from tests.training import oracle
from tests.training.oracle import Method
from tests.training.support import GRPO, KL_LOSS, KL_REWARD, SAMPLED, SCRIPTED, assert_same_update, save_tiny_model

BRANCH = {"sage.guide": "branch"}
LORA = {"ds.lora.rank": 4, "actor.adam.lr": 0.02, "actor.adam.eps": 1e-8}
# OpenRLHF then logs the share of tokens whose probability under the engine is not the actor's, to within 0.01%.
COMPARE_WITH_ENGINE = {
    "algo.advantage.is_correction_level": "token",
    "algo.advantage.is_correction_threshold": [0.9999, 1.0001],
}


def test_gspo_with_gradient_checkpointing_and_an_average_of_weights(trainer):
    flags = {"actor.policy_loss_type": "gspo", "actor.gradient_checkpointing_enable": True, "train.max_epochs": 2}
    run = trainer(
        SCRIPTED,
        KL_LOSS,
        BRANCH,
        flags,
        {"algo.advantage.estimator": "dr_grpo"},
        {"train.enable_ema": True, "train.ema_beta": 0},
    )
    method = Method(oracle.centred, 0.5, guide=oracle.branch, policy_by_sequence=True, sequence_ratio=True, epochs=2)
    assert_same_update(run.weights, oracle.train(trainer.model, method), trainer.model)


@pytest.mark.parametrize(
    ("estimator", "mode"),
    [
        ("reinforce", {"train.async_enable": True, "train.partial_rollout_enable": True, "algo.advantage.gamma": 0.9}),
        (
            "reinforce_baseline",
            {"train.colocate_all": True, "vllm.enable_sleep": True, "vllm.enable_prefix_caching": True},
        ),
        ("flash_reinforce", {"train.colocate_actor_ref": True, "ds.packing_samples": True}),
    ],
)
def test_sampled_rollouts_with_evaluation_and_an_adaptive_beta(trainer, estimator, mode):
    evaluation = {"eval.dataset": trainer.problems, "eval.steps": 2, "ckpt.best_metric_key": "none"}
    adaptive = {"algo.kl.target": 0.01, "algo.kl.horizon": 16, "algo.advantage.estimator": estimator}
    run = trainer(SAMPLED, KL_REWARD, BRANCH, mode, evaluation, adaptive, {"train.num_episodes": 5})

    assert len(run.series("sage/q_mean")) == 5
    assert all(q > 1 for q in run.series("sage/q_mean"))
    assert len(run.series("eval_problems_pass1")) == 2
    assert 0 < run.series("reward")[0] < 1
    assert max(run.series("eval_problems_pass1")) > 0
    # At the first step the policy is the reference: the true KL, which beta adapts to, is 0 and the shaped one is not.
    assert run.series("kl")[0] == pytest.approx(0, abs=1e-5)
    assert run.series("sage/shaped_kl")[0] < -0.01


@pytest.mark.parametrize("zero", [{}, {"ds.zero_stage": 3, "actor.num_gpus_per_node": 2}], ids=["zero-2", "zero-3"])
def test_after_lora_updates_the_engine_samples_from_the_actor(trainer, tmp_path, zero):
    # Large enough for ZeRO-3 to shard it, and for the harness's sampler to want to repack it.
    wide = {
        "actor.model_name_or_path": save_tiny_model(tmp_path / "wide", intermediate_size=4096, initializer_range=0.1)
    }
    run = trainer(SAMPLED, GRPO, KL_LOSS, BRANCH, LORA, COMPARE_WITH_ENGINE, zero, wide, {"sage.min_p": 0})
    assert run.series("sage/true_kl")[-1] > 0.01
    assert run.series("is_filter_ratio") == [0, 0, 0]

    samples = evaluate(
        str(run.folder), [str(trainer.problems)], 2, tmp_path / "samples", prompt="raw", max_tokens=4, backend="hf"
    )
    assert len(samples.verdicts()) == 8


def test_every_saving_together_gives_the_stock_path(trainer):
    flags = GRPO | KL_LOSS | BRANCH | {"ds.lora.rank": 4, "train.micro_batch_size": 16, "train.num_episodes": 8}
    lean, stock = trainer(SCRIPTED, flags), trainer(SCRIPTED, flags, {"sage.stock": True})

    assert "savings: fused head, shared prefixes, no old-log-prob pass" in lean.log
    assert "savings: none" in stock.log
    assert "ReferenceModelActor" in stock.log
    assert "ReferenceModelActor" not in lean.log
    for name in ("policy_loss", "kl", "sage/entropy", "actor_grad_norm"):
        assert lean.series(name) == pytest.approx(stock.series(name), rel=1e-3, abs=1e-6), name
    for name, weight in stock.weights.items():
        assert (lean.weights[name] - weight).norm() < 1e-3 * weight.norm(), name


def test_a_killed_run_resumes_as_if_left_alone(trainer):
    guide = {
        "sage.guide": "token",
        "sage.sps.every": 3,
        "sage.sps.batches": 1,
        "sage.sps.keep": "all",
        "sage.sps.buffer": 16,
    }
    flags = (
        SCRIPTED | GRPO | KL_LOSS | guide | {"train.num_episodes": 12, "ckpt.save_steps": 2, "ckpt.load_enable": True}
    )
    left_alone = trainer(flags)

    out = trainer.new_folder("run")
    process = trainer.start(trainer.argv(flags, out=out))
    while len(RunFolder(out).metrics()) < 5:
        assert process.poll() is None, process.stdout.read()
        time.sleep(0.01)
    process.kill()
    process.communicate()
    time.sleep(1)
    assert not RunFolder(out).holds_model

    changed = trainer(flags, {"sage.alpha": 0.2}, out=out, check=False)
    assert changed.status == 2
    assert "--sage.alpha was 0.3:0.1, is 0.2:0.2" in changed.console

    resumed = trainer(flags, out=out)
    assert "Loading the checkpoint" in resumed.log
    assert resumed.series("step") == list(range(1, 13))
    for name in ("sage/q_mean", "sage/q_clamped", "sage/sps_batches"):
        assert resumed.series(name) == pytest.approx(left_alone.series(name), rel=1e-3), name
    assert_same_update(resumed.weights, left_alone.weights, trainer.model)
    assert json.loads((RunFolder(out).path / "run.json").read_text())["versions"]["openrlhf"] == "0.11.2"


def test_rollouts_saved_up_by_a_frozen_actor_are_not_taken_for_on_policy(trainer):
    run = trainer(SCRIPTED, KL_LOSS, BRANCH, {"critic.freezing_steps": 1})
    assert run.series("ppo_clip_ratio")[0] > 0


def test_a_last_rollout_too_short_for_the_ranks_is_skipped(trainer):
    sizes = {
        "rollout.batch_size": 3,
        "rollout.micro_batch_size": 6,
        "train.batch_size": 12,
        "train.micro_batch_size": 6,
    }
    run = trainer(SCRIPTED, GRPO, sizes, {"actor.num_gpus_per_node": 2, "algo.kl.init_coef": 0})
    assert run.series("sage/skipped_samples") == [4] * 3
    assert len(run.series("policy_loss")) == 3
    assert RunFolder(run.folder).holds_model
