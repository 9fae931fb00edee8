"""Users' own code, named as `pkg.module:name` or `path/to/file.py:name`."""

import runpy
from functools import cache
from pkgutil import resolve_name
from typing import Any

from eval_harness.errors import UserError


@cache
def load_object(path: str) -> Any:
    source, _, name = path.rpartition(":")
    if not source:
        raise UserError(f"{path!r} is not an import path. Write pkg.module:name or path/to/file.py:name.")
    try:
        return runpy.run_path(source)[name] if source.endswith(".py") else resolve_name(path)
    except (ImportError, AttributeError, KeyError, OSError, ValueError) as error:
        raise UserError(
            f"cannot load {path!r} ({type(error).__name__}: {error}). "
            "Check the name, and put the module on PYTHONPATH or give path/to/file.py:name."
        ) from error
