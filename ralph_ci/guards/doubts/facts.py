"""What the doubts need to know of one version of a file, in the same terms for every language."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias

from ralph_ci.core.regex import regex

Value: TypeAlias = str | float
Role = Literal["compared", "key", "returned", "message", "other"]
"""`compared` is for equality or membership. A `message` is part of an error or a log line."""

# A function or decorator that is there to refuse something: `check_owner`, `authorize`, `login_required`, `abort`.
CHECKING_NAME = regex(
    r"_*(assert|check|ensure|validate|verify|authori[sz]e|authenticate|deny|abort|invariant|require(?=s?[A-Z_]))(?![a-z]{2})"
    r"|\w*(_required|raise_for_status)$"
)
REFUSING_STATUSES = (401, 403)
LOGGING_CALL = regex(r"(?i)\b_?(console|log|logger|logging|warnings)\b|^(print|error_log|debug|warn)$")


class Constant(NamedTuple):
    """A string or a number, as the code spells it out."""

    value: Value
    line: int
    role: Role = "other"


class Spot(NamedTuple):
    """A construct that the doubts count."""

    text: str
    line: int
    function: str
    """The name of the function around it; empty outside any."""


class Function(NamedTuple):
    name: str
    """With those of the classes and functions around it. For a test in JavaScript or Pest, its title."""
    lines: range
    is_stub: bool = False
    """It does nothing, or starts by returning a fixed value."""
    is_test: bool = False


class Declaration(NamedTuple):
    """A parameter, variable, property or result, with its declared type."""

    function: str
    name: str
    """Empty for the function's result."""
    type: str
    """Empty where none is declared."""
    line: int


class Setting(NamedTuple):
    """A name that is given its value outside any function."""

    name: str
    values: tuple[Value, ...]
    line: int


@dataclass
class Facts:
    constants: list[Constant] = field(default_factory=list)
    functions: list[Function] = field(default_factory=list)
    declarations: list[Declaration] = field(default_factory=list)
    settings: list[Setting] = field(default_factory=list)
    swallowed_errors: list[Spot] = field(default_factory=list)
    checks: list[Spot] = field(default_factory=list)
    """What refuses to go on: `raise`, `throw`, assertions, calls with a `CHECKING_NAME`, and refusing statuses."""
    casts: list[Spot] = field(default_factory=list)
    """Those that switch the type checker off for a value."""


def qualified(outer: str, name: str) -> str:
    if not outer:
        return name
    return f"{outer}.{name}"
