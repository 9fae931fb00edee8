"""`probe.py STARTER FILE` starts a head node, uses it, and writes down what it saw."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, nullcontext
from pathlib import Path
from unittest import mock

import psutil
import ray
import requests

from eval_harness import local_ray


@contextmanager
def unguarded():
    with mock.patch.object(local_ray, "no_metadata_queries", nullcontext), local_ray.local_ray(num_cpus=1):
        yield


@contextmanager
def ray_cli():
    subprocess.run([sys.executable, "-m", "eval_harness.ray_cli", "start", "--head", "--num-cpus=1"], check=True)
    with ray.init(address="auto"):
        yield


@ray.remote
class Worker:
    def start_child(self):
        self.child = subprocess.Popen(["sleep", "600"], start_new_session=True)

    def stay_busy(self):
        time.sleep(600)


def wait_for_usage_module():
    """The API server logs this right after the place where it asks. Without such a server, there is no log."""
    log = Path(os.environ["RAY_TMPDIR"], "ray/session_latest/logs/dashboard.log")
    while log.exists() and "Usage reporting is disabled" not in log.read_text():
        time.sleep(0.1)


if __name__ == "__main__":
    assert [name for _, name in socket.if_nameindex()] == ["lo"]
    assert requests.Session.send.__name__ == "record_request"
    before = set(psutil.process_iter())
    starter = {"local_ray": lambda: local_ray.local_ray(num_cpus=1), "ray_cli": ray_cli, "unguarded": unguarded}
    with starter[sys.argv[1]]():
        worker = Worker.remote()
        ray.get(worker.start_child.remote())
        worker.stay_busy.remote()
        wait_for_usage_module()
        listening = [each.laddr.ip for each in psutil.net_connections() if each.status == psutil.CONN_LISTEN]
    alive = [each for each in psutil.process_iter(["status", "cmdline"]) if each.info["status"] != "zombie"]
    seen = {
        "listening": listening,
        "left": [each.info["cmdline"] for each in alive if each not in before],
        "home": [path.name for path in Path.home().iterdir()],
    }
    Path(sys.argv[2]).write_text(json.dumps(seen))
