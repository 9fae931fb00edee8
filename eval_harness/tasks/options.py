"""What `lm_eval --metadata` may set on our tasks."""

from difflib import get_close_matches
from typing import Any, Self

from pydantic import BaseModel, Field, ValidationError

from eval_harness.errors import UserError
from eval_harness.tasks.catalog import BENCHMARKS, LM_EVAL_PREFIX, load_benchmark
from eval_harness.tasks.problems import Problem

_OWN_FILE = "file"  # The task that has no problems but the user's.


class TaskOptions(BaseModel):
    n: int = Field(8, ge=1)
    prompt: str | None = None
    verifier: str | None = None
    files: dict[str, str | list[str]] = {}
    allow_copies: bool = False

    @classmethod
    def from_metadata(cls, metadata: dict[str, Any]) -> Self:
        # lm-eval mixes the model's arguments in, so only a near miss can be told from one of those.
        for key in metadata.keys() - cls.model_fields.keys():
            if near := get_close_matches(key.lower(), cls.model_fields, n=1, cutoff=0.8):
                raise UserError(f"--metadata has the key {key!r}. Did you mean {near[0]}?")
        try:
            return cls.model_validate(metadata)
        except ValidationError as error:
            first = error.errors()[0]
            raise UserError(f"in --metadata, {first['loc'][0]} is {first['input']!r}. {first['msg']}.") from error

    def problems(self, task: str) -> list[Problem]:
        """The problems of `task`, from its entry in `files` if it has one."""
        name = task.removeprefix(LM_EVAL_PREFIX)
        files = {key.removeprefix(LM_EVAL_PREFIX): value for key, value in self.files.items()}
        if unknown := files.keys() - {*BENCHMARKS, _OWN_FILE}:
            raise UserError(f"in --metadata files, {min(unknown)!r} is not a task. `sage-eval tasks` lists them.")
        own = files.get(name, [])
        if name == _OWN_FILE and not own:
            raise UserError(f"""name the file of problems: --metadata '{{"files": {{"{name}": "FILE"}}}}'""")
        return load_benchmark(name, [own] if isinstance(own, str) else own)
