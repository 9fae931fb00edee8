"""`sage-eval`. Each command is a module here, and imports what it needs only when it runs."""

from importlib import import_module
from typing import Any

import click

from eval_harness.errors import command_exit_codes

COMMANDS = ("run", "import", "merge", "report", "grade", "patterns", "tasks")


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"{__name__}.{cmd_name}_command").command if cmd_name in COMMANDS else None

    def invoke(self, ctx: click.Context) -> Any:
        with command_exit_codes():
            return super().invoke(ctx)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="sage-rlvr")
def main() -> None:
    """Sample a model many times a problem, grade the samples, and compare runs."""
