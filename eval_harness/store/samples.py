"""One sample, and the append-only file that holds them."""

import json
import os
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from pydantic import TypeAdapter, ValidationError

from eval_harness.errors import UserError

CHUNK_BYTES = 4 << 20
SYNC_SECONDS = 1.0


@dataclass(frozen=True)
class Sample:
    benchmark: str
    problem_id: str
    index: int  # the order requested within its problem, from 0
    response: str
    tokens: int | None = None
    finish_reason: str | None = None
    seed: int | None = None


_parse = TypeAdapter(Sample).validate_json


@dataclass(frozen=True)
class Chunk:
    """Consecutive whole lines of a sample file. Appending to the file changes only its last chunk."""

    path: Path
    first_line: int
    lines: list[bytes]

    def samples(self) -> Iterator[Sample]:
        for number, line in enumerate(self.lines, self.first_line):
            try:
                yield _parse(line)
            except ValidationError as error:
                raise UserError(
                    f"{self.path}, line {number} is damaged ({error.errors()[0]['msg']}). "
                    "Delete that line; the run's own command then draws the sample again."
                ) from error


def read_chunks(path: Path) -> Iterator[Chunk]:
    """Stream a sample file. A last line with no newline is being written, or was torn by a crash: it is left out."""
    first_line = 1
    with path.open("rb") as file:
        while lines := file.readlines(CHUNK_BYTES):
            whole = lines if lines[-1].endswith(b"\n") else lines[:-1]
            yield Chunk(path, first_line, whole)
            if whole is not lines:
                return
            first_line += len(lines)


def json_line(fields: dict[str, object]) -> bytes:
    return json.dumps(fields, ensure_ascii=False).encode(errors="replace") + b"\n"


class SampleLog:
    """Appends samples. Each reaches the operating system at once, so killing the process loses none."""

    def __init__(self, path: Path) -> None:
        self._file = path.open("a+b", buffering=0)
        self._file.truncate(_end_of_last_line(self._file))
        self._synced = time.monotonic()

    def append(self, sample: Sample) -> None:
        unwritten = json_line(vars(sample))
        while unwritten:  # a disk that is filling up takes a part, and fails only on the next call
            unwritten = unwritten[self._file.write(unwritten) :]
        if time.monotonic() - self._synced > SYNC_SECONDS:
            os.fsync(self._file.fileno())
            self._synced = time.monotonic()

    def close(self) -> None:
        with self._file:
            os.fsync(self._file.fileno())


def _end_of_last_line(file: BinaryIO) -> int:
    end = file.seek(0, os.SEEK_END)
    while end:
        start = file.seek(max(end - CHUNK_BYTES, 0))
        if length := file.read(end - start).rfind(b"\n") + 1:
            return start + length
        end = start
    return 0
