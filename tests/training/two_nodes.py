"""`two_nodes.py COMMAND...` runs a command beside a Ray cluster of two nodes, each with one GPU that is really a CPU.

It leaves the nodes running, so it belongs inside `run_isolated`.
"""

import os
import shlex
import subprocess
import sys
from pathlib import Path

from sage_ext.local.session import local_imports, local_python
from tests.isolation import HOST

START = [sys.executable, "-m", "eval_harness.ray_cli", "start", "--num-gpus=1", "--num-cpus=2"]
SECOND_PORTS = ["--dashboard-agent-listen-port=0", "--min-worker-port=20000", "--max-worker-port=20999"]

with local_imports(), local_python() as python:
    entry = Path.home() / "sage-train"
    entry.write_text(f'#!/bin/sh\nexec {shlex.join([*python, str(Path(__file__).with_name("without_gpus.py"))])} "$@"')
    entry.chmod(0o755)
    os.environ["PATH"] = os.pathsep.join([str(entry.parent), os.environ["PATH"]])
    subprocess.run([*START, "--head"], check=True)
    subprocess.run([*START, f"--address={HOST}:6379", *SECOND_PORTS], check=True)
    subprocess.run(sys.argv[1:], env=os.environ | {"RAY_ADDRESS": "http://127.0.0.1:8265"}, check=True)
