"""What a run records of its inputs, and the check that they are still the same."""

import hashlib
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from itertools import zip_longest
from pathlib import Path

from eval_harness.errors import UserError
from eval_harness.store import Manifest, Run
from eval_harness.store.digests import digest
from eval_harness.tasks.problems import Problem

_LIBRARIES = ("sage-rlvr", "lm-eval", "transformers", "tokenizers", "torch", "peft", "vllm", "ray")
# Not the optimizer's state, nor results that were saved beside the weights.
_MODEL_FILES = (
    "*.safetensors",
    "*model*.bin",
    "*.gguf",
    "config.json",
    "adapter_config.json",
    "generation_config.json",
    "tokenizer*",
    "chat_template*",
)
_MEANINGS = {
    "weights_digest": "the model's files (by digest)",
    "prompts_digest": "the text of the prompts (by digest)",
}


def library_versions() -> dict[str, str]:
    versions = {}
    for library in _LIBRARIES:
        with suppress(PackageNotFoundError):
            versions[library] = version(library)
    return versions


def joined_versions(*sittings: dict[str, str]) -> dict[str, str]:
    """Every version of each library that drew some of a run's samples, as "0.19.0, 0.22.1"."""
    joined: dict[str, set[str]] = {}
    for versions in sittings:
        for library, numbers in versions.items():
            joined.setdefault(library, set()).update(numbers.split(", "))
    return {library: ", ".join(sorted(numbers)) for library, numbers in joined.items()}


def weights_digest(*names: str | None) -> str | None:
    """A digest of every byte of the local models among `names`, and of the others' names. None if none is local."""
    files = {name: _model_files(Path(name)) for name in names if name}
    if not any(files.values()):
        return None
    with ThreadPoolExecutor(8) as pool:
        return digest(digest(pool.map(_file_digest, paths)) if paths else name for name, paths in files.items())


def _model_files(model: Path) -> list[Path]:
    if model.is_file():
        return [model]
    files = sorted({file for pattern in _MODEL_FILES for file in model.glob(pattern) if file.is_file()})
    with suppress(OSError, ValueError, KeyError, TypeError):  # not an adapter, or one that the backend will refuse
        base = Path(json.loads((model / "adapter_config.json").read_bytes())["base_model_name_or_path"])
        if not (base / "adapter_config.json").exists():
            files += _model_files(base)
    return files


def _file_digest(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def differences(run: Run, manifest: Manifest, problems: list[Problem], *, ignore: set[str]) -> list[str]:
    """How `run` differs from `manifest` and `problems`, each as "what: the run's value, not the other"."""
    if run.manifest.weights_digest and run.manifest.weights_digest == manifest.weights_digest:
        ignore = ignore | {"model", "lora", "tokenizer"}  # the same files under another path
    if manifest.verifier_digest and _verifier_identity(run.manifest) == _verifier_identity(manifest):
        ignore = ignore | {"verifier"}
    found = [
        f"{_MEANINGS.get(name, name)}: {stored}, not {asked}"
        for name, (stored, asked) in run.manifest.differences(manifest).items()
        if name not in ignore
    ]
    return found + _first_problem_difference(run.problems(), problems)


def _verifier_identity(manifest: Manifest) -> tuple[str | None, str]:
    return manifest.verifier_digest, (manifest.verifier or "").rpartition(":")[2]


def _first_problem_difference(stored: list[Problem], asked: list[Problem]) -> list[str]:
    for old, new in zip_longest(stored, asked):
        if old is None or new is None:
            return [f"the number of problems: {len(stored)}, not {len(asked)}"]
        for field, value in vars(old).items():
            if value != getattr(new, field):
                change = "another text" if field == "problem" else f"{value!r}, not {getattr(new, field)!r}"
                return [f"the {field} of {old.benchmark} {old.problem_id}: {change}"]
    return []


def refuse_changes(run: Run, manifest: Manifest, problems: list[Problem], *, ignore: set[str]) -> None:
    """Samples drawn in two ways must never share a run. Only n may change, and only upwards."""
    if run.manifest.imported_from:
        raise UserError(f"{run.path} holds imported samples, which cannot be extended. Choose another --out.")
    grows = (manifest.n or 0) >= (run.manifest.n or 0)
    if found := differences(run, manifest, problems, ignore=ignore | {"n"} if grows else ignore):
        raise UserError(
            f"{run.path} was sampled with {'; '.join(found)}. Restore that to resume the run, or choose another --out."
        )
