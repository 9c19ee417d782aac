"""The configuration, resolved: defaults applied, files read, names checked."""

import shlex
from collections.abc import Container, Mapping, Sequence
from types import MappingProxyType
from typing import Any, Literal, NamedTuple, TypeAlias

from ralph_ci.core.audit import AuditMode
from ralph_ci.core.patterns import Patterns

Trigger = Literal["stop", "commit", "pre-push", "push", "pr", "merge", "nightly", "manual"]
TestsMode = Literal["guard", "update", "locked", "edit"]
OnFix = Literal["pass", "fail", "commit", "push"]
CommandLine: TypeAlias = str | tuple[str, ...]
"""A script for bash, or a program with its arguments."""

CONFIG_NAMES = (".ralph-ci.yml", ".ralph-ci.yaml")
BASELINE_NAME = ".ralph-ci-baseline.json"
MAX_BASELINE_BYTES = 64 * 1024 * 1024
LAST_GATE = "verify"
LONG_NAME_PREFIX = "subagent-"
DEFAULT_TIMEOUT = 15 * 60.0
_NOTHING: Mapping[str, Any] = MappingProxyType({})


def command_text(command: CommandLine) -> str:
    return command if isinstance(command, str) else shlex.join(command)


def uses_placeholder(command: CommandLine, name: str) -> bool:
    """Whether `{name}` stands in `command`. `${name}` is the shell's."""
    return f"{{{name}}}" in command_text(command).replace(f"${{{name}}}", "")


def entry_name(name: str, entries: Container[str]) -> str:
    """`NAME` for `subagent-NAME`, as teams call their files, where only the short name has an entry."""
    short_name = name.removeprefix(LONG_NAME_PREFIX)
    return short_name if name not in entries and short_name in entries else name


class AgentSpec(NamedTuple):
    """Either a preset (`use`) or a `command`."""

    use: str | None = None
    command: CommandLine | None = None
    model: str | None = None
    shell: bool = False
    args: tuple[str, ...] = ()
    env: Mapping[str, str] = _NOTHING
    executable: str | None = None
    price: float | None = None
    """US dollars for a million counted tokens, where the agent reports no cost."""

    @property
    def label(self) -> str:
        return self.use or command_text(self.command or "")

    def cost_of(self, tokens: int) -> float | None:
        """An estimate; None without a `price`."""
        return None if self.price is None else tokens * self.price / 1_000_000


class CheckSpec(NamedTuple):
    """Either a command (`run`) or a built-in check with its settings."""

    name: str
    run: CommandLine | None = None
    builtin: str | None = None
    settings: Mapping[str, Any] = _NOTHING
    timeout: float = DEFAULT_TIMEOUT
    cache: bool = False
    """Outside CI, a pass on the same tree is reused."""

    @property
    def takes_files(self) -> bool:
        return self.run is not None and uses_placeholder(self.run, "files")

    @property
    def lists_tests(self) -> bool:
        return self.run is not None and uses_placeholder(self.run, "junit")


class ServiceSpec(NamedTuple):
    run: CommandLine
    ready: str


class Document(NamedTuple):
    path: str
    text: str


class FileRule(NamedTuple):
    """A team's rule that applies to some files only."""

    globs: Patterns
    documents: tuple[Document, ...]
    """The rule, and the rules and skills that it names."""


class Subagent(NamedTuple):
    name: str
    task: str | None = None
    """None when no model is involved."""
    prompt_file: str | None = None
    context: tuple[Document, ...] = ()
    file_rules: tuple[FileRule, ...] = ()
    agent: AgentSpec | None = None
    """Set exactly when `task` is."""
    fix: tuple[CommandLine, ...] = ()
    verify: tuple[CheckSpec, ...] = ()
    retries: int = 0
    service: ServiceSpec | None = None
    call: Literal["always", "on_failure"] = "always"
    write: Patterns | None = None
    """None is anywhere not protected, or the batch's files; an empty list is review only."""
    tests: TestsMode = "guard"
    on_doubt: Literal["warn", "fail"] = "warn"
    challenge: bool = False
    max_rounds: int = 5
    timeout: float = DEFAULT_TIMEOUT
    tokens: int | None = None
    batch: int | None = None
    per_file: bool = False
    inputs: Patterns = Patterns()
    cache: bool = True
    after: tuple[str, ...] = ()
    required: bool = True
    workdir: str = ""
    """Relative to the root; empty for the root itself."""
    env: Mapping[str, str] = _NOTHING
    pass_env: tuple[str, ...] = ()

    @property
    def review_only(self) -> bool:
        return self.write is not None and not self.write

    @property
    def junit_checks(self) -> list[CheckSpec]:
        return [check for check in self.verify if check.lists_tests]

    def context_for(self, sorted_files: Sequence[str]) -> tuple[Document, ...]:
        """`context`, and the rules that apply to any of the files."""
        documents = list(self.context)
        for rule in self.file_rules:
            if rule.globs.select(sorted_files):
                documents += rule.documents
        return tuple(dict.fromkeys(documents))


class Rule(NamedTuple):
    paths: Patterns
    run: tuple[str, ...]
    exclude: Patterns = Patterns()
    when: tuple[Trigger, ...] = ()
    line: int = 0


class Config(NamedTuple):
    path: str
    """Relative to the root when it lies inside the repository."""
    rules: tuple[Rule, ...] = ()
    subagents: Mapping[str, Subagent] = _NOTHING
    """In running order: the config's, with each behind those that it is `after`."""
    gate: Subagent | None = None
    """The top-level `verify`, as a subagent named so."""
    goal_worker: Subagent = Subagent("goal")
    """`defaults` and the top-level `agent` with no task: what a goal starts from."""
    jobs: int = 4
    max_calls: int = 50
    tokens: int | None = None
    max_cost: float | None = None
    time_limit: float | None = None
    inherit_failures: bool = False
    cross_check: bool = False
    if_no_agent: Literal["error", "checks"] | None = None
    audit: AuditMode | None = None
    """None leaves it to the trigger."""
    sandbox: bool = False
    writable: tuple[str, ...] = ()
    """As written, with `~` and variables."""
    ignore: Patterns = Patterns()
    protect: Patterns = Patterns()
    test_paths: Patterns = Patterns()
    own_folders: tuple[str, ...] = ()
    """Patterns of the run's reports and state, where those lie in the work tree."""
    baseline: bytes | None = None
    """The baseline file, from wherever the config came."""
    warnings: tuple[str, ...] = ()
    """What `validate` shows, and what stops no run."""
    digest: str = ""
    """Equal for equal configs, prompt and context files included."""
    ref: str | None = None
    """The commit that it was read from; None for the work tree."""
    target_fault: str = ""
    """Why the config of a request's target is invalid, where this one stands in for it."""

    @property
    def subagents_and_gate(self) -> list[Subagent]:
        return list(filter(None, [*self.subagents.values(), self.gate]))
