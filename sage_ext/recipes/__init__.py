"""Recipes: YAML files that map flags, without their dashes, to values. `extends` names the recipes to start from."""

from pathlib import Path
from typing import Any

import yaml

from eval_harness.errors import UserError

FOLDER = Path(__file__).parent


def built_in() -> dict[str, Path]:
    return {path.stem: path for path in sorted(FOLDER.rglob("*.yaml"), key=lambda path: (len(path.parts), path.stem))}


def load(name: str, beside: Path = Path(), within: tuple[Path, ...] = ()) -> dict[str, Any]:
    """The flags of a built-in recipe or a file. A file is looked for `beside` the recipe that extends it."""
    path = (built_in().get(name) or beside / name).resolve()
    if not path.is_file():
        raise UserError(f"{name!r} is neither a recipe nor a file. See sage-train --list-recipes.")
    if path in within:
        raise UserError(f"{path} extends itself.")
    recipe = read_mapping(path)
    flags: dict[str, Any] = {}
    for parent in listed(recipe.pop("extends", [])):
        flags |= load(str(parent), path.parent, (*within, path))
    return flags | as_flags(recipe)


class _TextLoader(yaml.BaseLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        names = [key.value for key, _ in node.value]
        for number, (key, _) in enumerate(node.value):
            if key.value in names[:number]:  # PyYAML would keep the last without a word
                raise yaml.MarkedYAMLError(problem=f"{key.value} is given twice", problem_mark=key.start_mark)
        return super().construct_mapping(node, deep)


def read_mapping(path: Path) -> dict[str, Any]:
    """A YAML mapping whose values all stay text: `025`, `1e-6` and `off` reach the flag's parser as written."""
    try:
        content = yaml.load(path.read_bytes(), Loader=_TextLoader)
    except yaml.YAMLError as error:
        raise UserError(f"{path} is not valid YAML: {error}") from error
    if not isinstance(content, dict):
        raise UserError(f"{path} must hold lines of the form `name: value`.")
    return content


def as_flags(mapping: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Flatten nested names with dots, and read `true` and `false` as switches."""
    flags: dict[str, Any] = {}
    for key, value in mapping.items():
        name = prefix + key.removeprefix("--")
        if isinstance(value, dict):
            flags |= as_flags(value, f"{name}.")
        else:
            flags[name] = {"true": True, "false": False}.get(str(value).lower(), value)
    return flags


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
