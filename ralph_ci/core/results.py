"""What a run found. `run.json` is this, field for field, so every report can be made from a run's folder."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, NamedTuple, get_args

from ralph_ci.core.audit import AuditResult
from ralph_ci.core.errors import UsageError
from ralph_ci.core.findings import TEST_FAILED, Finding, is_doubt, released_test_name

FORMAT = 1
RUN_FILE = "run.json"
PAGE_FILE = "report.html"
PATCH_FILE = "fixes.patch"
PROPOSAL_FILE = "proposed.patch"
REPORT_FILES = {
    "json": RUN_FILE,
    "junit": "junit.xml",
    "markdown": "summary.md",
    "codequality": "codequality.json",
    "sarif": "results.sarif",
    "html": PAGE_FILE,
}
"""In a run's folder, by the format's name, which is also its module's in `reports/formats/`."""

Status = Literal[
    "passed",
    "fixed",
    "error",
    "blocked",
    "oscillating",
    "stalled",
    "budget_limited",
    "exhausted",
    "skipped",
    "interrupted",
    "active",
    "paused",
]
RunStatus = Literal["green", "red", "error", "interrupted"]
ChallengeResult = Literal["failed", "not-made", "mended", "held"]
"""Worst first."""
SETTLED: frozenset[Status] = frozenset({"passed", "fixed", "skipped"})
"""The statuses that leave nothing open."""
WORST_FIRST: tuple[Status, ...] = (
    "interrupted",
    "blocked",
    "oscillating",
    "stalled",
    "budget_limited",
    "exhausted",
    "active",
    "paused",
    "error",
    "fixed",
    "passed",
    "skipped",
)
"""Red comes before `error`, so that tolerating outages hides no failure."""


class RoundResult(NamedTuple):
    number: int
    """Counted on across a subagent's batches and passes, like the round folders."""
    open_failures: int = 0
    changed_files: int = 0
    changed_file_list: tuple[str, ...] = ()
    void: bool = False
    loop: int = 1
    """Which of the subagent's loops (a batch, or a later pass) it belongs to."""
    agent_called: bool = False
    tokens: int = 0
    seconds: float = 0.0
    folder: str = ""
    """Relative to the run's folder; empty when the round wrote nothing."""
    review: bool = False
    """What it counts is a review's findings, and no failing check."""


class Repair(NamedTuple):
    """One call of a model whose edits stayed."""

    files: tuple[str, ...]
    explanation: str = ""
    """The agent's own short account."""
    mended: tuple[Finding, ...] = ()
    """The first of the failures that the checks found before the call, and not after it."""


class Challenge(NamedTuple):
    """What became of one loop's repair when it met tests that its author never saw."""

    result: ChallengeResult
    repaired: tuple[str, ...] = ()
    """The repair's source files."""
    reason: str = ""
    """Why it was not made."""
    tests: tuple[str, ...] = ()
    """The names of its cases that ran."""
    files: tuple[str, ...] = ()
    """Those of its tests that are in the tree."""
    failed_tests: tuple[str, ...] = ()
    """This and the next two are of its first run, where that failed."""
    patch: str = ""
    failure: str = ""
    answer: str = ""
    """The repairer's last, where the tests still fail."""


def worst_challenge(challenges: Iterable[Challenge]) -> ChallengeResult | None:
    return min((challenge.result for challenge in challenges), key=get_args(ChallengeResult).index, default=None)


class Proposal(NamedTuple):
    """Edits to the tests that the guards refused, and that a person may agree with."""

    files: tuple[str, ...]
    findings: tuple[Finding, ...] = ()
    reason: str = ""
    """The agent's."""
    patch: str = ""
    """For reading: it may be cut."""


class SubagentResult(NamedTuple):
    name: str
    status: Status
    reason: str = ""
    files: tuple[str, ...] = ()
    verified: bool = False
    cached: bool = False
    open_failures: int = 0
    changed_files: int = 0
    """The last round's count."""
    agent_calls: int = 0
    tokens: int = 0
    findings: tuple[Finding, ...] = ()
    """What is open at the end, warnings, and every guard violation, also one that a green round followed."""
    rounds: tuple[RoundResult, ...] = ()
    required: bool = True
    check_failing: bool = False
    check_output: str = ""
    """Head and tail of what the failing checks printed last."""
    fixed_files: tuple[str, ...] = ()
    tokens_estimated: bool = False
    cost: float | None = None
    calls_saved: int = 0
    """Agent calls that the cache spared."""
    seconds: float = 0.0
    cost_estimated: bool = False
    unjudged_files: tuple[str, ...] = ()
    """Those that a budget or the time limit left without a call."""
    repairs: tuple[Repair, ...] = ()
    """A fixed file that is in none of them was changed by `fix` commands alone."""
    explanation: str = ""
    """The repairs' accounts together, or a reviewer's."""
    challenge: ChallengeResult | None = None
    """The worst of `challenges`."""
    challenges: tuple[Challenge, ...] = ()
    proposals: tuple[Proposal, ...] = ()
    """Its part of `proposed.patch`."""
    review: bool = False
    """Its agent may edit nothing."""

    @property
    def fails_the_run(self) -> bool:
        return self.required and self.status not in SETTLED

    @property
    def is_review_with_findings(self) -> bool:
        """It did all that it could. Its status is `stalled`, which is no word for people."""
        return self.review and self.status == "stalled" and not self.check_failing


