"""Wall time of the commands' start, and of a local step of 256 samples.

    python -m scripts.bench.local_mode outputs/quickstart/task

The folder holds Countdown's base model and problems, as the quickstart leaves them.
"""

import statistics
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from sage_ext.command_line import to_argv
from sage_ext.run_folder import RunFolder

BIN = Path(sys.executable).parent


def best_of_three(command: str, *words: str) -> float:
    seconds = []
    for _ in range(3):
        start = time.perf_counter()
        subprocess.run([BIN / command, *words], check=True, capture_output=True)
        seconds.append(time.perf_counter() - start)
    return min(seconds)


def main(task: Path) -> None:
    for command in ("sage-train", "sage-eval", "sage-study"):
        print(f"{command} --help: {best_of_three(command, '--help'):.2f} s")
    with TemporaryDirectory() as out:
        flags = {
            "actor.model_name_or_path": task / "base",
            "data.prompt_dataset": task / "train.jsonl",
            "sage.prompt": "raw",
            "sage.verifier": "sage_ext.study.countdown:verify",
            "ckpt.output_dir": out,
        }
        argv = ["--local", "--recipe", "grpo-branch", "--recipe", "toy", *to_argv(flags)]
        print(f"sage-train --dry-run: {best_of_three('sage-train', '--dry-run', *argv):.1f} s")

        folder, start = RunFolder(Path(out)), time.perf_counter()
        training = subprocess.Popen([BIN / "sage-train", *argv], stderr=subprocess.DEVNULL)
        while training.poll() is None and not folder.metrics():
            time.sleep(0.1)
        print(f"first step done after {time.perf_counter() - start:.1f} s")
        if training.wait():
            sys.exit((folder.path / "train.log").read_text())
        for part in ("step_total", "generation", "make_experience", "ppo_train", "broadcast"):
            print(f"median {part}: {statistics.median(row[f'timing/{part}'] for row in folder.metrics()):.3f} s")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
