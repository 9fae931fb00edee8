"""Carries out a plan: OpenRLHF's own `train`, with the hooks attached, on a cluster or on this machine."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from eval_harness.local_ray import no_metadata_queries
from sage_ext.local.console import progress_line, quiet
from sage_ext.local.session import local_cluster, local_imports, local_python
from sage_ext.plan import Plan
from sage_ext.run_folder import locked


def launch(plan: Plan) -> None:
    with locked(plan.folder.path):
        plan.write_files()
        with (_on_this_machine if plan.command.local else _on_cluster)(plan) as script, _hooks(script, plan):
            script["train"](plan.args)


def _hooks(script: dict[str, Any], plan: Plan) -> AbstractContextManager[None]:
    from sage_ext.hooks.attach import attached  # imports OpenRLHF, which --local had to prepare for

    return attached(script, plan.args)


@contextmanager
def _on_cluster(plan: Plan) -> Iterator[dict[str, Any]]:
    with no_metadata_queries():  # where no cluster runs, OpenRLHF starts one
        yield plan.script.load()


@contextmanager
def _on_this_machine(plan: Plan) -> Iterator[dict[str, Any]]:
    with (
        quiet(plan.folder.path / "train.log") as console,
        progress_line(plan.folder, console),
        local_imports(plan.options.actor_gpus),
        local_python() as python,
        local_cluster(python),
    ):
        from sage_ext.local.strategy import local_strategy

        with local_strategy():
            yield plan.script.load()
