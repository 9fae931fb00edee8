import json
import random
import re
import time

from click.testing import CliRunner

from eval_harness.cli import main
from tests.sampling.support import prompt_text

UNLIKE_FLAGS = {"tasks", "n", "progress"}
PROBLEMS = [{"id": f"p{odds}", "problem": f"Say 1 (odds {odds}).", "answer": "1"} for odds in (0, 20, 50, 80, 100)]


def write_problems(path, problems):
    path.write_text("".join(json.dumps(problem) + "\n" for problem in problems))
    return str(path)


def respond(body):
    """An answer that depends only on the seed, and is correct with the odds that the problem names."""
    odds = int(re.search(r"odds (\d+)", prompt_text(body))[1])
    correct = random.Random(body["seed"]).random() * 100 < odds
    return f"Seed {body['seed']} gives \\boxed{{{int(correct)}}}"


def contents(run):
    """The samples in a fixed order. A doubled sample shows twice."""
    return sorted(run.samples(), key=lambda sample: (sample.benchmark, sample.problem_id, sample.index))


def snapshot(folder):
    return {file: file.read_bytes() for file in folder.glob("*.json*")}


def sage_eval(*arguments):
    return CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)


def command_line(options):
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items() if name not in UNLIKE_FLAGS]
    return ["run", "--tasks", ",".join(options["tasks"]), "-n", str(options["n"]), *flags]


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.002)
