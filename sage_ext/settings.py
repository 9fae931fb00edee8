"""The `--sage.*` flags as typed settings. They travel to every worker as `args.sage`."""

from collections.abc import Mapping
from difflib import get_close_matches
from typing import TYPE_CHECKING, Any, Literal, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from eval_harness.errors import UserError
from eval_harness.plugins import load_object

if TYPE_CHECKING:
    from sage_ext.guides import Guide

GUIDES = {
    "branch": "sage_ext.guides.branch:Branch",
    "token": "sage_ext.guides.token:Token",
    "random": "sage_ext.guides.random:Random",
}
Model = TypeVar("Model", bound=BaseModel)


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    guide: str = Field("none", description=f"none, {', '.join(GUIDES)}, or pkg.module:Class")
    guide_options: dict[str, Any] = {}
    kl_term: Literal["stock", "forward"] = Field("stock", description="stock (OpenRLHF's estimator) or forward")
    kl_average: Literal["token", "sequence"] = Field("token", description="average the KL loss by token or sequence")
    advantage: Literal["stock", "bnpo", "maxrl", "pass-at-k"] = Field(
        "stock", description="stock (OpenRLHF's estimator), bnpo, maxrl or pass-at-k"
    )
    advantage_k: int | None = Field(None, ge=1, description="the k of pass-at-k")
    prompt: str | None = Field(None, description="a prompt preset of sage-eval, for the problems file")
    verifier: str | None = Field(None, description="pkg.module:function that grades instead of the built-in grader")
    min_p: float = Field(0.0, ge=0, le=1, description="min-p for rollouts")
    stock: bool = Field(False, description="compute everything as OpenRLHF does, without the savings")
    accept_changes: bool = Field(False, description="resume although these settings differ from the checkpoint's")

    @classmethod
    def from_flags(cls, flags: Mapping[str, Any]) -> Self:
        """`flags` maps the names after `--sage.` to their values. Those of no field here are the guide's."""
        names = cls.flag_names()
        settings = _validated(cls, {name: value for name, value in flags.items() if name in names})
        guide_class = settings.guide_class()
        guide_names = list(guide_class.model_fields) if guide_class else []
        if unknown := [name for name in flags if name not in names + guide_names]:
            close = get_close_matches(unknown[0], names + guide_names, n=1)
            mend = f"Did you mean --sage.{close[0]}?" if close else f"Its flags are: {', '.join(names + guide_names)}."
            raise UserError(f"--sage.{unknown[0]} is not a flag of --sage.guide {settings.guide}. {mend}")
        if guide_class is None:
            return settings
        guide = _validated(guide_class, {name: value for name, value in flags.items() if name not in names})
        return settings.model_copy(update={"guide_options": guide.model_dump(mode="json")})

    @classmethod
    def flag_names(cls) -> list[str]:
        return [name for name in cls.model_fields if name != "guide_options"]

    def as_flags(self) -> dict[str, Any]:
        return self.model_dump(exclude={"guide_options"}) | self.guide_options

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


def _validated(model: type[Model], flags: Mapping[str, Any]) -> Model:
    fields = model.model_fields  # on anything but a switch, false asks for the default
    given = {name: value for name, value in flags.items() if value is not False or fields[name].annotation is bool}
    try:
        return model(**given)
    except ValidationError as error:
        first = error.errors()[0]
        where = f"--sage.{first['loc'][0]}" if first["loc"] else "--sage.guide"
        raise UserError(f"{where}: {first['msg'].removeprefix('Value error, ')}.") from error
