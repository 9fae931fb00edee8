"""`fork_client.py ADDRESS ARGS...` has the fork server run `python ARGS...` in its place. Standard library only."""

import json
import os
import signal
import socket
import sys

if __name__ == "__main__":
    server = socket.socket(socket.AF_UNIX)
    server.connect(sys.argv[1])
    socket.send_fds(server, [b" "], [0, 1, 2])
    request = {"argv": sys.argv[2:], "directory": os.getcwd(), "environment": dict(os.environ)}  # noqa: PTH109
    server.sendall(json.dumps(request).encode() + b"\n")

    replies = server.makefile()
    worker = int(replies.readline())
    for forwarded in (signal.SIGINT, signal.SIGTERM):
        signal.signal(forwarded, lambda number, _: os.kill(worker, number))
    sys.exit(int(replies.read() or 1))
