"""The one kind of error that commands print without a traceback."""

import errno
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec


class UserError(Exception):
    """Something the user can mend. The message names the cause and the mend."""


def require(module: str, extra: str) -> None:
    """Stop with the install line if the optional package `module` is missing."""
    if find_spec(module) is None:
        raise UserError(f'{module} is not installed. In the sage-rlvr checkout, run: pip install ".[{extra}]"')


@contextmanager
def command_exit_codes() -> Iterator[None]:
    """Turn bad input or a full disk into one message and status 2, and Ctrl-C into status 130."""
    try:
        yield
    except UserError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        print(f"error: cannot write {error.filename or 'the output'}: {error.strerror}. Make room.", file=sys.stderr)
        try:
            sys.stdout.flush()
        except OSError:  # it is what is full, and Python's last flush would fail again and change the status
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(2)
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        sys.exit(130)
