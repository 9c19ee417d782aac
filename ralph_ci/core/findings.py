"""The one type that stands between every check, guard and agent and every report."""

from typing import Literal, NamedTuple

from ralph_ci.core.text import printable_path

Level = Literal["error", "warning"]
Source = Literal["agent", "check", "guard", "loop"]
TEST_FAILED = "test-failed"


class Finding(NamedTuple):
    message: str
    path: str = ""
    """Relative to the repository's root; empty when the finding has no file."""
    line: int | None = None
    level: Level = "error"
    rule: str = ""
    source: Source = "check"

    @property
    def place(self) -> str:
        path = printable_path(self.path)
        if path and self.line:
            return f"{path}:{self.line}"
        return path

    def __str__(self) -> str:
        if self.path:
            return f"{self.place}: {self.message}"
        return self.message


def loop_warning(rule: str, message: str, path: str = "") -> Finding:
    return Finding(message, path, level="warning", rule=rule, source="loop")


def flaky_warning(failure: Finding) -> Finding:
    return failure._replace(message=f"{failure.message} (passed on a retry)", level="warning", rule="flaky")


def split_failed_test(finding: Finding) -> tuple[str, str]:
    """The failing test's name and the rest of the message. The name is empty where the finding is about no test."""
    name, found, why = finding.message.partition(" failed: ")
    if not found or finding.rule not in (TEST_FAILED, "flaky"):
        return "", finding.message
    return name, f"failed: {why}"
