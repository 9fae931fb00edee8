"""The files of a run folder, and how a whole file is written."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

MANIFEST = "manifest.json"
PROBLEMS = "problems.jsonl"
SAMPLES = "samples.jsonl"
DERIVED = "derived"
LOCK = ".lock"
UNFINISHED = ".unfinished"  # the suffix of whatever is still being written


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Write `path` so that a crash leaves the old file or the new one, never a part."""
    draft = path.with_name(f".{uuid.uuid4().hex}{UNFINISHED}")
    try:
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
