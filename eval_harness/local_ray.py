"""A private Ray on loopback that contacts nothing outside and leaves no process behind."""

import os
import signal
import site
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from unittest import mock

import psutil

from eval_harness.errors import require

PRIVATE_RAY = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # otherwise Ray rewrites 127.0.0.1 to the host's address
    "RAY_USAGE_STATS_ENABLED": "0",
    "VLLM_NO_USAGE_STATS": "1",
    # So that Ray's agents end with a killed node, and not a minute later.
    "RAY_enable_pipe_based_agent_to_parent_health_check": "1",
    "RAY_gcs_rpc_server_reconnect_timeout_s": "5",
    # With no dashboard, nothing would read these.
    "RAY_enable_metrics_collection": "0",
    "RAY_task_events_report_interval_ms": "0",
}


@contextmanager
def no_metadata_queries() -> Iterator[None]:
    """A head node started within the block does not ask cloud metadata addresses where it runs.

    Ray's API server asks, even with the dashboard and usage statistics off, unless it finds a cluster configuration
    in its home folder. With no dashboard nothing needs that server; otherwise it alone gets a home with one.
    """
    from ray._private.node import Node

    start = Node.start_api_server

    def start_quietly(node: Any, *, include_dashboard: bool | None, **options: Any) -> None:
        if include_dashboard is not False:
            home = Path(node.get_session_dir_path())
            (home / "ray_bootstrap_config.yaml").write_text("{}")
            with mock.patch.dict(os.environ, HOME=str(home), PYTHONUSERBASE=site.getuserbase()):
                start(node, include_dashboard=include_dashboard, **options)

    with mock.patch.object(Node, "start_api_server", start_quietly):
        yield


@contextmanager
def local_ray(**init_options: Any) -> Iterator[None]:
    """Run the block on a new one-node Ray. `init_options` go to `ray.init`."""
    require("ray", "ray")
    with mock.patch.dict(os.environ, PRIVATE_RAY):
        import ray
        from ray._private import ray_constants, utils

        before = set(psutil.Process().children())
        started: set[psutil.Process] = set()
        try:
            with (
                _interrupt_deferred(),
                no_metadata_queries(),
                # Ray read the loopback setting when it was first imported, which may have been before now.
                mock.patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
                # The node's agent then skips the dashboard's modules. Ray gives it 15 s, which a busy machine misses.
                mock.patch.object(utils, "get_dashboard_dependency_error", ImportError),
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


@contextmanager
def _interrupt_deferred() -> Iterator[None]:
    """Ctrl-C in the middle of `ray.init` would crash the process."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    pressed = threading.Event()
    handler = signal.signal(signal.SIGINT, lambda *_: pressed.set())
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if pressed.is_set():
            signal.raise_signal(signal.SIGINT)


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
