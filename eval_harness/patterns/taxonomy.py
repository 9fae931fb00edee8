"""The patterns to look for: a YAML file of names, definitions and rules."""

import re
from pathlib import Path
from typing import Annotated, Any, Self

import re2
import yaml
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from eval_harness.errors import UserError

BUILT_IN = Path(__file__).with_name("taxonomy.yaml")
_TERM = re.compile(r"<(\w+)>")

Expression = Annotated[str, Field(min_length=1)]


class _Strict(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", str_strip_whitespace=True)


class Rule(_Strict):
    """A sentence is evidence if it matches `says` and meets every other condition that is given."""

    says: Expression
    also: Expression | None = None  # must match the same sentence
    unless: Expression | None = None  # must not match the same sentence
    within: int = Field(8, ge=0)  # how many sentences the conditions below reach; they include the sentence itself
    after: Expression | None = None  # must match a sentence before
    then: Expression | None = None  # must match a sentence after
    unless_near: Expression | None = None  # must match no sentence before or after
    times: int = Field(1, ge=1)  # how many sentences, from this one on, must meet `says`, `also` and `unless`

    @property
    def expressions(self) -> list[str]:
        return list(filter(None, (self.says, self.also, self.unless, self.after, self.then, self.unless_near)))


class Pattern(_Strict):
    name: str = Field(pattern=r"^\w+$")
    group: str = "pattern"
    definition: str = Field(min_length=1)
    rules: tuple[Rule, ...] = ()


class Taxonomy(_Strict):
    terms: dict[str, str] = {}  # fragments that rules share, written <name>
    patterns: tuple[Pattern, ...] = Field(min_length=1)

    @property
    def names(self) -> list[str]:
        return [pattern.name for pattern in self.patterns]

    def expand(self, expression: str, inside: tuple[str, ...] = ()) -> str:
        """The RE2 expression that a rule's text stands for: terms filled in, and each line an alternative."""

        def fill_in(term: re.Match[str]) -> str:
            name = term[1]
            if name not in self.terms:
                raise ValueError(f"<{name}> is not among the terms; define it, or write <{name}\\> for that very text")
            if name in inside:
                raise ValueError(f"the term <{name}> contains itself")
            return f"(?:{self.expand(self.terms[name], (*inside, name))})"

        return _TERM.sub(fill_in, "|".join(filter(None, map(str.strip, expression.splitlines()))))

    @model_validator(mode="after")
    def _check(self) -> Self:
        for pattern in self.patterns:
            if self.names.count(pattern.name) > 1:
                raise ValueError(f"two patterns are called {pattern.name}; rename one")
            for number, rule in enumerate(pattern.rules, 1):
                try:
                    for expression in rule.expressions:
                        _check_expression(self.expand(expression))
                except ValueError as error:
                    raise ValueError(f"{pattern.name}, rule {number}: {error}") from None
        return self


def _check_expression(expression: str) -> None:
    """Refuse, beside bad syntax, the two slips that would make a rule match nothing or everything unnoticed."""
    if "\b" in expression:
        raise ValueError("YAML read \\b as a backspace; put the expression in single quotes")
    try:
        compiled = re2.compile(expression, regex_options())
    except re2.error as error:
        raise ValueError(f"{error.args[0].decode()} (rules use RE2 syntax)") from None
    if compiled.search(""):
        raise ValueError("an alternative is empty or optional, so it matches every sentence")


def regex_options() -> re2.Options:
    options = re2.Options()
    options.case_sensitive = False
    options.never_capture = True
    options.log_errors = False
    options.max_mem = 256 << 20  # a cap on the automaton, which grows only as the texts need it
    return options


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        """Refuse a repeated key, as a forgotten `-` gives: PyYAML would keep only the last."""
        keys = [key.value for key, _ in node.value]
        for key in keys:
            if keys.count(key) > 1:
                raise yaml.YAMLError(f"{key} is given twice in the entry at line {node.start_mark.line + 1}")
        return super().construct_mapping(node, deep)


def load_taxonomy(path: Path | str | None = None) -> Taxonomy:
    """Read a taxonomy file; by default the built-in one."""
    path = Path(path or BUILT_IN)
    try:
        with path.open("rb") as file:
            return Taxonomy.model_validate(yaml.load(file, _Loader))
    except OSError as error:
        raise UserError(f"cannot read the taxonomy {path}: {error.strerror}") from None
    except yaml.YAMLError as error:
        raise UserError(f"{path} is not valid YAML: {error}") from None
    except ValidationError as error:
        first = error.errors()[0]
        place = " ".join(str(part + 1) if isinstance(part, int) else part for part in first["loc"])
        cause = first["msg"].removeprefix("Value error, ")
        raise UserError(f"{path}: {place}{place and ': '}{cause}. {BUILT_IN} shows the format.") from None
