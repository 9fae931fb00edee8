"""Time and peak memory of the head (log-prob and entropy, forward and backward), beside the alternatives.

    python -m scripts.bench.head

Needs only torch. OpenRLHF and Liger join the comparison if they are installed. A CPU run needs Linux.
"""

import argparse
import re
import runpy
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from importlib.util import find_spec
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from sage_ext.head import LogitTransform, log_probs_and_entropy

VOCABULARY = 151_936
ON_GPU = torch.cuda.is_available()
DEVICE, DTYPE = ("cuda", torch.bfloat16) if ON_GPU else ("cpu", torch.float32)


# Each contender takes entropy without a gradient, as a guide does, and the gradient of the log-probs.


def ours(hidden: Tensor, weight: Tensor, labels: Tensor) -> None:
    log_probs_and_entropy(hidden, weight, labels, LogitTransform())[0].sum().backward()


def openrlhf(hidden: Tensor, weight: Tensor, labels: Tensor) -> None:
    """The calls that its `Actor.forward` makes."""
    logits = (hidden @ weight.T).float()
    entropy = _openrlhf_functions()["compute_entropy"](logits)
    _openrlhf_functions()["log_probs_from_logits"](logits, labels).sum().backward()
    del entropy  # the actor's output holds it until now


def whole_logits(hidden: Tensor, weight: Tensor, labels: Tensor) -> None:
    log_p = (hidden @ weight.T).float().log_softmax(dim=1)
    with torch.no_grad():
        log_p.exp().mul_(log_p).sum(dim=1)
    log_p.gather(1, labels[:, None]).sum().backward()


def liger(hidden: Tensor, weight: Tensor, labels: Tensor) -> None:
    from liger_kernel.ops.fused_linear_scaled_cross_entropy import LigerFusedLinearScaledCrossEntropyFunction

    LigerFusedLinearScaledCrossEntropyFunction.apply(hidden, weight, labels, return_entropy=True)[0].sum().backward()


def products(hidden: Tensor, weight: Tensor, _labels: Tensor) -> None:
    """The floor: the matrix products alone."""
    logits = hidden @ weight.T
    logits.backward(logits.detach())


CONTENDERS: list[Callable[[Tensor, Tensor, Tensor], None]] = [
    ours,
    openrlhf if find_spec("openrlhf") else whole_logits,
    *([liger] if find_spec("liger_kernel") else []),
    products,
]


@cache
def _openrlhf_functions() -> dict[str, Any]:
    """Run from the file, since importing the package needs flash-attn."""
    spec = find_spec("openrlhf")
    assert spec and spec.origin
    return runpy.run_path(str(Path(spec.origin).parent / "models" / "utils.py"))


def _memory(*, peak: bool) -> int:
    """Bytes in use, after which the peak starts anew; or that peak."""
    if ON_GPU:
        torch.cuda.synchronize()
        if not peak:
            torch.cuda.reset_peak_memory_stats()
        return torch.cuda.max_memory_allocated()
    if not peak:
        Path("/proc/self/clear_refs").write_text("5")
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def measure(contender: Callable[..., None], tokens: int, width: int, trainable: bool, repeats: int) -> str:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    hidden = torch.randn(tokens, width, device=DEVICE, dtype=DTYPE, requires_grad=True)
    weight = torch.randn(VOCABULARY, width, device=DEVICE, dtype=DTYPE).mul_(2 / width**0.5).requires_grad_(trainable)
    labels = torch.randint(VOCABULARY, (tokens,), device=DEVICE)
    # Compile what compiles. Two sizes make torch.compile give up on fixed ones.
    for size in (tokens,) if ON_GPU else (8, 16):
        contender(hidden[:size], weight, labels[:size])

    clock, seconds = time.perf_counter if ON_GPU else time.process_time, []
    for _ in range(repeats):
        hidden.grad = weight.grad = None
        before, start = _memory(peak=False), clock()
        contender(hidden, weight, labels)
        extra = _memory(peak=True) - before - weight.nbytes * trainable
        seconds.append(clock() - start)
    return f"{min(seconds):.3g} s, {extra / 2**20:,.0f} MiB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--tokens", type=int, nargs="+", default=[16_384 if ON_GPU else 1024])
    parser.add_argument("--widths", type=int, nargs="+", default=[256, 1536, 3584])
    parser.add_argument("--heads", nargs="+", choices=["frozen", "trainable"], default=["frozen", "trainable"])
    parser.add_argument("--only", nargs="+", choices=[each.__name__ for each in CONTENDERS])
    parser.add_argument("--repeats", type=int, default=5 if ON_GPU else 1)
    args = parser.parse_args()

    contenders = [each for each in CONTENDERS if not args.only or each.__name__ in args.only]
    print("tokens", "width", "head", *(each.__name__ for each in contenders), sep=" | ")
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as fresh_processes:
        for tokens, width, head in ((t, w, h) for t in args.tokens for w in args.widths for h in args.heads):
            case = (tokens, width, head == "trainable", args.repeats)
            cells = [fresh_processes.submit(measure, each, *case) for each in contenders]
            shown = [type(cell.exception()).__name__ if cell.exception() else cell.result() for cell in cells]
            print(tokens, width, head, *shown, sep=" | ", flush=True)


if __name__ == "__main__":
    main()
