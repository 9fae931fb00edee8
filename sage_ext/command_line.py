"""Splits a `sage-train` command line into our part and OpenRLHF's, with recipes expanded."""

import argparse
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sage_ext import recipes

PREFIX = "sage."


@dataclass(frozen=True)
class CommandLine:
    local: bool
    dry_run: bool
    sage_flags: dict[str, Any]
    openrlhf_argv: list[str]


def parser(prog: str, description: str, epilog: str = "") -> argparse.ArgumentParser:
    ours = argparse.ArgumentParser(
        prog=prog,
        usage=f"{prog} [--local] [--recipe NAME|FILE] [--sage.* ...] [any OpenRLHF flag]",
        description=description,
        epilog=epilog,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    ours.add_argument("--local", action="store_true", help="run on this machine's CPU or one GPU, without vLLM")
    ours.add_argument(
        "--recipe",
        action="append",
        default=[],
        metavar="NAME|FILE",
        help="flags to start from; may be repeated. Later ones and your own win, and --FLAG=false drops one",
    )
    ours.add_argument("--list-recipes", action="store_true", help="print the built-in recipes")
    ours.add_argument("--dry-run", action="store_true", help="check everything and print the resolved flags")
    return ours


def parse(ours: argparse.ArgumentParser, argv: Sequence[str] | None) -> CommandLine:
    known, rest = ours.parse_known_args(argv)
    if known.list_recipes:
        print("\n".join(recipes.built_in()))
        ours.exit()

    flags: dict[str, Any] = {}
    for name in known.recipe:
        flags |= recipes.load(name)
    passed_on: list[str] = []
    while rest:
        word = rest.pop(0)
        name, has_value, value = word.removeprefix("--").partition("=")
        if word.startswith("--") and value.lower() == "false" and (name in flags or name.startswith(PREFIX)):
            flags[name] = False
        elif word.startswith(f"--{PREFIX}"):
            flags[name] = value if has_value else rest.pop(0) if rest and not rest[0].startswith("--") else True
        else:
            passed_on.append(word)

    sage_flags = {name.removeprefix(PREFIX): value for name, value in flags.items() if name.startswith(PREFIX)}
    recipe_argv = to_argv({name: value for name, value in flags.items() if not name.startswith(PREFIX)})
    return CommandLine(known.local, known.dry_run, sage_flags, recipe_argv + passed_on)


def to_argv(flags: Mapping[str, Any]) -> list[str]:
    """True is a bare switch, and False or None no flag at all."""
    argv = []
    for name, value in flags.items():
        if value is not False and value is not None:
            argv += [f"--{name}", *(() if value is True else map(str, recipes.listed(value)))]
    return argv
