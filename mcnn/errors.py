"""How faults reach the user."""

import logging
from functools import cache


class UserError(ValueError):
    """Bad input or a bad setting. The command line prints its message without a traceback."""


def first_line(error: BaseException) -> str:
    return f"{type(error).__name__}: {next(iter(str(error).strip().splitlines()), '')}"


@cache
def warn_once(message: str) -> None:
    logging.getLogger("mcnn").warning(message)
