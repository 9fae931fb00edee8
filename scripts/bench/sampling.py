"""Tokens per second of the transformers backend, beside lm-eval's own at each of several batch sizes.

    python scripts/bench/sampling.py --data DIR

DIR holds gsm8k_test.jsonl. Without it, two built-in problems are used. On a GPU the wall time counts; on a CPU the
process is pinned to one core and its CPU time counts. Both sides get the same lm-eval requests, weights, precision and
sampling settings; samples end at their EOS; loading is left out; and tokens are counted from the returned texts.
"""

import argparse
import os
import time
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

import torch
from lm_eval.api.instance import Instance
from lm_eval.api.model import LM
from lm_eval.models.huggingface import HFLM
from transformers import AutoTokenizer

from eval_harness.sampling.backend import BackendSettings, open_backend
from eval_harness.tasks.problems import Problem, load_problems
from eval_harness.tasks.prompts import get_preset

BUILT_IN = [
    "A baker makes 14 trays of 12 rolls, sells 5/6 of them and gives 9 away. How many rolls are left?",
    "Mia cycles 18 km at 12 km/h and then walks 3 km at 4 km/h. How many minutes does her trip take?",
]


def parse_arguments() -> argparse.Namespace:
    on_gpu = torch.cuda.is_available()
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--device", default="cuda" if on_gpu else "cpu")
    parser.add_argument("--dtype", default="bfloat16" if on_gpu else "float32")
    parser.add_argument("--problems", type=int, default=16 if on_gpu else 2)
    parser.add_argument("-n", type=int, default=64)
    parser.add_argument("--max-tokens", type=int, default=256)
    parser.add_argument("--batch-sizes", type=int, nargs="*", default=[64, 256, 1024] if on_gpu else [16, 32, 64])
    parser.add_argument("--unpacked", action="store_true", help="also run ours without packed CPU weights")
    return parser.parse_args()


def contenders(args: argparse.Namespace) -> Iterator[tuple[str, LM]]:
    settings = BackendSettings(backend="hf", model=args.model, device=args.device, dtype=args.dtype)
    with open_backend(settings) as backend:
        yield "sage-eval", backend
    if args.unpacked:
        with patch("eval_harness.sampling.hf.pack_linears"), open_backend(settings) as backend:
            yield "sage-eval, weights not packed", backend
    for size in args.batch_sizes:
        yield f"lm-eval, batch {size}", HFLM(args.model, device=args.device, dtype=args.dtype, batch_size=size)


def requests(model: LM, problems: list[Problem], n: int, max_tokens: int) -> list[Instance]:
    """As lm-eval's evaluator makes them for `repeats: n`. Without top_k = 0, lm-eval would add a top_k of 50."""
    options = {"do_sample": True, "temperature": 0.6, "top_p": 0.95, "top_k": 0, "max_gen_toks": max_tokens}
    prompts = [model.apply_chat_template(get_preset("r1").prompt(problem)) for problem in problems]
    once = [
        Instance("generate_until", {}, (prompt, options | {"until": []}), 0, ("bench", number, n))
        for number, prompt in enumerate(prompts)
    ]
    return [request for request in once for _ in range(n)]


def main() -> None:
    args = parse_arguments()
    if args.device == "cpu":
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
        torch.set_num_threads(1)
    if args.data:
        problems = load_problems(args.data / "gsm8k_test.jsonl")[: args.problems]
    else:
        texts = [BUILT_IN[number % len(BUILT_IN)] for number in range(args.problems)]
        problems = [Problem("bench", str(i), f"Problem {i + 1}. {text}", "", "math") for i, text in enumerate(texts)]
    tokenizer = AutoTokenizer.from_pretrained(args.model)
    torch.manual_seed(0)

    print(f"{args.model}, {args.dtype}, {args.device}, {len(problems)} x {args.n} samples of <= {args.max_tokens}")
    print(f"{'':30} {'tokens':>8} {'wall s':>8} {'CPU s':>8} {'tokens/s':>9}")
    rates = {}
    for name, model in contenders(args):
        model.generate_until(requests(model, problems[:1], n=2, max_tokens=4))  # warm-up
        wall, cpu = time.perf_counter(), time.process_time()
        samples = model.generate_until(requests(model, problems, args.n, args.max_tokens))
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        tokens = sum(len(tokenizer.encode(sample, add_special_tokens=False)) for sample in samples)
        rates[name] = tokens / (cpu if args.device == "cpu" else wall)
        print(f"{name:30} {tokens:8} {wall:8.1f} {cpu:8.1f} {rates[name]:9.1f}", flush=True)
    if peers := [name for name in rates if name.startswith("lm-eval")]:
        best = max(peers, key=rates.__getitem__)
        for name in sorted(rates.keys() - peers):
            print(f"{name}: {rates[name] / rates[best]:.2f} times {best}")


if __name__ == "__main__":
    main()
