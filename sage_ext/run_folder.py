"""What a run keeps beside its model: settings, versions, prompts, metrics and, under --local, the log."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from eval_harness.errors import UserError
from eval_harness.files import write_jsonl

FORMAT_VERSION = 1
METRICS = "metrics.jsonl"
LIBRARIES = ("sage-rlvr", "openrlhf", "deepspeed", "ray", "vllm", "torch", "transformers", "peft")


@dataclass(frozen=True)
class RunFolder:
    output_dir: Path

    @property
    def path(self) -> Path:
        return self.output_dir / "sage"

    @property
    def holds_model(self) -> bool:
        return (self.output_dir / "config.json").exists()

    def create(self) -> None:
        self.path.mkdir(parents=True, exist_ok=True)

    def record(self, sage_flags: dict[str, Any], openrlhf_flags: dict[str, Any]) -> None:
        versions = {name: installed for name in LIBRARIES if (installed := _version(name))}
        record = {
            "format_version": FORMAT_VERSION,
            "sage": sage_flags,
            "openrlhf": openrlhf_flags,
            "versions": versions,
        }
        (self.path / "run.json").write_text(json.dumps(record, indent=2))

    def metrics(self) -> list[dict[str, float]]:
        path = self.path / METRICS
        lines = path.read_text().splitlines(keepends=True) if path.exists() else []
        return [json.loads(line) for line in lines if line.endswith("\n")]  # a kill can tear the last

    def start_metrics(self, after_step: int) -> None:
        """Forget the steps that a resumed run is about to take again."""
        write_jsonl(self.path / METRICS, [row for row in self.metrics() if row["step"] <= after_step])

    def add_metrics(self, row: dict[str, float]) -> None:
        self.create()  # the controller may be on a node that shares no disk with the driver
        with (self.path / METRICS).open("a") as file:
            file.write(json.dumps(row) + "\n")


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Make `folder`, and keep a second command from writing to it during the block."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder / ".lock").acquire(blocking=False)
    except Timeout as error:
        raise UserError(f"another run is writing to {folder}. Wait for it, or choose another folder.") from error
    except OSError as error:
        raise UserError(f"cannot write to {folder}: {error.strerror}. Choose another folder.") from error
    with lock:
        yield


def _version(name: str) -> str | None:
    try:
        return version(name)
    except PackageNotFoundError:
        return None
