"""Everything that `evaluate` can be told, checked before any work starts."""

import os
import re
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from eval_harness.errors import UserError
from eval_harness.sampling.settings import BackendSettings, SamplingSettings
from eval_harness.store import Shard

MAX_N = 65_536


class RunOptions(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    tasks: tuple[str, ...] = Field(min_length=1)
    n: int = Field(ge=1, le=MAX_N)
    prompt: str | None = None  # default: by whether the model has a chat template
    limit: int | None = Field(None, ge=1)
    seed: int = 0
    stop_after_correct: int | None = Field(None, ge=1)
    verifier: str | None = None
    shard: Shard | None = None
    workers: int = Field(1, ge=1)
    ray_address: str | None = None
    progress: bool = True
    sampling: SamplingSettings
    source: BackendSettings

    @classmethod
    def from_flat(cls, options: dict[str, Any]) -> Self:
        """Sort the command's flat options into their groups. None stands for the default."""
        own = cls.model_fields.keys() - {"sampling", "source"}
        groups = own, SamplingSettings.model_fields.keys(), BackendSettings.model_fields.keys()
        known = sorted(set().union(*groups))
        for name in options.keys() - known:
            choices = get_close_matches(name, known, n=1) or known
            raise UserError(f"unknown option {name!r}. Did you mean {' or '.join(choices)}?")
        run, sampling, source = ({k: options[k] for k in group if options.get(k) is not None} for group in groups)
        try:
            parsed = cls.model_validate(run | {"sampling": sampling, "source": source})
        except ValidationError as error:
            fault = error.errors()[0]
            name = next(part for part in reversed(fault["loc"]) if part in known)
            raise UserError(f"{name} cannot be {fault['input']!r}. {fault['msg']}.") from error
        if parsed.n > 1 and (parsed.sampling.temperature == 0 or parsed.sampling.top_k == 1):
            raise UserError(f"greedy decoding would draw one text {parsed.n} times. Pass -n 1, or sample.")
        return parsed

    @field_validator("tasks", mode="before")
    @classmethod
    def _listed(cls, tasks: Any) -> list[str]:
        """Take "a,b", a path or a sequence. A comma in the name of a file that exists separates nothing."""
        specs: list[str] = []
        for spec in map(str, [tasks] if isinstance(tasks, str | Path) else tasks):
            is_file = "," in spec and (os.path.isfile(spec) or os.path.isfile(spec.partition("=")[2]))  # noqa: PTH113
            specs += [spec] if is_file else filter(None, map(str.strip, spec.split(",")))
        return specs

    @field_validator("shard", mode="before")
    @classmethod
    def _shard(cls, shard: Any) -> Shard:
        match = re.fullmatch(r"(\d+)/(\d+)", "/".join(map(str, shard)) if isinstance(shard, tuple) else str(shard))
        if not match or int(match[1]) >= int(match[2]):
            raise ValueError("write i/N, with i from 0 to N-1")
        return Shard(int(match[1]), int(match[2]))

    @field_validator("verifier")
    @classmethod
    def _found_from_anywhere(cls, verifier: str) -> str:
        """Reports load the verifier too, perhaps from another working directory."""
        source, _, name = verifier.rpartition(":")
        return f"{Path(source).resolve()}:{name}" if source.endswith(".py") else verifier
