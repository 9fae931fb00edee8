"""Each supported OpenRLHF release, by both ways in. The older ones run on this environment's libraries."""

import os
import shutil
import subprocess
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path

import pytest

from sage_ext.command_line import to_argv
from sage_ext.hooks.release import installed_package
from tests.training import oracle
from tests.training.batch import PROMPTS, ROLLOUTS
from tests.training.oracle import Method
from tests.training.support import (
    GRPO,
    HERE,
    KL_LOSS,
    KL_REWARD,
    LEARNING_RATE,
    SAMPLES,
    SCRIPTED,
    Trainer,
    assert_same_update,
    distance,
)

RELEASES = ["0.9.10", "0.10.4", "0.11.2"]
SCRIPT = Path("openrlhf/cli/train_ppo_ray.py")
NEW_MODULE, PATCHED = ("-m", "sage_ext.train"), ("-m", "openrlhf.cli.train_ppo_ray")

TEMPERATURE = 0.8
GUIDED = {"sage.guide": "branch", "rollout.temperature": TEMPERATURE}
AS_LOSS = GRPO | KL_LOSS, Method(beta=0.5, temperature=TEMPERATURE)
IN_REWARD = (
    KL_REWARD | {"algo.advantage.estimator": "rloo"},
    Method(oracle.rloo, beta=0.5, kl_loss=None, temperature=TEMPERATURE),
)
FLAT = {
    "rollout.temperature": "temperature",
    "train.agent_func_path": "agent_func_path",
    "algo.advantage.estimator": "advantage_estimator",
    "algo.kl.init_coef": "init_kl_coef",
    "algo.kl.use_loss": "use_kl_loss",
    "algo.kl.estimator": "kl_estimator",
}


@dataclass
class FlatTrainer(Trainer):
    """Spells the flags as 0.9 does."""

    def argv(self, *flags, out):
        merged = {
            "local": True,
            "pretrain": self.model,
            "prompt_data": self.problems,
            "save_path": out,
            "ckpt_path": out / "checkpoints",
            "max_len": 32,
            "max_new_tokens": 8,
            "rollout_batch_size": len(PROMPTS),
            "n_samples_per_prompt": ROLLOUTS,
            "micro_rollout_batch_size": 4,
            "train_batch_size": SAMPLES,
            "micro_train_batch_size": SAMPLES,  # 0.9 averages the micro-batches' means, so make one
            "num_episodes": 3,
            "actor_learning_rate": LEARNING_RATE,
            "lr_scheduler": "constant",
            # Adam's eps is fixed at 1e-8. Gradients clipped to that norm meet it as the oracle's meet its eps of 1.
            "max_norm": 1e-8,
            "sage.prompt": "raw",
        }
        for more in flags:
            merged |= {FLAT.get(name, name): value for name, value in more.items()}
        return to_argv(merged)


@pytest.fixture
def checkout(release, tmp_path):
    """A copy of the release's published source."""
    if release == version("openrlhf"):
        package = installed_package()
    elif folder := os.environ.get("SAGE_TEST_RELEASES"):
        package = Path(folder, release, "openrlhf")
    else:
        pytest.skip("set SAGE_TEST_RELEASES to a folder with VERSION/openrlhf for each older release")
    shutil.copytree(package, tmp_path / "checkout" / "openrlhf")
    subprocess.run(["git", "init", "--quiet"], cwd=tmp_path / "checkout", check=True)
    return tmp_path / "checkout"


def apply_patch(checkout, release, command=("git", "apply")):
    patch = HERE.parents[1] / "patches" / f"openrlhf-{release}.patch"
    subprocess.run(command, input=patch.read_bytes(), cwd=checkout, check=True)


def importing_from(checkout, trainer):
    return {"PYTHONPATH": os.pathsep.join([str(checkout), trainer.environment["PYTHONPATH"]])}


def sources(checkout):
    return {path: path.read_bytes() for path in (checkout / "openrlhf").rglob("*") if path.is_file()}


@pytest.mark.parametrize("command", [["git", "apply"], ["patch", "-p1", "--fuzz=0"]], ids=["git", "patch"])
@pytest.mark.parametrize("release", RELEASES)
def test_the_patch_only_adds_a_few_lines_and_reverts(release, checkout, command):
    published = sources(checkout)
    apply_patch(checkout, release, command)
    patched = sources(checkout)
    assert [path for path in patched if patched[path] != published.get(path)] == [checkout / SCRIPT]
    added = patched[checkout / SCRIPT].removesuffix(published[checkout / SCRIPT])
    assert len(added.splitlines()) == 5

    apply_patch(checkout, release, [*command, "-R"])
    assert sources(checkout) == published


@pytest.mark.parametrize(
    ("release", "entry", "placement"),
    [
        pytest.param("0.9.10", NEW_MODULE, AS_LOSS, id="0.9.10, new module, kl loss"),
        pytest.param("0.9.10", PATCHED, IN_REWARD, id="0.9.10, patched, kl in the reward"),
        pytest.param("0.10.4", NEW_MODULE, IN_REWARD, id="0.10.4, new module, kl in the reward"),
        pytest.param("0.10.4", PATCHED, AS_LOSS, id="0.10.4, patched, kl loss"),
        pytest.param("0.11.2", NEW_MODULE, AS_LOSS, id="0.11.2, new module, kl loss"),
        pytest.param("0.11.2", PATCHED, IN_REWARD, id="0.11.2, patched, kl in the reward"),
    ],
)
def test_a_guided_update_is_the_predicted_one(trainer, release, checkout, entry, placement):
    flags, unguided = placement
    if entry == PATCHED:
        apply_patch(checkout, release)
    if release == "0.9.10":
        trainer = FlatTrainer(**vars(trainer))
    # Only the checkout's actor says this, so the log shows that the workers ran it and not the installed one.
    with (checkout / "openrlhf/trainer/ray/ppo_actor.py").open("a") as actor:
        actor.write(f"\nActorPPOTrainer.__new__ = lambda cls, *_, **__: print('of {release}') or object.__new__(cls)\n")

    run = trainer(SCRIPTED, GUIDED, flags, entry=entry, environment=importing_from(checkout, trainer))

    assert f"of {release}" in run.log
    assert "guide Branch" in run.log
    predicted = oracle.train(trainer.model, replace(unguided, guide=oracle.branch))
    assert_same_update(run.weights, predicted, trainer.model)
    assert distance(run.weights, oracle.train(trainer.model, unguided)) > 20 * distance(run.weights, predicted)


@pytest.mark.parametrize("release", ["0.11.2"])
@pytest.mark.parametrize("entry", [NEW_MODULE, PATCHED], ids=["new module", "patched"])
def test_a_fork_without_a_seam_is_refused_by_name(trainer, release, checkout, entry):
    apply_patch(checkout, release)
    actor = checkout / "openrlhf/trainer/ray/ppo_actor.py"
    actor.write_text(actor.read_text().replace("training_step", "update"))

    run = trainer(GUIDED, KL_LOSS, check=False, entry=entry, environment=importing_from(checkout, trainer))

    assert run.status == 2
    assert f"cannot be hooked: {actor} has no training_step" in run.console
    assert "Traceback" not in run.console
    assert not any(run.folder.iterdir())
