"""The `--sage.*` flags as typed settings. They travel to every worker as `args.sage`."""

from collections.abc import Mapping
from difflib import get_close_matches
from typing import TYPE_CHECKING, Any, Literal, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from eval_harness.errors import UserError
from eval_harness.plugins import load_object
from sage_ext.objectives.sps import SpsSettings

if TYPE_CHECKING:
    from sage_ext.guides import Guide

GUIDES = {
    "branch": "sage_ext.guides.branch:Branch",
    "token": "sage_ext.guides.token:Token",
    "random": "sage_ext.guides.random:Random",
    "rare": "sage_ext.guides.rare:Rare",
    "teacher": "sage_ext.guides.teacher:Teacher",
}
SPS = "sps."
Model = TypeVar("Model", bound=BaseModel)


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    guide: str = Field(default="none", description=f"none, {', '.join(GUIDES)}, or pkg.module:Class")
    guide_options: dict[str, Any] = {}
    sps: SpsSettings | None = None
    kl_term: Literal["stock", "forward"] = Field(default="stock", description="stock (OpenRLHF's estimator) or forward")
    kl_average: Literal["token", "sequence"] = Field(
        default="token", description="average the KL loss by token or sequence"
    )
    advantage: Literal["stock", "bnpo", "maxrl", "pass-at-k"] = Field(
        default="stock", description="stock (OpenRLHF's estimator), bnpo, maxrl or pass-at-k"
    )
    advantage_k: int | None = Field(default=None, ge=1, description="the k of pass-at-k")
    prompt: str | None = Field(default=None, description="a prompt preset of sage-eval, for the problems file")
    verifier: str | None = Field(
        default=None, description="pkg.module:function that grades instead of the built-in grader"
    )
    min_p: float = Field(default=0.0, ge=0, le=1, description="min-p for rollouts")
    stock: bool = Field(default=False, description="compute everything as OpenRLHF does, without the savings")
    accept_changes: bool = Field(
        default=False, description="resume although these settings differ from the checkpoint's"
    )

    @classmethod
    def from_flags(cls, flags: Mapping[str, Any]) -> Self:
        """`flags` maps the names after `--sage.` to their values. Those of no field here are the guide's."""
        settings = _validated(cls, flags)
        guide_class = settings.guide_class()
        known = [*cls.flag_names(), *(guide_class.model_fields if guide_class else ())]
        known += [SPS + name for name in SpsSettings.model_fields]
        if unknown := [name for name in flags if name not in known]:
            close = get_close_matches(unknown[0], known, n=1)
            mend = f"Did you mean --sage.{close[0]}?" if close else f"The flags are: {', '.join(known)}."
            raise UserError(f"--sage.{unknown[0]} is unknown with --sage.guide {settings.guide}. {mend}")
        return settings.model_copy(
            update={
                "guide_options": _validated(guide_class, flags).model_dump(mode="json") if guide_class else {},
                "sps": _validated(SpsSettings, flags, SPS) if any(name.startswith(SPS) for name in flags) else None,
            }
        )

    @classmethod
    def flag_names(cls) -> list[str]:
        return [name for name, field in cls.model_fields.items() if field.description]

    def as_flags(self) -> dict[str, Any]:
        sps = {SPS + name: value for name, value in self.sps or ()}
        return self.model_dump(include=set(self.flag_names())) | self.guide_options | sps

    @property
    def teacher(self) -> str | None:
        return self.guide_options.get("teacher")

    def guide_class(self) -> "type[Guide] | None":
        if self.guide == "none":
            return None
        from sage_ext.guides import Guide

        if self.guide not in GUIDES and ":" not in self.guide:
            raise UserError(f"there is no guide {self.guide!r}. Choose {Settings.model_fields['guide'].description}.")
        guide_class = load_object(GUIDES.get(self.guide, self.guide))
        if not (isinstance(guide_class, type) and issubclass(guide_class, Guide)) or guide_class.__abstractmethods__:
            raise UserError(f"{self.guide} must be a subclass of sage_ext.guides.Guide with a method q(signals).")
        if taken := set(guide_class.model_fields) & set(Settings.model_fields):
            raise UserError(f"{self.guide} has a field {taken.pop()!r}, which is a --sage flag already. Rename it.")
        return guide_class

    def build_guide(self) -> "Guide | None":
        guide_class = self.guide_class()
        return guide_class(**self.guide_options) if guide_class else None


def _validated(model: type[Model], flags: Mapping[str, Any], prefix: str = "") -> Model:
    """`model` from the flags that name its fields. On anything but a switch, false asks for the default."""
    given = {
        name: flags[prefix + name]
        for name, field in model.model_fields.items()
        if prefix + name in flags and (flags[prefix + name] is not False or field.annotation is bool)
    }
    for name, value in given.items():
        if value is True and model.model_fields[name].annotation is not bool:
            raise UserError(f"--sage.{prefix}{name} needs a value.")
    try:
        return model(**given)
    except ValidationError as error:
        first = error.errors()[0]
        where = f"--sage.{prefix}{first['loc'][0] if first['loc'] else 'guide'}"
        raise UserError(f"{where}: {first['msg'].removeprefix('Value error, ')}.") from error