class CriterionResult(NamedTuple):
    """One success criterion of a goal."""

    text: str
    met: bool
    verified: bool
    """False where it rests on the agent's word alone."""
    evidence: str = ""


class RunResult(NamedTuple):
    status: RunStatus
    exit_code: int
    trigger: str = "manual"
    base: str | None = None
    head: str | None = None
    changed_files: tuple[str, ...] = ()
    """The change set."""
    fixed_files: tuple[str, ...] = ()
    subagents: tuple[SubagentResult, ...] = ()
    open_failures: int = 0
    """`RALPH_LOOP_OPEN_FAILURES` of the whole run."""
    undelivered_files: tuple[str, ...] = ()
    """`RALPH_LOOP_CHANGED_FILE_LIST` of the whole run: fixes that the judged commit doesn't hold."""
    reason: str = ""
    """Why the run failed where no subagent says so, and what to do."""
    delivery: str = ""
    """What was done with the fixes, as a sentence."""
    notices: tuple[str, ...] = ()
    criteria: tuple[CriterionResult, ...] = ()
    id: str = ""
    version: str = ""
    started: str = ""
    """ISO 8601, in UTC."""
    seconds: float = 0.0
    config_digest: str = ""
    shard: str = ""
    """`I/N`, or empty."""
    audit: AuditResult | None = None
    """None where the change was not audited."""
    audit_summary: str = ""
    """The audit's findings at a glance, such as "2 tests removed, 1 skipped"."""
    fix_branch: str = ""
    """The `--branch`, where this run got to see it."""
    waiting_files: tuple[str, ...] = ()
    """Those whose fixes that branch holds, and the judged commit lacks."""
    goal_tokens: int | None = None
    """What a goal has used in its whole life; None for a run."""
    goal_budget: int | None = None
    sandbox: bool = False
    """Whether its commands and agents ran in the sandbox."""


def doubts_of(result: RunResult) -> list[Finding]:
    """The run's doubts, each once."""
    findings = (finding for entry in result.subagents for finding in entry.findings)
    return list(dict.fromkeys(finding for finding in findings if is_doubt(finding)))


def to_json(result: RunResult) -> dict[str, Any]:
    return {"format": FORMAT, **as_json(result)}


def as_json(value: Any) -> Any:
    """Records as objects, at any depth. A finding's `message` is all that people read, and so ends with its advice."""
    if isinstance(value, Finding):
        value = value._replace(message=value.text)
    if hasattr(value, "_fields"):
        return {name: as_json(field) for name, field in value._asdict().items()}
    if isinstance(value, tuple):
        return [as_json(item) for item in value]
    return value


def from_json(data: object) -> RunResult:
    """Raises ValueError when `data` is not what `to_json` gives."""
    if isinstance(data, dict) and isinstance(data.get("format"), int) and data["format"] > FORMAT:
        raise UsageError(f"This run has format {data['format']}, from a newer ralph-ci. Upgrade ralph-ci to read it.")
    result: RunResult = typed(data, RunResult, "run")
    return result


def typed(value: object, kind: Any, where: str) -> Any:
    """`value` as the annotation `kind`. Run folders travel as artifacts, so nothing in them is taken on trust."""
    origin = getattr(kind, "__origin__", None)
    arguments = get_args(kind)
    if hasattr(kind, "_fields") and isinstance(value, Mapping):
        return _typed_record(value, kind, where)
    if type(None) in arguments and (isinstance(value, Mapping) or origin is not None):  # a record or literal, or None
        return None if value is None else typed(value, arguments[0], where)
    if origin is tuple and isinstance(value, list | tuple):
        return tuple(typed(item, arguments[0], where) for item in value)
    if origin is Literal and value in arguments:
        return value
    if origin is None and _is_of_type(value, arguments or (kind,)):
        return value
    raise ValueError(f"`{where}` has a value of the wrong kind")


def _typed_record(values: Mapping[str, object], record: Any, where: str) -> Any:
    """Builds the named tuple `record`. Keys that it doesn't know are passed over."""
    for name in record._fields:
        if name not in values and name not in record._field_defaults:
            raise ValueError(f"`{where}` has no `{name}`")
    fields = {}
    for name, kind in record.__annotations__.items():
        if name in values:
            fields[name] = typed(values[name], kind, name)
    if record is Finding:
        if fields.get("advice"):
            fields["message"] = fields["message"].removesuffix(f" {fields['advice']}")
        if "test" not in fields and fields.get("rule") == TEST_FAILED:
            fields["test"] = (released_test_name(fields["message"]),)
    return record(**fields)


def _is_of_type(value: object, allowed: tuple[type, ...]) -> bool:
    """Goes by the exact type, so that `true` is no number. JSON may write a float as a whole number."""
    if type(value) is int and float in allowed:
        return True
    return type(value) in allowed
