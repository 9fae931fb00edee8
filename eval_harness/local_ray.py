"""A private Ray on loopback that contacts nothing outside and leaves no process behind."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any
from unittest import mock

import psutil

from eval_harness.errors import require

LOOPBACK_ENV = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # otherwise Ray rewrites 127.0.0.1 to the host's address
    "RAY_USAGE_STATS_ENABLED": "0",
    "VLLM_NO_USAGE_STATS": "1",
}


@contextmanager
def local_ray(**init_options: Any) -> Iterator[None]:
    """Run the block on a new one-node Ray. `init_options` go to `ray.init`."""
    require("ray", "ray")
    with mock.patch.dict(os.environ, LOOPBACK_ENV):
        import ray
        from ray._private import node, ray_constants

        before = set(psutil.Process().children())
        started: set[psutil.Process] = set()
        try:
            # Ray's API server queries cloud metadata addresses even with the dashboard and usage statistics
            # off. Actors and tasks do not need it, so it is never started.
            with (
                mock.patch.object(node.Node, "start_api_server"),
                mock.patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),  # read when Ray was first imported
            ):
                try:
                    ray.init(address="local", include_dashboard=False, **init_options)
                finally:
                    started = set(psutil.Process().children()) - before
            yield
        finally:
            family = _with_descendants(started)
            ray.shutdown()
            _kill(family)


def _with_descendants(processes: set[psutil.Process]) -> set[psutil.Process]:
    family = set(processes)
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            family.update(process.children(recursive=True))
    return family


def _kill(processes: set[psutil.Process]) -> None:
    """End what `ray.shutdown` leaves: workers in the middle of a call, and their children."""
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    psutil.wait_procs(processes, timeout=1)
