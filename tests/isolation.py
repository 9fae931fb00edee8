"""Runs a command where it can reach nothing outside, sees only its own processes, and cannot leave one behind."""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

ROOT = Path(__file__).parents[1]
HOST = "192.0.2.1"  # reserved for examples. It is on the loopback device, and Ray takes it for the machine's address
UNSHARE = ["unshare", "--user", "--map-root-user", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
NETWORK = f"ip link set lo up && ip address add {HOST}/32 dev lo && ip route add default dev lo src {HOST}"
ISOLATED = [*UNSHARE, "sh", "-c", f'{NETWORK} && "$@"; exit', "isolated"]


def run_isolated(*command, environment, timeout=600):
    """Gives the command's output. Skips the test where namespaces cannot be made."""
    if subprocess.run(["env", *ISOLATED, "true"], capture_output=True).returncode:
        pytest.skip("cannot make a loopback-only network namespace with unshare and ip")
    with TemporaryDirectory(prefix="sage-") as folder:  # short, as the paths of Ray's sockets must be
        private = {"RAY_TMPDIR": folder, "HOME": folder, "no_proxy": "*"}
        path = {"PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])}
        finished = subprocess.run(
            [*ISOLATED, *map(str, command)],
            env=environment | private | path,
            cwd=ROOT,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=timeout,
        )
    assert finished.returncode == 0, finished.stdout
    return finished.stdout
