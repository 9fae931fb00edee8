"""Tokens per second of our sampler beside transformers' `generate`, which is what lm-eval's backend calls.

    python scripts/bench/sampling_gpu.py

On a GPU it needs only torch, transformers and this checkout. Both sides get the same weights, prompts and settings,
and samples end at their EOS. sampling.py compares with lm-eval itself, where the package is installed.
"""

import argparse
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, PreTrainedModel

sys.path.insert(0, str(Path(__file__).parents[2]))
from eval_harness.sampling.decoder import Decoder, TokenRequest
from eval_harness.sampling.tokenization import encode

QUESTION = "A baker makes {} trays of 12 rolls, sells 5/6 of them and gives 9 away. How many are left? Reason in steps."
SETTINGS = {"temperature": 0.6, "top_p": 0.95, "top_k": 0}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--dtype", default="bfloat16")
    parser.add_argument("--problems", type=int, default=16)
    parser.add_argument("-n", type=int, default=64)
    parser.add_argument("--max-tokens", type=int, default=256)
    parser.add_argument("--batch-sizes", type=int, nargs="+", default=[64, 256, 1024])
    args = parser.parse_args()
    if args.device.startswith("cuda") and not torch.cuda.is_available():
        parser.error("there is no GPU. For a CPU, use sampling.py.")
    return args


def ours(model: PreTrainedModel, eos: int, size: int, prompts: list[list[int]], max_tokens: int) -> int:
    requests = (TokenRequest(prompt, seed, max_tokens) for seed, prompt in enumerate(prompts))
    settings = SimpleNamespace(**SETTINGS, min_p=0.0, max_tokens=max_tokens, stop=())  # the real class needs pydantic
    finished = Decoder(model, [eos], concurrency=size).stream(lambda: next(requests, None), settings)
    return sum(len(completion.token_ids) for _, completion in finished)


def generate(model: PreTrainedModel, eos: int, size: int, prompts: list[list[int]], max_tokens: int) -> int:
    tokens = 0
    for start in range(0, len(prompts), size):
        batch = prompts[start : start + size]
        width = max(map(len, batch))
        ids = torch.tensor([[eos] * (width - len(row)) + row for row in batch], device=model.device)
        mask = torch.tensor([[0] * (width - len(row)) + [1] * len(row) for row in batch], device=model.device)
        ends = {"max_new_tokens": max_tokens, "eos_token_id": eos, "pad_token_id": eos}
        output = model.generate(ids, attention_mask=mask, do_sample=True, repetition_penalty=1.0, **SETTINGS, **ends)
        tokens += sum(row.index(eos) + 1 if eos in row else len(row) for row in output[:, width:].tolist())
    return tokens


def rate(sample: Callable[[list[list[int]], int], int], prompts: list[list[int]], max_tokens: int) -> float:
    """Both sides bring their tokens to the host, so the device has finished when they return."""
    sample(prompts[:2], 4)  # warm-up
    start = time.perf_counter()
    return sample(prompts, max_tokens) / (time.perf_counter() - start)


def main() -> None:
    args = parse_arguments()
    tokenizer = AutoTokenizer.from_pretrained(args.model)
    model = AutoModelForCausalLM.from_pretrained(args.model, dtype=args.dtype).to(args.device).eval()
    questions = ([{"role": "user", "content": QUESTION.format(14 + number)}] for number in range(args.problems))
    prompts = [prompt for question in questions for prompt in [encode(tokenizer, question)] * args.n]
    torch.manual_seed(0)

    device = torch.cuda.get_device_name(model.device) if model.device.type == "cuda" else args.device
    print(f"{args.model}, {args.dtype}, {device}, {args.problems} x {args.n} samples of <= {args.max_tokens}")
    best = {ours: 0.0, generate: 0.0}
    for sampler in best:
        for size in args.batch_sizes:
            speed = rate(partial(sampler, model, tokenizer.eos_token_id, size), prompts, args.max_tokens)
            best[sampler] = max(best[sampler], speed)
            print(f"{sampler.__name__:8} batch {size:5} {speed:10.1f} tokens/s", flush=True)
    print(f"{best[ours] / best[generate]:.2f} times generate, each at its best batch size")


if __name__ == "__main__":
    main()
