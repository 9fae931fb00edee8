"""Keeps a run from continuing another one's checkpoints, or overwriting its model, unnoticed."""

import json
import sys
from pathlib import Path

from eval_harness.errors import UserError
from sage_ext.hooks.release import Options
from sage_ext.run_folder import RunFolder
from sage_ext.settings import Settings

HARMLESS = ("accept_changes", "stock")


def check(settings: Settings, options: Options) -> None:
    resume = options.flag("resume")
    if not checkpoint_step(options):
        if RunFolder(Path(options.output_dir)).holds_model:
            flag = options.flag("output_dir")
            raise UserError(f"{options.output_dir} holds a model already. Choose another {flag}, or delete it.")
        if options.resume:
            print(
                f"{resume}: {options.checkpoint_dir} holds no checkpoint, so the run starts at step 0", file=sys.stderr
            )
        return
    if not options.resume:
        raise UserError(
            f"{options.checkpoint_dir} holds another run's checkpoints. Add {resume} to continue that run, or choose "
            f"another {options.flag('checkpoint_dir')}."
        )

    path = _settings_file(options)
    before, now = json.loads(path.read_text()) if path.exists() else Settings().as_flags(), settings.as_flags()
    changes = "; ".join(
        f"--sage.{name} was {before.get(name)}, is {now.get(name)}"
        for name in before | now
        if name not in HARMLESS and before.get(name, _default(name)) != now.get(name)
    )
    if changes and not settings.accept_changes:
        raise UserError(
            f"the checkpoint in {options.checkpoint_dir} was trained with other settings: {changes}. "
            "Restore them, or add --sage.accept_changes."
        )
    if changes:
        print(f"resuming with other settings: {changes}", file=sys.stderr)


def remember(settings: Settings, options: Options) -> None:
    if options.checkpoint_every > 0 or options.eval_dataset or checkpoint_step(options):
        path = _settings_file(options)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(settings.as_flags(), indent=2))


def checkpoint_step(options: Options) -> int:
    """The step of the checkpoint that OpenRLHF would load, or 0."""
    latest = Path(options.checkpoint_dir, "_actor", "latest")
    return int(latest.read_text().rpartition("global_step")[2]) if latest.exists() else 0


def _settings_file(options: Options) -> Path:
    return Path(options.checkpoint_dir, "sage.json")


def _default(name: str) -> object:
    """A setting added since the checkpoint was written had its default then."""
    return Settings().as_flags().get(name)
