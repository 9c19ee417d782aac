"""The evidence: commands and built-in checks.

A built-in one is a package here. It has its `SETTINGS`, which every config that names it loads, apart from the module
`check` with its `run`, which needs heavier libraries.
"""

from importlib import import_module

from ralph_ci.checks.builtin import run_builtin
from ralph_ci.checks.command import run_command_check
from ralph_ci.core.check import CheckOutcome, CheckRequest
from ralph_ci.core.shapes import Record

BUILTIN_NAMES = ("duplicates", "http", "references", "translations")


def settings_of(name: str) -> Record:
    settings: Record = import_module(f"{__name__}.{name}").SETTINGS
    return settings


def run_check(request: CheckRequest) -> CheckOutcome:
    """Raises Interrupted after a signal."""
    if name := request.spec.builtin:
        return run_builtin(import_module(f"{__name__}.{name}.check").run, request)
    return run_command_check(request)
