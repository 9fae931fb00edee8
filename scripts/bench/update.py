"""Time and peak memory of a whole update (experience and training, without generation), beside stock OpenRLHF.

    python -m scripts.bench.update --data DIR

Both sides run OpenRLHF's own Ray workers and DeepSpeed engine under --local, on one core, with Qwen2.5-0.5B's shape and
random weights. Ours has the Branch guide. Stock has no hook, the same KL loss, and no entropy. An agent replays
rollouts of random tokens. Memory is the sum of the peaks of the policy's and the reference's processes.
Linux only.
"""

import argparse
import ast
import json
import os
import random
import re
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
from transformers import AutoTokenizer, Qwen2Config, Qwen2ForCausalLM

from eval_harness.files import read_rows, write_jsonl
from eval_harness.tasks.problems import Problem
from eval_harness.tasks.prompts import get_preset
from sage_ext.command_line import to_argv

HERE = Path(__file__).parent
TOKENIZER = "HuggingFaceTB/SmolLM2-135M-Instruct"  # counts the prompts' tokens; responses come with their counts
SHAPE = {
    "vocab_size": 151_936,
    "hidden_size": 896,
    "intermediate_size": 4864,
    "num_attention_heads": 14,
    "num_key_value_heads": 2,
    "tie_word_embeddings": True,
}
Group = tuple[int, list[int]]  # the length of a prompt, and of each response


def real_groups(data: Path, count: int) -> list[Group]:
    """The groups at evenly spaced quantiles of total length."""
    responses = defaultdict(list)
    for row in read_rows(data / "generations" / "grpo_training_groups_k8.jsonl.gz"):
        responses[row.data["model"], row.data["problem"]].append(int(row.data["response_tokens"]))
    tokenizer, preset = AutoTokenizer.from_pretrained(TOKENIZER), get_preset("base")
    groups = [
        (len(tokenizer.encode(str(preset.prompt(Problem("", "", problem, "1"))))), lengths)
        for (_, problem), lengths in responses.items()
    ]
    groups.sort(key=lambda group: 8 * group[0] + sum(group[1]))
    return [groups[(2 * number + 1) * len(groups) // (2 * count)] for number in range(count)]


def write_problems(groups: list[Group], path: Path) -> None:
    rng = random.Random(0)

    def tokens(length: int) -> list[int]:
        return rng.choices(range(10, 49_000), k=length)

    rollouts = ({"prompt": tokens(prompt), "responses": list(map(tokens, lengths))} for prompt, lengths in groups)
    write_jsonl(path, ({"input": json.dumps(each)} for each in rollouts))


def watch_memory(process: psutil.Popen, log: Path) -> dict[int, float]:
    """Each descendant's peak in GiB from the first update on, less Ray's shared memory, which holds synced weights."""
    peaks: dict[int, float] = defaultdict(float)
    while process.poll() is None and not (log.exists() and "Starting experience making" in log.read_text()):
        time.sleep(0.2)
    while process.poll() is None:
        for child in process.children(recursive=True):
            with suppress(OSError, KeyError):  # it has just ended
                if child.pid not in peaks:
                    Path(f"/proc/{child.pid}/clear_refs").write_text("5")  # forget the peak of loading
                sizes = dict(re.findall(r"(\w+):\s*(\d+) kB", Path(f"/proc/{child.pid}/status").read_text()))
                peaks[child.pid] = max(peaks[child.pid], (int(sizes["VmHWM"]) - int(sizes["RssShmem"])) / 2**20)
        time.sleep(1)
    return peaks


def measure(entry: list[str], flags: dict[str, object], out: Path) -> str:
    argv = to_argv(flags | {"ckpt.output_dir": out, "ckpt.path": out / "checkpoints"})
    process = psutil.Popen([sys.executable, *entry, "--local", *argv], stderr=subprocess.DEVNULL)
    peaks = watch_memory(process, out / "sage" / "train.log")
    log = (out / "sage" / "train.log").read_text()
    if process.returncode:
        return f"failed: {log.strip().splitlines()[-1][:200]}"
    steps = [ast.literal_eval(status) for status in re.findall(r"Global step \d+: (\{.*\})", log)]
    seconds = statistics.mean(step["timing/make_experience"] + step["timing/ppo_train"] for step in steps)
    workers = set(re.findall(r"(?:Policy|Reference)ModelActor pid=(\d+)", log))
    return f"{seconds:.1f} s a step, {sum(peaks[int(pid)] for pid in workers):.1f} GiB in {len(workers)} workers"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, help="without it, prompts of 32 and responses of --response tokens")
    parser.add_argument("--response", type=int, default=1024)
    parser.add_argument("--samples", type=int, default=8, help="of each prompt, without --data")
    parser.add_argument("--groups", type=int, default=2, help="one a step")
    parser.add_argument("--layers", type=int, default=24)
    parser.add_argument("--lora-rank", type=int, default=8, help="0 trains every weight")
    parser.add_argument("--ours", type=int, nargs="*", default=[8], help="micro-batch sizes to try")
    parser.add_argument("--stock", type=int, nargs="*", default=[1], help="micro-batch sizes to try")
    args = parser.parse_args()

    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    os.environ.update(OMP_NUM_THREADS="1", RAY_DEDUP_LOGS="0")
    made_up = [(32, [args.response] * args.samples)] * args.groups
    groups = real_groups(args.data, args.groups) if args.data else made_up
    print("prompt and response lengths:", *groups, flush=True)
    with TemporaryDirectory() as name:
        folder, samples = Path(name), len(groups[0][1])
        Qwen2ForCausalLM(Qwen2Config(num_hidden_layers=args.layers, **SHAPE)).save_pretrained(folder / "model")
        AutoTokenizer.from_pretrained(TOKENIZER).save_pretrained(folder / "model")
        write_problems(groups, folder / "problems.jsonl")
        flags = {
            "recipe": "kl-loss",
            "actor.model_name_or_path": folder / "model",
            "actor.gradient_checkpointing_enable": True,
            "algo.advantage.estimator": "group_norm",
            "data.prompt_dataset": folder / "problems.jsonl",
            "data.max_len": 32_768,
            "ds.lora.rank": args.lora_rank,
            "rollout.batch_size": 1,
            "rollout.n_samples_per_prompt": samples,
            "train.agent_func_path": HERE / "update_agent.py",
            "train.batch_size": samples,
        }
        sides = {"ours": ["-m", "sage_ext.train", "--sage.guide", "branch"], "stock": ["-m", "scripts.bench.unhooked"]}
        for side, entry in sides.items():
            for size in getattr(args, side):
                sizes = {"rollout.micro_batch_size": size, "train.micro_batch_size": size}
                result = measure(entry, flags | sizes, folder / f"{side}-{size}")
                print(f"{side}, micro-batches of {size}: {result}", flush=True)


if __name__ == "__main__":
    main()
