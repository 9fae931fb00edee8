"""How a run's samples were drawn."""

import json
from pathlib import Path
from typing import Any, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field

from eval_harness.errors import UserError
from eval_harness.sampling.settings import SamplingSettings

FORMAT_VERSION = 1

# What may differ between two sittings or two shards of one run.
_CIRCUMSTANCES = {"format_version", "verifier_digest", "backend_details", "versions", "created"}


class Shard(NamedTuple):
    """Part `number` of `total`, counted from 0. It samples every `total`-th problem."""

    number: int
    total: int

    def __str__(self) -> str:
        return f"{self.number}/{self.total}"


class Manifest(BaseModel):
    """The contents of manifest.json. What an import does not know is None."""

    model_config = ConfigDict(frozen=True)

    format_version: int = FORMAT_VERSION
    model: str | None = None
    lora: str | None = None
    tokenizer: str | None = None
    weights_digest: str | None = None  # of the local files behind the three above
    revision: str | None = None
    backend: str | None = None
    dtype: str | None = None
    quantization: str | None = None
    context_length: int | None = None
    prompt: str | None = None
    prompts_digest: str | None = None  # of every prompt as the model saw it
    reasoning_open: bool = False  # the prompts end inside <think>
    sampling: SamplingSettings | None = None
    seed: int | None = None
    n: int | None = Field(None, ge=1)
    stop_after_correct: int | None = Field(None, ge=1)
    verifier: str | None = None
    verifier_digest: str | None = None
    shard: Shard | None = None
    imported_from: str | None = None
    backend_details: dict[str, Any] = {}
    versions: dict[str, str] = {}
    created: str | None = None

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            fields = json.loads(path.read_bytes())
            if fields["format_version"] > FORMAT_VERSION:
                raise UserError(
                    f"{path} has format version {fields['format_version']}, and this release reads up to "
                    f"{FORMAT_VERSION}. Upgrade sage-rlvr."
                )
            return cls.model_validate(fields)
        except (ValueError, LookupError, TypeError) as error:
            raise UserError(f"{path} is not a run's manifest, or is damaged. Restore it. ({error})") from error

    def differences(self, other: Self) -> dict[str, tuple[Any, Any]]:
        """The settings in which `other` differs, each with this value and the other."""
        ours, theirs = self._settings(), other._settings()
        pairs = {name: (ours.get(name), theirs.get(name)) for name in ours | theirs}
        return {name: pair for name, pair in pairs.items() if pair[0] != pair[1]}

    def _settings(self) -> dict[str, Any]:
        settings: dict[str, Any] = self.model_dump(exclude=_CIRCUMSTANCES) | {"shard": self.shard}
        sampling = settings.pop("sampling") or {}
        return settings | sampling
