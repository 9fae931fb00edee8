"""Writing a run: one writer at a time, and nothing finished is ever overwritten."""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout

from eval_harness.drafts import UNFINISHED, replacing
from eval_harness.errors import UserError
from eval_harness.store.layout import LOCK, MANIFEST, PROBLEMS, SAMPLES
from eval_harness.store.manifest import Manifest
from eval_harness.store.run import Run
from eval_harness.store.samples import Sample, SampleLog, json_line
from eval_harness.tasks.problems import Problem


class RunWriter:
    """Holds the lock on a new or existing run for the length of a `with` block."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def __enter__(self) -> Self:
        with _explaining_failure(self.path), ExitStack() as stack:
            self._refuse_foreign_files()
            stack.enter_context(_locked(self.path))
            self._log = SampleLog(self.path / SAMPLES)
            stack.callback(self._log.close)
            self._open_files = stack.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        with _explaining_failure(self.path):
            self._open_files.close()

    def existing(self) -> Run | None:
        """The run that the folder holds; None until it has a sample."""
        return Run.open(self.path) if (self.path / SAMPLES).stat().st_size else None

    def describe(self, manifest: Manifest, problems: Iterable[Problem]) -> Run:
        """Write the manifest and the problems. The caller vouches for the manifest's verifier."""
        with _explaining_failure(self.path):
            with replacing(self.path / PROBLEMS) as draft, draft.open("wb") as file:
                file.writelines(json_line(vars(problem)) for problem in problems)
            with replacing(self.path / MANIFEST) as draft:
                draft.write_bytes(manifest.model_dump_json(indent=2).encode() + b"\n")
        return Run(self.path, manifest, trust_verifier=True)

    def add(self, sample: Sample) -> None:
        with _explaining_failure(self.path):
            self._log.append(sample)

    def _refuse_foreign_files(self) -> None:
        if (self.path / MANIFEST).exists():
            Run.open(self.path)
        elif self.path.exists():
            names = {entry.name for entry in self.path.iterdir()}
            # A writer that was killed before it wrote the manifest leaves its lock and an empty sample file.
            abandoned = {LOCK, SAMPLES} <= names and (self.path / SAMPLES).stat().st_size == 0
            if names - {LOCK} and not abandoned:
                raise UserError(f"{self.path} holds other files and is not a run. Choose a new or empty folder.")


@contextmanager
def new_run(path: Path) -> Iterator[RunWriter]:
    """Write a whole run that appears at `path` only if the block succeeds. Call `describe` once, at any point."""
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise UserError(f"{path} already holds something. Choose a new or empty folder.")
    staging = path.resolve().with_name(f".{path.resolve().name}{UNFINISHED}")
    draft = staging / "run"
    with _locked(staging):
        try:
            shutil.rmtree(draft, ignore_errors=True)  # left by an attempt that was killed
            with RunWriter(draft) as writer:
                yield writer
            run = Run.open(draft, trust_verifier=True)
            if run.manifest.verifier:  # readers will not call it
                run.verdicts()
            with _explaining_failure(path):
                draft.rename(path.resolve())
        finally:
            shutil.rmtree(staging, ignore_errors=True)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """The operating system holds the lock, so it ends with its process and is never stale."""
    lock = FileLock(folder / LOCK)
    with _explaining_failure(folder):
        folder.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            raise UserError(
                f"another process is writing {folder}. Wait for it, or choose another --out (each shard needs its own)."
            ) from None
    try:
        yield
    finally:
        lock.release()


@contextmanager
def _explaining_failure(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UserError(
            f"cannot write to {folder}: {error.strerror}. What was stored is safe. "
            "Make room or mend the path, and run the same command again."
        ) from error
