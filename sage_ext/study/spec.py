"""A study file, and the runs that it asks for."""

import re
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from eval_harness.errors import UserError
from sage_ext.recipes import as_flags, listed, read_mapping

BUILT_IN = Path(__file__).with_name("built_in")
BASE = "base"
UNKNOWN = "extra_forbidden"  # pydantic's name for the error
Flags = Annotated[dict[str, Any], BeforeValidator(lambda value: as_flags(value) if isinstance(value, dict) else value)]
Names = Annotated[list[str], BeforeValidator(listed)]


class Method(BaseModel):
    model_config = ConfigDict(extra="forbid")

    recipe: Names = []
    flags: Flags = {}
    sweep: Flags = {}  # flag: [values]; every combination is a variant
    control: bool = False


@dataclass(frozen=True)
class Variant:
    """One row of the report: a method at one point of its sweep, or the base model at one temperature."""

    name: str
    method: str
    control: bool
    recipes: list[str]
    flags: dict[str, Any]  # of sage-train; for the base model, of sage-eval run

    @property
    def is_trained(self) -> bool:
        return self.method != BASE

    @property
    def folder_name(self) -> str:
        return re.sub(r"[^\w.+-]+", "_", self.name)


class Study(BaseModel):
    model_config = ConfigDict(extra="forbid")

    task: str | None = None  # a toy task, which supplies the model, the data and the verifier
    development: bool = False
    model: str | None = None
    train: str | None = None
    tests: Names = []
    validation: str | None = None  # evaluated during training, if the flags set eval.steps
    verifier: str | None = None
    prompt: str | None = None

    local: bool = False
    seeds: Annotated[list[int], BeforeValidator(listed)] = Field(default=[0], min_length=1)
    flags: Flags = {}
    methods: dict[str, Method] = Field(min_length=1)

    n: int = Field(ge=1)
    k: int = Field(ge=1)
    evaluation: Flags = {}
    base_temperatures: Annotated[list[float], BeforeValidator(listed)] = []

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        own = [self.model, self.train, self.tests]
        if any(own) if self.task else not all(own):
            raise ValueError("give either task, or all of model, train and tests")
        if self.k > self.n:
            raise ValueError(f"pass@{self.k} cannot be estimated from n = {self.n} samples")
        if len(set(self.seeds)) < len(self.seeds):
            raise ValueError("a seed is listed twice")
        if BASE in self.methods:
            raise ValueError(f"{BASE!r} names the untrained model: call the method something else")
        if "=" in "".join(self.methods):
            raise ValueError("a method's name cannot hold =")
        for name, method in self.methods.items():
            if [] in method.sweep.values():
                raise ValueError(f"{name} sweeps over no values")
        folders = [variant.folder_name.lower() for variant in self.variants()]
        if twice := {folder for folder in folders if folders.count(folder) > 1}:
            raise ValueError(f"two runs would share the folder {min(twice)}: rename one, or drop a repeated value")
        return self

    @classmethod
    def load(cls, name: str) -> Self:
        path = built_in().get(name, Path(name))
        if not path.is_file():
            raise UserError(f"{name!r} is neither a file nor a built-in study ({', '.join(built_in())}).")
        try:
            return cls(**read_mapping(path))
        except ValidationError as error:
            first = min(error.errors(), key=lambda each: each["type"] != UNKNOWN)  # a misspelt one is also missing
            where = "".join(f", {part}" for part in first["loc"])
            cause = "no such setting" if first["type"] == UNKNOWN else first["msg"].removeprefix("Value error, ")
            raise UserError(f"{path}{where}: {cause}.") from error

    def variants(self) -> list[Variant]:
        """The base model comes first: it is the baseline."""
        variants = [Variant(BASE, BASE, True, [], {})]
        variants += [Variant(f"{BASE} T {t:g}", BASE, True, [], {"temperature": t}) for t in self.base_temperatures]
        for name, method in self.methods.items():
            for values in product(*map(listed, method.sweep.values())):
                point = dict(zip(method.sweep, values, strict=True))
                label = "".join(f" {flag.rpartition('.')[2]} {value}" for flag, value in point.items())
                variants.append(
                    Variant(name + label, name, method.control, method.recipe, self.flags | method.flags | point)
                )
        return variants


def built_in() -> dict[str, Path]:
    return {path.stem: path for path in sorted(BUILT_IN.glob("*.yaml"))}
