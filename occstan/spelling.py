"""Naming an option in a message as its reader would type it: a flag, or a Python argument."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

# The flags that are not just their argument's name.
FLAGS = {"columns": "column", "models": "model", "jags_sampler.draws": "jags_draws"}
_as_flags = False


@contextmanager
def as_flags() -> Iterator[None]:
    """Within this, and in every thread, options are named as the command has them."""
    global _as_flags
    before, _as_flags = _as_flags, True
    try:
        yield
    finally:
        _as_flags = before


def option(name: str, value: object = None) -> str:
    """A Python argument, with a value that can be pasted if one is given.

    `option("visit_days", 7)` is `--visit-days 7` under the command, and `visit_days=7` otherwise.
    `option("columns", {"site": "Plot"})` is `--column site=Plot` or `columns={"site": "Plot"}`.
    """
    if not _as_flags:
        if "." in name:  # A field of an argument, such as priors.mean_sd
            return name
        if value is None or isinstance(value, bool):
            return f"{name}={'' if value is None else value}"
        return f"{name}={json.dumps(value, ensure_ascii=False)}"
    flag = "--" + FLAGS.get(name, name).replace("priors.", "prior_").replace("_", "-")
    if value is None or value is True:
        return flag
    if isinstance(value, Mapping):
        value = [f"{key}={_joined(each)}" for key, each in value.items()]
    values = value if isinstance(value, list | tuple) else [value]
    return " ".join(f"{flag} {_for_shell(str(each))}" for each in values)


def _joined(value: object) -> str:
    return ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)


def _for_shell(text: str) -> str:
    """Double quotes work in every shell, but do not stop a Unix one from running some text."""
    if re.fullmatch(r"[\w.,=-]+", text):
        return text
    if re.search(r'["$`\\!]', text):
        return "'" + text.replace("'", "'\\''") + "'"
    return f'"{text}"'
