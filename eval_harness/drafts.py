"""Writing a whole file so that a crash leaves the old one or the new one, never a part."""

import glob
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

UNFINISHED = ".unfinished"  # the suffix of whatever is still being written


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a draft to write, which takes the place of `path` if the block succeeds."""
    prefix = f".{path.name[:48]}."  # a name may have 255 bytes
    _remove_abandoned(path.parent, prefix)
    draft = path.with_name(f"{prefix}{os.getpid()}-{uuid.uuid4().hex[:8]}{UNFINISHED}")
    try:
        yield draft
        with draft.open("ab") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _remove_abandoned(folder: Path, prefix: str) -> None:
    """A killed writer leaves its draft, which is hidden and may be gigabytes long."""
    for draft in folder.glob(f"{glob.escape(prefix)}*-????????{UNFINISHED}"):
        import psutil

        with suppress(ValueError, OSError):
            if not psutil.pid_exists(int(draft.name.removeprefix(prefix).partition("-")[0])):
                draft.unlink()
