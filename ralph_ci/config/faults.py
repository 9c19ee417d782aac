"""What is wrong with a config, gathered so that the user sees all of it at once."""

from collections.abc import Iterable
from typing import NamedTuple

from ralph_ci.core.errors import UsageError
from ralph_ci.core.text import and_more

MAX_SHOWN = 50


class Fault(NamedTuple):
    line: int
    message: str


class ConfigError(UsageError):
    def __init__(self, path: str, faults: Iterable[Fault]) -> None:
        ordered = sorted(set(faults))
        lines = [f"{path}:{fault.line}: {fault.message}" for fault in ordered[:MAX_SHOWN]]
        lines += [f"{path}: {rest}." for rest in and_more(len(ordered) - MAX_SHOWN, noun="fault")]
        super().__init__("\n".join(lines))
