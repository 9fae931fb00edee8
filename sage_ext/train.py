"""`sage-train`: a drop-in for `python -m openrlhf.cli.train_ppo_ray`."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from eval_harness.errors import command_exit_codes
from sage_ext import command_line
from sage_ext.hooks.release import installed_package
from sage_ext.settings import Settings

if TYPE_CHECKING:
    from sage_ext.plan import Plan

DESCRIPTION = "Train with OpenRLHF, its KL anchor reshaped by a guide. Every other flag goes to OpenRLHF."
GUIDE_FLAGS = """
the guide's own flags:
  every guide  --sage.q_min 0.6  --sage.q_max 1.4
  branch       --sage.gamma 0.3  --sage.tau 1.2
  token        --sage.alpha 0.3:0.1  --sage.sigma 0.25:0.1  --sage.surprisal policy  --sage.scaling min-max
  random       --sage.eps 0.1:0  --sage.sigma 0.15:0.05
  schedules    --sage.cycles 8  --sage.peak_decay 0.9
  rare         --sage.strength 0.5  --sage.q_max 8
  teacher      --sage.teacher MODEL  --sage.strength 0.5

imitation phases, which any of these turns on:
  --sage.sps.trigger schedule|entropy  --sage.sps.every 10  --sage.sps.entropy_drop 0.1  --sage.sps.batches 2
  --sage.sps.lr LR  --sage.sps.keep correct|all  --sage.sps.buffer 2048"""


def plan(argv: Sequence[str] | None = None, script: str | None = None) -> "Plan":
    """Check `sage-train`'s flags. `script` is a checkout's train_ppo_ray.py, to use instead of the installed one."""
    flags = "".join(f"  --sage.{name:<16}{Settings.model_fields[name].description}\n" for name in Settings.flag_names())
    command = command_line.parse(command_line.parser("sage-train", DESCRIPTION, f"method:\n{flags}{GUIDE_FLAGS}"), argv)

    script_path = Path(script).resolve() if script else installed_package() / "cli" / "train_ppo_ray.py"
    from sage_ext.plan import Plan  # takes seconds, which --help should not wait for

    return Plan.of(command, script_path)


def train(argv: Sequence[str] | None = None, script: str | None = None) -> None:
    """Do what `sage-train` does with these flags."""
    planned = plan(argv, script)
    if planned.command.dry_run:
        print(shlex.join(planned.described()).replace(" --", "\n--"))
    else:
        from sage_ext.launch import launch

        launch(planned)


def main(script: str | None = None) -> None:
    with command_exit_codes():
        train(script=script)


if __name__ == "__main__":
    main()
