"""One line that says what went wrong, free of credentials."""

import os
import re
import sys
from collections.abc import Iterator
from urllib.parse import unquote

from mcnn.errors import UserError

# The extra of this project that brings each optional module.
EXTRAS = {"aeon": "baselines", "pyts": "baselines"}
SECRET_VARIABLES = ("MLFLOW_TRACKING_PASSWORD", "MLFLOW_TRACKING_TOKEN")
# Greedy, since people leave "@" and "/" unescaped in passwords.
USER_INFO = re.compile(r"(?<=://)\S+(?=@)")


def describe_error(error: BaseException) -> str:
    for cause in _causes(error):
        if isinstance(cause, ModuleNotFoundError) and cause.name:
            module = cause.name.split(".")[0]
            if module in EXTRAS and sys.modules.get(module) is None:
                return (
                    f"this model needs {module}: pip install {module}, "
                    f'or pip install ".[{EXTRAS[module]}]" in the checkout'
                )
    if isinstance(error, OSError) and error.strerror and error.filename:
        return f"{error.filename}: {error.strerror}"
    lines = [line.strip() for line in str(error).splitlines()]
    # Hydra ends its messages with a link or with its search path.
    text = " ".join(filter(None, lines)).split(" See https://hydra.cc")[0]
    text = text.split(" Config search path:")[0]
    expected = isinstance(error, UserError) or type(error).__module__ == "hydra.errors"
    return without_credentials(text if expected and text else f"{type(error).__name__}: {text}")


def without_credentials(text: str) -> str:
    uri = os.environ.get("MLFLOW_TRACKING_URI", "")
    secrets = [os.environ.get(variable, "") for variable in SECRET_VARIABLES]
    secrets.append(uri.partition("?")[2])
    for user_info in USER_INFO.findall(uri):
        password = user_info.partition(":")[2] or user_info
        secrets += [user_info, password, unquote(password)]
    for secret in filter(None, secrets):
        text = text.replace(secret, "***")
    return USER_INFO.sub("***", text)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__
