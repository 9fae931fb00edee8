"""Short hashes by which a run notices that its inputs changed."""

import hashlib
from collections.abc import Iterable
from functools import cache
from importlib.util import find_spec
from pathlib import Path


def digest(parts: Iterable[str | bytes]) -> str:
    total = hashlib.sha256()
    for part in parts:
        total.update(hashlib.sha256(part.encode(errors="replace") if isinstance(part, str) else part).digest())
    return total.hexdigest()[:16]


@cache  # like the code itself, which a process loads once: old code must not grade under a new digest
def source_digest(import_path: str) -> str | None:
    """The digest of the file that defines `pkg.module:name` or `file.py:name`; None if it is not on this machine."""
    source = import_path.rpartition(":")[0]
    try:
        spec = None if source.endswith(".py") else find_spec(source)
        return digest([Path((spec and spec.origin) or source).read_bytes()])
    except (ImportError, OSError, ValueError):
        return None
