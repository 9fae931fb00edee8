"""One seed for each sample."""

import hashlib
import json


def sample_seed(run_seed: int, benchmark: str, problem_id: str, index: int) -> int:
    """A seed that depends on nothing but its arguments, and that fits the signed 64 bits that servers accept.

    It is a hash because with `run_seed + index`, runs with neighbouring seeds would share most of their samples.
    """
    digest = hashlib.blake2b(json.dumps([run_seed, benchmark, problem_id, index]).encode(), digest_size=8).digest()
    return int.from_bytes(digest) >> 1
