"""A process that imports OpenRLHF's libraries once, and forks a copy of itself for each worker.

Importing takes some ten seconds a process, and a run has five. `fork_client.py` is the other end.
"""

import gc
import json
import os
import runpy
import signal
import socket
import subprocess
import sys
import threading
import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock

ADDRESS = "SAGE_FORK_SERVER"
# Not Ray, nor anything that imports it: it reads a worker's identity from the environment when it is loaded.
PRELOADED = (
    "torch",
    "transformers.trainer",
    "transformers.models.llama.modeling_llama",
    "deepspeed",
    "peft",
    "datasets",
    "torchdata.stateful_dataloader",
    "aiohttp",
    "eval_harness.sampling.hf",
)


@contextmanager
def warm_python() -> Iterator[list[str]]:
    """Gives a command that runs a script, or `-m MODULE`, as `python` would. Nested blocks share one server."""
    client = [sys.executable, "-IS", str(Path(__file__).with_name("fork_client.py"))]
    if ADDRESS in os.environ:
        yield [*client, os.environ[ADDRESS]]
        return
    with TemporaryDirectory(prefix="sage-") as folder, socket.socket(socket.AF_UNIX) as listener:
        address = str(Path(folder, "fork"))
        listener.bind(address)
        listener.listen(64)  # clients queue here while the server imports
        server = subprocess.Popen(
            [sys.executable, "-m", __name__, str(listener.fileno())],
            env=os.environ | {"TQDM_DISABLE": "1"},  # the copies write to logs, and tqdm reads this when imported
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            pass_fds=[listener.fileno()],
            process_group=0,
        )
        listener.close()
        try:
            with mock.patch.dict(os.environ, {ADDRESS: address}):
                yield [*client, address]
        finally:
            os.killpg(server.pid, signal.SIGKILL)
            server.communicate()


def _serve(listener: socket.socket) -> None:
    threading.Thread(target=_end_all_when_closed, args=[sys.stdin.fileno()], daemon=True).start()
    for module in PRELOADED:
        with suppress(Exception):  # the worker that needs it will meet the error, and report it
            import_module(module)
    gc.freeze()  # or each copy would soon touch, and so duplicate, every page
    gc.set_threshold(20_000)  # a rollout makes thousands of short-lived objects
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    warnings.filterwarnings("ignore", "This process .* is multi-threaded")  # its other threads only wait
    while True:
        client, _ = listener.accept()
        if os.fork() == 0:
            listener.close()
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            try:
                client.sendall(b"%d" % _run_for(client))
            finally:
                os._exit(0)
        client.close()


def _end_all_when_closed(pipe: int) -> None:
    os.read(pipe, 1)
    os.killpg(0, signal.SIGKILL)


def _run_for(client: socket.socket) -> int:
    """Take over the client's arguments, environment and streams, and run as it would have. Gives the exit status."""
    _, streams, _, _ = socket.recv_fds(client, 1, 3)
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
    request = json.loads(client.makefile().readline())
    client.sendall(b"%d\n" % os.getpid())
    threading.Thread(
        target=lambda: client.recv(1) or os._exit(1), daemon=True
    ).start()  # a killed client takes us along

    os.chdir(request["directory"])
    os.environ.clear()
    os.environ.update(request["environment"])
    sys.path[:0] = [request["directory"], *filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))]
    sys.modules["torch"].set_num_threads(int(os.environ.get("OMP_NUM_THREADS", 1)))
    sys.modules["torch"].seed()  # or every copy would draw the same numbers
    sys.modules["numpy"].random.seed()
    as_module = request["argv"][0] == "-m"
    sys.argv = request["argv"][as_module:]
    try:
        (runpy.run_module if as_module else runpy.run_path)(sys.argv[0], run_name="__main__")
        return 0
    except SystemExit as stop:
        if isinstance(stop.code, str):
            print(stop.code, file=sys.stderr)
            return 1
        return stop.code or 0
    except BaseException:
        traceback.print_exc()
        return 1
    finally:
        sys.stdout.flush()
        sys.stderr.flush()


if __name__ == "__main__":
    _serve(socket.socket(fileno=int(sys.argv[1])))
