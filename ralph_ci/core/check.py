"""What the engine asks of a check, and what it gets back."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import Literal, NamedTuple

from ralph_ci.core.config import CheckSpec
from ralph_ci.core.findings import Finding
from ralph_ci.core.runner import Runner


class TestCase(NamedTuple):
    """One case of a JUnit file."""

    classname: str
    name: str
    outcome: Literal["passed", "failed", "skipped"]
    path: str = ""
    line: int | None = None
    within: tuple[str, ...] = ()
    """Its project and its suites, outermost first."""
    failures: tuple[Finding, ...] = ()
    """One for each failed subtest, or else its own."""
    never_began: bool = False
    """Its report says that it broke in set-up."""

    @property
    def key(self) -> tuple[str, ...]:
        """Equal for the same test in another run. A report that names no files can list one key several times."""
        return self.path, *self.within, self.classname, self.name

    @property
    def qualified_name(self) -> str:
        return f"{self.classname}::{self.name}" if self.classname.strip() not in ("", self.name) else self.name

    def __str__(self) -> str:
        return " > ".join([*self.within, self.qualified_name])


class CheckRequest(NamedTuple):
    runner: Runner
    spec: CheckSpec
    root: Path
    cwd: Path
    env: Mapping[str, str]
    files: tuple[str, ...]
    """`{files}`: the subagent's files that exist, relative to `cwd`."""
    all_files: Callable[[], Sequence[str]]
    """Every existing file that git doesn't ignore, relative to `root` and sorted."""
    log_file: Path
    service_log: Callable[[], str] = lambda: ""
    """What the subagent's `service` has printed since its start."""
    tests: tuple[str, ...] = ()
    """`{tests}`: the test files that a cross-check needs, relative to `cwd`."""


class CheckOutcome(NamedTuple):
    findings: tuple[Finding, ...] = ()
    """Each of level `error` is one open failure. A failing check has at least one."""
    output: str = ""
    """For the agent and the reports; masked."""
    tests: tuple[TestCase, ...] | None = None
    """From `{junit}`; None without it."""
    broken: str | None = None
    """Why the environment kept the check from giving any verdict, and what to do."""
    timed_out: bool = False
    excerpts: Mapping[Finding, str] = MappingProxyType({})
    """What the check printed about each finding: all that the agent gets once a baseline forgives others."""
    exit_code: int | None = None
    """A command's; the highest, where its files took several calls."""
    command: str = ""
    """Of a command that failed: how to run it by hand."""

    @property
    def failures(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.level == "error"]

    @property
    def open_failures(self) -> int:
        return len(self.failures)

    def details_of(self, finding: Finding) -> str:
        """Its excerpt, without the line that the finding itself is."""
        return self.excerpts.get(finding, "").removeprefix(str(finding)).strip("\n")

    def lacks_reason(self, finding: Finding) -> bool:
        """Whether a test failed with no text or a bare word, as under ctest, so that only the output can say why."""
        return bool(finding.test) and finding.level == "error" and len(self.details_of(finding).split(None, 1)) < 2

    def with_fewer_errors(self, findings: Sequence[Finding]) -> "CheckOutcome":
        """With `findings`, of which some are now warnings. The agent reads only about the others."""
        if any(map(self.lacks_reason, findings)):
            return self._replace(findings=tuple(findings))
        new = (self.excerpts.get(finding, str(finding)) for finding in findings if finding.level == "error")
        # Excerpts can end alike, as with a server's log.
        paragraphs = dict.fromkeys(paragraph for excerpt in new for paragraph in excerpt.split("\n\n"))
        return self._replace(findings=tuple(findings), output="\n\n".join(paragraphs))


UNPARSED = "check-failed"
"""The rule of a failure that no finding explains: a bare exit status, a time-out. It can't be baselined."""
