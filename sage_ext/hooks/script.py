"""Runs one of OpenRLHF's command-line scripts in stages, so that we can step in between parsing and training.

Their parser and its checks sit under `if __name__ == "__main__"`, where no import reaches them.
"""

import ast
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any, NoReturn
from unittest import mock

from eval_harness.errors import UserError


class Script:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._body = ast.parse(path.read_bytes()).body
        main = next((s.body for s in reversed(self._body) if isinstance(s, ast.If) and "__main__" in ast.dump(s)), [])
        parsing = next((i for i, statement in enumerate(main) if ".parse_args(" in ast.unparse(statement)), None)
        if parsing is None:
            raise UserError(f"this OpenRLHF cannot be hooked: {path} does not call parse_args under __main__.")
        self._checks = main[parsing:]

        # Parsing needs the standard library alone, so a dry run works where vLLM and flash-attn do not.
        self._names = self._execute([*filter(_imports_standard_library, self._body), *main[:parsing]], {})
        self._parser: ArgumentParser = self._names["parser"]
        self._parser.error = _refuse

    def parse(self, argv: Sequence[str]) -> Namespace:
        """The flags' values, before OpenRLHF's checks."""
        return self._parser.parse_args(argv)

    def resolve(self, argv: Sequence[str]) -> Any:
        """The `args` that the script would hand to its `train`."""
        handed: list[Any] = []
        try:
            with mock.patch.object(sys, "argv", [str(self.path), *argv]), redirect_stdout(sys.stderr):
                self._execute(self._checks, self._names | {"train": handed.append})
        except AssertionError as error:
            _refuse(str(error))
        return handed[0]

    def load(self) -> dict[str, Any]:
        """Import the script. Its `train` sees changes to the names returned."""
        return self._execute(self._body, {"__name__": f"openrlhf.cli.{self.path.stem}", "__file__": str(self.path)})

    def _execute(self, statements: list[ast.stmt], names: dict[str, Any]) -> dict[str, Any]:
        exec(compile(ast.Module(statements, type_ignores=[]), self.path, "exec"), names)
        return names


def _imports_standard_library(statement: ast.stmt) -> bool:
    match statement:
        case ast.Import(names=[ast.alias(name=module)]) | ast.ImportFrom(module=str(module)):
            return module.partition(".")[0] in sys.stdlib_module_names
    return False


def _refuse(message: str) -> NoReturn:
    raise UserError(f"OpenRLHF refuses these flags: {message}")
