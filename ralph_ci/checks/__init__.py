"""The evidence: commands and built-in checks. A built-in one is a module here with `SETTINGS` and `run`."""

from importlib import import_module
from typing import Protocol, cast

from ralph_ci.checks.builtin import run_builtin, timed_out
from ralph_ci.checks.command import run_command_check
from ralph_ci.core.check import CheckOutcome, CheckRequest
from ralph_ci.core.shapes import Record

BUILTIN_NAMES = ("duplicates", "http", "references", "translations")


class _Builtin(Protocol):
    SETTINGS: Record

    def run(self, request: CheckRequest) -> CheckOutcome: ...


def _builtin(name: str) -> _Builtin:
    return cast(_Builtin, import_module(f"{__name__}.{name}"))


def settings_of(name: str) -> Record:
    return _builtin(name).SETTINGS


def run_check(request: CheckRequest) -> CheckOutcome:
    """Raises Interrupted after a signal."""
    if request.spec.builtin:
        outcome = run_builtin(_builtin(request.spec.builtin).run, request)
    else:
        outcome = run_command_check(request)
    return outcome._replace(timed_out=timed_out(request) in outcome.findings)
