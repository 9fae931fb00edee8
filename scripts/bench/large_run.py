"""Peak memory and time to store, grade and report a large run, sampled from a stand-in server on loopback.

Memory is the sum over the command and its child processes. The run needs problems x n x kilobytes of disk.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import click
import psutil

SENTENCES = (
    "Let x = {a} and y = {b}, so that x + y is the sum we want.",
    "Wait, let me check whether {a} divides {b}.",
    "Then $\\frac{{{a}}}{{{b}}}$ is in lowest terms, which gives the next bound.",
    "Suppose for contradiction that {a} > {b}.\n\n",
    "Multiplying both sides by {a} leaves a remainder of {b}.",
)


def response(seed: int, size: int) -> str:
    """A text of its own for each seed, so that no cache flatters the result. A third are right, some need algebra."""
    rng = random.Random(seed)
    sentences = (rng.choice(SENTENCES).format(a=rng.getrandbits(16), b=rng.getrandbits(16)) for _ in range(size // 50))
    answer = rng.choice(["1", str(rng.randrange(1000)), f"\\sqrt{{{rng.randrange(2, 50)}}}"])
    return f"<think>{' '.join(sentences)[:size]}</think>So the answer is \\boxed{{{answer}}}."


class Server(ThreadingHTTPServer):
    request_queue_size = 1024
    response_size = 0


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Server

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        text = response(request["seed"], self.server.response_size)
        choice = {"message": {"content": text}, "finish_reason": "stop"}
        body = json.dumps({"choices": [choice], "usage": {"completion_tokens": len(text) // 3}}).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments: object) -> None:
        pass


def measure(label: str, *arguments: object) -> None:
    started, cpu_before, peak = time.perf_counter(), sum(os.times()[2:4]), 0
    command = [sys.executable, "-m", "eval_harness", *map(str, arguments)]
    with tempfile.TemporaryFile("w+") as log:
        process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=log)
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, sum(p.memory_info().rss for p in [process, *process.children(recursive=True)]))
            time.sleep(0.05)
        if process.returncode:
            log.seek(0)
            sys.exit(log.read())
    wall, cpu = time.perf_counter() - started, sum(os.times()[2:4]) - cpu_before
    click.echo(f"{label:<32} {peak / 1e6:5.0f} MB peak, {cpu:6.1f} s CPU, {wall:6.1f} s wall")


@click.command(help=__doc__, context_settings={"show_default": True})
@click.option("--problems", default=500)
@click.option("-n", default=256)
@click.option("--kilobytes", default=20)
def main(problems: int, n: int, kilobytes: int) -> None:
    with tempfile.TemporaryDirectory() as scratch, Server(("127.0.0.1", 0), Handler) as server:
        server.response_size = kilobytes * 1000
        threading.Thread(target=server.serve_forever, daemon=True).start()
        tasks, run = Path(scratch, "problems.jsonl"), Path(scratch, "run")
        tasks.write_text("".join(f'{{"problem": "Problem {number}", "answer": "1"}}\n' for number in range(problems)))
        url = f"http://127.0.0.1:{server.server_port}/v1"
        command = ["run", "--model", "stand-in", "--base-url", url, "--tasks", tasks, "-n", n, "--out", run]

        measure("run: sample, store and grade", *command)
        click.echo(f"{problems * n:,} samples, {(run / 'samples.jsonl').stat().st_size / 1e6:,.0f} MB")
        measure("run again: nothing to do", *command)
        measure("report, with patterns and page", "report", run, "--html", Path(scratch, "report.html"))
        server.shutdown()


if __name__ == "__main__":
    main()
